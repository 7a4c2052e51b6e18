/* The events that have a name on every machine. */
#ifndef BAREPERF_RECORD_LINUX_EVENT_NAMES_H
#define BAREPERF_RECORD_LINUX_EVENT_NAMES_H

#include "record/linux/event.h"

enum event_family {
    FAMILY_HARDWARE,
    FAMILY_TIMED,
    FAMILY_SOFTWARE,
    FAMILY_CACHE,
};

struct event_name {
    const char *spellings[4]; /* the usual one first; the rest may be NULL */
    enum event_family family;
    uint32_t type;
    uint64_t config;
    enum count_role role;
    /* Or NULL: does what `type` and `config` cannot say. A failure is the event's `problem`. */
    struct error *(*complete)(struct linux_event *event);
};

/* Ends with an item that has no spelling. */
extern const struct event_name event_names[];

/* NULL if there is none. Case does not matter, and a space stands for a dash. */
const struct event_name *event_name_find(const char *spelling);
/* Appends the event, under `name`. */
void events_add_named(event_list *events, const struct event_name *known, const char *name,
                      const char *pmu_root);

#endif
