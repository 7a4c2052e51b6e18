#include "pmu_tree.h"

#include "record/linux/event.h"

#include <linux/hw_breakpoint.h>

static event_list events;

/* A hybrid x86 CPU with one PMU outside the cores. */
static int make_pmus(void **state)
{
    pmu_tree_make(state);
    pmu_file("cpu_core/type", "4");
    pmu_file("cpu_core/cpus", "0-3");
    pmu_file("cpu_core/format/event", "config:0-7,32-35");
    pmu_file("cpu_core/format/umask", "config:8-15");
    pmu_file("cpu_core/format/edge", "config:18");
    pmu_file("cpu_core/format/ldlat", "config1:0-15");
    pmu_file("cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
    pmu_file("cpu_atom/type", "10");
    pmu_file("cpu_atom/cpus", "4-5,7");
    pmu_file("power/type", "12");
    pmu_file("power/cpumask", "0");
    pmu_file("power/format/event", "config:0-7");
    pmu_file("power/events/energy-pkg", "event=0x02");
    pmu_file("power/events/energy-pkg.scale", "0.25");
    pmu_file("power/events/energy-pkg.unit", "Joules");
    return 0;
}

static int remove_pmus(void **state)
{
    events_free(&events);
    return pmu_tree_remove(state);
}

static const struct linux_event *parse(const char *text)
{
    events_free(&events);
    assert_ok(events_parse(&events, text, pmu_root));
    return events.items;
}

static void both_tools_names_give_one_event(void **state)
{
    static const char *const pairs[][2] = {
        {"instruction", "instructions"},     {"dcache-miss", "L1-dcache-load-misses"},
        {"branch", "branch-instructions"},   {"branches-misses", "branch-misses"},
        {"task switch", "context-switches"}, {"timed", "cpu-clock"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct perf_event_attr first = parse(pairs[i][0])->attr;
        assert_memory_equal(&first, &parse(pairs[i][1])->attr, sizeof first);
    }
    assert_int_equal(parse("LLC-store-misses")->attr.config, 0x10102);
}

static void terms_fill_their_bits_and_override_a_named_event(void **state)
{
    const struct linux_event *event = parse("cpu_core/event=0x3c0,umask=2,edge,name=mine/");
    assert_int_equal(event->attr.type, 4);
    assert_int_equal(event->attr.config, 0x3000402c0);
    assert_string_equal(event->name, "mine");

    event = parse("cpu_core/mem-loads,ldlat=28,period=1000/upp");
    assert_int_equal(event->attr.config, 0x1cd);
    assert_int_equal(event->attr.config1, 28);
    assert_int_equal(event->attr.sample_period, 1000);
    assert_int_equal(event->attr.precise_ip, 2);
    assert_true(event->attr.exclude_kernel && !event->attr.exclude_user && event->has_modes);
    assert_int_equal(event->parts.items[0].cpus.count, 4);
}

static void a_bare_name_finds_its_pmu_scale_and_unit(void **state)
{
    const struct linux_event *event = parse("energy-pkg");
    assert_true(event->is_uncore && event->attr.type == 12 && event->attr.config == 2);
    assert_float_equal(event->scale, 0.25, 0);
    assert_string_equal(event->unit, "Joules");
}

static void a_hardware_event_covers_each_kind_of_core(void **state)
{
    const struct linux_event *event = parse("instructions");
    assert_int_equal(event->parts.count, 2);
    assert_int_equal(event->parts.items[0].config, 0x400000001);
    assert_int_equal(event->parts.items[1].config, 0xa00000001);
    assert_memory_equal(event->parts.items[1].cpus.items, ((uint32_t[]){4, 5, 7}), 12);
    assert_int_equal(parse("page-faults")->parts.count, 0);
}

static void a_group_shares_its_modifiers(void **state)
{
    const struct linux_event *group = parse("{cycles,cpu_core/event=1,umask=1/,r1a}:kD");
    assert_int_equal(events.count, 3);
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(group[i].joins_group, i > 0);
        assert_int_equal(group[i].attr.pinned, i == 0);
        assert_true(group[i].attr.exclude_user);
    }
    assert_true(group[2].attr.type == PERF_TYPE_RAW && group[2].attr.config == 0x1a);
}

static void breakpoints_and_rates_of_their_own(void **state)
{
    const struct perf_event_attr *attr = &parse("mem:0x4040/8:w:u")->attr;
    assert_true(attr->bp_addr == 0x4040 && attr->bp_len == 8 && attr->bp_type == HW_BREAKPOINT_W);
    assert_true(attr->exclude_kernel);
    assert_int_equal(parse("clock/period=250/")->attr.sample_period, 250000);
    assert_true(parse("cycles/freq=99/")->attr.freq);
}

static void commas_inside_an_item_do_not_end_it(void **state)
{
    static const char *const items[] = {"cycles", "cpu/a=1,b=2/u", "{a,b/c,d/,mem:1/4,e}:u",
                                        "mem:0x10/8:w"};
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        char *list = mem_format("%s,next/x/", items[i]);
        assert_int_equal(events_item_length(list), strlen(items[i]));
        free(list);
    }
}

static void mistakes_are_usage_errors_that_name_the_cause(void **state)
{
    static const char *const cases[][2] = {
        {"instrucions:u", "did you mean 'instructions'"},
        {"mem-load", "did you mean 'mem-loads'"},
        {"cpu_core/umask=0x100/", "too large"},
        {"cpu_core/bogus=1/", "no event or term 'bogus'"},
        {"cpu_core/event=x/", "not a number"},
        {"cpu_core/event=1", "closing slash"},
        {"cycles/umask=1/", "only period"},
        {"cycles//", "only period"},
        {"cycles/freq=0/", "out of range"},
        {"clock/period=18446744073709552/", "out of range"},
        {"{cycles", "not a group"},
        {"{cycles,}", "unknown event"},
        {"mem:here", "mem:ADDRESS"},
        {"r", "unknown event"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error *error = events_parse(&events, cases[i][0], pmu_root);
        if (!error || !error->is_usage || !strstr(error->message, cases[i][1]))
            fail_msg("%s: %s", cases[i][0], error ? error->message : "accepted");
        error_free(error);
    }
    assert_non_null(strstr(parse("absent/event=1/")->problem, "no PMU named 'absent'"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_tools_names_give_one_event),
        cmocka_unit_test(terms_fill_their_bits_and_override_a_named_event),
        cmocka_unit_test(a_bare_name_finds_its_pmu_scale_and_unit),
        cmocka_unit_test(a_hardware_event_covers_each_kind_of_core),
        cmocka_unit_test(a_group_shares_its_modifiers),
        cmocka_unit_test(breakpoints_and_rates_of_their_own),
        cmocka_unit_test(commas_inside_an_item_do_not_end_it),
        cmocka_unit_test(mistakes_are_usage_errors_that_name_the_cause),
    };
    return cmocka_run_group_tests(tests, make_pmus, remove_pmus);
}
