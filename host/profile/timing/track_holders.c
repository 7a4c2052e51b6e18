/*
 * Who held a lock while a task waited for it. It may change hands meanwhile, so the wait is cut
 * into tenures, and is charged to the longest.
 */
#include "profile/timing/tracker_parts.h"

static void name_tenant(struct tracker *tracker, struct agent *waiter, uint32_t holder)
{
    waiter->tenure.holder = holder;
    if (holder != NO_ID)
        waiter->tenure.ready_time = tracker_ready_time(tracker, agent_at(tracker, holder));
}

static void end_tenure(struct tracker *tracker, struct agent *waiter)
{
    struct episode *wait = &waiter->open;
    struct tenure ended = waiter->tenure;
    uint64_t now = tracker->state.now;
    waiter->tenure = (struct tenure){.holder = NO_ID, .since = now};
    if (ended.holder == NO_ID)
        return;
    if (ended.holder == wait->other_agent && ended.since == wait->held.last) {
        wait->held.last = now;
    } else if (wait->other_agent == NO_ID ||
               now - ended.since > wait->held.last - wait->held.first) {
        wait->other_agent = ended.holder;
        wait->held = (struct time_span){ended.since, now};
        waiter->holder_ready_time = ended.ready_time;
        waiter->holder_gave_back = false;
    }
}

void holders_learn(struct tracker *tracker, uint32_t id, uint32_t holder)
{
    struct agent *waiter = agent_at(tracker, id);
    holder = holder == id ? NO_ID : holder;
    if (holder == waiter->tenure.holder)
        return;
    if (waiter->tenure.holder != NO_ID)
        end_tenure(tracker, waiter);
    name_tenant(tracker, waiter, holder);
}

/* Only its holder gives up a mutex, but anyone may give a semaphore. */
static void note_release(struct tracker *tracker, struct agent *waiter, uint32_t giver)
{
    if (waiter->tenure.holder == NO_ID &&
        (waiter->open.wait == WAIT_MUTEX || waiter->open.other_agent == giver))
        name_tenant(tracker, waiter, giver);
    if (waiter->tenure.holder == giver)
        end_tenure(tracker, waiter);
    waiter->holder_gave_back |= waiter->open.other_agent == giver;
}

void holders_settle(struct tracker *tracker, uint32_t id, uint32_t waker)
{
    struct agent *waiter = agent_at(tracker, id);
    struct episode *wait = &waiter->open;
    if (waker != NO_ID && (wait->wait == WAIT_MUTEX || wait->wait == WAIT_SEMAPHORE)) {
        note_release(tracker, waiter, waker);
        if (waiter->resource != NO_ID) {
            vec_each(fellow, &tracker->state.resources.items[waiter->resource].waiters) {
                if (*fellow != id && *fellow != waker)
                    note_release(tracker, agent_at(tracker, *fellow), waker);
            }
        }
    }
    end_tenure(tracker, waiter);
    if (wait->wait == WAIT_SEMAPHORE && !waiter->holder_gave_back)
        wait->other_agent = NO_ID;
    /* The task that runs when a delay is over did nothing to end it. */
    if (wait->other_agent == NO_ID && waker != NO_ID && wait->wait != WAIT_DELAY) {
        wait->other_agent = waker;
        wait->is_only_waker = true;
        wait->held = (struct time_span){wait->start, tracker->state.now};
    }
}
