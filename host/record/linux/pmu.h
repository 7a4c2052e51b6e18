/* The events that PMUs describe in sysfs. */
#ifndef BAREPERF_RECORD_LINUX_PMU_H
#define BAREPERF_RECORD_LINUX_PMU_H

#include "record/linux/event.h"

#define PMU_ROOT "/sys/bus/event_source/devices"

struct pmu_event {
    const char *pmu, *name;
};

typedef VEC(struct pmu_event) pmu_event_list;

/* Appends every named event of every PMU. */
void pmu_list_events(const char *root, pmu_event_list *found, struct arena *texts);
/* Sets up the event from terms such as "event=0x3c,umask=1" or "mem-loads,ldlat=30". */
struct error *pmu_configure(struct linux_event *event, const char *root, const char *pmu,
                            const char *terms);

#endif
