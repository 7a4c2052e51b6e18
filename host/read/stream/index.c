#include "read/stream/index.h"

#include "los_perf.h"
#include "read/board_names.h"

enum {
    CYCLES_PER_DIVIDED_COUNT = 64
};

static const enum arch architectures[] = {
    [BAREPERF_STREAM_ARCH_ARMV7A] = ARCH_ARM,        [BAREPERF_STREAM_ARCH_AARCH64] = ARCH_AARCH64,
    [BAREPERF_STREAM_ARCH_CORTEX_M] = ARCH_CORTEX_M, [BAREPERF_STREAM_ARCH_RISCV32] = ARCH_RISCV32,
    [BAREPERF_STREAM_ARCH_RISCV64] = ARCH_RISCV64,
};

const struct stream_run *stream_index_run(const struct stream_index *index, uint32_t boot,
                                          uint32_t number)
{
    uint32_t id = id_map_get(&index->run_ids, id_pair(boot, number));
    return id == NO_ID ? NULL : &index->runs.items[id];
}

const struct stream_event *stream_index_event(const struct stream_index *index,
                                              const struct stream_run *run, uint32_t event)
{
    uint32_t id =
        id_map_get(&index->event_ids, id_pair((uint32_t)(run - index->runs.items), event));
    return id == NO_ID ? NULL : &index->events.items[id];
}

static uint32_t present_run(struct stream_index *index)
{
    const struct walker *walker = &index->walker;
    uint32_t boot = walker->position.boot;
    uint32_t *id = id_map_at(&index->run_ids, id_pair(boot, walker->core->context.run));
    if (*id == NO_ID) {
        *id = (uint32_t)index->runs.count;
        vec_push(&index->runs, (struct stream_run){.boot = boot, .first_ticks = UINT64_MAX});
    }
    return *id;
}

static struct stream_event *event_at(struct stream_index *index, uint32_t run, uint32_t event)
{
    uint32_t *id = id_map_at(&index->event_ids, id_pair(run, event));
    if (*id == NO_ID) {
        *id = (uint32_t)index->events.count;
        vec_push(&index->events,
                 (struct stream_event){.index = event, .type = NO_ID, .period = 1, .scale = 1});
        if (event == BAREPERF_STREAM_EVENT_BLOCK)
            vec_last(&index->events)->name = "block";
    }
    return &index->events.items[*id];
}

static const char *intern(struct stream_index *index, struct bytes text)
{
    return names_add_bytes(&index->recording->history.names, (const char *)text.data, text.size);
}

static void read_target(struct stream_index *index, struct stream_run *run, struct cursor *body)
{
    uint32_t arch = field_u32(body);
    struct stream_target target = {
        .is_known = true,
        .arch = arch < COUNT_OF(architectures) ? architectures[arch] : ARCH_UNKNOWN,
    };
    target.cores = field_u32(body);
    target.clock_rate = cursor_uleb128(body);
    target.event_count = field_u32(body);
    struct bytes build_id = field_text(body);
    target.build_id.size = (uint8_t)MIN(build_id.size, sizeof target.build_id.bytes);
    memcpy(target.build_id.bytes, build_id.data, target.build_id.size);
    if (body->overran)
        return;
    run->target = target;
    if (!index->boots.items[run->boot].target.is_known)
        index->boots.items[run->boot].target = target;
}

static void read_event(struct stream_index *index, uint32_t run, struct cursor *body)
{
    struct stream_event event = {.index = field_u32(body)};
    event.type = field_u32(body);
    event.id = field_u32(body);
    event.period = field_u32(body);
    uint32_t flags = field_u32(body);
    field_u32(body); /* jitter leaves the mean period alone */
    struct bytes name = field_text(body);
    if (body->overran)
        return;
    struct stream_event *known = event_at(index, run, event.index);
    if (known->name)
        return;
    event.is_sampled = flags & BAREPERF_EVENT_SAMPLED;
    event.scale = flags & BAREPERF_EVENT_DIVIDED ? CYCLES_PER_DIVIDED_COUNT : 1;
    event.name = name.size
                     ? intern(index, name)
                     : board_event_name(&index->recording->history.names, event.type, event.id);
    event.samples = known->samples;
    event.published = known->published;
    *known = event;
    index->runs.items[run].described_events++;
}

static void add_change(struct stream_index *index, uint32_t run, struct stream_change change)
{
    change.run = run;
    change.ticks = index->walker.core->ticks;
    change.nudge = walker_time_nudge(&index->walker);
    change.order = index->changes.count;
    vec_push(&index->changes, change);
}

static void read_task_name(struct stream_index *index, uint32_t run, struct cursor *body)
{
    struct stream_change change = {.id = field_u32(body)};
    bool is_idle = field_u32(body) & BAREPERF_TASK_IDLE;
    const char *name = intern(index, field_text(body));
    if (is_idle && !strcasestr(name, "idle"))
        name = names_format(&index->recording->history.names, "%s%s", name,
                            *name ? " (idle)" : "idle");
    change.task = (struct task){name, is_idle ? TASK_IDLE : TASK_THREAD};
    if (!body->overran && *name)
        add_change(index, run, change);
}

static void read_mapping(struct stream_index *index, uint32_t run, struct cursor *body)
{
    struct stream_change change = {.id = field_u32(body)};
    struct mapping *mapping = &change.mapping;
    mapping->start = cursor_uleb128(body);
    mapping->end = mapping->start + cursor_uleb128(body);
    mapping->offset = cursor_uleb128(body);
    struct object file = {.path = intern(index, field_text(body)), .kind = OBJECT_FILE};
    if (body->overran || mapping->end <= mapping->start || change.id == KERNEL_PID)
        return;
    mapping->object = history_add_object(&index->recording->history, &file);
    add_change(index, run, change);
}

static void read_count(struct stream_index *index, uint32_t run, struct decoder *decoder)
{
    uint32_t event = field_u32(&decoder->body);
    struct count count = {.section = decoder->context.section, .cpu = NO_ID, .tid = NO_ID};
    count.value = field_pair(&decoder->body);
    if (decoder->tag == BAREPERF_TAG_TASK_COUNT)
        count.tid = field_u32(&decoder->body);
    else
        count.cpu = index->walker.core->header.cpu;
    if (decoder->body.overran)
        return;
    const struct stream_event *counted = event_at(index, run, event);
    count.event = (uint32_t)(counted - index->events.items);
    vec_push(&index->counts, count);
    stream_index_task(index, index->walker.position.boot, count.tid);
}

static void read_limits(struct stream_index *index, struct stream_run *run, struct cursor *body)
{
    struct stack_capture stacks = index->recording->stacks;
    stacks.most_entries = field_u32(body);
    stacks.most_entries_of_build = field_u32(body);
    stacks.searched_bytes = field_u32(body);
    stacks.code_start = cursor_uleb128(body);
    stacks.code_size = cursor_uleb128(body);
    if (body->overran)
        return;
    index->recording->stacks = stacks;
    run->code_start = stacks.code_start;
    run->code_size = stacks.code_size;
}

static void read_cost(struct stream_index *index, uint32_t run, struct cursor *body)
{
    struct stream_cost key = {run, .cpu = index->walker.core->header.cpu};
    struct stream_cost cost = key;
    field_pair(body); /* the time of the record */
    cost.elapsed = field_pair(body);
    cost.spent = field_pair(body);
    cost.longest = field_u32(body);
    cost.halts = cursor_left(body) ? field_pair(body) : 0;
    if (body->overran || cost.spent > cost.elapsed)
        return;
    uint32_t id = table_intern(&index->costs, &key, offsetof(struct stream_cost, elapsed));
    index->runs.items[run].spent_ticks += cost.spent - index->costs.items[id].spent;
    index->runs.items[run].samples_at_cost = index->runs.items[run].samples;
    index->costs.items[id] = cost;
}

static void read_observer(struct stream_index *index, uint32_t run, struct cursor *body)
{
    uint32_t observer = field_u32(body);
    uint32_t period = field_u32(body);
    if (body->overran)
        return;
    index->recording->observer = observer;
    if (!index->recording->given_frames.count) /* the first, as the courier expects */
        vec_push(&index->recording->given_frames,
                 (struct given_frame){.function = "[sleep]", .object = NO_ID});
    if (index->recording->stacks.method != STACKS_UNDESCRIBED)
        index->recording->stacks.method = STACKS_BY_DEBUGGER;
    if (period)
        event_at(index, run, 0)->period = period;
}

static void note_stack_method(struct stream_index *index, const struct stream_context *context)
{
    if (context->fields & BAREPERF_FIELD_STACK)
        index->recording->stacks.method = context->flags & BAREPERF_CONTEXT_SLICES ? STACKS_SLICED
                                          : context->flags & BAREPERF_CONTEXT_TABLE
                                              ? STACKS_BY_TABLE
                                              : STACKS_WALKED;
}

static void count_exit(struct walker *walker, const struct core_position *core,
                       const struct interval *interval, enum interval_end how)
{
    (void)core;
    struct stream_index *index = (struct stream_index *)walker;
    if (interval->kind != INTERVAL_HANDLER || how == END_OF_RECORD)
        return;
    struct interrupt_exits key = {.number = interval->tid};
    uint32_t id = table_intern(&index->interrupts, &key, sizeof key.number);
    index->interrupts.items[id].seen += how == END_SEEN;
    index->interrupts.items[id].missed += how == END_MISSED;
    if (how == END_MISSED)
        *id_map_at(&index->unreliable_interrupts, key.number) = id;
}

struct stream_task *stream_index_task(struct stream_index *index, uint32_t boot, uint32_t tid)
{
    uint32_t *id = id_map_at(&index->task_ids, id_pair(boot, tid));
    if (*id == NO_ID) {
        *id = (uint32_t)index->tasks.count;
        vec_push(&index->tasks, (struct stream_task){.boot = boot, .tid = tid});
    }
    return &index->tasks.items[*id];
}

static void count_sample(struct stream_index *index, uint32_t run_id)
{
    const struct decoder *decoder = &index->walker.decoder;
    struct stream_event *event = event_at(index, run_id, decoder->event);
    struct stream_run *run = &index->runs.items[run_id];
    event->samples++;
    run->samples++;
    index->tally.samples++;
    if (event->type == PERF_EVENT_TYPE_TIMED) {
        run->timer_samples++;
        run->timer_microseconds += event->period;
    }
    index->recording->stacks.lacks_table |= decoder->cut_cause == BAREPERF_CUT_NOT_EMBEDDED;
    if (run->code_size && decoder->context.fields & BAREPERF_FIELD_STACK)
        index->recording->stacks.samples_outside_code +=
            decoder->ip - run->code_start >= run->code_size;
    if (decoder->prefixes.late) {
        index->tally.late_samples++;
        if (event->name && event->period)
            index->tally.skipped_periods += decoder->prefixes.late / event->period;
    }
}

static void count_first_chunk(struct stream_index *index, const struct chunk *chunk,
                              uint64_t damaged)
{
    const struct bareperf_chunk_header *header = &chunk->header;
    struct stream_tally *tally = &index->tally;
    if (header->sequence <= damaged) {
        tally->missing_chunks += header->sequence;
        tally->missing_samples += header->stored;
    } else if (header->flags & BAREPERF_CHUNK_OVERWRITES) {
        tally->overwritten += header->stored;
    } else {
        /* What was dropped before the capture began is no part of it either. */
        tally->before_capture += header->stored;
        return;
    }
    tally->dropped += header->lost;
    tally->dropped_other += header->lost_other;
}

static void count_losses(struct stream_index *index, const struct chunk *chunk, uint64_t damaged)
{
    const struct bareperf_chunk_header *header = &chunk->header;
    const struct bareperf_chunk_header *previous = &index->walker.previous;
    struct stream_tally *tally = &index->tally;
    uint32_t samples = header->stored - index->cores[header->cpu].stored;
    if (samples > INT32_MAX)
        samples = 0;
    uint32_t skipped = header->sequence - previous->sequence - 1;
    /* A gap that damage explains is a loss, even from a target that overwrites. */
    if (header->flags & BAREPERF_CHUNK_OVERWRITES && skipped > damaged - index->damaged) {
        tally->overwritten += samples;
    } else {
        tally->missing_chunks += skipped;
        tally->missing_samples += samples;
    }
    tally->dropped += header->lost - previous->lost;
    tally->dropped_other += header->lost_other - previous->lost_other;
}

static const char *add_label(struct stream_index *index, struct bytes text)
{
    return names_add_bytes(&index->labels, (const char *)text.data, text.size);
}

static void read_overrun(struct stream_index *index, const struct timeline_record *record)
{
    index->overrun = (struct stream_overrun){
        .span = record->subject == NO_ID ? add_label(index, record->text) : NULL,
        .number = record->subject,
        .microseconds = record->microseconds,
    };
}

static void read_record(struct stream_index *index, uint32_t run)
{
    struct walker *walker = &index->walker;
    struct decoder *decoder = &walker->decoder;
    bool *is_running = &index->cores[walker->core->header.cpu].is_running;
    switch (decoder->tag) {
    case BAREPERF_TAG_CONTEXT:
        *is_running |= decoder->context.flags & BAREPERF_CONTEXT_START;
        note_stack_method(index, &decoder->context);
        break;
    case BAREPERF_TAG_TARGET:
        read_target(index, &index->runs.items[run], &decoder->body);
        break;
    case BAREPERF_TAG_EVENT:
        read_event(index, run, &decoder->body);
        break;
    case BAREPERF_TAG_TASK_NAME:
        read_task_name(index, run, &decoder->body);
        break;
    case BAREPERF_TAG_MAPPING:
        read_mapping(index, run, &decoder->body);
        break;
    case BAREPERF_TAG_COUNT:
    case BAREPERF_TAG_TASK_COUNT:
        read_count(index, run, decoder);
        break;
    case BAREPERF_TAG_LIMITS:
        read_limits(index, &index->runs.items[run], &decoder->body);
        break;
    case BAREPERF_TAG_COST:
        read_cost(index, run, &decoder->body);
        break;
    case BAREPERF_TAG_OBSERVER:
        read_observer(index, run, &decoder->body);
        break;
    case BAREPERF_TAG_SPAN_NAME:
    case BAREPERF_TAG_OBJECT_NAME:
        add_label(index, decoder->timeline.text);
        break;
    case BAREPERF_TAG_OVERRUN:
        read_overrun(index, &decoder->timeline);
        break;
    case BAREPERF_TAG_READY:
    case BAREPERF_TAG_BLOCK:
    case BAREPERF_TAG_HOLDER:
        stream_index_task(index, walker->position.boot, decoder->timeline.subject);
        break;
    case BAREPERF_TAG_IRQ_ENTER:
        *is_running = true;
        break;
    case BAREPERF_TAG_STOP:
        *is_running = false;
        break;
    case BAREPERF_TAG_SAMPLE:
        index->cores[walker->core->header.cpu].stored++;
        if (!decoder->prefixes.is_fault)
            count_sample(index, run);
        __attribute__((fallthrough));
    case BAREPERF_TAG_SWITCH:
    case BAREPERF_TAG_TIMELINE:
        *is_running = !decoder->prefixes.is_fault;
        stream_index_task(index, walker->position.boot, walker_task(walker).tid);
        break;
    default:
        break;
    }
}

static void note_hidden_losses(struct stream_index *index)
{
    for (size_t cpu = 0; cpu < COUNT_OF(index->cores); cpu++)
        index->recording->has_unknown_losses |= index->cores[cpu].ends_malformed;
}

void stream_index_finish(struct stream_index *index)
{
    walker_release_cores(&index->walker);
    vec_each(exits, &index->interrupts) {
        if (exits->missed)
            vec_push(&index->recording->unended, *exits);
    }
    note_hidden_losses(index);
}

void stream_index_add(struct stream_index *index, const struct chunk *chunk, uint64_t damaged)
{
    struct walker *walker = &index->walker;
    walker->interval_ended = count_exit;
    walker_enter(walker, chunk);
    if (index->boots.count <= walker->position.boot) {
        vec_push(&index->boots, (struct stream_boot){0});
        note_hidden_losses(index);
        memset(index->cores, 0, sizeof index->cores);
    }
    if (walker->is_core_new)
        count_first_chunk(index, chunk, damaged);
    else
        count_losses(index, chunk, damaged);
    index->damaged = damaged;
    index->tally.has_halts_in_times |= chunk->header.flags & BAREPERF_CHUNK_HALTED;
    index->cores[chunk->header.cpu].stored = chunk->header.stored;

    for (uint32_t run_id = 0; walker_next(walker);) {
        const struct stream_context *context = &walker->decoder.context;
        if (walker->decoder.tag == BAREPERF_TAG_CONTEXT)
            run_id = present_run(index);
        struct stream_run *run = &index->runs.items[run_id];
        run->first_ticks = MIN(run->first_ticks, walker->core->ticks);
        run->last_ticks = MAX(run->last_ticks, walker->core->ticks);
        run->uses_clock |=
            context->fields & BAREPERF_FIELD_TIME || context->flags & BAREPERF_CONTEXT_TIMELINE;
        read_record(index, run_id);
    }
    /* A small build sends no STOP. */
    if (chunk->header.flags & BAREPERF_CHUNK_STOPPED)
        index->cores[chunk->header.cpu].is_running = false;
    index->cores[chunk->header.cpu].ends_malformed = walker->decoder.is_malformed;
    index->tally.malformed_chunks += walker->decoder.is_malformed;
}

bool stream_index_is_described(const struct stream_index *index)
{
    const struct stream_run *run = index->runs.count ? vec_last(&index->runs) : NULL;
    return run && run->target.is_known && run->described_events >= run->target.event_count;
}

void stream_index_free(struct stream_index *index)
{
    stream_position_free(&index->walker.position);
    vec_free(&index->boots);
    vec_free(&index->runs);
    vec_free(&index->events);
    id_map_free(&index->run_ids);
    id_map_free(&index->event_ids);
    vec_free(&index->tasks);
    id_map_free(&index->task_ids);
    table_free(&index->interrupts);
    id_map_free(&index->unreliable_interrupts);
    table_free(&index->costs);
    names_free(&index->labels);
    id_map_free(&index->processes);
    vec_free(&index->changes);
    vec_free(&index->counts);
}
