#include "record/heap/heap_recorder.h"

#include "base/notice.h"
#include "record/clock.h"
#include "record/heap/launch.h"
#include "record/heap/sideband.h"
#include "record/linux/program.h"
#include "write/heap_writer.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>

enum {
    /* A site of 20 MB gets 1,220 points, so that its standard error is 2.9% at most. */
    SAMPLING_INTERVAL = 16 << 10,
    /* The ring is read often enough to stay this empty, going by how fast it last filled. */
    USUAL_BACKLOG = HEAP_RING_BYTES / 3,
    LONGEST_WAIT_MS = 25,
    MOST_PROGRAM_WARNINGS = 5,
};

static const char DROPPED[] =
    "was started without the variables LD_PRELOAD and " HEAP_CHANNEL_VARIABLE
    "; pass them on to it";
static const char OTHER_USER[] = "was started as another user; run bareperf itself as that user";

/* One program's life in one process. */
struct process {
    uint32_t heap, pid;
    uint64_t pid_namespace, last_seen;
    bool is_foreign; /* its pid may mean another process here, or none */
    bool has_exited, is_gone;
};

struct heap_recorder {
    const struct measure_options *options;
    uint64_t interval, pid_namespace;
    struct receiver receiver;
    char *preload_setting;
    bool is_alone;
    struct record_sink *live;
    struct heap_writer *writer;

    VEC(struct process) processes; /* those that have not ended */
    size_t last_process;
    struct names judged_programs;
    unsigned warning_count;
    bool has_started;

    uint64_t step_time, census_time;
    uint64_t allocation_count, lost;
    struct received received;
};

bool heap_is_alone(const struct measure_options *options)
{
    return options->wants_heap && !options->events.count && !options->period &&
           !options->frequency && !options->call_graph && !options->wants_off_cpu &&
           !options->wants_switches && !options->wants_timeline && !options->uses_timer;
}

/* Once for each program. `flags` are those of a MESSAGE_EXEC. */
static void warn_of_program(struct heap_recorder *recorder, const char *path, uint8_t flags)
{
    size_t known = recorder->judged_programs.texts.count;
    names_format(&recorder->judged_programs, "%d:%s", flags, path);
    if (recorder->judged_programs.texts.count == known)
        return;
    char *found = program_find(path);
    struct heap_obstacle obstacle = found ? heap_obstacle_of(found) : (struct heap_obstacle){0};
    if (found && flags && !obstacle.is_total)
        obstacle =
            (struct heap_obstacle){flags & MESSAGE_DROPS_LIBRARY ? DROPPED : OTHER_USER, true};
    if (obstacle.reason && recorder->warning_count++ < MOST_PROGRAM_WARNINGS)
        notice_warning("%s heap of %s is missing: it %s",
                       obstacle.is_total ? "the" : "all or part of the", found, obstacle.reason);
    free(found);
}

static struct error *check_command(const struct measure_options *options)
{
    if (measure_names_tasks(options) || options->is_system_wide || !options->command)
        return error_usage("--heap cannot follow a process that is already running, so it takes a "
                           "command to start, and no -P, -t or -a");
    if (options->cpus.count || options->omits_children)
        return error_usage("--heap follows every thread and child, so it cannot go with %s",
                           options->cpus.count ? "-C" : "--no-inherit");
    char *path = program_find(options->command[0]);
    struct heap_obstacle obstacle = path ? heap_obstacle_of(path) : (struct heap_obstacle){0};
    free(path);
    return obstacle.is_total ? error_new("cannot record the heap of %s: it %s", options->command[0],
                                         obstacle.reason)
                             : NULL;
}

struct error *heap_recorder_open(const struct measure_options *options, text_list *environment,
                                 struct heap_recorder **result)
{
    TRY(check_command(options));
    struct heap_recorder *recorder = *result = mem_new(struct heap_recorder);
    recorder->options = options;
    recorder->pid_namespace = own_pid_namespace();
    recorder->interval = options->is_heap_exact ? 0 : SAMPLING_INTERVAL;
    TRY(heap_preload_setting(&recorder->preload_setting));
    TRY(receiver_open(&recorder->receiver, recorder->interval));
    vec_push(environment, recorder->preload_setting);
    vec_push(environment, recorder->receiver.setting);
    return NULL;
}

void heap_recorder_start(struct heap_recorder *recorder, struct record_sink *live,
                         struct record_sink *file, uint64_t event_id)
{
    recorder->is_alone = heap_is_alone(recorder->options);
    recorder->live = live;
    recorder->writer = heap_writer_new(event_id, recorder->interval, file);
    recorder->step_time = record_clock_ns();
}

static struct process *find_process(struct heap_recorder *recorder, uint32_t heap)
{
    size_t count = recorder->processes.count;
    for (size_t i = 0, at = recorder->last_process; i < count; i++, at++) {
        at = at < count ? at : 0;
        if (recorder->processes.items[at].heap == heap) {
            recorder->last_process = at;
            return &recorder->processes.items[at];
        }
    }
    return NULL;
}

/* It ended at some time after it was last seen, and a later guess would inflate the peak. */
static void end_heap(struct heap_recorder *recorder, const struct process *process)
{
    heap_writer_add(recorder->writer,
                    &(struct heap_change){HEAP_END, process->heap, .time = process->last_seen},
                    &(struct heap_site){.pid = process->pid, .tid = process->pid});
}

static void end_gone_processes(struct heap_recorder *recorder)
{
    vec_each(process, &recorder->processes) {
        if (process->is_gone)
            end_heap(recorder, process);
    }
    vec_keep(process, &recorder->processes, !process->is_gone);
}

static void start_process(struct heap_recorder *recorder, const struct received *received)
{
    const struct heap_message *message = &received->message;
    struct process started = {message->heap, message->tid, message->address,
                              .is_foreign =
                                  !message->address || message->address != recorder->pid_namespace};
    vec_each(process, &recorder->processes) {
        /* An exec ends the heap that was there. */
        if (process->pid == started.pid && process->pid_namespace == started.pid_namespace &&
            !process->has_exited) {
            process->last_seen = message->time;
            process->is_gone = process->has_exited = true;
        }
    }
    vec_push(&recorder->processes, started);
    recorder->has_started = true;
    warn_of_program(recorder, received->payload.text, 0);
}

static void estimate(const struct heap_message *message, uint64_t interval,
                     struct heap_change *change)
{
    uint64_t covered = message->points * interval;
    uint64_t size = MAX(message->size, 1);
    change->estimated_bytes = message->points && message->size ? covered : message->size;
    /* Rounding at random keeps the sum of the calls free of bias. */
    change->estimated_calls =
        message->points ? (covered + hash_word(message->time) % size) / size : 1;
}

static void write_change(struct heap_recorder *recorder, const struct received *received,
                         uint32_t pid)
{
    const struct heap_message *message = &received->message;
    struct heap_change change = {
        .kind = message->kind == MESSAGE_RELEASE   ? HEAP_RELEASE
                : message->kind == MESSAGE_FAILURE ? HEAP_FAILURE
                                                   : HEAP_ALLOCATION,
        .heap = message->heap,
        .time = message->time,
        .address = message->address,
        .size = message->size,
    };
    if (change.kind != HEAP_RELEASE) {
        estimate(message, recorder->interval, &change);
        recorder->allocation_count++;
    }
    heap_writer_add(recorder->writer, &change,
                    &(struct heap_site){pid, message->tid, received->payload.frames,
                                        message->payload_size / sizeof(uint64_t),
                                        message->flags & MESSAGE_STACK_IS_CUT});
}

static void take_message(struct heap_recorder *recorder, const struct received *received)
{
    const struct heap_message *message = &received->message;
    if (message->kind == MESSAGE_EXEC) {
        warn_of_program(recorder, received->payload.text, message->flags);
        return;
    }
    if (message->kind == MESSAGE_START)
        start_process(recorder, received);
    struct process *process = find_process(recorder, message->heap);
    if (!process)
        return;
    process->last_seen = MAX(process->last_seen, message->time);
    if (message->kind <= MESSAGE_RELEASE) {
        write_change(recorder, received, process->pid);
    } else if (message->kind == MESSAGE_EXIT) {
        process->has_exited = true;
        end_heap(recorder, process);
    } else if (recorder->is_alone || process->is_foreign ||
               (recorder->options->uses_timer && message->kind == MESSAGE_CODE)) {
        /* The kernel would tell all this itself, and the timer all but the latest maps. */
        heap_send_sideband(received, process->pid, recorder->live);
    }
}

/* Before the ring is read, so that all that a dead process said is in it. */
static void take_census(struct heap_recorder *recorder, uint64_t now)
{
    recorder->census_time = now;
    vec_each(process, &recorder->processes) {
        process->is_gone = process->is_foreign
                               ? process->has_exited
                               : kill((pid_t)process->pid, 0) != 0 && errno == ESRCH;
        if (!process->is_gone && !process->has_exited && !process->is_foreign)
            process->last_seen = MAX(process->last_seen, now);
    }
}

/* Returns the size of what it read. */
static uint64_t drain(struct heap_recorder *recorder, uint64_t *allocation_count)
{
    struct receiver *receiver = &recorder->receiver;
    uint64_t size = receiver_begin(receiver);
    while (receiver_next(receiver, &recorder->received))
        take_message(recorder, &recorder->received);
    end_gone_processes(recorder);
    *allocation_count += recorder->allocation_count;
    recorder->allocation_count = 0;
    uint64_t lost = receiver->is_damaged ? UINT64_MAX : receiver->channel->lost;
    if (lost != recorder->lost)
        heap_writer_add(recorder->writer,
                        &(struct heap_change){HEAP_LOSS, .time = record_clock_ns()},
                        &(struct heap_site){0});
    recorder->lost = lost;
    heap_writer_flush(recorder->writer);
    return size;
}

uint64_t heap_recorder_step(struct heap_recorder *recorder, uint64_t *allocation_count)
{
    const uint64_t longest_ns = LONGEST_WAIT_MS * NS_PER_MS;
    uint64_t now = record_clock_ns();
    if (now - recorder->census_time >= longest_ns / 2)
        take_census(recorder, now);
    uint64_t size = drain(recorder, allocation_count);
    uint64_t elapsed_ns = MIN(now - recorder->step_time, longest_ns);
    recorder->step_time = now;
    /* A ring that was nearly full may have held the program up, which hides its true rate. */
    return size > HEAP_RING_BYTES * 3 / 4
               ? 0
               : MIN(elapsed_ns * USUAL_BACKLOG / (size + 1), longest_ns);
}

static void tell_of_running(const struct heap_recorder *recorder, size_t count,
                            bool has_command_ended)
{
    const char *subject = count == 1 ? "process is" : "processes are";
    if (has_command_ended)
        notice_warning("the recording ends with the command, but %zu %s still running; keep a "
                       "daemon in the foreground to record its heap",
                       count, subject);
    else if (!recorder->options->is_quiet)
        notice_note("%zu %s still running, so live-bytes shows what was in use at this moment",
                    count, subject);
}

void heap_recorder_stop(struct heap_recorder *recorder, bool has_command_ended,
                        uint64_t *allocation_count)
{
    take_census(recorder, record_clock_ns());
    receiver_stop(&recorder->receiver);
    drain(recorder, allocation_count);
    vec_each(process, &recorder->processes)
        end_heap(recorder, process);
    heap_writer_finish(recorder->writer);

    if (recorder->warning_count > MOST_PROGRAM_WARNINGS)
        notice_warning("the heaps of %u more programs are missing",
                       recorder->warning_count - MOST_PROGRAM_WARNINGS);
    if (recorder->receiver.is_damaged)
        notice_warning("the command overwrote the memory through which it reports, so its heap was "
                       "recorded only until then");
    else if (recorder->lost)
        notice_warning("%" PRIu64 " allocations or releases could not be recorded", recorder->lost);
    else if (!recorder->has_started)
        notice_warning("no heap was recorded, since %s did not load " HEAP_LIBRARY_NAME
                       "; a script's interpreter, too, must be linked dynamically with glibc",
                       recorder->options->command[0]);
    size_t running = receiver_count_senders(&recorder->receiver);
    if (running)
        tell_of_running(recorder, running, has_command_ended);
}

void heap_recorder_free(struct heap_recorder *recorder)
{
    if (!recorder)
        return;
    receiver_close(&recorder->receiver);
    heap_writer_free(recorder->writer);
    free(recorder->preload_setting);
    vec_free(&recorder->processes);
    names_free(&recorder->judged_programs);
    free(recorder);
}
