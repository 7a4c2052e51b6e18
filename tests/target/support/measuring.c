#include "measuring.h"

#include <stdlib.h>

#define CAPTURE_LIMIT (16U << 20)

struct capture capture;
unsigned notifications;

static struct decoded *records;
static size_t record_count;
static size_t record_room;

PerfConfigAttr counting(uint32_t type, uint32_t id, uint32_t period)
{
    return (PerfConfigAttr){.eventsCfg = {.type = type, .events = {{id, period}}, .eventsNr = 1}};
}

PerfConfigAttr sampling(uint32_t type, uint32_t id, uint32_t period, uint32_t fields)
{
    PerfConfigAttr attr = counting(type, id, period);

    attr.sampleType = fields;
    attr.needSample = TRUE;
    return attr;
}

PerfConfigAttr timer_sampling(uint32_t fields)
{
    return sampling(PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK, PERIOD_US, fields);
}

void add_event(PerfConfigAttr *attr, uint32_t id, uint32_t period)
{
    attr->eventsCfg.events[attr->eventsCfg.eventsNr].eventId = id;
    attr->eventsCfg.events[attr->eventsCfg.eventsNr++].period = period;
}

void start(PerfConfigAttr attr, const struct bareperf_extras *extras)
{
    assert_int_equal(bareperf_configure(&attr, extras), LOS_OK);
    assert_int_equal(bareperf_start(0), LOS_OK);
}

void use_buffer_of(uint32_t size)
{
    assert_int_equal(LOS_PerfInit(malloc(size), size), LOS_OK);
}

#if BAREPERF_EXTRAS
uint64_t count_of(uint32_t event)
{
    uint64_t count = 0;

    assert_int_equal(bareperf_count(event, BAREPERF_ALL_CPUS, &count), LOS_OK);
    return count;
}
#endif

uint32_t read_once(uint32_t size)
{
    if (capture.bytes == NULL)
        capture.bytes = malloc(CAPTURE_LIMIT);
    if (capture.size + size > CAPTURE_LIMIT)
        abort();
    uint32_t copied = LOS_PerfDataRead((CHAR *)capture.bytes + capture.size, size);
    if (copied > size)
        abort();
    capture.size += copied;
    return copied;
}

void drain(void)
{
    while (read_once(4096) != 0) {
    }
}

static void keep_record(const struct decoded *record, void *cpu)
{
    if (record->cpu != *(unsigned *)cpu)
        return;
    if (record_count == record_room) {
        record_room = 2 * record_room + 64;
        struct decoded *larger = realloc(records, record_room * sizeof *records);
        assert_non_null(larger);
        records = larger;
    }
    records[record_count++] = *record;
}

struct decoded_totals finish(void)
{
    (void)bareperf_stop();
    drain();
    record_count = 0;
    struct decoded_totals totals;
    for (unsigned cpu = 0; cpu < BAREPERF_CPUS; cpu++)
        totals = decode_stream(capture.bytes, capture.size, keep_record, &cpu);
    assert_int_equal(totals.malformed, 0);
    assert_int_equal(totals.skipped_bytes, 0);
    return totals;
}

size_t records_of(unsigned tag)
{
    size_t count = 0;

    for (size_t i = 0; i < record_count; i++)
        count += records[i].tag == tag;
    return count;
}

const struct decoded *record_at(unsigned tag, size_t index)
{
    size_t seen = 0;

    for (size_t i = 0; i < record_count; i++) {
        if (records[i].tag == tag && seen++ == index)
            return &records[i];
    }
    fail_msg("wanted record %zu with tag %#x, but there are %zu", index, tag, seen);
    abort();
}

void assert_chain(const struct decoded *sample, const uintptr_t *callers, size_t count)
{
    assert_int_equal(sample->depth, count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(sample->values[count - 1 - i], callers[i]);
}

void count_notification(void)
{
    notifications++;
}
