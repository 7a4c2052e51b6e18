/* A track for each task's spans, waits and wake-ups, with an arrow from each waker. */
#include "export/chrome.h"
#include "profile/threads.h"
#include "view/latency/words.h"

struct writer {
    struct json *json;
    const struct filter *filter;
    struct timing timing;
    struct chrome_track next;
    struct id_map threads;
    struct names words;
    uint64_t arrow_count;
};

/* An actor of NO_ID gives the track of holes. */
static struct chrome_track track_of(struct writer *writer, uint32_t actor, uint32_t cpu)
{
    const struct actor *who = actor == NO_ID ? NULL : &writer->timing.cast.actors.items[actor];
    if (!writer->threads.count)
        chrome_name_track(writer->json, "process_name",
                          (struct chrome_track){writer->next.process, 0},
                          mem_string("Spans, waits and wake-ups"));
    cpu = who && who->kind == TASK_THREAD ? NO_ID : cpu;
    uint32_t *thread = id_map_at(&writer->threads, id_pair(actor, cpu));
    if (*thread == NO_ID) {
        struct context context = {.task = "Lost data", .cpu = cpu, .kind = TASK_INTERRUPT};
        if (who)
            context = (struct context){who->task, .tid = who->tid, .cpu = cpu, .kind = who->kind};
        chrome_name_track(writer->json, "thread_name", writer->next, thread_name(&context));
        *thread = writer->next.thread++;
    }
    return (struct chrome_track){writer->next.process, *thread};
}

static void begin_named(struct json *json, const char *phase, struct chrome_track track,
                        const char *category, const char *name, uint64_t time)
{
    chrome_begin_event(json, phase, track);
    json_string(json, "cat", category);
    json_string(json, "name", name);
    chrome_write_microseconds(json, "ts", time);
}

static void write_slice(struct writer *writer, const struct episode *episode, const char *category,
                        const char *name)
{
    struct json *json = writer->json;
    const struct timing *timing = &writer->timing;
    struct interval shown = {.start = episode->start, .end = episode->end};
    filter_clip(writer->filter, &shown);
    begin_named(json, "X", track_of(writer, episode->actor, episode->cpu), category, name,
                shown.start);
    chrome_write_microseconds(json, "dur", shown.end - shown.start);
    json_begin_object(json, "args");
    json_unsigned(json, "duration_ns", episode->duration);
    if (episode->object != NO_ID)
        json_string(json, "object", timing_object_name(timing, episode->object));
    if (episode->other != NO_ID)
        json_string(
            json, episode->kind == EPISODE_WAIT && episode_has_holder(episode) ? "holder" : "waker",
            timing_actor_name(timing, episode->other));
    json_end_object(json);
    json_end_object(json);
}

/* An arrow has to start and end in slices, so the waker gets an empty one. */
static void write_arrow(struct writer *writer, const struct episode *wakeup)
{
    struct json *json = writer->json;
    struct chrome_track from = track_of(writer, wakeup->other, NO_ID);
    const char *woken = timing_actor_name(&writer->timing, wakeup->actor);
    begin_named(json, "X", from, "wake", names_format(&writer->words, "wakes %s", woken),
                wakeup->start);
    json_unsigned(json, "dur", 0);
    json_end_object(json);
    begin_named(json, "s", from, "wake", "wake", wakeup->start);
    json_unsigned(json, "id", ++writer->arrow_count);
    json_end_object(json);
    begin_named(json, "f", track_of(writer, wakeup->actor, NO_ID), "wake", "wake",
                wakeup->start + wakeup->duration / 2);
    json_unsigned(json, "id", writer->arrow_count);
    json_string(json, "bp", "e");
    json_end_object(json);
}

static void write_episode(struct writer *writer, const struct episode *episode)
{
    if (episode->kind == EPISODE_LOSS) {
        write_slice(writer, episode, "loss",
                    episode->omission == OMITTED_FOR_REBOOT ? "reboot" : "lost data");
    } else if (episode->omission) {
        return;
    } else if (episode->kind == EPISODE_SPAN) {
        write_slice(writer, episode, "span", episode->name);
    } else if (episode->kind == EPISODE_WAIT) {
        write_slice(writer, episode, "wait",
                    names_format(&writer->words, "blocked on %s",
                                 words_awaited(&writer->words, &writer->timing, episode->wait,
                                               episode->object)));
    } else if (episode->kind == EPISODE_WAKEUP) {
        write_slice(writer, episode, "wakeup", "wake-up");
        if (episode->other != NO_ID && episode->row != NO_ID)
            write_arrow(writer, episode);
    }
}

struct error *chrome_write_timing(const struct export_job *job, struct json *json,
                                  struct chrome_track first)
{
    struct writer writer = {json, job->filter, .next = first};
    struct error *error =
        timing_build(&writer.timing, job->profile->sources,
                     &(struct timing_options){.filter = *job->filter, .keeps_episodes = true});
    /* Backwards, so that of two slices with one start, the outer comes first. */
    for (size_t i = writer.timing.episodes.count; !error && i-- > 0;)
        write_episode(&writer, &writer.timing.episodes.items[i]);
    timing_free(&writer.timing);
    id_map_free(&writer.threads);
    names_free(&writer.words);
    return error;
}
