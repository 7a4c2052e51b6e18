/* What the host writes of a target must read back the same. */
#include "unit.h"

#include "read/stream/live.h"
#include "write/stream_writer.h"

enum {
    SAMPLES = 3000,
    CORES = 2,
    DEEPEST = 300,
};

struct made {
    struct observed_sample sample;
    uint64_t callers[DEEPEST];
};

struct reader_of_made {
    struct sink sink;
    const struct recording *recording;
    const struct made *made;
    size_t seen, shortened;
};

static const char *const task_names[] = {"control", "logger", NULL};

static void make_sample(uint64_t *seed, uint64_t number, uint64_t address_bits, struct made *made)
{
    uint32_t task = (uint32_t)random_below(seed, COUNT_OF(task_names));
    bool is_deep = !random_below(seed, 50);
    made->sample = (struct observed_sample){
        .cpu = (uint32_t)random_below(seed, CORES),
        .time = number * 1000,
        .pc = 2 + 2 * random_below(seed, 1000),
        .irq = random_below(seed, 4) ? 0 : 16,
        .task_name = task_names[task],
        .task = task,
        .callers = made->callers,
        .caller_count = (uint32_t)random_below(seed, is_deep ? DEEPEST : 8),
        .cut = random_below(seed, 10) ? BAREPERF_NOT_CUT : BAREPERF_CUT_BY_FRAME,
    };
    for (uint32_t i = 0; i < made->sample.caller_count; i++) {
        made->callers[i] = (1 + random_below(seed, 3))
                           << (1 + random_below(seed, address_bits - 2));
        if (i % 4 == 1 && i + 1 < made->sample.caller_count && !is_deep && random_below(seed, 2))
            made->callers[i] = CHAIN_KERNEL;
    }
}

static void compare_sample(struct sink *sink, const struct sample *read)
{
    struct reader_of_made *reader = (struct reader_of_made *)sink;
    const struct observed_sample *made = &reader->made[read->time / 1000].sample;
    reader->seen++;
    assert_int_equal(read->cpu, made->cpu);
    assert_int_equal(read->ip, made->pc);
    assert_int_equal(read->period, 1234);
    assert_int_equal(read->tid, made->irq ? made->irq - 1 : made->task_name ? made->task : NO_ID);
    if (made->task_name && !made->irq)
        assert_string_equal(
            history_task_name(&reader->recording->history, read->tid, read->time, &ALL_TIME),
            made->task_name);
    uint32_t count = read->chain_length - 1;
    assert_in_range(count, MIN(made->caller_count, 64), made->caller_count);
    assert_memory_equal(read->chain + 1, made->callers, count * sizeof *made->callers);
    reader->shortened += count < made->caller_count;
    assert_int_equal(read->cut_cause, count < made->caller_count ? CUT_BY_DEPTH
                                      : made->cut                ? CUT_BY_FRAME
                                                                 : CUT_UNSAID);
}

static void check_round_trip(enum arch arch, uint64_t address_bits)
{
    struct stream_writer *writer = stream_writer_new(&(struct stream_description){
        BAREPERF_OBSERVER_HALTS, arch, CORES, 1000000000, 1000, .has_stacks = true});
    stream_writer_set_period(writer, 1234);
    stream_writer_set_cost(writer, 50000, 700, 90);
    struct made *made = mem_array(struct made, SAMPLES);
    struct out bytes = {0};
    uint64_t seed = 1;
    for (uint64_t i = 0; i < SAMPLES; i++) {
        make_sample(&seed, i, address_bits, &made[i]);
        stream_writer_add_sample(writer, &made[i].sample);
        if (i % 500 == 499) {
            stream_writer_add_losses(writer, 1, 2, 0);
            stream_writer_flush(writer, i * 1000, &bytes);
        }
    }
    stream_writer_finish(writer, SAMPLES * 1000, &bytes);

    struct live_stream *stream = live_stream_new("test");
    const struct recording *recording = live_stream_recording(stream);
    struct reader_of_made reader = {{.sample = compare_sample}, recording, made, 0, 0};
    live_stream_feed(stream, (struct bytes){(uint8_t *)bytes.data, bytes.size}, &reader.sink);
    assert_int_equal(reader.seen, SAMPLES);
    assert_true(reader.shortened);
    assert_int_equal(live_stream_totals(stream).lost, 12);
    assert_true(live_stream_totals(stream).has_stopped);
    assert_int_equal(recording->stacks.method, STACKS_BY_DEBUGGER);
    assert_int_equal(recording->cost.longest_ns, 700);
    assert_int_equal(recording->cost.halts, CORES * 90);
    live_stream_free(stream);
    out_abandon(&bytes);
    free(made);
    stream_writer_free(writer);
}

static void samples_read_back_with_narrow_words(void **state)
{
    (void)state;
    check_round_trip(ARCH_CORTEX_M, 32);
}

static void samples_read_back_with_wide_words(void **state)
{
    (void)state;
    check_round_trip(ARCH_AARCH64, 64);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_read_back_with_narrow_words),
        cmocka_unit_test(samples_read_back_with_wide_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
