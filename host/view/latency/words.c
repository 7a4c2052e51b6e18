#include "view/latency/words.h"

#include "view/summary.h"

#include <inttypes.h>

const char *words_duration(struct names *names, uint64_t nanoseconds)
{
    struct out text = {0};
    summary_write_duration(&text, (double)nanoseconds);
    const char *result = names_add(names, out_string(&text));
    out_abandon(&text);
    return result;
}

const char *words_time(struct names *names, uint64_t nanoseconds)
{
    return names_format(names, "%" PRIu64 ".%09" PRIu64, nanoseconds / 1000000000,
                        nanoseconds % 1000000000);
}

const char *words_awaited(struct names *names, const struct timing *timing, enum wait_kind kind,
                          uint32_t object)
{
    const char *name = timing_object_name(timing, object);
    if (kind == WAIT_UNKNOWN)
        return name ? name : "something unrecorded";
    return name ? names_format(names, "%s %s", wait_kind_name(kind), name) : wait_kind_name(kind);
}

const char *words_row(struct names *names, const struct timing *timing,
                      const struct timing_row *row)
{
    if (row->kind == EPISODE_WAIT)
        return names_format(names, "wait of %s for %s", row->name,
                            words_awaited(names, timing, row->wait, row->object));
    return names_format(names, "%s %s",
                        row->kind == EPISODE_SPAN     ? "span"
                        : row->kind == EPISODE_WAKEUP ? "wake-up of"
                                                      : "interrupt",
                        row->name);
}

static bool are_namesakes(const struct timing *timing, uint32_t actor, uint32_t other)
{
    return actor != other && actor != NO_ID && other != NO_ID &&
           timing_actor_name(timing, actor) == timing_actor_name(timing, other);
}

const char *words_actor(struct names *names, const struct timing *timing, uint32_t actor,
                        uint32_t beside)
{
    const char *name = timing_actor_name(timing, actor);
    return are_namesakes(timing, actor, beside)
               ? names_format(names, "%s (tid %u)", name, timing->cast.actors.items[actor].tid)
               : name;
}

const char *words_part(struct names *names, const struct timing *timing, const part_list *parts,
                       const struct part *part, uint32_t own)
{
    uint32_t beside = own;
    vec_each(sibling, parts)
        beside = are_namesakes(timing, sibling->other, part->other) ? sibling->other : beside;
    const char *other = part->kind == PART_INTERRUPTED
                            ? timing_actor_name(timing, part->other)
                            : words_actor(names, timing, part->other, beside);
    switch ((enum part_kind)part->kind) {
    case PART_RUNNING:
        return "running";
    case PART_PREEMPTED:
        return part->was_woken ? names_format(names, "ready while %s ran", other)
                               : names_format(names, "preempted by %s", other);
    case PART_READY:
        return other ? "ready, with its CPU still idle" : "ready, with no recorded task on its CPU";
    case PART_AWAY:
        return other ? names_format(names, "off its CPU while %s ran", other) : "off its CPU";
    case PART_INTERRUPTED:
        return names_format(names, "interrupted by %s", other);
    case PART_PROFILER:
        return "the profiler's own work";
    case PART_BLOCKED:
        return names_format(names, "blocked on %s%s%s",
                            words_awaited(names, timing, part->wait, part->object),
                            !other                ? ""
                            : part->is_only_waker ? ", woken by "
                                                  : ", held by ",
                            other ? other : "");
    case PART_UNKNOWN:
        break;
    }
    return "not recorded";
}

const char *words_gaps(struct names *names, const struct timing *timing)
{
    const char *gaps = names_format(names, "%" PRIu64 " gap%s of lost records", timing->gap_count,
                                    timing->gap_count == 1 ? "" : "s");
    return timing->gap_time
               ? names_format(names, "%s (%s)", gaps, words_duration(names, timing->gap_time))
               : gaps;
}

const char *words_inversion(struct names *names, const struct timing *timing,
                            const struct inversion *inversion)
{
    const struct episode *wait = &inversion->wait;
    const char *holder = timing_actor_name(timing, inversion->holder);
    const char *object = timing_object_name(timing, inversion->object);
    const char *chain = inversion->holder == wait->other
                            ? ""
                            : names_format(names, ", and through its holder %s for %s",
                                           timing_actor_name(timing, wait->other),
                                           object ? object : "another lock");
    return names_format(
        names,
        "Priority inversion: %s (priority %d) waited %s for %s%s, which %s (priority "
        "%d) held, while %s (priority %d) kept %s from running for %s.",
        timing_actor_name(timing, wait->actor), inversion->waiter_priority,
        words_duration(names, wait->duration),
        words_awaited(names, timing, wait->wait, wait->object), chain, holder,
        inversion->holder_priority, timing_actor_name(timing, inversion->intruder),
        inversion->intruder_priority, holder, words_duration(names, inversion->time));
}
