/* LiteOS-A's feature set at -Os, with GCC's frame records and no built-in buffer. */
#include "measuring.h"
#include "pmu_model.h"

#include <string.h>

#define PC (CODE_START + 0x5000)

static const uintptr_t callers[] = {CODE_START + 0x300, CODE_START + 0x200, CODE_START + 0x100};

TEST(sampling_needs_a_buffer_from_the_caller)
{
    PerfConfigAttr attr = timer_sampling(PERF_RECORD_IP);

    assert_int_equal(LOS_PerfInit(NULL, 4096), LOS_ERRNO_PERF_BUF_ERROR);
    assert_int_equal(LOS_PerfConfig(&attr), LOS_OK);
    assert_int_equal(bareperf_start(0), LOS_ERRNO_PERF_BUF_ERROR);
    assert_int_equal(read_once(100), 0);
    use_buffer_of(512);
    assert_int_equal(bareperf_start(0), LOS_OK);
}

TEST(counting_needs_no_buffer_and_obeys_a_filter)
{
    PerfConfigAttr attr = counting(PERF_EVENT_TYPE_SW, PERF_COUNT_SW_MEM_ALLOC, 1);

    attr.taskIds[attr.taskIdsNr++] = 1;
    start(attr, NULL);
    for (uint32_t turn = 0; turn < 6; turn++) {
        switch_to(turn % 2, 0);
        bareperf_hook_alloc(1);
    }
    LOS_PerfStop();
    assert_string_equal(machine.console, "[mem alloc] eventType: 0x3 [core 0]: 3\n"
                                         "time used: 0.000000(s)\n");
}

TEST(hardware_events_are_counted_and_sampled)
{
    PerfConfigAttr attr = sampling(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_CPU_CYCLES, 256, 0);

    use_buffer_of(4096);
    start(attr, NULL);
    pmu_count(EVENT_CYCLES, 25700);
    assert_int_equal(finish().samples, 100);
    attr.needSample = FALSE;
    start(attr, NULL);
    pmu_count(EVENT_CYCLES, 5000000000);
    LOS_PerfStop();
    assert_non_null(strstr(machine.console, "[cycles] eventType: 0xff [core 0]: 5000000000\n"));
}

TEST(what_is_not_built_in_is_refused)
{
    struct bareperf_extras extras = {0};
    PerfConfigAttr attr = timer_sampling(PERF_RECORD_IP);

    assert_int_equal(bareperf_configure(&attr, &extras), REFUSED);
    assert_false(bareperf_supports(PERF_EVENT_TYPE_SW, BAREPERF_USER_EVENT(0)));
}

TEST(a_leaf_that_saves_only_the_frame_pointer_has_its_caller)
{
    struct bareperf_regs regs = stopped_at(0, PC, callers + 1, 2);
    uintptr_t *leaf_record = (uintptr_t *)regs.sp - 1;

    *leaf_record = regs.fp;
    regs.sp = regs.fp = (uintptr_t)leaf_record;
    regs.lr = callers[0];
    use_buffer_of(4096);
    start(timer_sampling(PERF_RECORD_CALLCHAIN), NULL);
    bareperf_timer_interrupt(&regs, 0);
    finish();
    assert_false(sample_at(0)->link);
    assert_chain(sample_at(0), callers, COUNT_OF(callers));
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(sampling_needs_a_buffer_from_the_caller),
        cmocka_unit_test(counting_needs_no_buffer_and_obeys_a_filter),
        cmocka_unit_test(hardware_events_are_counted_and_sampled),
        cmocka_unit_test(what_is_not_built_in_is_refused),
        cmocka_unit_test(a_leaf_that_saves_only_the_frame_pointer_has_its_caller),
    };
    return run_each_from_boot(tests, COUNT_OF(tests));
}
