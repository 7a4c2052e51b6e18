#include "agent/agent.h"

#include "base/input.h"
#include "base/notice.h"
#include "export/export.h"
#include "profile/window.h"
#include "record/clock.h"

#include <inttypes.h>

enum {
    LONGEST_STEP_MS = 250,
    RELEASE_MS = 1000,
    /* What is known of programs is dropped this often, which lets go of deleted files... */
    RENEWAL_MS = 60 * 60 * 1000,
    /* ...and also once this many more have come and gone than were in use. */
    SPARE_OBJECTS = 256,
    LEAST_SAMPLES_TO_JUDGE = 100,
};

struct agent {
    struct sink sink; /* first, so that its callbacks can find the rest */
    const struct agent_options *options;
    struct outbox *outbox;
    struct live_source *source;
    struct window *window;
    struct error *failure;

    uint64_t start_ms; /* of this interval, since 1970 */
    uint64_t due_ms, renewal_due_ms, release_due_ms;
    size_t objects_in_use;
    uint64_t taken, lost;
    uint64_t next_loss_warning_ms;
    bool has_judged;
};

static uint64_t calendar_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / NS_PER_MS;
}

static void take_sample(struct sink *sink, const struct sample *sample)
{
    struct agent *agent = (struct agent *)sink;
    agent->taken += 1 + sample->merged;
    if (agent->window && !agent->failure)
        agent->failure = window_add(agent->window, sample);
}

/* Reading inlined calls and lines would take long enough for the rings to fill. */
static void open_window(struct agent *agent)
{
    struct live_source *source = agent->source;
    agent->window =
        window_new(source->recording, &agent->options->symbols, &(struct profile_options){0}, 1);
    if (source->symbolizer)
        window_borrow_symbolizer(agent->window, source->symbolizer(source));
    agent->objects_in_use = source->recording->history.objects.count;
    agent->renewal_due_ms = record_clock_ms() + RENEWAL_MS;
}

static struct error *post_event(struct agent *agent, const struct profile *profile, uint32_t event,
                                struct profile_facts facts)
{
    struct export_job job = {.profile = profile,
                             .event = event,
                             .is_for_store = true,
                             .start_ns = facts.start_ms * NS_PER_MS,
                             .duration_ns = facts.duration_ms * NS_PER_MS};
    struct out pprof = {0};
    struct error *error = export_pprof(&job, &pprof);
    char *type = export_pprof_type(&job);
    facts.samples = profile->events.items[event].total.samples;
    if (!error)
        outbox_add(agent->outbox, facts, type,
                   (struct bytes){(const uint8_t *)pprof.data, pprof.size});
    free(type);
    out_abandon(&pprof);
    return error;
}

/* The next interval starts where this one ends, and has every sample that this one has not. */
static void end_interval(struct agent *agent)
{
    uint64_t end_ms = calendar_ms();
    struct profile_facts facts = {MIN(agent->start_ms, end_ms), .samples = 0};
    facts.duration_ms = end_ms - facts.start_ms;
    agent->start_ms = end_ms;
    struct live_source *source = agent->source;
    if (source->symbolizer && symbolizer_disown_overwritten(source->symbolizer(source)))
        agent->renewal_due_ms = 0;
    struct profile profile;
    struct error *error = window_profile(agent->window, &profile);
    for (uint32_t event = 0; !error && event < profile.events.count; event++) {
        if (profile.events.items[event].total.samples)
            error = post_event(agent, &profile, event, facts);
    }
    if (!agent->has_judged && profile.quality.samples >= LEAST_SAMPLES_TO_JUDGE) {
        profile.lost = 0; /* Losses have a warning of their own. */
        profile_warn(&profile);
        agent->has_judged = true;
    }
    profile_free(&profile);
    window_advance(agent->window);
    agent->failure = error_first(agent->failure, error);
}

static void renew_if_due(struct agent *agent)
{
    struct live_source *source = agent->source;
    if (!source->forget)
        return;
    if (!input_has_shrunk() && record_clock_ms() < agent->renewal_due_ms &&
        source->recording->history.objects.count < 2 * agent->objects_in_use + SPARE_OBJECTS)
        return;
    window_free(agent->window);
    source->forget(source);
    open_window(agent);
}

/* What was read of a large program to unwind it is seldom needed twice. */
static void release_if_due(struct agent *agent)
{
    struct live_source *source = agent->source;
    if (!source->symbolizer || record_clock_ms() < agent->release_due_ms)
        return;
    symbolizer_release_pages(source->symbolizer(source));
    agent->release_due_ms = record_clock_ms() + RELEASE_MS;
}

static void warn_of_losses(struct agent *agent)
{
    uint64_t lost = agent->source->recording->lost;
    if (lost == agent->lost || !is_time_to_warn(&agent->next_loss_warning_ms))
        return;
    agent->lost = lost;
    notice_warning("%" PRIu64 " samples were lost so far, against %" PRIu64 " taken; sample less "
                   "often%s",
                   lost, agent->taken,
                   link_is_chosen(&agent->options->link) ? "" : ", or enlarge the rings with -m");
}

static void end_last_interval(struct sink *sink)
{
    struct agent *agent = (struct agent *)sink;
    if (!agent->failure)
        end_interval(agent);
    if (!agent->taken)
        notice_warning("no samples: %s", agent->source->advice(agent->source));
    agent->lost = agent->source->recording->lost;
    window_free(agent->window);
    agent->window = NULL;
}

static void follow(struct agent *agent)
{
    uint64_t interval_ms = (uint64_t)(agent->options->outbox.interval_s * 1000);
    open_window(agent);
    agent->start_ms = calendar_ms();
    agent->due_ms = record_clock_ms() + interval_ms;
    for (bool goes_on = true; goes_on && !agent->failure;) {
        uint64_t left_ms = agent->due_ms - MIN(record_clock_ms(), agent->due_ms);
        goes_on = agent->source->step(agent->source, (int)MIN(left_ms, LONGEST_STEP_MS));
        release_if_due(agent);
        uint64_t now_ms = record_clock_ms();
        if (!goes_on || now_ms < agent->due_ms) {
            window_load_some_names(agent->window);
            continue;
        }
        end_interval(agent);
        warn_of_losses(agent);
        renew_if_due(agent);
        agent->due_ms += ((now_ms - agent->due_ms) / interval_ms + 1) * interval_ms;
    }
}

static void tell_totals(const struct agent *agent, struct outbox_totals totals)
{
    const struct outbox_options *outbox = &agent->options->outbox;
    struct out text = {0};
    out_format(&text, "took %" PRIu64 " samples, and lost %" PRIu64, agent->taken, agent->lost);
    const struct {
        const char *fate, *place;
        struct profile_sum sum;
    } parts[] = {{"sent to ", outbox->server.url, totals.sent},
                 {"in ", outbox->folder, totals.kept},
                 {"dropped", "", totals.dropped}};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].place)
            out_format(&text, "; %s%s: %" PRIu64 " in %" PRIu64 " profile%s", parts[i].fate,
                       parts[i].place, parts[i].sum.samples, parts[i].sum.profiles,
                       parts[i].sum.profiles == 1 ? "" : "s");
    }
    notice_note("%s", out_string(&text));
    out_abandon(&text);
}

struct error *agent_run(const struct agent_options *options)
{
    struct agent agent = {.sink.sample = take_sample, .options = options};
    TRY(outbox_open(&options->outbox, &agent.outbox));
    struct source_setup setup = {&options->measure, &agent.sink, .is_watched = true,
                                 .at_end = end_last_interval};
    struct error *error = source_open(&setup, &options->link, &agent.source);
    bool has_sampled = !error;
    if (has_sampled) {
        /* Anyone may overwrite a program at any time. A board's firmware is not opened again. */
        if (agent.source->forget)
            input_outlive_shrinking();
        follow(&agent);
        error = agent.source->finish(agent.source, &(int){0});
    }
    struct outbox_totals totals = outbox_close(agent.outbox);
    if (has_sampled)
        tell_totals(&agent, totals);
    return error_first(agent.failure, error);
}
