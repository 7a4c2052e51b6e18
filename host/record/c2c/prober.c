/*
 * Works in rounds. Each collects the last round's traps and arms new ones, of either kind in turn.
 */
#include "record/c2c/prober.h"

#include "record/c2c/events.h"
#include "record/c2c/suspects.h"
#include "record/c2c/thread_pointer.h"
#include "record/c2c/traps.h"
#include "record/clock.h"

#include <linux/hw_breakpoint.h>

enum {
    ROUND_MS = 10,
    ROUND_NS = ROUND_MS * 1000 * 1000,
    ROUNDS_REMEMBERED = 16,

    BREAKPOINT_HITS = 2,
    BREAKPOINTS_PER_THREAD = 2,
    MOST_BREAKPOINTS = 16,
    /* Once an instruction has been caught so often, it is only checked from time to time. */
    EAGER_BREAKPOINTS = 8,
    LAZY_BREAKPOINT_ROUNDS = 8,

    WATCHED_BYTES = 8,
    MOST_WATCHED_THREADS = 4,
    LONGEST_WATCH_PAUSE_ROUNDS = 64,
    ENOUGH_BURSTS = 24,
    /* Accesses that are further apart cost the line's other user a few percent at most. */
    LONGEST_HARMFUL_GAP_NS = 2500,
    LONGEST_WAIT_FOR_BURST_NS = 200 * 1000,
};

/* What has been tried on one line, or on one instruction of one thread. */
struct attempts {
    uint64_t key;
    uint64_t due_round;
    uint32_t count, successes;
    uint32_t part; /* of the line: the next to watch */
};

struct armed_trap {
    struct trap trap;
    enum clock_event event;
    uint32_t attempts; /* its id */
};

struct prober {
    struct sink sink;
    struct recorder *recorder;
    const event_list *events;
    struct symbol_options symbol_options;
    struct symbolizer *symbolizer;
    struct code_library *library;

    struct suspects suspects;
    struct id_map pointer_by_tid;
    VEC(uint64_t) thread_pointers;
    TABLE(struct attempts) attempts;
    VEC(struct armed_trap) armed;
    uint64_t round;
    uint64_t hit_ns; /* what a trap adds to the gap between accesses; 0 until it is needed */
    struct out record;
};

static void observe(struct sink *sink, const struct sample *sample)
{
    struct prober *prober = (struct prober *)sink;
    if (!prober->library || !sample_is_tick(recorder_recording(prober->recorder), sample))
        return;
    uint32_t pointer = id_map_get(&prober->pointer_by_tid, sample->tid);
    struct sighting sighting;
    sighting_take(&sighting, prober->library, sample,
                  pointer == NO_ID ? 0 : prober->thread_pointers.items[pointer]);
    suspects_note(&prober->suspects, sample, &sighting);
}

static void inject(struct prober *prober, enum clock_event event)
{
    struct sample_head *head = (struct sample_head *)(void *)prober->record.data;
    head->header.size = (uint16_t)prober->record.size;
    head->id = made_event_id(event);
    recorder_inject(prober->recorder, &head->header);
    prober->record.size = 0;
}

static void find_thread_pointers(struct prober *prober)
{
    vec_each(thread, &prober->suspects.threads) {
        if (!thread->lacks_thread_pointer ||
            id_map_get(&prober->pointer_by_tid, thread->tid) != NO_ID)
            continue;
        uint64_t pointer = thread_pointer_of(thread->tid);
        *id_map_at(&prober->pointer_by_tid, thread->tid) = (uint32_t)prober->thread_pointers.count;
        vec_push(&prober->thread_pointers, pointer);
        if (!pointer)
            continue;
        struct sample_head head = {.header = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 0},
                                   .pid = thread->pid,
                                   .tid = thread->tid,
                                   .time = record_clock_ns()};
        out_bytes(&prober->record, &head, sizeof head);
        out_u64(&prober->record, pointer);
        out_u64(&prober->record, 0); /* the CPU */
        inject(prober, CLOCK_THREAD_POINTERS);
    }
}

/*
 * Whether the thread uses the word all the time: at once, and then again and again. Most gaps must
 * be short, since a rare increment is two accesses in a row. The last hit is slow, as it disarms.
 */
static bool is_burst(struct prober *prober, const struct trap *trap,
                     const struct sample_head **hits, size_t count)
{
    if (count < MOST_TRAP_HITS || hits[0]->time > trap->armed_ns + LONGEST_WAIT_FOR_BURST_NS)
        return false;
    if (!prober->hit_ns)
        prober->hit_ns = trap_measure_hit_ns(&prober->events->items[CLOCK_WATCHPOINTS].attr);
    size_t slow = 0;
    for (size_t i = 1; i < count - 1; i++)
        slow += hits[i]->time - hits[i - 1]->time > prober->hit_ns * 3 / 2 + LONGEST_HARMFUL_GAP_NS;
    return slow <= 1;
}

static void collect_traps(struct prober *prober)
{
    vec_each(armed, &prober->armed) {
        const struct sample_head *hits[MOST_TRAP_HITS];
        size_t count = trap_read(&armed->trap, hits);
        if (armed->event == CLOCK_WATCHPOINTS)
            count = is_burst(prober, &armed->trap, hits, count);
        for (size_t i = 0; i < count; i++) {
            out_bytes(&prober->record, hits[i], hits[i]->header.size);
            inject(prober, armed->event);
        }
        struct attempts *attempts = &prober->attempts.items[armed->attempts];
        attempts->successes += count > 0;
        /* Stay on the part of the line that is in use, until the report has enough. */
        if (count && armed->event == CLOCK_WATCHPOINTS && attempts->successes < ENOUGH_BURSTS &&
            attempts->due_round > prober->round) {
            attempts->due_round = prober->round;
            attempts->count = 0;
            attempts->part--;
        }
        trap_close(&armed->trap);
    }
    prober->armed.count = 0;
}

static uint32_t attempts_for(struct prober *prober, uint64_t key)
{
    return table_intern(&prober->attempts, &(struct attempts){.key = key}, sizeof key);
}

static void arm(struct prober *prober, enum clock_event event, uint32_t attempts, uint32_t tid,
                uint32_t kind, uint64_t address)
{
    struct armed_trap armed = {.event = event, .attempts = attempts};
    if (trap_arm(&armed.trap, &prober->events->items[event].attr, tid, kind, address,
                 event == CLOCK_BREAKPOINTS ? BREAKPOINT_HITS : MOST_TRAP_HITS))
        vec_push(&prober->armed, armed);
}

static void arm_breakpoints(struct prober *prober)
{
    struct id_map armed_by_tid = {0};
    vec_each(code, &prober->suspects.blind_code) {
        if (prober->armed.count == MOST_BREAKPOINTS ||
            !suspects_is_worth_breakpoint(&prober->suspects, code))
            continue;
        uint32_t id = attempts_for(prober, hash_word(code->address) ^ code->tid);
        struct attempts *attempts = &prober->attempts.items[id];
        uint32_t *others = id_map_at(&armed_by_tid, code->tid);
        *others = *others == NO_ID ? 0 : *others;
        if (attempts->due_round > prober->round || *others == BREAKPOINTS_PER_THREAD)
            continue;
        ++*others;
        attempts->due_round =
            prober->round + (++attempts->count < EAGER_BREAKPOINTS ? 1 : LAZY_BREAKPOINT_ROUNDS);
        arm(prober, CLOCK_BREAKPOINTS, id, (uint32_t)code->tid, HW_BREAKPOINT_X, code->address);
    }
    id_map_free(&armed_by_tid);
}

/* A line takes several rounds, and each time that nothing is found there the pause doubles. */
static void watch_line(struct prober *prober, const struct seen_line *line, uint32_t id)
{
    uint32_t line_size = c2c_line_size(&recorder_recording(prober->recorder)->machine);
    uint32_t part_size = TRAPS_PER_THREAD * WATCHED_BYTES,
             part_count = MAX(line_size / part_size, 1);
    struct attempts *attempts = &prober->attempts.items[id];
    uint64_t start = (line->address & ~(uint64_t)(line_size - 1)) +
                     (uint64_t)(attempts->part++ % part_count) * part_size;
    uint32_t sweeps = attempts->count++ / part_count;
    attempts->due_round =
        prober->round + MIN((uint64_t)2 << MIN(sweeps, 8), LONGEST_WATCH_PAUSE_ROUNDS);

    size_t thread_count = prober->suspects.threads.count, watched = 0;
    for (size_t i = 0; i < thread_count && watched < MOST_WATCHED_THREADS; i++) {
        struct seen_thread thread =
            prober->suspects.threads
                .items[(i + (size_t)sweeps * MOST_WATCHED_THREADS) % thread_count];
        if (!suspects_may_use_unseen(&prober->suspects, line, &thread))
            continue;
        watched++;
        for (uint64_t word = start; word < start + part_size; word += WATCHED_BYTES)
            arm(prober, CLOCK_WATCHPOINTS, id, thread.tid,
                line->has_writes ? HW_BREAKPOINT_RW : HW_BREAKPOINT_W, word);
    }
}

static void arm_watchpoints(struct prober *prober)
{
    const struct seen_line *chosen = NULL;
    uint32_t chosen_id = 0;
    uint64_t earliest = prober->round + 1;
    vec_each(line, &prober->suspects.lines) {
        if (!suspects_is_worth_watching(&prober->suspects, line))
            continue;
        uint32_t id = attempts_for(prober, line->line);
        if (prober->attempts.items[id].due_round < earliest) {
            earliest = prober->attempts.items[id].due_round;
            chosen = line;
            chosen_id = id;
        }
    }
    if (chosen)
        watch_line(prober, chosen, chosen_id);
}

static void play_round(struct prober *prober, bool uses_traps)
{
    collect_traps(prober);
    find_thread_pointers(prober);
    if (uses_traps)
        (prober->round % 2 ? arm_watchpoints : arm_breakpoints)(prober);
    if (++prober->round % ROUNDS_REMEMBERED == 0)
        suspects_free(&prober->suspects);
}

static void prober_free(struct prober *prober)
{
    if (prober->library)
        code_library_free(prober->library);
    if (prober->symbolizer)
        symbolizer_free(prober->symbolizer);
    suspects_free(&prober->suspects);
    id_map_free(&prober->pointer_by_tid);
    vec_free(&prober->thread_pointers);
    table_free(&prober->attempts);
    vec_free(&prober->armed);
    out_abandon(&prober->record);
}

struct error *prober_record(struct recorder_setup setup, bool uses_traps, int *command_status)
{
    struct prober prober = {.sink.sample = observe, .events = setup.events};
    setup.sample_observer = &prober.sink;
    TRY(recorder_start(&setup, &prober.recorder));
    const struct recording *recording = recorder_recording(prober.recorder);
    struct error *error = symbolizer_new(recording, &prober.symbol_options, &prober.symbolizer);
    if (!error)
        prober.library = code_library_new(recording, prober.symbolizer);

    uint64_t due_ns = record_clock_ns() + ROUND_NS;
    while (!error && recorder_step(prober.recorder, ROUND_MS, -1)) {
        if (record_clock_ns() >= due_ns) {
            play_round(&prober, uses_traps);
            due_ns = record_clock_ns() + ROUND_NS / 2;
        }
    }
    collect_traps(&prober);
    prober_free(&prober);
    prober.library = NULL; /* the last samples are yet to come */
    return error_first(error, recorder_finish(prober.recorder, command_status));
}
