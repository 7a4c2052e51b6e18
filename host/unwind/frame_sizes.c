#include "unwind/frame_sizes.h"

#include "read/chain.h"
#include "unwind/rule_cache.h"
#include "unwind/walk.h"

struct frame_measurer {
    struct rule_cache cache;
    VEC(uint64_t) sizes;
};

/* The way up a stack. Offsets are from the sample's stack pointer. */
struct ascent {
    const struct stack_use *use;
    struct walk slice; /* for the frame pointers that are in one */
    uint64_t offset;   /* where the present frame begins */
    bool knows_offset;
    uint64_t measured;
};

struct frame_measurer *frame_measurer_new(const struct recording *recording,
                                          struct symbolizer *symbolizer)
{
    struct frame_measurer *measurer = mem_new(struct frame_measurer);
    rule_cache_init(&measurer->cache, recording, symbolizer);
    return measurer;
}

void frame_measurer_free(struct frame_measurer *measurer)
{
    rule_cache_free(&measurer->cache);
    vec_free(&measurer->sizes);
    free(measurer);
}

static bool is_frame_pointer(const struct abi *abi, unsigned number)
{
    return number == abi->fp || (abi->arch == ARCH_ARM && number == ARM_THUMB_FP);
}

/* For a frame that ends `distance` above its frame pointer. */
static uint64_t size_by_frame_pointer(struct ascent *ascent, const struct location *cfa)
{
    const struct stack_use *use = ascent->use;
    uint64_t distance = (uint64_t)cfa->offset;
    uint64_t pointer;
    if (walk_register(&ascent->slice, cfa->source, &pointer))
        return pointer - use->sample->stacks[0].address + distance - ascent->offset;
    /* The frames inside this one have had those below it. */
    for (uint32_t i = 0; i < use->frame_pointer_count; i++) {
        pointer = use->frame_pointers[i];
        if (pointer >= ascent->offset && pointer + distance > ascent->offset)
            return pointer + distance - ascent->offset;
    }
    return UNKNOWN_FRAME_SIZE;
}

static uint64_t size_of_frame(struct ascent *ascent, const struct rule *rule)
{
    const struct abi *abi = ascent->slice.abi;
    bool has_cfa =
        rule->kind == RULE_STEP || rule->kind == RULE_NO_RETURN || rule->kind == RULE_ROOT;
    if (!has_cfa || rule->cfa.kind != LOCATION_REGISTER)
        return UNKNOWN_FRAME_SIZE;
    uint64_t size = UNKNOWN_FRAME_SIZE;
    if (rule->cfa.source == abi->sp)
        size = (uint64_t)rule->cfa.offset;
    else if (is_frame_pointer(abi, rule->cfa.source) && ascent->knows_offset)
        size = size_by_frame_pointer(ascent, &rule->cfa);
    return size <= ascent->use->used - ascent->measured ? size : UNKNOWN_FRAME_SIZE;
}

/* Once the ascent has passed the frame, takes the caller's frame pointer from the slice. */
static void restore_frame_pointer(struct ascent *ascent, const struct rule *rule)
{
    struct walk *slice = &ascent->slice;
    uint64_t sp = ascent->use->sample->stacks[0].address;
    for (const struct location *saved = rule->saved; saved < rule->saved + rule->saved_count;
         saved++) {
        uint64_t place = sp + ascent->offset + (uint64_t)saved->offset;
        uint64_t value;
        if (!is_frame_pointer(slice->abi, saved->target))
            continue;
        if (saved->kind == LOCATION_AT_CFA && walk_read(slice, place, &value))
            walk_set(slice, saved->target, value);
        else if (place >= sp) /* else an epilogue has restored it already */
            slice->known &= ~register_bit(saved->target);
    }
}

const uint64_t *frame_measurer_sizes(struct frame_measurer *measurer, const struct stack_use *use)
{
    const struct recording *recording = measurer->cache.recording;
    const struct sample *sample = use->sample;
    const struct abi *abi = abi_of(recording->machine.arch);
    struct rule_scope scope = {
        abi, history_space(&recording->history, KERNEL_PID, sample->time, &ALL_TIME), sample->time};
    struct ascent ascent = {
        use,
        {.abi = abi, .stacks = sample->stacks, .swaps = HOST_IS_BIG_ENDIAN, .memory = -1},
        .knows_offset = true,
    };
    if (sample->registers && sample->stacks[0].present) {
        ascent.slice.known = sample->registers->known;
        memcpy(ascent.slice.value, sample->registers->value, sizeof ascent.slice.value);
    }
    measurer->sizes.count = 0;
    for (struct chain_step step = {0}; chain_next(sample, &step);) {
        /* Between a handler and what it interrupted lies a frame that no function made. */
        ascent.knows_offset &= step.count == 1 || step.is_return_address;
        const struct rule *rule =
            abi && step.mode == MODE_KERNEL
                ? rule_cache_find(&measurer->cache, &scope, step.address, step.is_return_address)
                : NULL;
        uint64_t size = rule ? size_of_frame(&ascent, rule) : UNKNOWN_FRAME_SIZE;
        vec_push(&measurer->sizes, size);
        if (size == UNKNOWN_FRAME_SIZE) {
            ascent.knows_offset = false;
            continue;
        }
        ascent.offset += size;
        ascent.measured += size;
        restore_frame_pointer(&ascent, rule);
    }
    return measurer->sizes.items;
}
