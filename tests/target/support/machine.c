#include "machine.h"

#include "core/arch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME_WORDS 4 /* two variables, the caller's frame pointer and the return address */

struct machine machine = {.time_hz = 1000000, .timer_hz = 10000000, .task_prefix = "task"};
_Thread_local uint32_t this_cpu;

void __sanitizer_cov_trace_pc(void)
{
    if (machine.at_each_step != NULL)
        machine.at_each_step();
}

uintptr_t bareperf_arch_irq_save(void)
{
    bool masked = this_core()->masked;
    this_core()->masked = true;
    return masked;
}

void bareperf_arch_irq_restore(uintptr_t saved)
{
    this_core()->masked = saved != 0;
}

#if BAREPERF_SW_PMU
void bareperf_arch_event(uint32_t armed, uintptr_t value)
{
    bareperf_software_event(armed, value, this_core()->hook_caller.sp, this_core()->hook_caller.fp);
}
#endif

uint32_t bareperf_port_task(void)
{
    return this_core()->task;
}

uint32_t bareperf_port_process(void)
{
    return this_core()->process;
}

const char *bareperf_port_task_name(uint32_t task, bool *idle)
{
    static _Thread_local char name[64];

    snprintf(name, sizeof name, "%s%u", machine.task_prefix, task);
    *idle = task == IDLE_TASK;
    return name;
}

void bareperf_port_bounds(uintptr_t sp, struct bareperf_bounds *bounds)
{
    *bounds = (struct bareperf_bounds){.code_start = CODE_START, .code_end = CODE_END};
    for (size_t i = 0; i < STACKS; i++) {
        uintptr_t *stack = this_core()->stacks[i];
        if (sp >= (uintptr_t)stack && sp <= (uintptr_t)(stack + STACK_WORDS))
            bounds->stack_end = (uintptr_t)(stack + STACK_WORDS);
    }
}

bool bareperf_port_mapping(uintptr_t address, struct bareperf_mapping *mapping)
{
    for (size_t i = 0; i < machine.mapping_count; i++) {
        *mapping = machine.mappings[i];
        if (address >= mapping->start && address < mapping->end)
            return true;
    }
    return false;
}

const void *bareperf_port_build_note(void)
{
    static const struct {
        uint32_t name_size, id_size, type;
        char name[4], id[sizeof BUILD_ID];
    } note = {4, sizeof BUILD_ID - 1, 3, "GNU", BUILD_ID};
    return &note;
}

uint32_t bareperf_port_init(void)
{
    machine.init_calls++;
    return machine.init_result;
}

uint64_t bareperf_port_time(void)
{
    return __atomic_load_n(&machine.time, __ATOMIC_RELAXED) &
           UINT64_MAX >> (64 - BAREPERF_CLOCK_BITS);
}

uint32_t bareperf_port_time_hz(void)
{
    return machine.time_hz;
}

uint32_t bareperf_port_irq(void)
{
    return this_core()->irq;
}

void bareperf_port_print(const char *line)
{
    size_t used = strlen(machine.console);
    snprintf(machine.console + used, sizeof machine.console - used, "%s", line);
}

uint32_t bareperf_port_timer_hz(void)
{
    return machine.timer_hz;
}

void bareperf_port_timer_start(uint32_t ticks)
{
    if (ticks == 0)
        fail_msg("the timer was started with no ticks");
    this_core()->timer_ticks = ticks;
}

void bareperf_port_timer_stop(void)
{
    this_core()->timer_ticks = 0;
}

uint32_t bareperf_port_cpu(void)
{
    return this_cpu;
}

void bareperf_port_on_each_cpu(void (*function)(void))
{
    uint32_t caller = this_cpu;

    for (this_cpu = 0; this_cpu < BAREPERF_CPUS; this_cpu++)
        function();
    this_cpu = caller;
}

struct bareperf_regs stopped_at(unsigned stack, uintptr_t pc, const uintptr_t *callers,
                                size_t count)
{
    uintptr_t *sp = this_core()->stacks[stack] + STACK_WORDS;
    uintptr_t fp = 0;

    while (count-- > 0) {
        sp -= FRAME_WORDS;
        sp[0] = 0;
        sp[1] = 1234;
        sp[2] = fp;
        sp[3] = callers[count];
        fp = (uintptr_t)&sp[3 - BAREPERF_ARCH_FRAME_RETURN];
    }
    return (struct bareperf_regs){.pc = pc, .sp = (uintptr_t)sp, .fp = fp, .irq = this_core()->irq};
}

void tick_at(uintptr_t pc)
{
    struct bareperf_regs regs = stopped_at(0, pc, NULL, 0);
    bareperf_timer_interrupt(&regs, 0);
}

void switch_to(uint32_t task, uint32_t process)
{
    bareperf_hook_task_switch(task, process);
    this_core()->task = task;
    this_core()->process = process;
}

uint32_t random_under(uint64_t *seed, uint32_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*seed >> 32) * limit >> 32);
}

int run_each_from_boot(const struct CMUnitTest *tests, size_t count)
{
    int failures = 0;

    for (size_t i = 0; i < count; i++) {
        int status = -1;
        pid_t child = fork();
        if (child == 0) {
            /* On the heap, where ASan sees a read past either end. */
            for (size_t at = 0; at < (size_t)BAREPERF_CPUS * STACKS; at++)
                machine.cores[at / STACKS].stacks[at % STACKS] =
                    calloc(STACK_WORDS, sizeof(uintptr_t));
            int failed = _cmocka_run_group_tests(tests[i].name, &tests[i], 1, NULL, NULL);
            fflush(NULL);
            _exit(failed); /* TSan makes this nonzero if it has found a race */
        }
        waitpid(child, &status, 0);
        failures += status != 0;
    }
    return failures != 0;
}
