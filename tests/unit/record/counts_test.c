#include "unit.h"

#include "view/stat_view.h"

static struct count_row *add(struct counts *counts, const char *name, enum count_role role,
                             uint64_t count)
{
    struct count_row *row = counts_add(counts, name);
    row->role = role;
    row->count = count;
    return row;
}

static void assert_metric(const struct counts *counts, size_t row, double value, const char *unit)
{
    struct count_metric metric = counts_metric(counts, &counts->rows.items[row]);
    assert_float_equal(metric.value, value, 1e-6);
    assert_string_equal(metric.unit, unit);
}

static void ratios_pair_only_rows_that_measure_the_same_thing(void **state)
{
    struct counts counts = {.elapsed_s = 4};
    add(&counts, "clock", ROLE_CPU_TIME, 2000000)->unit = "us";
    add(&counts, "cycles", ROLE_CYCLES, 6000000000);
    add(&counts, "instructions", ROLE_INSTRUCTIONS, 9000000000);
    add(&counts, "instructions:u", ROLE_INSTRUCTIONS, 4000);
    add(&counts, "instructions", ROLE_INSTRUCTIONS, 8)->cpu = 1;
    add(&counts, "branches", ROLE_BRANCHES, 1000)->reason = "absent";
    add(&counts, "branch-misses", ROLE_BRANCH_MISSES, 40);
    assert_metric(&counts, 0, 0.5, "CPUs busy");
    assert_metric(&counts, 1, 3, "GHz");
    assert_metric(&counts, 2, 1.5, "per cycle");
    assert_metric(&counts, 3, 1000, "/s");
    assert_metric(&counts, 4, 2, "/s");
    assert_metric(&counts, 6, 10, "/s");
    counts_free(&counts);
}

static void a_run_without_a_count_stays_out_of_the_mean(void **state)
{
    struct counts each[3] = {{.elapsed_s = 1}, {.elapsed_s = 2}, {.elapsed_s = 3}};
    add(&each[0], "cycles", ROLE_CYCLES, 0)->reason = "busy";
    add(&each[1], "cycles", ROLE_CYCLES, 100);
    add(&each[2], "cycles", ROLE_CYCLES, 300);
    struct counts mean;
    counts_average(&(counts_list){each, 3}, &mean);
    assert_null(mean.rows.items[0].reason);
    assert_int_equal(mean.rows.items[0].count, 200);
    assert_float_equal(mean.elapsed_s, 2, 1e-9);
    assert_float_equal(mean.elapsed_spread_s, 1, 1e-9);
    for (size_t i = 0; i < 3; i++)
        counts_free(&each[i]);
    counts_free(&mean);
}

static void assert_shown(const struct counts *counts, enum stat_format format, const char *wanted)
{
    struct out out = {0};
    stat_view_totals(
        &(struct stat_view){.out = &out, .format = format, .separator = ",", .width = SIZE_MAX},
        counts);
    if (!strstr(out_string(&out), wanted))
        fail_msg("no '%s' in:\n%s", wanted, out.data);
    out_abandon(&out);
}

static void scaling_is_shown_and_names_stay_inert(void **state)
{
    struct counts counts = {.elapsed_s = 1};
    add(&counts, "=\033[2J", ROLE_NONE, 1234567)->missed_share = 0.25;
    assert_shown(&counts, STAT_TEXT, "1,234,567    =\\x1b[2J");
    assert_shown(&counts, STAT_TEXT, "1.235 M/s  (scaled from 75.0% of the time)");
    assert_shown(&counts, STAT_CSV, "'=");
    assert_shown(&counts, STAT_CSV, ",75.00,");
    counts_free(&counts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ratios_pair_only_rows_that_measure_the_same_thing),
        cmocka_unit_test(a_run_without_a_count_stays_out_of_the_mean),
        cmocka_unit_test(scaling_is_shown_and_names_stay_inert),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
