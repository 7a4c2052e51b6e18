/*
 * A whole profile by task, call tree, instruction and time, in a form that a view can carry away
 * and query by itself. An event with very many samples has coarser times; no sample is left out.
 */
#ifndef BAREPERF_PROFILE_OVERVIEW_H
#define BAREPERF_PROFILE_OVERVIEW_H

#include "profile/flame.h"

/* What --comm and --tid can tell apart. */
struct ranked_task {
    const char *name;
    uint64_t tid; /* the key ends here */
    enum task_kind kind;
    uint64_t samples, run_time;
};

/* The samples of one site at one time, or in one slot of time. */
struct site_entry {
    uint64_t time; /* from the overview's start; of a slot, its start */
    uint32_t site;
    struct total total;
};

struct overview {
    const struct profile *profile;
    struct time_span time;           /* of the samples and the timeline */
    TABLE(struct ranked_task) tasks; /* the busiest first */
    VEC(struct spot) sites;          /* the distinct spots, by context, stack and offset */
    uint32_t *site_of_spot;
    struct names task_names;
    struct flame flame;
    uint32_t *node_order;      /* flame_order() */
    struct id_map node_places; /* by context and stack: an index in `node_order` */
};

/* The profile needs keeps_samples, keeps_spots and keeps_timeline. Its time will cover `extent`. */
void overview_build(struct overview *overview, const struct profile *profile,
                    struct time_span extent);
void overview_free(struct overview *overview);

/* The index in `tasks`. One that has neither samples nor runs is added at the end. */
uint32_t overview_task(struct overview *overview, const struct context *context);

static inline uint32_t overview_node(const struct overview *overview, uint32_t context,
                                     uint32_t stack)
{
    return id_map_get(&overview->node_places, id_pair(context, stack));
}

/* The length of the event's slots in ns, which is 1 if its times are exact. */
uint64_t overview_slot_ns(const struct overview *overview, uint32_t event);
/* In order of time. There may be millions, so they are not stored. */
void overview_each_entry(const struct overview *overview, uint32_t event,
                         void (*take)(void *owner, const struct site_entry *entry), void *owner);

#endif
