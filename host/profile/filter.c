#include "profile/filter.h"

#include "base/text.h"
#include "profile/functions.h"

static bool admits_id(const id_list *ids, uint32_t id)
{
    vec_each(listed, ids) {
        if (*listed == id)
            return true;
    }
    return ids->count == 0;
}

static bool admits_name(const text_list *names, const char *name)
{
    vec_each(listed, names) {
        if (text_equals(*listed, name))
            return true;
    }
    return names->count == 0;
}

bool filter_admits_context(const struct filter *filter, const struct context *context)
{
    bool is_named = admits_name(&filter->tasks, context->task) ||
                    (context->handler && (admits_name(&filter->tasks, context->handler) ||
                                          admits_name(&filter->tasks, context->numbered_name)));
    return is_named && admits_id(&filter->pids, context->pid) &&
           admits_id(&filter->tids, context->tid) && admits_id(&filter->cpus, context->cpu) &&
           admits_id(&filter->sections, context->section);
}

bool filter_clip(const struct filter *filter, struct interval *interval)
{
    if (filter->has_time) {
        interval->start = MAX(interval->start, filter->first_time);
        interval->end = MIN(interval->end, filter->last_time);
    }
    return interval->start <= interval->end;
}

static bool admits_function(const text_list *names, const struct profile *profile,
                            const struct frame *frame)
{
    vec_each(listed, names) {
        if (function_answers_to(profile, frame, *listed))
            return true;
    }
    return names->count == 0;
}

struct admission {
    bool as_leaf, as_passage;
};

static struct admission admit_frame(const struct filter *filter, const struct profile *profile,
                                    const struct frame *frame)
{
    const struct profile_object *object = &profile->objects.items[frame->object];
    bool in_object =
        admits_name(&filter->objects, object->name) || admits_name(&filter->objects, object->path);
    return (struct admission){in_object && admits_function(&filter->functions, profile, frame),
                              admits_function(&filter->through, profile, frame)};
}

bool *filter_admitted_stacks(const struct filter *filter, const struct profile *profile)
{
    if (!filter->objects.count && !filter->functions.count && !filter->through.count)
        return NULL;
    struct admission *frames = mem_array(struct admission, profile->frames.count);
    for (size_t i = 0; i < profile->frames.count; i++)
        frames[i] = admit_frame(filter, profile, &profile->frames.items[i]);

    struct admission *stacks = mem_array(struct admission, profile->stacks.count);
    bool *admitted = mem_array(bool, profile->stacks.count);
    for (uint32_t id = 0; id < profile->stacks.count; id++) {
        struct stack stack = profile->stacks.items[id];
        stacks[id] = frames[stack.frame];
        if (stack.parent != NO_ID) {
            stacks[id].as_passage |= stacks[stack.parent].as_passage;
            /* A sample in inlined code also fell in the function around it. */
            stacks[id].as_leaf |=
                profile_leaf(profile, id)->is_inlined && stacks[stack.parent].as_leaf;
        }
        admitted[id] = stacks[id].as_leaf && stacks[id].as_passage;
    }
    free(frames);
    free(stacks);
    return admitted;
}

static bool admits_count(const struct filter *filter, const struct profile_count *entry)
{
    return admits_name(&filter->tasks, entry->task ? entry->task : "") &&
           admits_id(&filter->tids, entry->count.tid) &&
           admits_id(&filter->cpus, entry->count.cpu) &&
           admits_id(&filter->sections, entry->count.section);
}

/* Kept samples refer to spots by index. */
static void keep_spots(struct profile *profile, const bool *contexts, const bool *stacks)
{
    uint32_t *new_ids = mem_array(uint32_t, profile->spots.count);
    uint32_t kept = 0;
    for (size_t id = 0; id < profile->spots.count; id++) {
        struct spot spot = profile->spots.items[id];
        new_ids[id] = kept;
        if (contexts[spot.context] && (!stacks || stacks[spot.stack]))
            profile->spots.items[kept++] = spot;
    }
    vec_each(sample, &profile->samples)
        sample->spot = new_ids[sample->spot];
    profile->spots.count = kept;
    free(new_ids);
}

void filter_apply(const struct filter *filter, struct profile *profile)
{
    bool *stacks = filter_admitted_stacks(filter, profile);
    bool *contexts = mem_array(bool, profile->contexts.count);
    for (size_t i = 0; i < profile->contexts.count; i++)
        contexts[i] = filter_admits_context(filter, &profile->contexts.items[i]);

    size_t kept = 0;
    vec_each(tally, &profile->tallies) {
        if (contexts[tally->context] && (!stacks || stacks[tally->stack]))
            profile->tallies.items[kept++] = *tally;
        else
            profile->filtered_out += tally->total.samples;
    }
    if (kept < profile->tallies.count) {
        profile->tallies.count = kept;
        vec_keep(sample, &profile->samples,
                 contexts[sample->context] && (!stacks || stacks[sample->stack]));
        if (profile->spots.count)
            keep_spots(profile, contexts, stacks);
    }
    vec_keep(run, &profile->runs, contexts[run->context]);
    vec_keep(entry, &profile->counts, admits_count(filter, entry));
    free(contexts);
    free(stacks);
}

void filter_free(struct filter *filter)
{
    vec_free(&filter->tasks);
    vec_free(&filter->pids);
    vec_free(&filter->tids);
    vec_free(&filter->cpus);
    vec_free(&filter->sections);
    vec_free(&filter->objects);
    vec_free(&filter->functions);
    vec_free(&filter->through);
    vec_free(&filter->spans);
}
