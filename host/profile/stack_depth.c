#include "profile/stack_depth.h"

#include "profile/profile.h"
#include "read/board_names.h"
#include "read/chain.h"
#include "unwind/unwinder.h"

struct depth_finder {
    struct sink sink;
    struct stack_depths *depths;
    const struct source *source;
    uint32_t source_id;
    struct unwinder *unwinder;
    struct frame_measurer *measurer;
};

static struct task_depth *task_of(struct depth_finder *finder, const struct stack_use *use)
{
    struct stack_depths *depths = finder->depths;
    const char *name = context_of_task(&finder->source->recording->history, use->pid, use->tid,
                                       false, use->time, &ALL_TIME)
                           .task;
    struct task_depth key = {
        .task = name ? names_add(&depths->names, name) : board_task_name(&depths->names, use->tid),
        .size = use->size,
        .tid = use->tid,
        .source = finder->source_id,
    };
    uint32_t id = table_intern(&depths->tasks, &key, offsetof(struct task_depth, was_sampled));
    return &depths->tasks.items[id];
}

static struct depth_frame name_frame(const struct source *source, const struct sample *sample,
                                     const struct chain_step *step)
{
    struct depth_frame frame = {.address = step->address,
                                .was_interrupted = step->count > 1 && !step->is_return_address};
    uint64_t inside = step->address - step->is_return_address;
    const struct mapping *mapping =
        history_locate(&source->recording->history, step->mode, sample->pid, inside, sample->time);
    if (!mapping)
        return frame;
    struct code_place place = {.offset = mapping_offset(mapping, inside)};
    symbolizer_resolve(source->symbolizer, mapping->object, WANT_INLINES | WANT_LINES, &place, 1);
    for (const struct source_frame *level = place.frame; level; level = level->inlined_into) {
        frame.function = level->function;
        frame.file = level->file;
        frame.line = level->line;
    }
    return frame;
}

static void take_path(struct depth_finder *finder, struct task_depth *depth, struct stack_use use)
{
    struct sample sample = *use.sample;
    if (sample.fields & HAS_CHAIN)
        unwinder_complete(finder->unwinder, &sample);
    use.sample = &sample;
    const uint64_t *sizes = frame_measurer_sizes(finder->measurer, &use);
    depth->frames.count = 0;
    depth->bytes_in_no_frame = use.used;
    depth->is_whole = sample.stack_end == STACK_WHOLE;
    for (struct chain_step step = {0}; chain_next(&sample, &step);) {
        struct depth_frame frame = name_frame(finder->source, &sample, &step);
        frame.bytes = sizes[step.count - 1];
        depth->bytes_in_no_frame -= frame.bytes != UNKNOWN_FRAME_SIZE ? frame.bytes : 0;
        vec_push(&depth->frames, frame);
    }
}

static void take_use(struct sink *sink, const struct stack_use *use)
{
    struct depth_finder *finder = (struct depth_finder *)sink;
    struct task_depth *depth = task_of(finder, use);
    if (!use->sample) {
        depth->has_mark = true;
        depth->mark = MAX(depth->mark, use->used);
    } else if (!depth->was_sampled || use->used > depth->deepest) {
        depth->was_sampled = true;
        depth->deepest = use->used;
        take_path(finder, depth, *use);
    }
}

static void ignore_sample(struct sink *sink, const struct sample *sample)
{
    (void)sink;
    (void)sample;
}

/* Without this, a reader would pass over the sample at which the firmware stopped. */
static void ignore_fault(struct sink *sink, const struct sample *sample, uint32_t interrupted_tid)
{
    (void)interrupted_tid;
    ignore_sample(sink, sample);
}

static int compare_fullness(const void *left, const void *right)
{
    const struct task_depth *a = left;
    const struct task_depth *b = right;
    double share_a = percent_of(task_depth_most(a), a->size);
    double share_b = percent_of(task_depth_most(b), b->size);
    if (share_a != share_b)
        return COMPARE(share_b, share_a);
    return a->tid != b->tid ? COMPARE(a->tid, b->tid) : strcmp(a->task, b->task);
}

struct error *stack_depths_find(struct stack_depths *depths, const source_list *sources)
{
    struct error *error = NULL;
    for (uint32_t id = 0; !error && id < sources->count; id++) {
        const struct source *source = &sources->items[id];
        struct depth_finder finder = {
            {.sample = ignore_sample, .fault = ignore_fault, .stack_use = take_use},
            depths,
            source,
            id,
            unwinder_new(source->recording, source->symbolizer),
            frame_measurer_new(source->recording, source->symbolizer),
        };
        for (size_t slice = 0; !error && slice < source->recording->slice_count; slice++)
            error = recording_read_slice(source->recording, slice, &finder.sink);
        frame_measurer_free(finder.measurer);
        unwinder_free(finder.unwinder);
    }
    table_drop_index(&depths->tasks);
    vec_sort(&depths->tasks, compare_fullness);
    return error;
}

void stack_depths_free(struct stack_depths *depths)
{
    vec_each(depth, &depths->tasks)
        vec_free(&depth->frames);
    table_free(&depths->tasks);
    names_free(&depths->names);
}
