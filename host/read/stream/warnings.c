#include "read/stream/warnings.h"

#include "base/notice.h"
#include "read/board_names.h"
#include "read/stream/publish.h"

#include <inttypes.h>

enum {
    /* Enough that jitter cannot pass for a slow clock. */
    SAMPLES_TO_JUDGE_CLOCK = 100,
    LATE_PERCENT_WORTH_A_WARNING = 1,
};

static void warn_of_gaps(const struct stream_index *index, const char *name, uint64_t damaged)
{
    const struct stream_tally *tally = &index->tally;
    if (tally->missing_chunks || tally->missing_samples)
        notice_warning("%s: damaged or missing chunks: %" PRIu64 ", which held %" PRIu64 " samples",
                       name, MAX(tally->missing_chunks, damaged), tally->missing_samples);
    else if (damaged)
        notice_warning("%s: damaged or cut chunks: %" PRIu64 "; their samples are left out", name,
                       damaged);
    if (tally->malformed_chunks)
        notice_warning("%s: chunks with a right checksum but malformed records: %" PRIu64
                       "; the target's buffer may have been overwritten",
                       name, tally->malformed_chunks);
    if (tally->dropped && !index->recording->observer)
        notice_note("%s: the target dropped %" PRIu64 " samples because its buffer was full", name,
                    tally->dropped);
    if (tally->dropped_other && index->recording->observer)
        notice_warning("%s: the trace has %" PRIu64 " gaps, in which interrupts are missing", name,
                       tally->dropped_other);
    else if (tally->dropped_other && index->recording->has_heap)
        notice_warning("%s: the target dropped %" PRIu64 " records of releases, the timeline or "
                       "counts; give it a larger buffer, or read that more often",
                       name, tally->dropped_other);
    else if (tally->dropped_other)
        notice_warning("%s: the target dropped %" PRIu64 " timeline or count records, so shares "
                       "of the CPU and counts may be too low",
                       name, tally->dropped_other);
    if (tally->before_capture)
        notice_note("%s: the target took %" PRIu64 " samples before this capture began", name,
                    tally->before_capture);
}

static void warn_of_ends(const struct stream_index *index, const char *name)
{
    if (index->boots.count > 1)
        notice_warning("%s: the target rebooted during the capture; its %zu boots are shown one "
                       "after another",
                       name, index->boots.count);
    const struct stream_position *position = &index->walker.position;
    bool is_running = false;
    uint32_t cores = 0;
    for (size_t cpu = 0; cpu < position->cores.count; cpu++) {
        is_running |= index->cores[cpu].is_running;
        cores += position->cores.items[cpu].is_seen;
    }
    if (is_running)
        notice_note("%s: the stream ends before the measurement stopped, so the last samples may "
                    "be missing",
                    name);
    if (index->boots.count && cores < vec_last(&index->boots)->target.cores)
        notice_note("%s: only %u of the target's %u cores sent anything", name, cores,
                    vec_last(&index->boots)->target.cores);

    uint64_t undescribed = 0;
    vec_each(event, &index->events)
        undescribed += event->name ? 0 : event->samples;
    if (undescribed)
        notice_warning("%s: the description of %" PRIu64 " samples is not in the capture, so their "
                       "event and period are unknown; it comes "
                       "every 16 chunks, so record for longer, or from the measurement's start",
                       name, undescribed);
}

static bool clock_is_slow(const struct stream_index *index, const struct stream_run *run)
{
    const struct stream_target *target = stream_run_target(index, run);
    if (index->recording->observer)
        return false;
    if (!target->clock_rate || run->timer_samples < SAMPLES_TO_JUDGE_CLOCK * MAX(target->cores, 1))
        return false;
    uint64_t by_timer = run->timer_microseconds * 1000 / MAX(target->cores, 1);
    uint64_t by_clock = stream_ticks_to_time(target, run->last_ticks - run->first_ticks + 2);
    return by_clock < by_timer - by_timer / 4;
}

static void warn_of_timing(const struct stream_index *index, const char *name)
{
    bool is_dead = false;
    bool is_slow = false;
    vec_each(run, &index->runs) {
        is_dead |= run->uses_clock && stream_clock_is_dead(index, run);
        is_slow |= run->uses_clock && clock_is_slow(index, run);
    }
    if (is_dead)
        notice_warning("%s: the target's clock stood still, so there are no times; check that "
                       "the counter behind bareperf_port_time() is enabled",
                       name);
    else if (is_slow)
        notice_warning("%s: the target's clock ran slower than its sampling timer, so times are "
                       "too short; it may stop in sleep, or its rate may be wrong",
                       name);
    if (index->walker.wrapped_bits)
        notice_note("%s: the target's clock wraps at %u bits, so a pause of half its range would "
                    "go unseen; set PERF_CLOCK_BITS",
                    name, index->walker.wrapped_bits);

    const struct stream_tally *tally = &index->tally;
    if (tally->has_halts_in_times)
        notice_note("%s: the target's timer ran on while a debugger halted it, so times include "
                    "the halts; --openocd reads the buffer without any",
                    name);
    if (tally->late_samples && (tally->late_samples + tally->skipped_periods) * 100 >=
                                   tally->samples * LATE_PERCENT_WORTH_A_WARNING)
        notice_warning("%s: %" PRIu64 " of %" PRIu64 " samples came late and %" PRIu64
                       " periods had none; time with interrupts masked is undercounted, and "
                       "charged to the code that unmasks them",
                       name, tally->late_samples, tally->samples, tally->skipped_periods);
}

static void tell_of_overrun(const struct stream_index *index, const char *name)
{
    const struct stream_overrun *overrun = &index->overrun;
    struct recording *recording = index->recording;
    if (!overrun->microseconds)
        return;
    const char *culprit = overrun->span
                              ? overrun->span
                              : board_interrupt_name(&recording->history.names,
                                                     recording->machine.arch, overrun->number);
    notice_note("%s: the target froze its buffer when the %s '%s' took more than %" PRIu32 " us",
                name, overrun->span ? "span" : "handler", culprit, overrun->microseconds);
}

void stream_warn(const struct stream_index *index, uint64_t damaged)
{
    const char *name = index->recording->name;
    warn_of_gaps(index, name, damaged);
    warn_of_ends(index, name);
    warn_of_timing(index, name);
    tell_of_overrun(index, name);
}
