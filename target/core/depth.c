/* How much of each task's stack is in use: at its deepest samples, and by the kernel's own mark. */
#include "core/memory.h"
#include "core/metadata.h"
#include "core/walk.h"

#if BAREPERF_STACK_RECORDS

#define DEPTH_KNOWN_TASKS 8U
#define DEPTH_LONGEST_VARINT 5U

static struct depth_core {
    /* The deepest that the decoder has been told of since the context. */
    struct depth_record {
        uint32_t task;
        uint32_t used;
    } deepest[DEPTH_KNOWN_TASKS];
#if BAREPERF_HAS_TABLE
    uint32_t frame_count;
    uintptr_t frames[BAREPERF_MAX_DEPTH];
#endif
} depth_cores[BAREPERF_CPUS];

/* The reader's way through the slots, which it starts once a second. */
static struct {
    uint32_t slot;
    uint64_t due;
} depth_round;

void bareperf_depth_forget(const struct bareperf_writer *writer)
{
    struct depth_core *core = &depth_cores[bareperf_ring_cpu(&writer->ring)];

    for (uint32_t i = 0; i < DEPTH_KNOWN_TASKS; i++) {
        core->deepest[i].used = 0;
    }
}

#if BAREPERF_HAS_TABLE
void bareperf_depth_begin_walk(void)
{
    depth_cores[bareperf_cpu_number()].frame_count = 0;
}

void bareperf_depth_note_frame(uintptr_t fp)
{
    struct depth_core *core = &depth_cores[bareperf_cpu_number()];

    if (core->frame_count < BAREPERF_MAX_DEPTH) {
        core->frames[core->frame_count++] = fp;
    }
}

static uint8_t *depth_put_frames(uint8_t *out, const uint8_t *full,
                                 const struct bareperf_regs *regs, uintptr_t stack_end)
{
    const struct depth_core *core = &depth_cores[bareperf_cpu_number()];
    uintptr_t below = regs->sp;

    for (uint32_t i = 0; i < core->frame_count && out <= full; i++) {
        uintptr_t fp = core->frames[i];
        if (fp < below || fp > stack_end) {
            break;
        }
        out = bareperf_put_varint(out, fp - below);
        below = fp;
    }
    return out;
}
#elif BAREPERF_FRAME_POINTERS
static uint8_t *depth_put_frames(uint8_t *out, const uint8_t *full,
                                 const struct bareperf_regs *regs, uintptr_t stack_end)
{
    uintptr_t below = regs->sp;
    uintptr_t low = regs->sp;
    uintptr_t fp = regs->fp;

    for (bool is_first = true; out <= full; is_first = false) {
        uintptr_t slot = bareperf_return_slot(fp);
        if (fp < below || slot < low || slot >= stack_end) {
            break;
        }
        out = bareperf_put_varint(out, fp - below);
        below = fp;
        low = slot + BAREPERF_WORD;
        /* As in bareperf_walk(): a leaf's record points up the stack. */
        fp = ((const uintptr_t *)slot)[0];
        if (!(BAREPERF_ARCH_LEAF_RECORDS && is_first && fp - slot <= stack_end - slot)) {
            fp = slot > regs->sp ? ((const uintptr_t *)slot)[-1] : 0;
        }
    }
    return out;
}
#else
/* A slice holds them already. */
#define depth_put_frames(out, full, regs, stack_end) (out)
#endif

bool bareperf_depth_put_prefix(struct bareperf_writer *writer, const struct bareperf_regs *regs)
{
    struct bareperf_ring *ring = &writer->ring;
    uint32_t task = bareperf_cpu_of(writer)->task;
    struct depth_record *deepest =
        &depth_cores[bareperf_ring_cpu(ring)].deepest[task % DEPTH_KNOWN_TASKS];
    struct bareperf_task_stack stack;

    if (!bareperf_has_field(writer, BAREPERF_FIELD_TASK) ||
        !bareperf_port_running_stack(regs->sp, &stack) || stack.task != task ||
        regs->sp < stack.start || regs->sp > stack.end) {
        return true;
    }
    uint32_t used = (uint32_t)(stack.end - regs->sp);
    if (deepest->task == task && deepest->used >= used) {
        return true;
    }
    if (!bareperf_ring_has_room(ring, BAREPERF_STACK_USE_BYTES)) {
        return false;
    }
    deepest->task = task;
    deepest->used = used;

    uint8_t *record = ring->cursor;
    uint8_t *out = bareperf_put_varint(record + 2, used);
    out = bareperf_put_varint(out, stack.start != 0 ? (uint32_t)(stack.end - stack.start) : 0);
    if (bareperf_has_field(writer, BAREPERF_FIELD_STACK)) {
        out = depth_put_frames(out, record + BAREPERF_STACK_USE_BYTES - DEPTH_LONGEST_VARINT, regs,
                               stack.end);
    }
    record[0] = BAREPERF_TAG_STACK_USE;
    record[1] = (uint8_t)(out - record - 2);
    bareperf_ring_commit(ring, out);
    return bareperf_ring_has_room(ring, 0);
}

static uintptr_t depth_unused_bytes(const struct bareperf_task_stack *stack)
{
    const volatile uint32_t *word = (const uint32_t *)stack->fill_start;

    while ((uintptr_t)(word + 1) <= stack->end && *word == stack->fill) {
        word++;
    }
    return (uintptr_t)word - stack->fill_start + stack->unused_below;
}

/* A mark that finds the buffer full is not counted as lost, since the next one replaces it. */
static void depth_store_mark(const struct bareperf_task_stack *stack, uintptr_t unused)
{
    struct bareperf_writer *writer = bareperf_this_writer();
    uintptr_t numbers[] = {stack->task, stack->end - stack->start, unused};

    if (!bareperf_ring_enter(&writer->ring)) {
        return;
    }
    if (bareperf_prepare(writer, writer->event, writer->irq)) {
        bareperf_put_name_of(writer, stack->task, stack->name, stack->is_idle);
        if (bareperf_prepare(writer, writer->event, writer->irq)) {
            bareperf_put_sized(writer, BAREPERF_TAG_STACK_MARK, numbers, BAREPERF_COUNT_OF(numbers),
                               NULL);
        }
    }
    bareperf_ring_leave(&writer->ring);
}

static bool depth_is_measuring(void)
{
    return bareperf_this_cpu()->running && bareperf_writes() && !bareperf_is_frozen();
}

/* The search is long, so interrupts stay enabled, and the task may end during it. */
static bool depth_put_mark(uint32_t slot, bool has_stopped)
{
    struct bareperf_task_stack stack;
    struct bareperf_task_stack after;
    uintptr_t saved = bareperf_arch_irq_save();
    bool has_mark = bareperf_port_stack_in_slot(slot, &stack) && stack.fill_start != 0;

    bareperf_arch_irq_restore(saved);
    if (!has_mark) {
        return false;
    }
    uintptr_t unused = depth_unused_bytes(&stack);

    saved = bareperf_arch_irq_save();
    if ((has_stopped || depth_is_measuring()) && BAREPERF_ARCH_IS_PRIVILEGED() &&
        bareperf_port_stack_in_slot(slot, &after) && after.task == stack.task &&
        after.end == stack.end) {
        depth_store_mark(&after, unused);
    }
    bareperf_arch_irq_restore(saved);
    return true;
}

void bareperf_depth_put_next_mark(void)
{
    uintptr_t saved = bareperf_arch_irq_save();
    uint64_t now = bareperf_now();
    bool is_due = depth_is_measuring() && now >= depth_round.due;
    uint32_t slots = bareperf_port_stack_slots();

    bareperf_arch_irq_restore(saved);
    if (!is_due) {
        return;
    }
    while (depth_round.slot < slots) {
        if (depth_put_mark(depth_round.slot++, false)) {
            return;
        }
    }
    depth_round.slot = 0;
    depth_round.due = now + bareperf_port_time_hz();
}

/* After a fault the kernel's tasks may be corrupt, and following them could fault again. */
void bareperf_depth_put_all_marks(void)
{
    for (uint32_t slot = 0; !bareperf_state.frozen && slot < bareperf_port_stack_slots(); slot++) {
        (void)depth_put_mark(slot, true);
    }
}

void bareperf_stack_ending(uint32_t slot)
{
    if (bareperf_status() == PERF_STARTED) {
        (void)depth_put_mark(slot, false);
    }
}

#endif
