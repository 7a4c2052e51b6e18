#include "read/stitch.h"

#include "base/notice.h"
#include "read/reader.h"

enum {
    WORDS_PER_BRANCH = 3,
    DEEPEST_RING = 1024,
};

struct forgotten_call {
    uint64_t from;
    uint32_t caller; /* or NO_ID */
};

struct stitches {
    struct id_map innermost_by_sample;
    VEC(struct forgotten_call) calls;
};

struct ring_copy {
    uint64_t time, key;
    size_t first_word;
    uint32_t tid, count, newest_slot;
};

struct collector {
    struct sink sink;
    VEC(struct ring_copy) copies;
    VEC(uint64_t) words;
    uint32_t ring_size; /* the least power of two that fits what was seen */
};

struct lengthener {
    struct sink sink;
    struct sink *next;
    const struct stitches *stitches;
    VEC(uint64_t) chain;
};

/* The chain ends with the ring's calls, each as a return address just inside the call. */
static bool can_be_stitched(const struct sample *sample)
{
    return sample->branch_count && sample->branch_count <= DEEPEST_RING && sample->chain_length &&
           sample->branch_hardware_index < DEEPEST_RING &&
           sample->chain[sample->chain_length - 1] ==
               sample->branches[WORDS_PER_BRANCH * (sample->branch_count - 1)] + 1;
}

static uint64_t key_of(const struct sample *sample)
{
    return hash_word(sample->time) ^ id_pair(sample->tid, sample->event);
}

static void collect(struct sink *sink, const struct sample *sample)
{
    struct collector *collector = (struct collector *)sink;
    if (!can_be_stitched(sample))
        return;
    vec_push(&collector->copies,
             (struct ring_copy){sample->time, key_of(sample), collector->words.count, sample->tid,
                                sample->branch_count, (uint32_t)sample->branch_hardware_index});
    vec_append(&collector->words, sample->branches,
               WORDS_PER_BRANCH * (size_t)sample->branch_count);
    while (collector->ring_size < MAX(sample->branch_count, sample->branch_hardware_index + 1))
        collector->ring_size *= 2;
}

static int compare_copies(const void *left, const void *right)
{
    const struct ring_copy *a = left, *b = right;
    return a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(a->time, b->time);
}

static const uint64_t *call_of(const struct collector *collector, const struct ring_copy *copy,
                               uint32_t depth)
{
    return collector->words.items + copy->first_word + WORDS_PER_BRANCH * (size_t)depth;
}

/* `forgotten` is the innermost call that `earlier` had lost. Returns the same for `later`. */
static uint32_t stitch(struct stitches *stitches, const struct collector *collector,
                       const struct ring_copy *earlier, const struct ring_copy *later,
                       uint32_t forgotten)
{
    uint32_t oldest_slot = later->newest_slot - (later->count - 1);
    uint32_t depth = (earlier->newest_slot - oldest_slot) & (collector->ring_size - 1);
    if (earlier->tid != later->tid || depth >= earlier->count ||
        memcmp(call_of(collector, earlier, depth), call_of(collector, later, later->count - 1),
               WORDS_PER_BRANCH * sizeof(uint64_t)) != 0)
        return NO_ID;
    for (uint32_t outer = earlier->count - 1; outer > depth; outer--) {
        vec_push(&stitches->calls,
                 (struct forgotten_call){*call_of(collector, earlier, outer), forgotten});
        forgotten = (uint32_t)stitches->calls.count - 1;
    }
    return forgotten;
}

struct error *recording_stitch_calls(struct recording *recording)
{
    struct collector collector = {.sink.sample = collect, .ring_size = 1};
    struct error *error = NULL;
    for (size_t slice = 0; !error && slice < recording->slice_count; slice++)
        error = recording_read_slice(recording, slice, &collector.sink);
    if (!error && !collector.copies.count)
        notice_warning(
            "%s has no LBR call stacks to stitch; perf records them with --call-graph lbr",
            recording->name);
    vec_sort(&collector.copies, compare_copies);

    struct stitches *stitches = recording->stitches = mem_new(struct stitches);
    uint32_t forgotten = NO_ID;
    for (size_t i = 1; i < collector.copies.count; i++) {
        const struct ring_copy *copy = &collector.copies.items[i];
        forgotten = stitch(stitches, &collector, copy - 1, copy, forgotten);
        if (forgotten != NO_ID)
            *id_map_at(&stitches->innermost_by_sample, copy->key) = forgotten;
    }
    vec_free(&collector.copies);
    vec_free(&collector.words);
    return error;
}

static void lengthen(struct sink *sink, const struct sample *sample)
{
    struct lengthener *lengthener = (struct lengthener *)sink;
    const struct stitches *stitches = lengthener->stitches;
    struct sample longer = *sample;
    if (can_be_stitched(sample)) {
        lengthener->chain.count = 0;
        vec_append(&lengthener->chain, sample->chain, sample->chain_length);
        for (uint32_t call = id_map_get(&stitches->innermost_by_sample, key_of(sample));
             call != NO_ID && lengthener->chain.count <= MAX_CHAIN_LENGTH;
             call = stitches->calls.items[call].caller)
            vec_push(&lengthener->chain, stitches->calls.items[call].from + 1);
        longer.chain = lengthener->chain.items;
        longer.chain_length = (uint32_t)lengthener->chain.count;
    }
    lengthener->next->sample(lengthener->next, &longer);
}

static void pass_switch(struct sink *sink, const struct task_switch *change)
{
    struct sink *next = ((struct lengthener *)sink)->next;
    next->task_switch(next, change);
}

static void pass_interval(struct sink *sink, const struct interval *interval)
{
    struct sink *next = ((struct lengthener *)sink)->next;
    next->interval(next, interval);
}

static void pass_moment(struct sink *sink, const struct moment *moment)
{
    struct sink *next = ((struct lengthener *)sink)->next;
    next->moment(next, moment);
}

static void pass_fault(struct sink *sink, const struct sample *sample, uint32_t interrupted_tid)
{
    struct sink *next = ((struct lengthener *)sink)->next;
    next->fault(next, sample, interrupted_tid);
}

struct error *stitches_read_slice(const struct recording *recording, size_t slice,
                                  struct sink *sink)
{
    struct lengthener lengthener = {.sink = *sink, .next = sink, .stitches = recording->stitches};
    lengthener.sink.sample = lengthen;
    lengthener.sink.interval = sink->interval ? pass_interval : NULL;
    lengthener.sink.moment = sink->moment ? pass_moment : NULL;
    lengthener.sink.fault = sink->fault ? pass_fault : NULL;
    lengthener.sink.task_switch = sink->task_switch ? pass_switch : NULL;
    struct error *error = recording->reader->read_slice(recording, slice, &lengthener.sink);
    sink->unreadable = lengthener.sink.unreadable;
    vec_free(&lengthener.chain);
    return error;
}

void stitches_free(struct stitches *stitches)
{
    if (!stitches)
        return;
    id_map_free(&stitches->innermost_by_sample);
    vec_free(&stitches->calls);
    free(stitches);
}
