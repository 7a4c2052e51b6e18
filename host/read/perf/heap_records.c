#include "read/perf/heap_records.h"

#include "read/heap/ledger.h"
#include "read/perf/heap_format.h"

enum {
    /* Recorders number their heaps alike, so each one's are moved this far from the last one's. */
    HEAPS_PER_RECORDER = 1 << 26
};

static void add_calls(heap_call_tree *tree, struct cursor body)
{
    /* After a gap the numbers would be wrong, so those calls stay unknown. */
    if (cursor_uleb128(&body) != tree->count)
        return;
    for (uint64_t left = cursor_uleb128(&body); left; left--) {
        uint64_t distance = cursor_uleb128(&body);
        uint64_t step = (uint64_t)cursor_sleb128(&body);
        if (body.overran || !distance || distance > tree->count)
            return;
        uint32_t caller = (uint32_t)(tree->count - distance);
        vec_push(tree, (struct heap_call){tree->items[caller].address + step, caller});
    }
}

static bool has_entries(struct cursor changes)
{
    cursor_uleb128(&changes); /* the interval */
    return cursor_u8(&changes) != PERF_HEAP_PADDING;
}

void perf_heap_note(struct perf_heap *heap, struct recording *recording, struct cursor body)
{
    uint64_t kind = cursor_u64(&body);
    if (kind < PERF_UPDATE_HEAP_CALLS || kind > PERF_UPDATE_HEAP_COMPLETE)
        return;
    recording->has_heap = true;
    uint32_t *index = id_map_at(&heap->run_of_id, cursor_u64(&body));
    if (*index == NO_ID) {
        *index = (uint32_t)heap->runs.count;
        struct perf_heap_run *added = vec_add(&heap->runs);
        vec_push(&added->calls, (struct heap_call){0});
    }
    struct perf_heap_run *run = &heap->runs.items[*index];
    if (kind == PERF_UPDATE_HEAP_CALLS)
        add_calls(&run->calls, body);
    else if (kind == PERF_UPDATE_HEAP_COMPLETE)
        run->is_complete = true;
    else if (!run->first_changes && has_entries(body))
        run->first_changes = body.data;
}

struct heap_reading {
    const heap_call_tree *tree;
    struct cursor body;
    bool wants_stacks;
    uint32_t first_heap;
    struct heap_change change;
    struct sample site;
    uint64_t call; /* whose stack the site has */
    VEC(uint64_t) chain;
};

static void set_stack(struct heap_reading *reading, uint64_t call)
{
    const struct heap_call *calls = reading->tree->items;
    struct sample *site = &reading->site;
    reading->call = call;
    reading->chain.count = 0;
    if (call < reading->tree->count) {
        size_t most = reading->wants_stacks ? MAX_CHAIN_LENGTH : 1;
        for (; calls[call].address && reading->chain.count < most; call = calls[call].caller)
            vec_push(&reading->chain, calls[call].address);
    }
    /* A chain starts with a PC, which must lie in the call itself. */
    site->ip = reading->chain.count ? --reading->chain.items[0] : 0;
    site->chain = reading->chain.items;
    site->chain_length = reading->wants_stacks ? (uint32_t)reading->chain.count : 0;
    site->stack_end = call ? STACK_CUT : STACK_WHOLE;
    site->cut_cause = call ? CUT_BY_FRAME : CUT_UNSAID;
}

static void read_request(struct heap_reading *reading)
{
    struct heap_change *change = &reading->change;
    change->size = cursor_uleb128(&reading->body);
    uint64_t call = cursor_uleb128(&reading->body);
    if (call != reading->call)
        set_stack(reading, call);
    if (change->interval) {
        change->estimated_bytes = cursor_uleb128(&reading->body);
        change->estimated_calls = cursor_uleb128(&reading->body);
    }
}

/* False for a tag that it does not know. */
static bool read_change(struct heap_reading *reading, uint8_t tag)
{
    struct heap_change *change = &reading->change;
    if (tag == PERF_HEAP_ALLOCATION || tag == PERF_HEAP_RELEASE)
        change->address += (uint64_t)cursor_sleb128(&reading->body);
    if (tag == PERF_HEAP_ALLOCATION || tag == PERF_HEAP_FAILURE)
        read_request(reading);
    static const enum heap_change_kind kinds[] = {
        [PERF_HEAP_ALLOCATION] = HEAP_ALLOCATION,
        [PERF_HEAP_FAILURE] = HEAP_FAILURE,
        [PERF_HEAP_RELEASE] = HEAP_RELEASE,
        [PERF_HEAP_LOSS] = HEAP_LOSS,
        [PERF_HEAP_END] = HEAP_END,
    };
    if (tag >= COUNT_OF(kinds))
        return false;
    change->kind = kinds[tag];
    return !reading->body.overran;
}

static void read_task(struct heap_reading *reading)
{
    reading->change.heap = reading->first_heap + (uint32_t)cursor_uleb128(&reading->body);
    reading->site.pid = (uint32_t)cursor_uleb128(&reading->body);
    reading->site.tid = (uint32_t)cursor_uleb128(&reading->body);
}

void perf_heap_read(const struct perf_heap *heap, const struct recording *recording,
                    const struct perf_record *record, uint32_t section, struct sink *sink)
{
    struct cursor body = record->body;
    if (record->type != PERF_TOOL_EVENT_UPDATE || cursor_u64(&body) != PERF_UPDATE_HEAP_CHANGES)
        return;
    uint32_t index = id_map_get(&heap->run_of_id, cursor_u64(&body));
    if (index == NO_ID)
        return;
    const struct perf_heap_run *run = &heap->runs.items[index];
    /* A loss at the start marks the figures as uncertain, but still shows what was live at the end.
     */
    bool owes_loss = !run->is_complete && run->first_changes == body.data;
    uint64_t interval = cursor_uleb128(&body);
    struct heap_reading reading = {
        .tree = &run->calls,
        .body = body,
        .wants_stacks = !sink->ignores_stacks,
        .first_heap = index * HEAPS_PER_RECORDER,
        .change.interval = interval,
        .site = {.fields = HAS_IP | HAS_TASK | HAS_TIME | HAS_CHAIN |
                           (section == NO_ID ? 0 : HAS_SECTION),
                 .pid = NO_ID,
                 .tid = NO_ID,
                 .cpu = NO_ID,
                 .section = section == NO_ID ? 0 : section,
                 .mode = MODE_USER,
                 .branch_hardware_index = UINT64_MAX},
    };
    for (uint8_t tag; (tag = cursor_u8(&reading.body)) != PERF_HEAP_PADDING;) {
        uint64_t last_time = reading.change.time;
        reading.site.time = reading.change.time += (uint64_t)cursor_sleb128(&reading.body);
        if (owes_loss)
            heap_yield(recording, sink, &(struct heap_change){HEAP_LOSS, .time = reading.site.time},
                       NULL);
        owes_loss = false;
        if (tag == PERF_HEAP_TASK) {
            read_task(&reading);
        } else if (read_change(&reading, tag)) {
            heap_yield(recording, sink, &reading.change, &reading.site);
        } else {
            sink->unreadable++;
            heap_yield(recording, sink, &(struct heap_change){HEAP_LOSS, .time = last_time}, NULL);
            break;
        }
    }
    vec_free(&reading.chain);
}

void perf_heap_free(struct perf_heap *heap)
{
    vec_each(run, &heap->runs)
        vec_free(&run->calls);
    vec_free(&heap->runs);
    id_map_free(&heap->run_of_id);
}
