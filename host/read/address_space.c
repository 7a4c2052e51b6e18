#include "read/address_space.h"

uint32_t address_space_add(struct address_spaces *spaces, uint32_t parent)
{
    if (parent != NO_ID)
        spaces->shared_count = spaces->pieces.count;
    vec_push(&spaces->roots, parent == NO_ID ? NO_ID : spaces->roots.items[parent]);
    return (uint32_t)spaces->roots.count - 1;
}

/* The piece that holds `address`, else the next one above it, else NULL. */
static const struct piece *piece_from(const struct address_spaces *spaces, uint32_t space,
                                      uint64_t address)
{
    const struct piece *above = NULL;
    for (uint32_t id = spaces->roots.items[space]; id != NO_ID;) {
        const struct piece *piece = &spaces->pieces.items[id];
        if (address >= piece->end) {
            id = piece->higher;
        } else if (address < piece->start) {
            above = piece;
            id = piece->lower;
        } else {
            return piece;
        }
    }
    return above;
}

static uint32_t add_piece(struct address_spaces *spaces, struct piece piece)
{
    vec_push(&spaces->pieces, piece);
    return (uint32_t)spaces->pieces.count - 1;
}

/* After an insertion this changes only pieces on the path to it, which are no longer shared. */
static uint32_t rebalance(struct piece *pieces, uint32_t top)
{
    uint32_t lower = pieces[top].lower;
    if (lower != NO_ID && pieces[lower].level == pieces[top].level) {
        pieces[top].lower = pieces[lower].higher;
        pieces[lower].higher = top;
        top = lower;
    }
    uint32_t higher = pieces[top].higher;
    if (higher == NO_ID || pieces[higher].higher == NO_ID ||
        pieces[pieces[higher].higher].level != pieces[top].level)
        return top;
    pieces[top].higher = pieces[higher].lower;
    pieces[higher].lower = top;
    pieces[higher].level++;
    return higher;
}

/* Returns the tree with `put` in it, in place of any piece with the same start. */
static uint32_t with_piece(struct address_spaces *spaces, uint32_t top, const struct piece *put)
{
    if (top == NO_ID)
        return add_piece(spaces,
                         (struct piece){put->start, put->end, put->layers, NO_ID, NO_ID, 0});
    struct piece piece = spaces->pieces.items[top];
    if (put->start < piece.start) {
        piece.lower = with_piece(spaces, piece.lower, put);
    } else if (put->start > piece.start) {
        piece.higher = with_piece(spaces, piece.higher, put);
    } else {
        piece.end = put->end;
        piece.layers = put->layers;
    }
    if (top < spaces->shared_count)
        top = add_piece(spaces, piece);
    else
        spaces->pieces.items[top] = piece;
    return rebalance(spaces->pieces.items, top);
}

static void put_piece(struct address_spaces *spaces, uint32_t space, uint64_t start, uint64_t end,
                      uint32_t layers)
{
    uint32_t *root = &spaces->roots.items[space];
    if (start < end)
        *root = with_piece(spaces, *root, &(struct piece){start, end, .layers = layers});
}

/* A JIT maps the same pages again each time that it changes their protection. */
static bool already_holds(const struct address_spaces *spaces, const struct piece *piece,
                          const struct mapping *mapping)
{
    if (piece->layers == NO_ID)
        return false;
    const struct mapping *held = &spaces->mappings.items[spaces->layers.items[piece->layers].value];
    return held->object == mapping->object && held->is_shared == mapping->is_shared &&
           held->is_program == mapping->is_program &&
           mapping_offset(held, piece->start) == mapping_offset(mapping, piece->start);
}

bool address_space_map(struct address_spaces *spaces, uint32_t space, uint64_t time,
                       struct mapping mapping)
{
    uint32_t index = (uint32_t)spaces->mappings.count;
    struct piece old;
    for (uint64_t next = mapping.start; next < mapping.end; next = old.end) {
        const struct piece *found = piece_from(spaces, space, next);
        old = found && found->start <= next
                  ? *found
                  : (struct piece){next, MIN(found ? found->start : UINT64_MAX, mapping.end),
                                   .layers = NO_ID};
        if (already_holds(spaces, &old, &mapping))
            continue;
        if (spaces->mappings.count == index)
            vec_push(&spaces->mappings, mapping);
        uint64_t end = MIN(old.end, mapping.end);
        put_piece(spaces, space, old.start, next, old.layers);
        put_piece(spaces, space, next, end, versions_add(&spaces->layers, old.layers, time, index));
        put_piece(spaces, space, end, old.end, old.layers);
    }
    return spaces->mappings.count != index;
}

const struct mapping *address_space_find(const struct address_spaces *spaces, uint32_t space,
                                         uint64_t address, uint64_t time, struct time_span *valid)
{
    const struct piece *piece = piece_from(spaces, space, address);
    if (!piece || piece->start > address)
        return NULL;
    uint32_t index = versions_find(&spaces->layers, piece->layers, time, valid);
    return index == NO_ID ? NULL : &spaces->mappings.items[index];
}

const struct mapping *address_space_next(const struct address_spaces *spaces, uint32_t space,
                                         uint64_t *address)
{
    const struct piece *piece = piece_from(spaces, space, *address);
    if (!piece)
        return NULL;
    *address = piece->end;
    return &spaces->mappings.items[spaces->layers.items[piece->layers].value];
}

struct space_copier {
    const struct address_spaces *from;
    struct address_spaces to;
    struct version_copier layers;
    struct id_map copies; /* of pieces */
};

static uint32_t copy_mapping(void *context, uint32_t index)
{
    struct space_copier *copier = context;
    vec_push(&copier->to.mappings, copier->from->mappings.items[index]);
    return (uint32_t)copier->to.mappings.count - 1;
}

static uint32_t copy_tree(struct space_copier *copier, uint32_t top)
{
    uint32_t copy = id_map_get(&copier->copies, top);
    if (top == NO_ID || copy != NO_ID)
        return copy;
    struct piece piece = copier->from->pieces.items[top];
    piece.layers = versions_copy(&copier->layers, piece.layers);
    piece.lower = copy_tree(copier, piece.lower);
    piece.higher = copy_tree(copier, piece.higher);
    return *id_map_at(&copier->copies, top) = add_piece(&copier->to, piece);
}

void address_spaces_keep(struct address_spaces *spaces, const id_list *kept, uint64_t time)
{
    struct space_copier copier = {
        .from = spaces,
        .layers = {&spaces->layers, &copier.to.layers, time, copy_mapping, .context = &copier},
    };
    vec_each(space, kept)
        vec_push(&copier.to.roots, copy_tree(&copier, spaces->roots.items[*space]));
    copier.to.shared_count = copier.to.pieces.count;
    id_map_free(&copier.layers.copies);
    id_map_free(&copier.copies);
    address_spaces_free(spaces);
    *spaces = copier.to;
}

void address_spaces_free(struct address_spaces *spaces)
{
    vec_free(&spaces->roots);
    vec_free(&spaces->pieces);
    vec_free(&spaces->layers);
    vec_free(&spaces->mappings);
}
