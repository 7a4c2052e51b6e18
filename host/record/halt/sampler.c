#include "record/halt/sampler.h"

#include "unwind/abi.h"

enum {
    PENDSV_EXCEPTION = 14,
    ARM_MODE_MASK = 0x1f,
    ARM_MODE_FIQ = 0x11,
    ARM_MODE_IRQ = 0x12,
    MOST_HANDLERS = 4096,
};

static bool is_in_interrupt_mode(const struct core_state *state)
{
    uint32_t mode = state->status & ARM_MODE_MASK;
    return mode == ARM_MODE_IRQ || mode == ARM_MODE_FIQ;
}

/*
 * An emulator that has had no CPU since the last halt wakes only to take the interrupt that has
 * come meanwhile, and to halt. On a busy machine, handlers would get all of that time.
 */
static bool is_emulators_artefact(struct halt_sampler *sampler, const struct core_state *state)
{
    enum arch arch = state->registers.arch;
    bool may_be_in_handler = arch == ARCH_CORTEX_M
                                 ? core_exception(state)
                                 : arch != ARCH_ARM || is_in_interrupt_mode(state);
    return sampler->cores->client->is_qemu && may_be_in_handler &&
           firmware_enters_handler_at(sampler->firmware, &state->registers);
}

static struct error *unwind(struct halt_sampler *sampler, const struct core_state *state,
                            struct sample *sample)
{
    uint64_t sp = state->registers.value[abi_of(state->registers.arch)->sp];
    uint64_t task_sp = 0;
    if (core_exception(state)) {
        TRY(cores_read_task_stack(sampler->cores, &task_sp));
        sample->fields |= IN_INTERRUPT;
        sample->tid = core_exception(state);
    }
    sample->registers = &state->registers;
    sample->stacks[0].address = MAX(sp, 1); /* 0, as after a reset, would mean no stack */
    sample->stacks[1].address = task_sp;
    sampler->stacks.client = sampler->cores->client;
    sampler->stacks.file = binary_file(sampler->firmware->binary);
    stack_reader_begin(&sampler->stacks, sp, task_sp);
    unwinder_complete_halted(sampler->firmware->unwinder, sample, &sampler->stacks.source);
    return stack_reader_end(&sampler->stacks);
}

/* An interrupt controller tells its number only to the code that takes the interrupt. */
static void find_unnumbered_interrupt(struct halt_sampler *sampler, const struct core_state *state,
                                      const struct sample *sample, struct observed_sample *seen)
{
    uint64_t handler = firmware_handler_of(sampler->firmware, sample);
    if (!handler && !is_in_interrupt_mode(state))
        return;
    uint32_t *rank =
        id_map_at(&sampler->handlers, sampler->handlers.count < MOST_HANDLERS ? handler : 0);
    if (*rank == NO_ID)
        *rank = (uint32_t)sampler->handlers.count - 1;
    seen->irq = BAREPERF_FIRST_UNNUMBERED_IRQ + *rank + 1;
    struct extent function;
    if (handler && binary_function(sampler->firmware->binary, handler, &function))
        seen->handler_name = function.name;
}

static struct error *find_task(struct halt_sampler *sampler, const struct core_state *state,
                               const struct sample *sample, struct observed_sample *seen)
{
    /* The scheduler in which such a kernel idles is a Cortex-M's PendSV, and elsewhere returns as a
     * handler does. */
    const struct kernel *kernel = task_reader_kernel(sampler->tasks);
    bool may_idle =
        kernel && kernel->idles_without_task &&
        (state->registers.arch != ARCH_CORTEX_M || core_exception(state) == PENDSV_EXCEPTION);
    if (seen->is_asleep || (seen->irq && !may_idle))
        return NULL;
    struct running_task task;
    TRY(task_reader_read(sampler->tasks, seen->cpu, firmware_root_of(sampler->firmware, sample),
                         &task));
    if (task.is_idle) {
        seen->irq = 0;
        seen->handler_name = NULL;
    }
    seen->task = task.id;
    seen->task_name = task.name;
    seen->is_idle = task.is_idle;
    return NULL;
}

static void add_callers(const struct sample *sample, struct observed_sample *seen)
{
    enum {
        FIRST_CALLER = 2 /* after a marker and the PC */
    };
    if (sample->chain_length > FIRST_CALLER) {
        seen->callers = sample->chain + FIRST_CALLER;
        seen->caller_count = sample->chain_length - FIRST_CALLER;
    }
    seen->cut = sample->stack_end == STACK_WHOLE ? BAREPERF_NOT_CUT : BAREPERF_CUT_BY_FRAME;
}

struct error *halt_sampler_take(struct halt_sampler *sampler, uint32_t core, uint64_t time,
                                struct core_state *state)
{
    TRY(cores_read(sampler->cores, core, state));
    if (is_emulators_artefact(sampler, state))
        return NULL;
    struct firmware *firmware = sampler->firmware;
    const struct registers *registers = &state->registers;
    struct observed_sample seen = {.cpu = core, .time = time, .pc = registers->pc};
    bool is_in_code = elf_file_loaded(binary_file(firmware->binary), seen.pc).size;
    /* A core that has not been started has no stack yet. */
    seen.lacks_pc = core && !registers->value[abi_of(registers->arch)->sp];
    seen.is_asleep = seen.lacks_pc || firmware_sleeps_at(firmware, seen.pc);

    /* Only a Cortex-M shows without its stack that it is in a handler. */
    struct sample sample = {.fields = HAS_IP, .mode = MODE_KERNEL, .ip = seen.pc, .pid = NO_ID};
    bool is_cortex_m = registers->arch == ARCH_CORTEX_M;
    if (!seen.lacks_pc && (sampler->wants_stacks || (!is_cortex_m && !seen.is_asleep))) {
        TRY(unwind(sampler, state, &sample));
        add_callers(&sample, &seen);
    }
    if (!seen.is_asleep && core_exception(state))
        seen.irq = core_exception(state) + 1;
    else if (!seen.is_asleep && !is_cortex_m)
        find_unnumbered_interrupt(sampler, state, &sample, &seen);
    TRY(find_task(sampler, state, &sample, &seen));

    stream_writer_add_sample(sampler->writer, &seen);
    sampler->samples++;
    sampler->samples_outside_code += !is_in_code && !seen.lacks_pc;
    return NULL;
}

void halt_sampler_free(struct halt_sampler *sampler)
{
    stack_reader_free(&sampler->stacks);
    id_map_free(&sampler->handlers);
}
