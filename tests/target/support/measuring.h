/* Configuring the library, and reading back what it recorded. */
#ifndef TESTS_TARGET_MEASURING_H
#define TESTS_TARGET_MEASURING_H

#include "bareperf_stream.h"
#include "decoder.h"
#include "machine.h"

#define ALL_FIELDS 0xFFU
#define PERIOD_US 1000U
#define REFUSED LOS_ERRNO_PERF_PMU_CONFIG_ERROR

/* A test with no state. */
#define TEST(name) static void name(__attribute__((unused)) void **state)

PerfConfigAttr counting(uint32_t type, uint32_t id, uint32_t period);
PerfConfigAttr sampling(uint32_t type, uint32_t id, uint32_t period, uint32_t fields);
PerfConfigAttr timer_sampling(uint32_t fields);
void add_event(PerfConfigAttr *attr, uint32_t id, uint32_t period);

/* These must succeed. */
void start(PerfConfigAttr attr, const struct bareperf_extras *extras);
void use_buffer_of(uint32_t size);
uint64_t count_of(uint32_t event);

/* All that has been read since boot. */
struct capture {
    uint8_t *bytes;
    size_t size;
};

extern struct capture capture;

uint32_t read_once(uint32_t size);
void drain(void);

/* Stops if need be, drains, and decodes the capture, which must be well formed. */
struct decoded_totals finish(void);

/* The records with one tag, from the last finish(): those of core 0 first. */
size_t records_of(unsigned tag);
const struct decoded *record_at(unsigned tag, size_t index);

static inline const struct decoded *sample_at(size_t index)
{
    return record_at(BAREPERF_TAG_SAMPLE, index);
}

/* The sample's chain must be these callers, innermost first. */
void assert_chain(const struct decoded *sample, const uintptr_t *callers, size_t count);

/* A notify hook. */
extern unsigned notifications;
void count_notification(void);

#endif
