/* What `c2c record` asks of the kernel, given the PMUs that Linux publishes for each maker. */
#include "pmu_tree.h"

#include "record/c2c/events.h"

#define MEMORY_FIELDS (PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC)

static event_list events;
static struct memory_request request;

static int set_up(void **state)
{
    request = (struct memory_request){.least_cycles = 30, .pmu_root = pmu_root};
    return pmu_tree_make(state);
}

static int tear_down(void **state)
{
    events_free(&events);
    vec_free(&request.names);
    return pmu_tree_remove(state);
}

/* Returns why there are no events, or NULL. */
static const char *choose(size_t expected_count)
{
    const char *why_not = NULL;
    events_free(&events);
    assert_ok(memory_events_add(&events, &request, &why_not));
    assert_int_equal(events.count, expected_count);
    return why_not;
}

static void assert_refused(const char *name, const char *cause)
{
    const char *why_not;
    request.names.count = 0;
    vec_push(&request.names, name);
    struct error *error = memory_events_add(&events, &request, &why_not);
    assert_true(error && strstr(error->message, cause));
    error_free(error);
}

static void assert_listed(const char *row)
{
    struct out out = {0};
    memory_events_list(&request, &out);
    assert_non_null(strstr(out_string(&out), row));
    out_abandon(&out);
}

static void make_intel(void)
{
    pmu_file("cpu/type", "4");
    pmu_file("cpu/format/event", "config:0-7");
    pmu_file("cpu/format/umask", "config:8-15");
    pmu_file("cpu/format/ldlat", "config1:0-15");
    pmu_file("cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
    pmu_file("cpu/events/mem-stores", "event=0xd0,umask=0x82");
}

static void make_spe(void)
{
    pmu_file("arm_spe_0/type", "9");
    pmu_file("arm_spe_0/cpumask", "0-3");
    pmu_file("arm_spe_0/format/ts_enable", "config:0");
    pmu_file("arm_spe_0/format/pa_enable", "config:1");
    pmu_file("arm_spe_0/format/load_filter", "config:33");
    pmu_file("arm_spe_0/format/store_filter", "config:34");
    pmu_file("arm_spe_0/format/min_latency", "config2:0-11");
}

static void without_hardware_the_default_says_why_and_a_named_event_fails(void **state)
{
    assert_non_null(strstr(choose(0), "no memory-sampling hardware"));
    assert_listed("ldlat-loads   absent");
    assert_refused("ldlat-loads", "cannot sample ldlat-loads");
    assert_refused("ldlat-load", "unknown event");
}

static void intel_samples_slow_loads_and_stores_precisely(void **state)
{
    make_intel();
    request.least_cycles = 70;
    assert_null(choose(2));
    assert_int_equal(events.items[0].attr.config, 0x1cd);
    assert_int_equal(events.items[0].attr.config1, 70);
    assert_int_equal(events.items[1].attr.config, 0x82d0);
    vec_each(event, &events) {
        assert_int_equal(event->attr.type, 4);
        assert_int_equal(event->attr.sample_type, MEMORY_FIELDS);
        assert_true(event->attr.precise_ip && event->attr.mmap_data);
        assert_false(event->attr.exclude_user || event->attr.exclude_kernel);
    }
    assert_listed("ldlat-stores  available");

    vec_push(&request.names, "ldlat-stores");
    request.may_see_physical_addresses = true;
    assert_null(choose(1));
    assert_int_equal(events.items->attr.config, 0x82d0);
    assert_int_equal(events.items->attr.sample_type, MEMORY_FIELDS | PERF_SAMPLE_PHYS_ADDR);
}

static void sapphire_rapids_loads_follow_their_leader(void **state)
{
    make_intel();
    pmu_file("cpu/events/mem-loads-aux", "event=0x03,umask=0x82");
    choose(3);
    assert_int_equal(events.items[0].attr.config, 0x8203);
    assert_int_equal(events.items[1].attr.config, 0x1cd);
    assert_true(events.items[1].joins_group);
    assert_false(events.items[2].joins_group);
}

static void one_mode_can_be_asked_for(void **state)
{
    make_intel();
    pmu_file("cpu/events/mem-loads-aux", "event=0x03,umask=0x82");
    for (int user = 0; user < 2; user++) {
        request.only_user = user;
        request.only_kernel = !user;
        choose(3);
        vec_each(event, &events) {
            assert_int_equal(event->attr.exclude_kernel, user);
            assert_int_equal(event->attr.exclude_user, !user);
        }
    }
}

static void ibs_gets_the_filters_that_it_has_and_zen_3_is_passed_over(void **state)
{
    pmu_file("ibs_op/type", "11");
    request.least_cycles = 256;
    assert_null(choose(1));
    assert_int_equal(events.items->attr.type, 11);
    assert_int_equal(events.items->attr.config1 | events.items->attr.config2, 0);

    pmu_file("ibs_op/format/swfilt", "config2:0");
    pmu_file("ibs_op/format/ldlat", "config1:0-11");
    choose(1);
    assert_int_equal(events.items->attr.config1, 256);
    assert_int_equal(events.items->attr.config2, 1);

    request.is_amd_family_19h = true;
    assert_non_null(strstr(choose(0), "Zen 3"));
    pmu_file("ibs_op/caps/zen4_ibs_extensions", "1");
    assert_null(choose(1));
}

static void spe_filters_loads_and_stores(void **state)
{
    make_spe();
    assert_null(choose(1));
    assert_int_equal(events.items->attr.type, 9);
    assert_int_equal(events.items->attr.config, 0x600000001);
    assert_int_equal(events.items->attr.config2, 30);
    assert_true(events.items->decode_trace && !events.items->is_uncore);

    request.rules_out_spe = true;
    assert_non_null(strstr(choose(0), "without call chains"));
    assert_refused("spe-store", "without call chains");

    request.rules_out_spe = false;
    request.may_see_physical_addresses = true;
    choose(1);
    assert_int_equal(events.items->attr.config, 0x400000003);
    assert_int_equal(events.items->attr.config2, 0);
}

#define IN_OWN_TREE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_OWN_TREE(without_hardware_the_default_says_why_and_a_named_event_fails),
        IN_OWN_TREE(intel_samples_slow_loads_and_stores_precisely),
        IN_OWN_TREE(sapphire_rapids_loads_follow_their_leader),
        IN_OWN_TREE(one_mode_can_be_asked_for),
        IN_OWN_TREE(ibs_gets_the_filters_that_it_has_and_zen_3_is_passed_over),
        IN_OWN_TREE(spe_filters_loads_and_stores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
