#include "read/heap/replay.h"

struct block {
    uint64_t address, bytes, number;
    uint64_t step; /* of its allocation; 0 in a free slot */
};

/* The live blocks of one heap. Unlike the tables of host/base, it can take an entry out. */
struct heap {
    struct block *slots;
    size_t count, capacity;
};

struct replay {
    uint8_t *fates;
    struct heap_summary *summary;
    VEC(struct heap) heaps;
    struct id_map index_of_heap;
    uint64_t size;
    uint64_t step, peak_step, loss_step; /* steps count the entries so far */
    VEC(uint64_t) gone_since_peak;       /* the numbers of blocks that were live at it */

    uint64_t first_time, period_length, period_end;
    struct heap_point largest, latest; /* of the current period */
};

static struct block *slot_for(const struct heap *heap, uint64_t address)
{
    size_t mask = heap->capacity - 1;
    size_t at = hash_word(address) & mask;
    while (heap->slots[at].step && heap->slots[at].address != address)
        at = (at + 1) & mask;
    return &heap->slots[at];
}

static void make_room(struct heap *heap)
{
    if (heap->count * 3 < heap->capacity * 2)
        return;
    struct heap old = *heap;
    heap->capacity = MAX(old.capacity * 2, 16);
    heap->slots = mem_array(struct block, heap->capacity);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.slots[i].step)
            *slot_for(heap, old.slots[i].address) = old.slots[i];
    }
    free(old.slots);
}

/* Moves back each later block that a search would no longer reach across the gap. */
static void take_out(struct heap *heap, const struct block *block)
{
    size_t mask = heap->capacity - 1;
    size_t gap = (size_t)(block - heap->slots);
    for (size_t at = (gap + 1) & mask; heap->slots[at].step; at = (at + 1) & mask) {
        size_t home = hash_word(heap->slots[at].address) & mask;
        if (((at - home) & mask) >= ((at - gap) & mask)) {
            heap->slots[gap] = heap->slots[at];
            gap = at;
        }
    }
    heap->slots[gap].step = 0;
    heap->count--;
}

static struct heap *heap_of(struct replay *replay, uint32_t id)
{
    uint32_t *index = id_map_at(&replay->index_of_heap, id);
    if (*index == NO_ID) {
        *index = (uint32_t)replay->heaps.count;
        vec_push(&replay->heaps, (struct heap){0});
    }
    struct heap *heap = &replay->heaps.items[*index];
    make_room(heap);
    return heap;
}

static void give_back(struct replay *replay, const struct block *block)
{
    replay->size -= block->bytes;
    if (block->step <= replay->peak_step)
        vec_push(&replay->gone_since_peak, block->number);
}

static void allocate(struct replay *replay, const struct ledger_entry *entry)
{
    struct heap *heap = heap_of(replay, entry->heap);
    struct block *block = slot_for(heap, entry->address);
    if (block->step) {
        replay->summary->missed_releases++;
        give_back(replay, block);
    } else {
        heap->count++;
    }
    *block = (struct block){entry->address, entry->bytes, entry->number, replay->step};
    replay->size += entry->bytes;
    if (replay->size > replay->summary->peak.bytes) {
        replay->summary->peak = (struct heap_point){entry->time, replay->size};
        replay->peak_step = replay->step;
        replay->gone_since_peak.count = 0;
    }
}

static void release(struct replay *replay, const struct ledger_entry *entry)
{
    struct heap *heap = heap_of(replay, entry->heap);
    const struct block *block = slot_for(heap, entry->address);
    if (block->step) {
        give_back(replay, block);
        take_out(heap, block);
    } else {
        replay->summary->unknown_releases++;
    }
}

static void end_heap(struct replay *replay, struct heap *heap)
{
    for (size_t i = 0; i < heap->capacity; i++) {
        const struct block *block = &heap->slots[i];
        if (!block->step)
            continue;
        give_back(replay, block);
        if (block->step > replay->loss_step) {
            replay->fates[block->number] |= FATE_LIVE;
        } else {
            replay->summary->doubtful_blocks++;
            replay->summary->doubtful_bytes += block->bytes;
        }
    }
    free(heap->slots);
    *heap = (struct heap){0};
}

static void note_loss(struct replay *replay, uint64_t time)
{
    struct heap_summary *summary = replay->summary;
    if (!summary->loss_count++)
        summary->first_loss_time = time;
    summary->last_loss_time = time;
    summary->has_gap |= replay->step > 1;
    replay->loss_step = replay->step;
}

static void close_period(struct replay *replay)
{
    vec_push(&replay->summary->sizes, replay->largest);
    if (replay->latest.bytes != replay->largest.bytes)
        vec_push(&replay->summary->sizes, replay->latest);
}

static void note_size(struct replay *replay, uint64_t time)
{
    struct heap_point point = {time, replay->size};
    uint64_t elapsed = time - replay->first_time;
    if (elapsed >= replay->period_end) {
        if (replay->step > 1)
            close_period(replay);
        uint64_t start = elapsed - elapsed % replay->period_length;
        replay->period_end = start + MIN(replay->period_length, UINT64_MAX - start);
        replay->largest = point;
    } else if (point.bytes > replay->largest.bytes) {
        replay->largest = point;
    }
    replay->latest = point;
}

struct replay *replay_begin(uint8_t *fates, struct time_span times, struct heap_summary *summary)
{
    struct replay *replay = mem_new(struct replay);
    replay->fates = fates;
    replay->summary = summary;
    replay->first_time = times.first;
    replay->period_length = (times.last - times.first) / HEAP_SIZE_PERIODS + 1;
    return replay;
}

void replay_add(struct replay *replay, const struct ledger_entry *entry)
{
    replay->step++;
    if (entry->kind == HEAP_ALLOCATION)
        allocate(replay, entry);
    else if (entry->kind == HEAP_RELEASE)
        release(replay, entry);
    else if (entry->kind == HEAP_LOSS)
        note_loss(replay, entry->time);
    else if (entry->kind == HEAP_END)
        end_heap(replay, heap_of(replay, entry->heap));
    note_size(replay, entry->time);
}

void replay_finish(struct replay *replay)
{
    if (replay->step)
        close_period(replay);
    vec_each(heap, &replay->heaps)
        end_heap(replay, heap);
    vec_each(number, &replay->gone_since_peak)
        replay->fates[*number] |= FATE_AT_PEAK;
    vec_free(&replay->gone_since_peak);
    vec_free(&replay->heaps);
    id_map_free(&replay->index_of_heap);
    free(replay);
}
