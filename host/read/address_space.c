#include "read/address_space.h"

#include "base/id_map.h"

/* The index of the first piece that ends after `address`. */
static size_t piece_after(const struct address_space *space, uint64_t address)
{
    size_t low = 0;
    for (size_t high = space->pieces.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (space->pieces.items[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void insert_piece(struct address_space *space, size_t index, struct piece piece)
{
    vec_reserve(&space->pieces, 1);
    struct piece *place = space->pieces.items + index;
    memmove(place + 1, place, (space->pieces.count++ - index) * sizeof *place);
    *place = piece;
}

static void split_piece(struct address_space *space, size_t index, uint64_t address)
{
    struct piece upper = space->pieces.items[index];
    upper.start = space->pieces.items[index].end = address;
    insert_piece(space, index + 1, upper);
}

/* A JIT maps the same pages again each time that it changes their protection. */
static bool already_holds(const struct address_space *space, const struct piece *piece,
                          const struct mapping *mapping)
{
    if (piece->newest == NO_ID)
        return false;
    const struct mapping *held = &space->layers.items[piece->newest].mapping;
    return held->object == mapping->object && held->is_shared == mapping->is_shared &&
           mapping_offset(held, piece->start) == mapping_offset(mapping, piece->start);
}

bool address_space_map(struct address_space *space, uint64_t time, struct mapping mapping)
{
    size_t layer_count = space->layers.count;
    size_t index = piece_after(space, mapping.start);
    for (uint64_t next = mapping.start; next < mapping.end;
         next = space->pieces.items[index++].end) {
        uint64_t taken =
            index < space->pieces.count ? space->pieces.items[index].start : UINT64_MAX;
        if (taken > next)
            insert_piece(space, index, (struct piece){next, MIN(taken, mapping.end), NO_ID});
        if (already_holds(space, &space->pieces.items[index], &mapping))
            continue;
        if (space->pieces.items[index].start < next)
            split_piece(space, index++, next);
        if (space->pieces.items[index].end > mapping.end)
            split_piece(space, index, mapping.end);

        struct piece *piece = &space->pieces.items[index];
        vec_push(&space->layers, (struct layer){mapping, time, piece->newest});
        piece->newest = (uint32_t)(space->layers.count - 1);
    }
    return space->layers.count != layer_count;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address,
                                         uint64_t time, struct time_span *valid)
{
    size_t index = piece_after(space, address);
    if (index == space->pieces.count || space->pieces.items[index].start > address)
        return NULL;
    for (uint32_t id = space->pieces.items[index].newest; id != NO_ID;) {
        const struct layer *layer = &space->layers.items[id];
        if (layer->since <= time) {
            valid->first = MAX(valid->first, layer->since);
            return &layer->mapping;
        }
        valid->last = MIN(valid->last, layer->since - 1);
        id = layer->older;
    }
    return NULL;
}

void address_space_free(struct address_space *space)
{
    vec_free(&space->pieces);
    vec_free(&space->layers);
}
