/* Rings in ordinary memory, filled as the kernel would fill them. */
#include "unit.h"

#include "record/linux/rings.h"

#include <unistd.h>

enum {
    RING_COUNT = 7,
    RING_BYTES = 4096,
};

struct checker {
    struct record_sink sink;
    uint64_t next_time;
};

/* A record's time is its serial number, and so is each of its other words. */
static void check_record(struct record_sink *sink, const struct perf_event_header *record)
{
    struct checker *checker = (struct checker *)sink;
    assert_int_equal(record_time(record), checker->next_time);
    for (size_t word = 1; word < record->size / 8; word++)
        assert_int_equal(((const uint64_t *)record)[word], checker->next_time);
    checker->next_time++;
}

static bool write_record(struct ring *ring, uint32_t type, size_t word_count, uint64_t time)
{
    struct perf_event_mmap_page *control = ring->control;
    if (control->data_head + word_count * 8 - control->data_tail > RING_BYTES)
        return false;
    struct perf_event_header header = {.type = type, .size = (uint16_t)(word_count * 8)};
    for (size_t word = 0; word < word_count; word++, control->data_head += 8)
        memcpy((char *)control + getpagesize() + control->data_head % RING_BYTES,
               word ? (const void *)&time : &header, 8);
    return true;
}

static void records_come_whole_and_in_order_of_time(void **state)
{
    struct ring each[RING_COUNT] = {0};
    struct ring *heap[RING_COUNT];
    struct rings rings = {.rings = {each, RING_COUNT}, .size = RING_BYTES, .heap = heap};
    for (size_t i = 0; i < RING_COUNT; i++)
        each[i] = (struct ring){.size = RING_BYTES,
                                .control = mem_alloc((size_t)getpagesize() + RING_BYTES, 1)};

    struct checker checker = {.sink.take = check_record};
    uint64_t seed = 1;
    uint64_t time = 0;
    for (int round = 0; round < 2000; round++) {
        for (uint64_t left = random_below(&seed, 80); left; left--) {
            uint32_t type = random_below(&seed, 2) ? PERF_RECORD_SAMPLE : PERF_RECORD_MMAP2;
            struct ring *ring = &each[random_below(&seed, 1 + round % RING_COUNT)];
            time += write_record(ring, type, 6 + random_below(&seed, 60), time);
        }
        rings_drain(&rings, &checker.sink);
        assert_int_equal(checker.next_time, time);
    }
    for (size_t i = 0; i < RING_COUNT; i++)
        free(each[i].control);
    out_abandon(&rings.joined);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(records_come_whole_and_in_order_of_time)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
