#include "library/on_demand.h"
#include "unit.h"

enum {
    TEXT = 0x1000,
    MODULE = 0x9000,
    HEADER_TYPE = 1000, /* stands for a section's header */
};

static struct backlog backlog;
static uint8_t ring[4096];
static struct out taken;

static const struct perf_event_header *sample_of(uint32_t pid, uint16_t mode, uint64_t ip)
{
    static struct sample_head sample;
    sample = (struct sample_head){{PERF_RECORD_SAMPLE, mode, sizeof sample}, 0, ip, pid, pid, 77};
    return &sample.header;
}

static const struct perf_event_header *map_of(uint32_t pid, uint16_t mode, uint64_t start)
{
    static uint64_t words[(sizeof(struct mmap2_record) + sizeof(struct record_origin)) / 8];
    struct mmap2_record map = {{PERF_RECORD_MMAP2, mode, sizeof words}, .start = start, .size = 16};
    memcpy(words, &map, sizeof map);
    memcpy(words + sizeof map / 8, &(struct record_origin){.pid = pid},
           sizeof(struct record_origin));
    return (const struct perf_event_header *)words;
}

static void take(size_t size)
{
    taken.size += backlog_take(&backlog, out_room(&taken, size), size);
}

static const struct perf_event_header *next_taken(size_t *offset)
{
    if (*offset == taken.size)
        return NULL;
    const struct perf_event_header *record = (const void *)(taken.data + *offset);
    *offset += record->size;
    assert_true(record->size && *offset <= taken.size);
    return record;
}

static int clean_up(void **state)
{
    (void)state;
    backlog_reset(&backlog, NULL, 0);
    out_abandon(&taken);
    taken = (struct out){0};
    return 0;
}

/* Each sample's ip is its section's number, and each section has that many maps. */
static uint64_t add_section(uint64_t *seed, uint32_t section)
{
    struct perf_event_header header = {HEADER_TYPE, (uint16_t)section, sizeof header};
    uint64_t sample_count = random_below(seed, 60);
    backlog_begin_section(&backlog, &header, sizeof header);
    for (uint32_t i = 0; i < section; i++)
        backlog_add(&backlog, map_of(1, PERF_RECORD_MISC_USER, TEXT));
    for (uint64_t i = 0; i < sample_count; i++) {
        backlog_add(&backlog, sample_of(1, PERF_RECORD_MISC_USER, section));
        if (random_below(seed, 8) == 0)
            backlog_end_round(&backlog);
        if (random_below(seed, 16) == 0)
            take(random_below(seed, 2000));
    }
    backlog_end_section(&backlog);
    return sample_count;
}

static void a_sample_follows_its_whole_description_or_counts_as_lost(void **state)
{
    for (uint64_t round = 0, seed = 1; round < 200; round++) {
        backlog_reset(&backlog, ring, 1024 + random_below(&seed, sizeof ring - 1024));
        uint64_t produced = 0;
        for (int i = 0; i < 10; i++)
            produced += add_section(&seed, (uint32_t)random_below(&seed, 50));
        take(1 << 20);

        uint64_t found = 0;
        uint64_t section = UINT64_MAX;
        uint64_t map_count = 0;
        size_t offset = 0;
        for (const struct perf_event_header *record; (record = next_taken(&offset));) {
            map_count =
                record->type == HEADER_TYPE ? 0 : map_count + (record->type == PERF_RECORD_MMAP2);
            section = record->type == HEADER_TYPE ? record->misc : section;
            assert_true(section != UINT64_MAX);
            if (record->type == PERF_RECORD_LOST)
                found += ((const struct lost_record *)record)->count;
            if (record->type != PERF_RECORD_SAMPLE)
                continue;
            assert_int_equal(((const struct sample_head *)record)->ip, section);
            assert_int_equal(map_count, section);
            found++;
        }
        assert_int_equal(found, produced);
        clean_up(state);
    }
}

static void only_what_a_sample_needs_is_described_and_only_once(void **state)
{
    (void)state;
    struct on_demand held = {0};
    backlog_reset(&backlog, ring, sizeof ring);
    on_demand_add(&held, map_of(0, PERF_RECORD_MISC_KERNEL, MODULE), &backlog);
    on_demand_add(&held, map_of(0, PERF_RECORD_MISC_KERNEL, MODULE + 16), &backlog);
    on_demand_add(&held, map_of(5, PERF_RECORD_MISC_USER, TEXT), &backlog);
    on_demand_add(&held, map_of(6, PERF_RECORD_MISC_USER, TEXT + 16), &backlog);
    struct {
        struct fork_record fork;
        struct record_origin origin;
    } birth = {{{PERF_RECORD_FORK, 0, sizeof birth}, 7, 6, 7, 6, 0}, {.pid = 6}};
    on_demand_add(&held, &birth.fork.header, &backlog);
    on_demand_add(&held, map_of(6, PERF_RECORD_MISC_USER, TEXT + 32), &backlog);
    for (int i = 0; i < 2; i++)
        on_demand_add(&held, sample_of(7, PERF_RECORD_MISC_KERNEL, MODULE + 15), &backlog);
    on_demand_clear(&held);
    backlog_end_round(&backlog);
    take(sizeof ring);

    size_t offset = 0;
    assert_int_equal(((const struct mmap2_record *)next_taken(&offset))->start, MODULE);
    const struct perf_event_header *program = next_taken(&offset);
    assert_int_equal(((const struct mmap2_record *)program)->start, TEXT + 16);
    assert_int_equal(record_time(program), 77);
    assert_int_equal(((const struct mmap2_record *)program)->pid, 7);
    for (int i = 0; i < 2; i++)
        assert_int_equal(next_taken(&offset)->type, PERF_RECORD_SAMPLE);
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_sample_follows_its_whole_description_or_counts_as_lost,
                                  clean_up),
        cmocka_unit_test_teardown(only_what_a_sample_needs_is_described_and_only_once, clean_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
