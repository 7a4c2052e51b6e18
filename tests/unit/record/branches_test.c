/* record -b with -g: the live stage takes the stack's copy out of a sample, and keeps its branches.
 */
#include "unit.h"

#include "record/run/live.h"

enum {
    EVENT_ID = 7,
    STACK_FIELDS = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
};

struct file {
    struct record_sink sink;
    struct out bytes;
};

static void keep(struct record_sink *sink, const struct perf_event_header *record)
{
    out_bytes(&((struct file *)sink)->bytes, record, record->size);
}

static void send_sample(bool has_stack, struct record_sink *sink)
{
    const uint64_t head[] = {EVENT_ID, 0x1000, 0, 0, 0};
    const uint64_t chain[] = {2, CHAIN_KERNEL, 0x1000};
    const uint64_t branches[] = {2, 0x1010, 0x1020, 1, 0x1030, 0x1040, 2};
    const uint64_t registers_and_stack[] = {PERF_SAMPLE_REGS_ABI_NONE, 16, 0xaa, 0xbb, 16};
    struct out record = {0};
    record_begin(&record, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL);
    out_bytes(&record, head, sizeof head);
    out_bytes(&record, chain, sizeof chain);
    out_bytes(&record, branches, sizeof branches);
    if (has_stack)
        out_bytes(&record, registers_and_stack, sizeof registers_and_stack);
    record_send(&record, NULL, sink);
    out_abandon(&record);
}

static void branches_outlast_the_copy_of_the_stack(void **state)
{
    (void)state;
    struct perf_event_attr attr = {.sample_type = COMMON_SAMPLE_FIELDS | PERF_SAMPLE_CALLCHAIN |
                                                  PERF_SAMPLE_BRANCH_STACK | STACK_FIELDS,
                                   .branch_sample_type = PERF_SAMPLE_BRANCH_ANY};
    event_list events = {0};
    events_add(&events, "cycles", &attr)->stack_fields = STACK_FIELDS;
    written_event_list opened = {0};
    vec_push(&opened, (struct written_event){.name = "cycles", .attr = attr});
    vec_push(&opened.items[0].ids, EVENT_ID);
    struct file written = {.sink.take = keep}, expected = {.sink.take = keep};
    struct live *live =
        live_new(&(struct live_setup){.events = &events, .opened = &opened, .next = &written.sink});

    send_sample(true, live_sink(live));
    send_sample(false, &expected.sink);
    assert_int_equal(written.bytes.size, expected.bytes.size);
    assert_memory_equal(written.bytes.data, expected.bytes.data, expected.bytes.size);

    live_free(live);
    written_events_free(&opened);
    events_free(&events);
    out_abandon(&written.bytes);
    out_abandon(&expected.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(branches_outlast_the_copy_of_the_stack)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
