/*
 * Turns context switches into one sample for each wait, whose period is its length in ns. A task
 * that is merely preempted does not wait.
 *
 * A wait's stack comes from a sample taken at the switch. Those need privilege; without it, the
 * stack is read from /proc while the task waits, so a very short wait may have none.
 */
#ifndef BAREPERF_RECORD_RUN_OFF_CPU_H
#define BAREPERF_RECORD_RUN_OFF_CPU_H

#include "record/run/code_names.h"

/* As far as it is known. A sample has the arguments, and names the call only by its frames. */
struct system_call {
    long number; /* or -1 */
    bool has_arguments;
    uint64_t arguments[3];
};

struct task_wait {
    uint32_t tid;
    bool is_waiting, has_ended;
    bool wants_look;     /* at /proc */
    uint64_t stack_time; /* when the stack was read from /proc, or 0 */
    struct record_origin start;
    VEC(uint64_t) chain;
    struct system_call call;
};

/*
 * Is shown a wait once its stack and its call are known. `look_time` is when those were read from
 * /proc, so that they may yet turn out to be a later wait's; or 0.
 */
struct wait_observer {
    void (*take)(struct wait_observer *observer, const struct task_wait *wait, uint64_t look_time);
};

struct off_cpu {
    struct record_sink sink;
    struct record_sink *next;
    struct live *live;
    uint32_t event;
    bool keeps_switches;
    struct wait_observer *observer; /* or NULL */
    uint64_t register_mask;         /* of the event's samples; 0 if they lose their registers */
    struct code_names names;

    TABLE(struct task_wait) tasks;
    id_list looks; /* the indexes of `tasks` that want one */
    uint64_t waited_ns, stackless_ns;
    struct out made;
};

/* Appends the event offcpu-time, which samples switches if `may_sample` and this user may. */
void off_cpu_add_event(event_list *events, bool may_sample);
/* Makes the samples of that event keep the arguments of their system calls. */
void off_cpu_keep_arguments(struct linux_event *event);
/* What the file is to say of that event. */
void off_cpu_describe(struct written_event *written, size_t event);

/*
 * `event` is that event's index, and `attr` what its samples hold when they get here. Switch
 * records are passed on only with `keeps_switches`.
 */
void off_cpu_begin(struct off_cpu *off_cpu, struct live *live, uint32_t event,
                   const struct perf_event_attr *attr, bool keeps_switches,
                   struct record_sink *next);
void off_cpu_free(struct off_cpu *off_cpu);

/* Counts these threads as waiting from now on, if they are. */
void off_cpu_find_waiting(struct off_cpu *off_cpu, const id_list *tids);
/* Reads the stacks that waits still lack. Call it after each drain. */
void off_cpu_read_stacks(struct off_cpu *off_cpu);
/* Sends the waits that have not ended by `time`. */
void off_cpu_end_waits(struct off_cpu *off_cpu, uint64_t time);

#endif
