#include "record/run/leaf_frames.h"

enum {
    /* A large program is sampled at tens of thousands of addresses. */
    SLOT_BITS = 18,
};

struct slot {
    uint32_t offset;
    uint16_t object; /* one more than its id, so that zeros match nothing */
    int16_t frame;
};

struct leaf_frames {
    const struct history *history;
    struct unwinder *unwinder;
    struct slot *slots;
};

struct leaf_frames *leaf_frames_new(const struct history *history, struct unwinder *unwinder)
{
    struct leaf_frames *frames = mem_new(struct leaf_frames);
    *frames = (struct leaf_frames){history, unwinder, mem_array(struct slot, 1 << SLOT_BITS)};
    return frames;
}

void leaf_frames_free(struct leaf_frames *frames)
{
    if (frames)
        free(frames->slots);
    free(frames);
}

/* Neighbouring addresses share a line of the cache. */
static struct slot *slot_of(const struct leaf_frames *frames, uint64_t pc)
{
    return &frames->slots[(hash_word(pc >> 12) + pc) % (1 << SLOT_BITS)];
}

void leaf_frames_expect(const struct leaf_frames *frames, uint64_t pc)
{
    __builtin_prefetch(slot_of(frames, pc));
}

int leaf_frames_find(struct leaf_frames *frames, uint32_t pid, uint64_t time, uint64_t pc)
{
    const struct mapping *mapping = history_locate(frames->history, MODE_USER, pid, pc, time);
    if (!mapping)
        return LEAF_NEEDS_UNWINDER;
    /* All JIT code is unwound alike. */
    bool is_jit = frames->history->objects.items[mapping->object].kind == OBJECT_JIT;
    uint64_t offset = is_jit ? 0 : mapping_offset(mapping, pc);
    struct slot *slot = slot_of(frames, is_jit ? mapping->object : pc);
    if (slot->offset == offset && slot->object == mapping->object + 1)
        return slot->frame;

    int frame = unwinder_leaf_frame(frames->unwinder, pid, time, pc);
    if (offset <= UINT32_MAX && mapping->object < UINT16_MAX && frame <= INT16_MAX)
        *slot = (struct slot){(uint32_t)offset, (uint16_t)(mapping->object + 1), (int16_t)frame};
    return frame;
}
