/* The constants of LiteOS-A's own format: sections, each a header and then unframed samples. */
#ifndef BAREPERF_CLASSIC_H
#define BAREPERF_CLASSIC_H

#include <stdint.h>

#define BAREPERF_CLASSIC_MAGIC 0xEFEFEF00U
#define BAREPERF_CLASSIC_MAX_DEPTH 10U
#define BAREPERF_CLASSIC_MAX_PATH 31U /* characters; padded with zeroes to a multiple of 4 */
#define BAREPERF_CLASSIC_KERNEL_PATH "kernel"

struct bareperf_classic_header {
    uint32_t magic;
    uint32_t event_type; /* enum PerfEventType */
    uint32_t length;     /* of this header */
    uint32_t sample_type;
    uint32_t section;
};

#endif
