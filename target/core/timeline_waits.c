/* Why a task does not run: what it waits for, who holds that, when it is ready, and its priority.
 */
#include "core/cost.h"
#include "core/metadata.h"
#include "core/output.h"
#include "core/timeline.h"

#if BAREPERF_HAS_TIMELINE

#define WAITS_MAX_NAME 24U
/* With the ring's slack, this holds an object's name and the record of a wait for it. */
#define WAITS_NAME_BYTES 16U
#define WAITS_NAME_SLOTS 8U

struct waits_name {
    const void *object;
    const char *name;
};

static struct waits_name waits_given_names[BAREPERF_NAMED_OBJECTS];

/* What each core's reader has been told, in the slots whose bits its timeline has set. */
static struct waits_name waits_told_names[BAREPERF_CPUS][WAITS_NAME_SLOTS];

static struct waits_name *waits_find_given(const void *object)
{
    for (uint32_t i = 0; i < BAREPERF_NAMED_OBJECTS; i++) {
        if (BAREPERF_PEEK(waits_given_names[i].object) == object) {
            return &waits_given_names[i];
        }
    }
    return NULL;
}

uint32_t bareperf_name_object(const void *object, const char *name)
{
    static uint32_t is_taken;
    uintptr_t saved = bareperf_arch_irq_save();

    while (BAREPERF_SMP && !bareperf_swap_if(&is_taken, 0, 1)) {
    }
    struct waits_name *given = waits_find_given(object);
    if (given == NULL && name != NULL) {
        given = waits_find_given(NULL);
    }
    if (given != NULL) {
        BAREPERF_POKE(given->name, name);
        BAREPERF_POKE(given->object, name != NULL ? object : NULL);
    }
    bareperf_release(&is_taken, 0);
    bareperf_arch_irq_restore(saved);
    return given != NULL || name == NULL ? LOS_OK : LOS_ERRNO_PERF_BUF_ERROR;
}

static void waits_name_object(struct bareperf_writer *writer, const void *object, const char *name)
{
    const struct waits_name *given = waits_find_given(object);
    uint32_t slot = bareperf_cache_slot((uint32_t)(uintptr_t)object, 8) % WAITS_NAME_SLOTS;
    struct waits_name *told = &waits_told_names[bareperf_ring_cpu(&writer->ring)][slot];

    name = given != NULL ? BAREPERF_PEEK(given->name) : name;
    if (name == NULL || ((writer->timeline.objects_named >> slot & 1) != 0 &&
                         told->object == object && told->name == name)) {
        return;
    }
    uintptr_t numbers[] = {(uintptr_t)object, bareperf_text_length(name, WAITS_MAX_NAME)};
    bareperf_put_sized(writer, BAREPERF_TAG_OBJECT_NAME, numbers, BAREPERF_COUNT_OF(numbers), name);
    writer->timeline.objects_named |= (uint8_t)(1U << slot);
    told->object = object;
    told->name = name;
}

static bool waits_put_block(uint32_t task, const struct bareperf_wait *wait)
{
    struct bareperf_writer *writer = bareperf_this_writer();
    uint32_t delay = bareperf_timeline_enter(writer, WAITS_NAME_BYTES, BAREPERF_ENDS);
    uintptr_t numbers[] = {delay, task, wait->kind, (uintptr_t)wait->object};

    if (delay == BAREPERF_NO_DELAY) {
        return false;
    }
    if (wait->object != NULL) {
        waits_name_object(writer, wait->object, wait->name);
    }
    bareperf_put_sized(writer, BAREPERF_TAG_BLOCK, numbers, BAREPERF_COUNT_OF(numbers), NULL);
    bareperf_ring_leave(&writer->ring);
    return true;
}

void bareperf_task_blocks(const struct bareperf_call *call, const struct bareperf_regs *regs)
{
    uintptr_t saved = bareperf_arch_irq_save();
    struct bareperf_cpu *cpu = bareperf_this_cpu();

    /* The application's hook may have stopped the measurement in between. */
    if (waits_put_block(cpu->task, (const struct bareperf_wait *)call) && cpu->running &&
        regs != NULL && bareperf_has_field(bareperf_this_writer(), BAREPERF_FIELD_STACK)) {
        uint32_t begun = bareperf_cost_begin();
        bareperf_sample(BAREPERF_STREAM_EVENT_BLOCK, regs, 0);
        bareperf_cost_end(cpu, begun);
    }
    bareperf_arch_irq_restore(saved);
}

void bareperf_task_suspended(uint32_t task)
{
    static const struct bareperf_wait wait = {.kind = BAREPERF_WAIT_SUSPENSION};
    uintptr_t saved = bareperf_arch_irq_save();

    (void)waits_put_block(task, &wait);
    bareperf_arch_irq_restore(saved);
}

static void waits_put_task(uint32_t tag, uint32_t task)
{
    uintptr_t saved = bareperf_arch_irq_save();
    struct bareperf_writer *writer = bareperf_this_writer();
    uint32_t delay = bareperf_timeline_enter(writer, 0, BAREPERF_ENDS);

    if (delay != BAREPERF_NO_DELAY) {
        bareperf_timeline_use_irq(writer, bareperf_timeline_irq());
        bareperf_timeline_put(writer, tag, task, delay);
    }
    bareperf_arch_irq_restore(saved);
}

void bareperf_task_readied(uint32_t task)
{
    waits_put_task(BAREPERF_TAG_READY, task);
}

/* The next task with its id may have the same priority, and the reader must hear that. */
void bareperf_task_ended(uint32_t task)
{
    uintptr_t saved = bareperf_arch_irq_save();

    waits_put_task(BAREPERF_TAG_TASK_END, task);
    bareperf_timeline_forget_priorities(&bareperf_this_writer()->timeline);
    bareperf_arch_irq_restore(saved);
}

void bareperf_holder_changed(const void *object, uint32_t task)
{
    uintptr_t saved = bareperf_arch_irq_save();
    struct bareperf_writer *writer = bareperf_this_writer();
    uint32_t delay = bareperf_timeline_enter(writer, 0, BAREPERF_ENDS);
    uintptr_t numbers[] = {delay, (uint32_t)(task + 1), (uintptr_t)object};

    if (delay != BAREPERF_NO_DELAY) {
        bareperf_put_sized(writer, BAREPERF_TAG_HOLDER, numbers, BAREPERF_COUNT_OF(numbers), NULL);
        bareperf_ring_leave(&writer->ring);
    }
    bareperf_arch_irq_restore(saved);
}

void bareperf_timeline_put_priority(uint32_t task, int32_t urgency, uint32_t number)
{
    uintptr_t saved = bareperf_arch_irq_save();
    struct bareperf_writer *writer = bareperf_this_writer();
    uint32_t delay = bareperf_timeline_enter(writer, 0, BAREPERF_ENDS);
    uintptr_t numbers[] = {delay, task, bareperf_zigzag((uintptr_t)(intptr_t)urgency), number};
    uint32_t slot = bareperf_task_hash(task) % BAREPERF_TOLD_PRIORITIES;

    if (delay != BAREPERF_NO_DELAY) {
        bareperf_put_sized(writer, BAREPERF_TAG_PRIORITY, numbers, BAREPERF_COUNT_OF(numbers),
                           NULL);
        writer->timeline.priorities[slot].task = task;
        writer->timeline.priorities[slot].urgency = urgency;
        bareperf_ring_leave(&writer->ring);
    }
    bareperf_arch_irq_restore(saved);
}

void bareperf_priority_seen(uint32_t task, int32_t urgency, uint32_t number)
{
    bareperf_timeline_rank(task, urgency, number);
}

#else

uint32_t bareperf_name_object(const void *object, const char *name)
{
    (void)object;
    (void)name;
    return LOS_OK;
}

#endif
