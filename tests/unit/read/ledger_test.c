/* The ledger against a plain simulation, on random changes that come out of order. */
#include "read/heap/ledger.h"
#include "read/reader.h"
#include "unit.h"

enum {
    CHANGES = 600,
    SLICES = 6,
    HEAPS = 3,
    ADDRESSES = 40,
};

/* Change n happens at time n, and the file holds the changes in `order`. */
struct script {
    struct heap_change changes[CHANGES];
    uint32_t order[CHANGES];
};

/* By event and time, which tells the allocations apart. */
struct periods {
    struct sink sink;
    const struct recording *recording;
    uint64_t of[HEAP_MEASURE_COUNT][CHANGES];
};

static struct error *read_script(const struct recording *recording, size_t slice, struct sink *sink)
{
    const struct script *script = recording->reader_state;
    for (size_t i = slice * (CHANGES / SLICES); i < (slice + 1) * (CHANGES / SLICES); i++) {
        const struct heap_change *change = &script->changes[script->order[i]];
        heap_yield(recording, sink, change, &(struct sample){.time = change->time});
    }
    return NULL;
}

static const struct reader script_reader = {.read_slice = read_script, .close = free};

static void add_period(struct sink *sink, const struct sample *sample)
{
    struct periods *periods = (struct periods *)sink;
    const struct event *event = &periods->recording->events.items[sample->event];
    periods->of[event->heap_measure][sample->time] += sample->period;
}

static struct script *random_script(uint64_t *seed, bool has_losses)
{
    struct script *script = mem_new(struct script);
    for (uint32_t i = 0; i < CHANGES; i++) {
        uint64_t choice = random_below(seed, 200);
        script->changes[i] = (struct heap_change){
            .kind = choice < 100   ? HEAP_ALLOCATION
                    : choice < 190 ? HEAP_RELEASE
                    : choice < 192 ? HEAP_END
                    : choice < 199 ? HEAP_FAILURE
                    : has_losses   ? HEAP_LOSS
                                   : HEAP_RELEASE,
            .heap = (uint32_t)random_below(seed, HEAPS),
            .time = i,
            .address = random_below(seed, ADDRESSES),
            .size = 1 + random_below(seed, 1000),
        };
        uint32_t earlier = i - (uint32_t)random_below(seed, MIN(i, 150) + 1);
        script->order[i] = script->order[earlier];
        script->order[earlier] = i;
    }
    return script;
}

static bool ends_block(const struct heap_change *later, const struct heap_change *block)
{
    return later->heap == block->heap &&
           (later->kind == HEAP_END ||
            (later->address == block->address &&
             (later->kind == HEAP_ALLOCATION || later->kind == HEAP_RELEASE)));
}

static struct heap_point simulate(const struct heap_change *changes, struct periods *expected)
{
    uint64_t sizes[CHANGES] = {0};
    size_t ends[CHANGES] = {0};
    for (size_t i = 0; i < CHANGES; i++) {
        expected->of[HEAP_FAILED_CALLS][i] = changes[i].kind == HEAP_FAILURE;
        if (changes[i].kind != HEAP_ALLOCATION)
            continue;
        expected->of[HEAP_ALLOCATED_BYTES][i] = changes[i].size;
        expected->of[HEAP_CALLS][i] = 1;
        bool is_doubtful = false;
        size_t end = i;
        do {
            sizes[end] += changes[i].size;
            is_doubtful |= changes[end].kind == HEAP_LOSS;
        } while (++end < CHANGES && !ends_block(&changes[end], &changes[i]));
        ends[i] = end;
        if (!is_doubtful && (end == CHANGES || changes[end].kind == HEAP_END))
            expected->of[HEAP_LIVE_BYTES][i] = changes[i].size;
    }
    struct heap_point peak = {0};
    for (size_t i = 0; i < CHANGES; i++)
        peak = sizes[i] > peak.bytes ? (struct heap_point){i, sizes[i]} : peak;
    for (size_t i = 0; i <= peak.time; i++)
        expected->of[HEAP_PEAK_BYTES][i] = ends[i] > peak.time ? changes[i].size : 0;
    return peak;
}

static void every_block_has_the_fate_that_a_simulation_gives_it(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 1; round < 100; round++) {
        struct script *script = random_script(&seed, round % 2);
        struct recording *recording = mem_new(struct recording);
        *recording = (struct recording){.name = "script",
                                        .slice_count = SLICES,
                                        .reader = &script_reader,
                                        .reader_state = script};
        assert_ok(ledger_open(recording));
        struct periods found = {.sink.sample = add_period, .recording = recording};
        for (size_t slice = SLICES; slice-- > 0;)
            assert_ok(recording_read_slice(recording, slice, &found.sink));

        struct periods expected = {0};
        struct heap_point peak = simulate(script->changes, &expected);
        assert_memory_equal(found.of, expected.of, sizeof found.of);
        const struct heap_summary *heap = recording_heap(recording);
        assert_memory_equal(&heap->peak, &peak, sizeof peak);
        uint64_t largest = 0;
        vec_each(point, &heap->sizes)
            largest = MAX(largest, point->bytes);
        assert_int_equal(largest, peak.bytes);
        vec_each(event, &recording->events) {
            bool depends_on_releases =
                event->heap_measure == HEAP_PEAK_BYTES || event->heap_measure == HEAP_LIVE_BYTES;
            assert_int_equal(event->is_uncertain, depends_on_releases && heap->loss_count);
        }
        recording_close(recording);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_block_has_the_fate_that_a_simulation_gives_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
