/* The `perf` command in LiteOS-M's shell. */
#include "bareperf_liteos_m.h"
#include "bareperf_shell.h"

#include "los_task.h"
#include "los_tick.h"
#include "shell.h"
#include "show.h"
#include "uart.h"

#define LITEOS_M_CTRL_C 3

static void liteos_m_sleep_ms(uint32_t ms)
{
    UINT32 ticks = LOS_MS2Tick(ms);

    (void)LOS_TaskDelay(ticks > 0 ? ticks : 1);
}

/* The shell reads its input only between commands. */
static bool liteos_m_interrupted(void)
{
    return UartGetc() == LITEOS_M_CTRL_C;
}

static UINT32 liteos_m_perf(UINT32 argc, const CHAR **argv)
{
    static const struct bareperf_shell shell = {
        .print = bareperf_port_print,
        .sleep_ms = liteos_m_sleep_ms,
        .interrupted = liteos_m_interrupted,
    };

    return (UINT32)bareperf_command(&shell, (int)argc, argv);
}

uint32_t bareperf_liteos_m_add_command(void)
{
    (void)OsShellInit(); /* which the shell puts off until its first line */
    return osCmdReg(CMD_TYPE_EX, "perf", XARGS, liteos_m_perf);
}
