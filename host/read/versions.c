#include "read/versions.h"

uint32_t versions_add(version_pool *pool, uint32_t newest, uint64_t since, uint32_t value)
{
    /* A search needs rising times, and the new version hides any that are not older. */
    while (newest != NO_ID && pool->items[newest].since >= since) {
        const struct version *hidden = &pool->items[newest];
        bool can_skip = hidden->depth && pool->items[hidden->skip].since >= since;
        newest = can_skip ? hidden->skip : hidden->older;
    }
    uint32_t id = (uint32_t)pool->count;
    struct version version = {since, value, newest, .skip = id};
    if (newest != NO_ID) {
        /* Two skips of one length join into a longer one, as in Myers's random-access stack. */
        const struct version *older = &pool->items[newest];
        const struct version *far = &pool->items[older->skip];
        bool joins = older->depth - far->depth == far->depth - pool->items[far->skip].depth;
        version.skip = joins ? far->skip : newest;
        version.depth = older->depth + 1;
    }
    vec_push(pool, version);
    return id;
}

uint32_t versions_copy(struct version_copier *copier, uint32_t newest)
{
    const struct version *versions = copier->from->items;
    id_list missing = {0};
    uint32_t copy = NO_ID;
    for (uint32_t id = newest; id != NO_ID && (copy = id_map_get(&copier->copies, id)) == NO_ID;) {
        vec_push(&missing, id);
        id = versions[id].since > copier->time ? versions[id].older : NO_ID;
    }
    while (missing.count) {
        uint32_t id = missing.items[--missing.count];
        uint64_t since = versions[id].since > copier->time ? versions[id].since : 0;
        uint32_t value = copier->copy_value(copier->context, versions[id].value);
        copy = *id_map_at(&copier->copies, id) = versions_add(copier->to, copy, since, value);
    }
    vec_free(&missing);
    return copy;
}
