/* The `perf` command on a board with eight cores, a slow timer and no PMU. */
#include "bareperf_shell.h"
#include "measuring.h"

#include <string.h>

#define TIMER_HZ 1000U
#define LATE_TICKS 3999999999U

static void sleep_with_a_late_interrupt_on_each_core(uint32_t ms)
{
    machine.time += 1000ULL * ms;
    for (this_cpu = 0; this_cpu < BAREPERF_CPUS; this_cpu++) {
        struct bareperf_regs regs = stopped_at(0, CODE_START, NULL, 0);
        bareperf_timer_interrupt(&regs, LATE_TICKS);
    }
    this_cpu = 0;
}

static int perf(char *line)
{
    static const struct bareperf_shell shell = {
        .print = bareperf_port_print, .sleep_ms = sleep_with_a_late_interrupt_on_each_core};

    machine.timer_hz = TIMER_HZ;
    return bareperf_command_line(&shell, line);
}

TEST(a_count_line_has_every_core_whole)
{
    char line[] = "stat -e clock sleep 1";

    assert_int_equal(perf(line), 0);
    assert_non_null(strstr(machine.console, "perf: count clock 32000000000 (cpu0 4000000000, "));
    assert_non_null(strstr(machine.console, ", cpu7 4000000000)\n"));
}

TEST(a_period_that_the_timer_refuses_does_not_select_another_event)
{
    char line[] = "record -p 500 sleep 0.001";

    assert_int_equal(perf(line), 1);
    assert_string_equal(
        machine.console,
        "perf: error: the period is too long or too short for this board's timer\n");
    assert_int_equal(bareperf_start(0), REFUSED);
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_count_line_has_every_core_whole),
        cmocka_unit_test(a_period_that_the_timer_refuses_does_not_select_another_event),
    };
    return run_each_from_boot(tests, COUNT_OF(tests));
}
