#include "agent/outbox.h"

#include "base/input.h"
#include "base/notice.h"
#include "record/clock.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <sys/random.h>

enum {
    FIRST_PAUSE_MS = 1000,
    LONGEST_PAUSE_MS = 60 * 1000,
    /* The least time between two warnings of one kind. */
    REMINDER_MS = 10 * 60 * 1000,
};

struct outbox {
    struct outbox_options options;
    struct pyroscope *server; /* or NULL */
    pthread_t sender;

    pthread_mutex_t lock; /* of all that follows */
    pthread_cond_t has_news;
    struct profile_folder folder;
    struct profile_sum sent;
    bool is_closing, has_warned_of_outage;
    uint64_t pause_ms, resume_ms;
    uint64_t next_warning_ms, next_drop_warning_ms, dropped_at_warning;
};

bool is_time_to_warn(uint64_t *next_ms)
{
    uint64_t now_ms = record_clock_ms();
    if (now_ms < *next_ms)
        return false;
    *next_ms = now_ms + REMINDER_MS;
    return true;
}

static void warn_of_drops(struct outbox *outbox, const char *why)
{
    struct profile_sum dropped = outbox->folder.dropped;
    if (dropped.profiles == outbox->dropped_at_warning ||
        !is_time_to_warn(&outbox->next_drop_warning_ms))
        return;
    outbox->dropped_at_warning = dropped.profiles;
    notice_warning("%s; profiles dropped so far: %" PRIu64 ", with %" PRIu64 " samples", why,
                   dropped.profiles, dropped.samples);
}

/* The pause doubles, and is varied so that a fleet does not come back all at once. */
static void pause_sending(struct outbox *outbox, uint64_t asked_s)
{
    uint64_t first_ms = MIN(FIRST_PAUSE_MS, (uint64_t)(outbox->options.interval_s * 1000));
    outbox->pause_ms = MIN(MAX(2 * outbox->pause_ms, first_ms), LONGEST_PAUSE_MS);
    uint16_t chance = 0;
    (void)!getrandom(&chance, sizeof chance, GRND_NONBLOCK);
    uint64_t varied_ms = outbox->pause_ms - outbox->pause_ms * chance / UINT16_MAX / 2;
    outbox->resume_ms = record_clock_ms() + MAX(varied_ms, MIN(asked_s * 1000, REMINDER_MS));
}

/* Whether the server has taken another since it refused this one, so the fault was not its own. */
static bool is_at_fault(const struct outbox *outbox, const struct stored_profile *profile)
{
    return profile->was_refused && outbox->sent.profiles > profile->sent_before_refusal;
}

/* The oldest goes first, but one that was refused never holds up the others. */
static struct stored_profile *next_to_send(struct outbox *outbox)
{
    struct stored_profile *next = NULL;
    vec_each(profile, &outbox->folder.profiles) {
        if (!profile->was_refused && !outbox->is_closing)
            return profile;
        if (outbox->is_closing ? !profile->was_refused || is_at_fault(outbox, profile) : !next)
            next = profile;
    }
    return next;
}

static void take_result(struct outbox *outbox, struct stored_profile *profile,
                        struct push_result result)
{
    const char *url = outbox->options.server.url;
    if (result.outcome == PUSH_ACCEPTED) {
        outbox->sent.profiles++;
        outbox->sent.samples += profile->facts.samples;
        folder_remove(&outbox->folder, profile);
        if (outbox->has_warned_of_outage)
            notice_note("%s takes profiles again", url);
        outbox->has_warned_of_outage = false;
        outbox->pause_ms = 0;
    } else if (result.outcome == PUSH_REFUSED && is_at_fault(outbox, profile)) {
        folder_drop(&outbox->folder, profile);
        warn_of_drops(outbox, result.why);
    } else {
        if (is_time_to_warn(&outbox->next_warning_ms)) {
            notice_warning("cannot push to %s: %s; profiles wait in %s", url, result.why,
                           outbox->folder.path);
            outbox->has_warned_of_outage = true;
        }
        if (result.outcome == PUSH_FAILED || profile->was_refused)
            pause_sending(outbox, result.retry_s);
        if (result.outcome == PUSH_REFUSED) {
            profile->was_refused = true;
            profile->sent_before_refusal = outbox->sent.profiles;
        }
    }
}

/* The lock is let go meanwhile, so the profile may move in its list. */
static enum push_outcome send_profile(struct outbox *outbox, struct stored_profile *profile)
{
    struct bytes contents = {profile->held, profile->bytes};
    bool is_held = profile->held;
    struct error *error = is_held ? NULL : input_open(profile->path, &contents);
    if (error) {
        folder_drop(&outbox->folder, profile);
        warn_of_drops(outbox, error->message);
        error_free(error);
        return PUSH_REFUSED;
    }
    struct profile_facts facts = profile->facts;
    profile->is_being_sent = true;
    pthread_mutex_unlock(&outbox->lock);
    struct push_result result = pyroscope_push(outbox->server, facts, contents);
    if (!is_held)
        input_close(&contents);
    pthread_mutex_lock(&outbox->lock);
    for (profile = outbox->folder.profiles.items; !profile->is_being_sent;)
        profile++;
    profile->is_being_sent = false;
    take_result(outbox, profile, result);
    free(result.why);
    return result.outcome;
}

static void *send_profiles(void *context)
{
    struct outbox *outbox = context;
    pthread_mutex_lock(&outbox->lock);
    while (!outbox->is_closing) {
        struct stored_profile *next = next_to_send(outbox);
        uint64_t resume_ms = outbox->resume_ms;
        if (!next)
            pthread_cond_wait(&outbox->has_news, &outbox->lock);
        else if (record_clock_ms() < resume_ms)
            pthread_cond_clockwait(
                &outbox->has_news, &outbox->lock, CLOCK_MONOTONIC,
                &(struct timespec){(time_t)(resume_ms / 1000), (long)(resume_ms % 1000) * 1000000});
        else
            send_profile(outbox, next);
    }
    for (struct stored_profile *next; (next = next_to_send(outbox));) {
        if (send_profile(outbox, next) == PUSH_FAILED)
            break;
    }
    pthread_mutex_unlock(&outbox->lock);
    return NULL;
}

/* The thread takes no signal, so that one which asks for the end reaches the sampling. */
static struct error *start_sender(struct outbox *outbox)
{
    sigset_t all;
    sigset_t old;
    sigfillset(&all);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &all, &old);
    int failure = pthread_create(&outbox->sender, NULL, send_profiles, outbox);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return failure ? error_new("cannot start a thread: %s", strerror(failure)) : NULL;
}

static void free_outbox(struct outbox *outbox)
{
    pyroscope_close(outbox->server);
    folder_close(&outbox->folder);
    free(outbox);
}

struct error *outbox_open(const struct outbox_options *options, struct outbox **outbox)
{
    struct outbox *opened = mem_new(struct outbox);
    *opened = (struct outbox){.options = *options,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .has_news = PTHREAD_COND_INITIALIZER};
    struct error *error = NULL;
    if (options->server.url)
        error = pyroscope_open(&options->server, &opened->server);
    if (!error)
        error = folder_open(&opened->folder, options->folder, options->most_bytes);
    opened->folder.may_hold = opened->server;
    if (!error && opened->server)
        error = start_sender(opened);
    if (error)
        free_outbox(opened);
    else
        *outbox = opened;
    return error;
}

void outbox_add(struct outbox *outbox, struct profile_facts facts, const char *type,
                struct bytes profile)
{
    pthread_mutex_lock(&outbox->lock);
    struct error *error = folder_add(&outbox->folder, facts, type, profile);
    /* With no server, it is normal for the oldest to go. */
    if (error || outbox->server)
        warn_of_drops(outbox, error ? error->message : "the queue has reached --max-size");
    error_free(error);
    pthread_cond_signal(&outbox->has_news);
    pthread_mutex_unlock(&outbox->lock);
}

struct outbox_totals outbox_close(struct outbox *outbox)
{
    if (outbox->server) {
        uint64_t timeout_ms = (uint64_t)(outbox->options.server.timeout_s * 1000);
        pyroscope_set_deadline(outbox->server, record_clock_ms() + timeout_ms);
        pthread_mutex_lock(&outbox->lock);
        outbox->is_closing = true;
        pthread_cond_signal(&outbox->has_news);
        pthread_mutex_unlock(&outbox->lock);
        pthread_join(outbox->sender, NULL);
    }
    folder_drop_held(&outbox->folder, 0);
    struct outbox_totals totals = {.sent = outbox->sent, .dropped = outbox->folder.dropped};
    vec_each(profile, &outbox->folder.profiles) {
        totals.kept.profiles++;
        totals.kept.samples += profile->facts.samples;
    }
    free_outbox(outbox);
    return totals;
}
