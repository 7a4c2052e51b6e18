/* The names of events. This file needs no other, so that a user-space program can link it. */
#include "bareperf_memory.h"

#if BAREPERF_COUNTING || BAREPERF_ACCOUNTS

/* Hardware, timed and software events in the order of their ids, then the name of any other. */
static const char event_names[] = "cycles\0instructions\0dcache\0dcache-misses\0icache\0"
                                  "icache-misses\0branches\0branches-misses\0timed\0task switch\0"
                                  "irq response\0mem alloc\0mux pend\0unknown";

const char *bareperf_event_name(uint32_t type, uint32_t id)
{
    static const uint8_t first_of_type[] = {0, PERF_COUNT_HW_MAX, PERF_COUNT_HW_MAX + 1,
                                            PERF_COUNT_HW_MAX + PERF_COUNT_SW_MAX};
    uint32_t index = first_of_type[PERF_EVENT_TYPE_RAW];

    if (BAREPERF_HEAP_RECORDS && type == PERF_EVENT_TYPE_SW && id == BAREPERF_HEAP_EVENT) {
        return "heap";
    }
    id -= type == PERF_EVENT_TYPE_SW ? PERF_COUNT_SW_TASK_SWITCH : 0;
    if (type < PERF_EVENT_TYPE_RAW &&
        id < (uint32_t)first_of_type[type + 1] - first_of_type[type]) {
        index = first_of_type[type] + id;
    }
    const char *name = event_names;
    for (; index != 0; index--) {
        while (*name++ != '\0') {
        }
    }
    return name;
}

#endif
