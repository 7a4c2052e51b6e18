/* The application's spans. A chunk spells each name once, and then uses the number of its slot. */
#include "core/metadata.h"
#include "core/timeline.h"

#if BAREPERF_HAS_TIMELINE

/* With the ring's slack, this holds a name and the record that uses it. */
#define SPAN_NAME_BYTES 16U

static const char *span_names[BAREPERF_CPUS][BAREPERF_STREAM_SPAN_SLOTS];

static __attribute__((noinline)) uint32_t span_find_slot(struct bareperf_writer *writer,
                                                         const char *name)
{
    const char **names = span_names[bareperf_ring_cpu(&writer->ring)];
    struct bareperf_timeline *timeline = &writer->timeline;
    uint32_t slot = 0;

    timeline->span_name = name;
    for (; slot != timeline->spans_named; slot++) {
        if (names[slot] == name) {
            return slot;
        }
    }
    if (slot == BAREPERF_STREAM_SPAN_SLOTS) {
        slot = (timeline->span + 1) % BAREPERF_STREAM_SPAN_SLOTS;
    } else {
        timeline->spans_named++;
    }
    uintptr_t numbers[] = {slot, bareperf_text_length(name, BAREPERF_SPAN_NAME_MAX)};
    bareperf_put_sized(writer, BAREPERF_TAG_SPAN_NAME, numbers, BAREPERF_COUNT_OF(numbers), name);
    names[slot] = name;
    return slot;
}

BAREPERF_TIMELINE_STEP void span_cross(const char *name, enum bareperf_edge edge)
{
    uintptr_t saved = bareperf_arch_irq_save();
    struct bareperf_writer *writer = bareperf_this_writer();
    struct bareperf_timeline *timeline = &writer->timeline;
    uint32_t irq = bareperf_timeline_irq();
    uint32_t delay = bareperf_timeline_enter(writer, SPAN_NAME_BYTES, edge);

    if (delay != BAREPERF_NO_DELAY) {
        uint32_t slot = timeline->span_name == name ? timeline->span : span_find_slot(writer, name);
        bareperf_timeline_use_irq(writer, irq);
        bareperf_timeline_put_after(writer,
                                    edge == BAREPERF_BEGINS ? BAREPERF_TAG_BEGIN : BAREPERF_TAG_END,
                                    slot, &timeline->span, delay);
    }
    if (BAREPERF_BUFFER_MODES && bareperf_watch != NULL) {
        bareperf_watch->span(name, irq, edge);
    }
    bareperf_arch_irq_restore(saved);
}

void bareperf_span_begin(const char *name)
{
    if (BAREPERF_TIMELINE_IS_ARMED && BAREPERF_ARCH_IS_PRIVILEGED()) {
        span_cross(name, BAREPERF_BEGINS);
    }
}

void bareperf_span_end(const char *name)
{
    if (BAREPERF_TIMELINE_IS_ARMED && BAREPERF_ARCH_IS_PRIVILEGED()) {
        span_cross(name, BAREPERF_ENDS);
    }
}

#else

void bareperf_span_begin(const char *name)
{
    (void)name;
}

void bareperf_span_end(const char *name)
{
    (void)name;
}

#endif
