#include "scenes.h"

#include "bareperf_classic.h"

#include <string.h>

#define MAX_CALLERS 40

/* Neighbours mostly share their outer callers, as in a real program, but some share nothing. */
static size_t callers_of(uint32_t serial, uintptr_t *callers)
{
    uint64_t seed = serial * 0x9E3779B97F4A7C15U;
    bool wild = random_under(&seed, 16) == 0;
    size_t count = random_under(&seed, wild ? MAX_CALLERS + 1 : 9);

    for (size_t i = 0; i < count; i++) {
        uint32_t choices = wild ? (CODE_END - CODE_START) / 2 - 1 : 1 + (uint32_t)i / 2;
        callers[count - 1 - i] =
            CODE_START + 2 + 2 * random_under(&seed, choices) + (wild ? 0 : 256 * i);
    }
    return count;
}

void sample_scene(unsigned stack, uint32_t serial)
{
    uintptr_t callers[MAX_CALLERS];
    size_t count = callers_of(serial, callers);
    struct bareperf_regs regs = stopped_at(stack, CODE_START + 4 * serial, callers, count);

    regs.irq = serial % 7 == 0 ? BAREPERF_IN_IRQ(serial % 300) : BAREPERF_IN_TASK;
    bareperf_timer_interrupt(&regs, 0);
}

/* found is innermost first. If it is cut, it must be the inner end of the scene's callers. */
static uint32_t arrive(struct delivery *delivery, uint64_t ip, const uint64_t *found, size_t depth,
                       bool cut)
{
    uintptr_t callers[MAX_CALLERS];
    uint32_t serial = (uint32_t)(ip - CODE_START) / 4;
    size_t count = callers_of(serial, callers);

    assert_in_range(serial, 0, MAX_SCENES - 1);
    assert_false(delivery->arrived[serial]);
    delivery->arrived[serial] = true;
    delivery->first = serial < delivery->first ? serial : delivery->first;
    delivery->last = serial > delivery->last ? serial : delivery->last;
    if (BAREPERF_BACKTRACE)
        assert_in_range(depth, cut ? 1 : count, count);
    for (size_t i = 0; i < depth && i < count; i++)
        assert_int_equal(found[i], callers[i]);
    return serial;
}

static void check_record(const struct decoded *record, void *context)
{
    uint64_t found[DECODER_ENTRIES];
    size_t depth = 0;

    if (record->tag != BAREPERF_TAG_SAMPLE)
        return;
    for (unsigned i = record->depth; i-- > 0;) {
        if (BAREPERF_FRAME_POINTERS || record->values[i] - CODE_START < CODE_END - CODE_START)
            found[depth++] = record->values[i];
    }
    uint32_t serial = arrive(context, record->ip, found, depth, record->cut);
    assert_int_equal(record->irq, serial % 7 == 0 ? BAREPERF_IN_IRQ(serial % 300) : 0);
}

static uint32_t take_word(size_t *at)
{
    uint32_t word = 0;

    assert_true(*at + sizeof word <= capture.size);
    memcpy(&word, capture.bytes + *at, sizeof word);
    *at += sizeof word;
    return word;
}

static uint32_t take_address(size_t *at)
{
    uint32_t address = take_word(at);

    if (BAREPERF_MAPPINGS) {
        uint32_t path_size = take_word(at);
        *at += path_size;
    }
    return address;
}

static void check_classic(struct delivery *delivery)
{
    for (size_t at = 0; at < capture.size;) {
        uint64_t found[BAREPERF_CLASSIC_MAX_DEPTH];
        size_t start = at;
        if (take_word(&at) == BAREPERF_CLASSIC_MAGIC) {
            at = start + sizeof(struct bareperf_classic_header);
            continue;
        }
        at = start;
        uint32_t ip = take_address(&at);
        uint32_t depth = take_word(&at);
        assert_in_range(depth, 0, COUNT_OF(found));
        for (uint32_t i = 0; i < depth; i++)
            found[i] = take_address(&at);
        arrive(delivery, ip, found, depth, depth == COUNT_OF(found));
        delivery->totals.samples++;
    }
}

void check_scenes(struct delivery *delivery)
{
    memset(delivery, 0, sizeof *delivery);
    delivery->first = UINT32_MAX;
    if (BAREPERF_CLASSIC_FORMAT)
        check_classic(delivery);
    else
        delivery->totals = decode_stream(capture.bytes, capture.size, check_record, delivery);
    assert_int_equal(delivery->totals.malformed, 0);
    assert_int_equal(delivery->totals.skipped_bytes, 0);
}
