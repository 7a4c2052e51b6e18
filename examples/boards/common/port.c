/* The board's half of bareperf_port.h. */
#include "bareperf_port.h"
#include "board.h"

#include <string.h>

static uint32_t deadlines[BOARD_MAX_CPUS];

uint64_t bareperf_port_time(void)
{
    return board_clock();
}

uint32_t bareperf_port_time_hz(void)
{
    return BOARD_CLOCK_HZ;
}

uint32_t bareperf_port_irq(void)
{
    int irq = board_active_irq();

    return irq < 0 ? BAREPERF_IN_TASK : BAREPERF_IN_IRQ(irq);
}

void bareperf_port_print(const char *line)
{
    board_write(line, strlen(line));
}

uint32_t bareperf_port_timer_hz(void)
{
    return BOARD_CLOCK_HZ;
}

void bareperf_port_timer_start(uint32_t ticks)
{
    deadlines[board_cpu()] = (uint32_t)board_clock() + ticks;
    board_timer_start(BOARD_IRQ_SAMPLE, ticks);
}

void bareperf_port_timer_stop(void)
{
    board_timer_stop(BOARD_IRQ_SAMPLE);
}

static void sample_timer(const struct bareperf_regs *regs)
{
    int32_t late = (int32_t)((uint32_t)board_clock() - deadlines[board_cpu()]);

    board_timer_stop(BOARD_IRQ_SAMPLE);
    if (BAREPERF_TIMED_PMU)
        bareperf_timer_interrupt(regs, late > 0 ? (uint32_t)late : 0);
}

#ifdef BOARD_CORTEX_M
#include "bareperf_cortex_m.h"

BAREPERF_CORTEX_M_HANDLER(board_sample_vector, sample_timer)

static void attach_interrupts(void)
{
    board_irq_attach(BOARD_IRQ_SAMPLE, board_sample_vector);
}
#else
static struct bareperf_regs interrupted_regs(void)
{
    const struct board_frame *frame = board_interrupted();

    return (struct bareperf_regs){.pc = frame->pc,
                                  .sp = (uintptr_t)(frame + 1),
                                  .fp = board_frame_pointer(frame),
                                  .lr = frame->lr,
                                  .irq = bareperf_port_irq()};
}

static void on_timer(void)
{
    struct bareperf_regs regs = interrupted_regs();

    sample_timer(&regs);
}

static void on_overflow(void)
{
    struct bareperf_regs regs = interrupted_regs();

    if (BAREPERF_HW_PMU)
        bareperf_pmu_interrupt(&regs);
}

static void attach_interrupts(void)
{
    board_irq_attach(BOARD_IRQ_SAMPLE, on_timer);
    board_irq_attach(BOARD_IRQ_PMU, on_overflow);
}
#endif

uint32_t bareperf_port_init(void)
{
#if BAREPERF_CPUS > 1
    bareperf_port_on_each_cpu(attach_interrupts);
#else
    attach_interrupts();
#endif
    return LOS_OK;
}

#if BAREPERF_CPUS > 1
uint32_t bareperf_port_cpu(void)
{
    return board_cpu();
}

/* Reaches the cores that run now, so start the second core before the profiler is first used. */
void bareperf_port_on_each_cpu(void (*function)(void))
{
    board_call_other_cpu(function);
    function();
}
#endif
