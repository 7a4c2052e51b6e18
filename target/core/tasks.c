#include "core/tasks.h"

#include "core/output.h"
#include "core/timeline.h"
#include "pmu/source.h"

#if BAREPERF_TASKS

enum {
    TASK_ROW_FREE,
    TASK_ROW_USED,
    TASK_ROW_BEING_CLAIMED,
};

static bool has_task_counts(void)
{
    return BAREPERF_TASK_COUNTS && bareperf_state.task_counts_nr != 0;
}

static bool filter_passes(enum bareperf_filter filter, uint32_t id)
{
    uint32_t size = bareperf_state.filter_sizes[filter];

    for (uint32_t i = 0; i < size; i++) {
        if (bareperf_state.filters[filter][i] == id) {
            return true;
        }
    }
    return size == 0;
}

/* A task runs on one core at a time, so a row that another core is claiming is not this task's. */
static struct bareperf_task_counts *find_task_row(uint32_t task)
{
    for (uint32_t i = 0; i < bareperf_state.task_counts_nr; i++) {
        struct bareperf_task_counts *row = &bareperf_state.task_counts[i];
        uint32_t used = bareperf_acquire(&row->used);
        if (used == TASK_ROW_USED && row->task == task) {
            return row;
        }
        if (used == TASK_ROW_FREE &&
            bareperf_swap_if(&row->used, TASK_ROW_FREE, TASK_ROW_BEING_CLAIMED)) {
            row->task = task;
            bareperf_release(&row->used, TASK_ROW_USED);
            return row;
        }
    }
    return NULL;
}

static uint64_t core_total(const struct bareperf_cpu *cpu, uint32_t event)
{
    return bareperf_events_counted(bareperf_event_at(event), cpu->tallies[event].count);
}

/* A row loses the core's totals when its task comes in, and gains them when it goes out. */
static void enter_task(struct bareperf_cpu *cpu, uint32_t task, uint32_t process)
{
    cpu->task = task;
    cpu->process = process;
    cpu->selected =
        filter_passes(BAREPERF_BY_TASK, task) && filter_passes(BAREPERF_BY_PROCESS, process);
    if (BAREPERF_TASK_COUNTS) {
        cpu->task_row = cpu->selected ? find_task_row(task) : NULL;
        /* Until the core runs, its totals are the last run's, and about to be zeroed. */
        for (uint32_t i = 0;
             cpu->running && cpu->task_row != NULL && i < bareperf_state.event_count; i++) {
            cpu->task_row->counts[i] -= core_total(cpu, i);
        }
    }
}

#if BAREPERF_TASK_COUNTS
void bareperf_tasks_stop(struct bareperf_cpu *cpu)
{
    for (uint32_t i = 0; cpu->task_row != NULL && i < bareperf_state.event_count; i++) {
        cpu->task_row->counts[i] += core_total(cpu, i);
    }
}
#endif

void bareperf_tasks_start(struct bareperf_cpu *cpu)
{
    cpu->tells_tasks_apart = bareperf_is_filtered() || has_task_counts();
    enter_task(cpu, bareperf_port_task(), bareperf_port_process());
}

void bareperf_tasks_begin(void)
{
    for (uint32_t i = 0; BAREPERF_TASK_COUNTS && i < bareperf_state.task_counts_nr; i++) {
        struct bareperf_task_counts *row = &bareperf_state.task_counts[i];
        row->used = TASK_ROW_FREE;
        for (uint32_t event = 0; event < PERF_MAX_EVENT; event++) {
            row->counts[event] = 0;
        }
    }
    BAREPERF_POKE(bareperf_hooks_armed[BAREPERF_ARMED_SWITCHES], 1);
}

static __attribute__((noinline)) void change_selection(struct bareperf_cpu *cpu, uint32_t task,
                                                       uint32_t process)
{
    if (BAREPERF_HW_PMU) {
        bareperf_hardware_collect(cpu);
    }
    bareperf_tasks_stop(cpu);
    enter_task(cpu, task, process);
}

BAREPERF_INLINE void switch_task(uint32_t task, uint32_t process, bool is_ranked, int32_t urgency,
                                 uint32_t number)
{
    uintptr_t saved = bareperf_arch_irq_save();
    struct bareperf_cpu *cpu = bareperf_this_cpu();

    if (cpu->tells_tasks_apart) {
        change_selection(cpu, task, process);
    } else {
        cpu->task = task;
        cpu->process = process;
    }
    if (BAREPERF_HAS_TIMELINE && cpu->has_timeline) {
        bareperf_timeline_switch(bareperf_this_writer(), task, process);
        if (is_ranked) {
            bareperf_timeline_rank(task, urgency, number);
        }
    } else if (cpu->running && bareperf_writes()) {
        bareperf_output_task_changed();
    }
    bareperf_arch_irq_restore(saved);
}

void bareperf_task_switched(uint32_t task, uint32_t process)
{
    switch_task(task, process, false, 0, 0);
}

void bareperf_ranked_task_switched(uint32_t task, uint32_t process, int32_t urgency,
                                   uint32_t number)
{
    switch_task(task, process, true, urgency, number);
}

#endif
