#include "port.h"

#include "core/arch.h"

enum {
    TICKS_PER_MS = 1000,
    TURNS = 3,
};

static uint64_t now;
static bool is_timer_running;

void port_run_for(uint32_t ms)
{
    for (uint32_t turn = 0; turn < TURNS; turn++) {
        now += (uint64_t)ms * TICKS_PER_MS / TURNS + 1;
        bareperf_hook_task_switch(turn, 1);
        bareperf_hook_alloc(ms);
        bareperf_hook_mutex_wait(&now);
        bareperf_event(BAREPERF_USER_EVENT(turn), ms);
        bareperf_hook_irq_enter(turn);
        if (is_timer_running)
            bareperf_timer_interrupt(&(struct bareperf_regs){.pc = 0x1000 + ms}, turn * ms);
        bareperf_hook_irq_exit(turn);
    }
}

uint64_t bareperf_port_time(void)
{
    return now;
}

uint32_t bareperf_port_time_hz(void)
{
    return TICKS_PER_MS * 1000;
}

uint32_t bareperf_port_timer_hz(void)
{
    return bareperf_port_time_hz();
}

void bareperf_port_timer_start(uint32_t ticks)
{
    (void)ticks;
    is_timer_running = true;
}

void bareperf_port_timer_stop(void)
{
    is_timer_running = false;
}

uint32_t bareperf_port_init(void)
{
    return LOS_OK;
}

uint32_t bareperf_port_irq(void)
{
    return BAREPERF_IN_TASK;
}

void bareperf_port_print(const char *line)
{
    (void)line;
}

void bareperf_arch_event(uint32_t armed, uintptr_t value)
{
    bareperf_software_event(armed, value, 0x2000, 0);
}

/* No build id, for target/os/baremetal. */
__asm__(".globl __bareperf_note_start, __bareperf_note_end\n"
        ".pushsection .rodata\n__bareperf_note_start:\n__bareperf_note_end:\n.popsection");
