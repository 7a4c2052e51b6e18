/* Copies of the tracker along the way, from which a later run can start near what it wants. */
#include "profile/timing/tracker.h"

enum {
    MOST_SNAPSHOTS = 2048,
    MOST_SNAPSHOT_BYTES = 16 << 20,
};

static void *copy_of(const void *items, size_t count, size_t item_size, size_t *total)
{
    *total += count * item_size;
    return count ? memcpy(mem_resize(NULL, count, item_size), items, count * item_size) : NULL;
}

#define unshare_vec(vec, total)                                                                    \
    ((vec)->capacity = (vec)->count,                                                               \
     (vec)->items = copy_of((vec)->items, (vec)->count, sizeof *(vec)->items, total))
#define unshare_map(map, total)                                                                    \
    ((map)->slots = copy_of((map)->slots, (map)->capacity, sizeof *(map)->slots, total))

size_t tracker_state_copy(struct tracker_state *copy, const struct tracker_state *state)
{
    size_t size = sizeof *copy;
    *copy = *state;
    unshare_vec(&copy->agents, &size);
    vec_each(agent, &copy->agents)
        unshare_vec(&agent->spans, &size);
    unshare_vec(&copy->resources, &size);
    vec_each(resource, &copy->resources)
        unshare_vec(&resource->waiters, &size);
    unshare_vec(&copy->cores, &size);
    unshare_vec(&copy->ready, &size);
    unshare_map(&copy->resources.index, &size);
    unshare_map(&copy->agent_ids, &size);
    unshare_map(&copy->core_ids, &size);
    return size;
}

void tracker_state_free(struct tracker_state *state)
{
    vec_each(agent, &state->agents)
        vec_free(&agent->spans);
    vec_each(resource, &state->resources)
        vec_free(&resource->waiters);
    vec_free(&state->agents);
    vec_free(&state->cores);
    table_free(&state->resources);
    id_map_free(&state->agent_ids);
    id_map_free(&state->core_ids);
    vec_free(&state->ready);
}

/* Keeps every other one, and from now on takes half as many. */
static void thin_out(struct snapshots *snapshots)
{
    size_t kept = 0;
    for (size_t i = 0; i < snapshots->taken.count; i++) {
        struct snapshot *snapshot = &snapshots->taken.items[i];
        if (i % 2) {
            snapshots->taken.items[kept++] = *snapshot;
        } else {
            snapshots->size -= snapshot->size;
            tracker_state_free(&snapshot->state);
        }
    }
    snapshots->taken.count = kept;
    snapshots->halvings = MIN(snapshots->halvings + 1, 32);
}

void snapshots_offer(struct snapshots *snapshots, const struct tracker_state *state,
                     struct turn turn)
{
    if (++snapshots->offers % (UINT64_C(1) << snapshots->halvings))
        return;
    struct snapshot *snapshot = vec_add(&snapshots->taken);
    snapshot->turn = turn;
    snapshots->size += snapshot->size = tracker_state_copy(&snapshot->state, state);
    if (snapshots->taken.count >= MOST_SNAPSHOTS || snapshots->size > MOST_SNAPSHOT_BYTES)
        thin_out(snapshots);
}

const struct snapshot *snapshots_before(const struct snapshots *snapshots, uint64_t time)
{
    for (size_t i = snapshots->taken.count; i-- > 0;) {
        if (snapshots->taken.items[i].turn.time < time)
            return &snapshots->taken.items[i];
    }
    return NULL;
}

void snapshots_free(struct snapshots *snapshots)
{
    vec_each(snapshot, &snapshots->taken)
        tracker_state_free(&snapshot->state);
    vec_free(&snapshots->taken);
    *snapshots = (struct snapshots){0};
}
