/* A profile while it is being built: what the steps of profile_build() share. */
#ifndef BAREPERF_PROFILE_BUILDER_H
#define BAREPERF_PROFILE_BUILDER_H

#include "profile/collector.h"
#include "profile/handlers.h"

/* In rising order of weight, for a stack that gets more than one. */
enum stack_verdict {
    VERDICT_NONE,
    VERDICT_BROKEN, /* plus the enum cut_cause */
    VERDICT_WHOLE = VERDICT_BROKEN + CUT_CAUSE_COUNT,
};

struct builder {
    struct profile *profile;
    struct profile_options options;
    TABLE(struct frame) frames;
    TABLE(struct context) contexts;
    struct id_map stack_ids, tally_ids, object_ids;
    struct handlers *handlers; /* of the source that is being added */
    VEC(uint8_t) verdicts;     /* enum stack_verdict, for each stack */
};

typedef VEC(struct collector *) collector_list;

struct reading;

/* profile.c: the life of a builder. Each source is added once, with all its collectors. */
struct builder builder_begin(struct profile *profile, const source_list *sources,
                             const struct profile_options *options);
/*
 * `reading` tells the order of their single samples and intervals. Without it those are left out,
 * and the collectors stay as they are, to go into another profile.
 */
struct error *builder_add(struct builder *builder, uint32_t source,
                          const collector_list *collectors, const struct reading *reading);
void builder_finish(struct builder *builder);

/* What a location turned out to be: its frames, from the real function to the innermost inlined. */
struct named_location {
    uint32_t first, count; /* in naming.frames */
    uint64_t offset;
    uint32_t function_offset;
    enum root_verdict root;
    bool is_unmapped;
};

struct naming {
    id_list frames;
    struct named_location *locations; /* those of each collector in turn */
};

/* naming.c: symbolizes each distinct location once. Frames get ids in order of address. */
struct naming name_locations(struct builder *builder, uint32_t source,
                             const collector_list *collectors, bool with_inlines);

/* merge.c: adds a collector's sums. */
void merge_collector(struct builder *builder, uint32_t source, struct collector *collector,
                     const id_list *events, const id_list *frames,
                     const struct named_location *locations);
/* After that, gives a sample which that collector kept the profile's ids. */
void merge_sample(const struct builder *builder, const struct collector *collector,
                  struct kept_sample *sample);
/* Gives the task its name in the profile. */
uint32_t merge_context(struct builder *builder, struct context context);

/* ordering.c: renumbers stacks and contexts, whose ids so far depend on which core read what. */
void put_in_order(struct builder *builder);

/* One recording's, each in the order of its slices. */
struct timeline {
    VEC(struct interval) intervals;
    VEC(struct task_switch) switches;
};

/* timeline.c: the ordered pass. It frees the timeline. */
void timeline_add_runs(struct builder *builder, uint32_t source, struct timeline *timeline);
void timeline_sum_shares(struct profile *profile);

/* disturbance.c: before the filters, which would hide it. */
void disturbance_sum(struct builder *builder);

#endif
