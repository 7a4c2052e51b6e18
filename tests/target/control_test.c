/* The states, the error codes, the buffer, the two hooks and reading. */
#include "measuring.h"

#include "core/ring.h"

#include <stdio.h>
#include <string.h>

static void tick_times(unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        tick_at(CODE_START + 4 * i);
}

TEST(the_status_follows_init_start_and_stop)
{
    PerfConfigAttr attr = timer_sampling(PERF_RECORD_IP);

    assert_int_equal(bareperf_status(), PERF_UNINIT);
    assert_int_equal(LOS_PerfInit(NULL, 0), LOS_OK);
    assert_int_equal(bareperf_status(), PERF_STOPPED);
    assert_int_equal(LOS_PerfConfig(&attr), LOS_OK);
    LOS_PerfStart(0);
    assert_int_equal(bareperf_status(), PERF_STARTED);
    LOS_PerfStop();
    assert_int_equal(bareperf_status(), PERF_STOPPED);
    assert_int_equal(machine.init_calls, 1);
}

TEST(code_that_never_calls_init_gets_the_built_in_buffer)
{
    assert_int_equal(read_once(100), 0);
    start(timer_sampling(PERF_RECORD_IP), NULL);
    tick_times(3);
    assert_int_equal(finish().samples, 3);
}

TEST(calls_in_the_wrong_state_are_refused_and_harm_nothing)
{
    PerfConfigAttr attr = counting(PERF_EVENT_TYPE_SW, PERF_COUNT_SW_MEM_ALLOC, 1);

    assert_int_equal(bareperf_stop(), LOS_ERRNO_PERF_STATUS_INVALID);
    LOS_PerfStop();
    assert_string_equal(machine.console, "");
    start(timer_sampling(PERF_RECORD_IP), NULL);
    assert_int_equal(LOS_PerfConfig(&attr), LOS_ERRNO_PERF_STATUS_INVALID);
    assert_int_equal(LOS_PerfInit(NULL, 0), LOS_ERRNO_PERF_STATUS_INVALID);
    assert_int_equal(bareperf_start(1), LOS_ERRNO_PERF_STATUS_INVALID);
    tick_times(1);
    assert_int_equal(finish().samples, 1);
}

TEST(the_errors_of_the_port_reach_the_caller_who_may_try_again)
{
    static const uint32_t errors[] = {LOS_ERRNO_PERF_HW_INIT_ERROR, LOS_ERRNO_PERF_TIMED_INIT_ERROR,
                                      LOS_ERRNO_PERF_SW_INIT_ERROR, LOS_OK};
    PerfConfigAttr attr = timer_sampling(PERF_RECORD_IP);

    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        assert_int_equal(bareperf_status(), PERF_UNINIT);
        machine.init_result = errors[i];
        assert_int_equal(LOS_PerfInit(NULL, 0), errors[i]);
        assert_int_equal(LOS_PerfConfig(&attr), errors[i]);
        assert_int_equal(bareperf_supports(PERF_EVENT_TYPE_TIMED, 0), errors[i] == LOS_OK);
    }
}

TEST(each_bad_configuration_gets_its_error)
{
    static const struct {
        uint32_t type, id, period, error;
    } cases[] = {
        {PERF_EVENT_TYPE_MAX, 0, 1000, LOS_ERRNO_PERF_INVALID_PMU},
        {0x100, 0, 1000, LOS_ERRNO_PERF_INVALID_PMU},
        {PERF_EVENT_TYPE_HW, 0, 255, REFUSED},
        {PERF_EVENT_TYPE_HW, 0, 256, LOS_OK},
        {PERF_EVENT_TYPE_HW, 0, 0xFFFFFFFE, LOS_OK},
        {PERF_EVENT_TYPE_HW, 0, 0xFFFFFFFF, REFUSED},
        {PERF_EVENT_TYPE_RAW, 0x11, 255, REFUSED},
        {PERF_EVENT_TYPE_TIMED, 1, 1000, REFUSED},
        {PERF_EVENT_TYPE_TIMED, 0, 0, LOS_OK},
        {PERF_EVENT_TYPE_TIMED, 0, 0xFFFFFFFF, REFUSED}, /* more ticks than the timer takes */
        {PERF_EVENT_TYPE_SW, 0, 1, REFUSED},
        {PERF_EVENT_TYPE_SW, PERF_COUNT_SW_MAX, 1, REFUSED},
        {PERF_EVENT_TYPE_SW, BAREPERF_USER_EVENT(0), 1, REFUSED}, /* needs bareperf_configure() */
        {PERF_EVENT_TYPE_SW, PERF_COUNT_SW_MUX_PEND, 0, REFUSED},
        {PERF_EVENT_TYPE_SW, PERF_COUNT_SW_MUX_PEND, 1, LOS_OK},
    };

    assert_int_equal(LOS_PerfConfig(NULL), LOS_ERRNO_PERF_CONFIG_NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        PerfConfigAttr attr = counting(cases[i].type, cases[i].id, cases[i].period);
        assert_int_equal(LOS_PerfConfig(&attr), cases[i].error);
    }
    PerfConfigAttr twice = counting(PERF_EVENT_TYPE_SW, PERF_COUNT_SW_MEM_ALLOC, 1);
    add_event(&twice, PERF_COUNT_SW_MEM_ALLOC, 2);
    assert_int_equal(LOS_PerfConfig(&twice), REFUSED);
    twice.eventsCfg.eventsNr = 0;
    assert_int_equal(LOS_PerfConfig(&twice), REFUSED);
}

TEST(bad_extras_are_refused)
{
    static const struct bareperf_extras cases[] = {
        {.flags = 0x8},     {.flags = 0x100},
        {.jitter = 51},     {.depth = BAREPERF_MAX_DEPTH + 1},
        {.buffer_mode = 3}, {.task_counts_nr = 1},
        {.reserved[3] = 1},
    };
    struct bareperf_extras mixed = {.flags = BAREPERF_MIXED_TYPES, .types = {PERF_EVENT_TYPE_MAX}};
    PerfConfigAttr attr = timer_sampling(PERF_RECORD_IP);

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(bareperf_configure(&attr, &cases[i]), REFUSED);
    assert_int_equal(bareperf_configure(&attr, &mixed), LOS_ERRNO_PERF_INVALID_PMU);
}

TEST(a_refused_configuration_leaves_none_in_force)
{
    PerfConfigAttr attr = timer_sampling(PERF_RECORD_IP);

    assert_int_equal(LOS_PerfConfig(&attr), LOS_OK);
    attr.eventsCfg.events[0].eventId = 1;
    assert_int_equal(LOS_PerfConfig(&attr), REFUSED);
    assert_int_equal(bareperf_start(0), REFUSED);
    LOS_PerfStart(0);
    assert_int_equal(bareperf_status(), PERF_STOPPED);
    assert_string_equal(machine.console, "perf cannot start\n");
}

TEST(a_board_with_no_timer_has_no_timed_event)
{
    machine.timer_hz = 0;
    assert_false(bareperf_supports(PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK));
    assert_true(bareperf_supports(PERF_EVENT_TYPE_SW, BAREPERF_USER_EVENT(7)));
    assert_false(bareperf_supports(PERF_EVENT_TYPE_SW, BAREPERF_USER_EVENT(8)));
    assert_false(bareperf_supports(0x100 + PERF_EVENT_TYPE_SW, PERF_COUNT_SW_MEM_ALLOC));
}

TEST(a_buffer_that_is_too_small_leaves_the_old_one)
{
    static char small[100];

    start(timer_sampling(PERF_RECORD_IP), NULL);
    tick_times(2);
    bareperf_stop();
    for (uint32_t size = 0; size < sizeof small; size++)
        assert_int_equal(LOS_PerfInit(small + 1, size), LOS_ERRNO_PERF_BUF_ERROR);
    assert_int_equal(finish().samples, 2);
}

TEST(a_swap_discards_what_is_unread_and_the_stream_says_how_much)
{
    static char own[4099];

    start(timer_sampling(PERF_RECORD_IP), NULL);
    tick_times(5);
    bareperf_stop();
    assert_int_equal(LOS_PerfInit(own + 1, sizeof own - 1), LOS_OK);
    assert_int_equal(bareperf_start(0), LOS_OK);
    tick_times(3);
    struct decoded_totals totals = finish();
    assert_int_equal(totals.samples, 3);
    assert_int_equal(totals.missing, 5);
    assert_in_range((char *)bareperf_rings - own, 1, 4);
    assert_int_equal(bareperf_rings->generation, 2);
}

static struct {
    unsigned calls;
    void *address;
    uint32_t size;
} flushed;

static void note_flush(void *address, UINT32 size)
{
    flushed.calls++;
    flushed.address = address;
    flushed.size = size;
}

TEST(the_flush_hook_gets_the_buffer_after_a_sample_before_a_read_and_at_stop)
{
    static uint32_t own[1024];

    assert_int_equal(LOS_PerfInit(own, sizeof own), LOS_OK);
    LOS_PerfFlushHookReg(note_flush);
    start(timer_sampling(PERF_RECORD_IP), NULL);
    tick_times(2);
    assert_int_equal(flushed.calls, 2);
    read_once(1);
    assert_int_equal(flushed.calls, 3);
    LOS_PerfStop();
    assert_int_equal(flushed.calls, 4);
    assert_ptr_equal(flushed.address, own);
    assert_int_equal(flushed.size, sizeof own);
    LOS_PerfFlushHookReg(NULL);
    read_once(1);
    assert_int_equal(flushed.calls, 4);
}

TEST(a_notify_hook_that_reads_loses_nothing)
{
    use_buffer_of(4096);
    LOS_PerfNotifyHookReg(drain);
    start(timer_sampling(PERF_RECORD_IP), NULL);
    tick_times(3000);
    assert_true(capture.size > 4096);
    assert_int_equal(finish().samples, 3000);
}

TEST(a_notify_hook_may_stop_the_measurement)
{
    use_buffer_of(4096);
    LOS_PerfNotifyHookReg(LOS_PerfStop);
    start(timer_sampling(PERF_RECORD_IP), NULL);
    tick_times(3000);
    assert_int_equal(bareperf_status(), PERF_STOPPED);
    assert_int_equal(this_core()->timer_ticks, 0);
    assert_int_equal(finish().lost, 0);
    assert_int_equal(records_of(BAREPERF_TAG_STOP), BAREPERF_CPUS);
}

TEST(new_samples_wait_a_quarter_of_a_second_or_for_a_flush)
{
    start(timer_sampling(PERF_RECORD_IP), NULL);
    tick_times(1);
    machine.time = machine.time_hz / 4 - 1;
    assert_int_equal(read_once(4096), 0);
    machine.time++;
    drain();
    assert_int_equal(decode_stream(capture.bytes, capture.size, NULL, NULL).samples, 1);
    tick_times(1);
    assert_int_equal(read_once(4096), 0);
    bareperf_flush();
    drain();
    assert_int_equal(decode_stream(capture.bytes, capture.size, NULL, NULL).samples, 2);
}

TEST(reads_with_nowhere_to_put_data_consume_nothing)
{
    char line[BAREPERF_LINE_SIZE];

    start(timer_sampling(PERF_RECORD_IP), NULL);
    tick_times(1);
    bareperf_stop();
    assert_int_equal(LOS_PerfDataRead(NULL, 100), 0);
    assert_int_equal(read_once(0), 0);
    assert_int_equal(bareperf_read_line(NULL, sizeof line), 0);
    assert_int_equal(bareperf_read_line(line, 9), 0);
    assert_int_equal(finish().samples, 1);
}

static void append_base64(const char *text)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint32_t bits = 0;

    for (int count = 0; *text != '\n' && *text != '='; text++) {
        assert_non_null(strchr(alphabet, *text));
        bits = bits << 6 | (uint32_t)(strchr(alphabet, *text) - alphabet);
        count += 6;
        if (count >= 8) {
            count -= 8;
            capture.bytes[capture.size++] = (uint8_t)(bits >> count);
        }
    }
}

TEST(lines_of_any_size_carry_the_stream)
{
    unsigned runs = 0;

    read_once(0);
    for (uint32_t size = 10; size <= BAREPERF_LINE_SIZE + 5; size++, runs++) {
        char line[BAREPERF_LINE_SIZE + 5];
        start(timer_sampling(PERF_RECORD_IP), NULL);
        tick_times(7);
        bareperf_stop();
        for (uint32_t length; (length = bareperf_read_line(line, size)) != 0;) {
            assert_true(length < size && length < BAREPERF_LINE_SIZE && length % 4 == 1);
            assert_string_equal(line + length - 1, "\n");
            assert_memory_equal(line, "#BP:", 4);
            append_base64(line + 4);
        }
    }
    assert_int_equal(finish().samples, 7 * runs);
}

/* Follows "The buffer in memory" of the specification, as a debugger would. */
TEST(the_buffer_can_be_read_from_memory_alone)
{
    static uint32_t words[2048];
    static uint8_t copy[sizeof words];
    size_t size = 0;

    assert_int_equal(LOS_PerfInit(words, sizeof words), LOS_OK);
    start(timer_sampling(PERF_RECORD_IP), NULL);
    tick_times(1000);
    assert_memory_equal(words,
                        "\xF5"
                        "BPRING\x01",
                        8);
    uint32_t cpus = words[3], slots = words[4], slot_size = words[5];
    uint32_t head = words[7], tail = words[8];
    assert_true(head > tail);
    for (uint32_t position = tail; position <= head; position++) {
        const uint8_t *chunk = (uint8_t *)words + 28 + 16 * cpus + position % slots * slot_size;
        size_t length = chunk[4] | chunk[5] << 8;
        uint32_t crc = decoder_crc(chunk, length);
        memcpy(copy + size, chunk, length);
        memcpy(copy + size + length, &crc, sizeof crc);
        size += length + sizeof crc;
    }
    assert_int_equal(decode_stream(copy, size, NULL, NULL).samples, 1000);
    assert_int_equal(decoder_crc((const uint8_t *)"123456789", 9), 0xCBF43926);
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_status_follows_init_start_and_stop),
        cmocka_unit_test(code_that_never_calls_init_gets_the_built_in_buffer),
        cmocka_unit_test(calls_in_the_wrong_state_are_refused_and_harm_nothing),
        cmocka_unit_test(the_errors_of_the_port_reach_the_caller_who_may_try_again),
        cmocka_unit_test(each_bad_configuration_gets_its_error),
        cmocka_unit_test(bad_extras_are_refused),
        cmocka_unit_test(a_refused_configuration_leaves_none_in_force),
        cmocka_unit_test(a_board_with_no_timer_has_no_timed_event),
        cmocka_unit_test(a_buffer_that_is_too_small_leaves_the_old_one),
        cmocka_unit_test(a_swap_discards_what_is_unread_and_the_stream_says_how_much),
        cmocka_unit_test(the_flush_hook_gets_the_buffer_after_a_sample_before_a_read_and_at_stop),
        cmocka_unit_test(a_notify_hook_that_reads_loses_nothing),
        cmocka_unit_test(a_notify_hook_may_stop_the_measurement),
        cmocka_unit_test(new_samples_wait_a_quarter_of_a_second_or_for_a_flush),
        cmocka_unit_test(reads_with_nowhere_to_put_data_consume_nothing),
        cmocka_unit_test(lines_of_any_size_carry_the_stream),
        cmocka_unit_test(the_buffer_can_be_read_from_memory_alone),
    };
    return run_each_from_boot(tests, COUNT_OF(tests));
}
