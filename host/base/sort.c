#include "base/sort.h"

#include "base/vec.h"

enum {
    DIGIT_BITS = 11,
    DIGIT_COUNT = 1 << DIGIT_BITS
};

struct shape {
    size_t count, item_size, key_offset, key_size;
};

static inline uint64_t key_at(const char *items, size_t index, struct shape shape)
{
    const char *place = items + index * shape.item_size + shape.key_offset;
    uint32_t narrow;
    uint64_t wide;
    if (shape.key_size == sizeof narrow) {
        memcpy(&narrow, place, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, place, sizeof wide);
    return wide;
}

static void distribute(const char *from, char *to, struct shape shape, unsigned shift)
{
    size_t starts[DIGIT_COUNT + 1] = {0};
    for (size_t i = 0; i < shape.count; i++)
        starts[(key_at(from, i, shape) >> shift) % DIGIT_COUNT + 1]++;
    for (size_t digit = 1; digit < DIGIT_COUNT; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < shape.count; i++) {
        char *target =
            to + starts[(key_at(from, i, shape) >> shift) % DIGIT_COUNT]++ * shape.item_size;
        const char *source = from + i * shape.item_size;
        size_t done = 0;
        /* Fixed sizes compile to plain moves, where a call would cost more than the copy. */
        for (; done + 8 <= shape.item_size; done += 8)
            memcpy(target + done, source + done, 8);
        if (done < shape.item_size)
            memcpy(target + done, source + done, 4);
    }
}

void sort_by_number(void *items, size_t count, size_t item_size, size_t key_offset, size_t key_size)
{
    struct shape shape = {count, item_size, key_offset, key_size};
    uint64_t varying = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        uint64_t previous = key_at(items, i - 1, shape);
        uint64_t key = key_at(items, i, shape);
        varying |= key ^ previous;
        is_sorted &= previous <= key;
    }
    if (is_sorted)
        return;

    char *spare = mem_resize(NULL, count, item_size);
    char *current = items;
    while (varying) {
        unsigned shift = (unsigned)__builtin_ctzll(varying);
        char *other = current == spare ? items : spare;
        distribute(current, other, shape, shift);
        current = other;
        varying &= ~((uint64_t)(DIGIT_COUNT - 1) << shift);
    }
    if (current == spare)
        memcpy(items, spare, count * item_size);
    free(spare);
}

struct merging {
    char *items;
    struct shape shape;
    VEC(char) spare;
};

/* Where the items above `key` begin, among sorted ones from `first` to `end`. */
static size_t first_above(const char *items, size_t first, size_t end, uint64_t key,
                          struct shape shape)
{
    while (first < end) {
        size_t middle = first + (end - first) / 2;
        if (key_at(items, middle, shape) <= key)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* Merges the sorted items before `middle` with those from there on. */
static void merge(struct merging *self, size_t first, size_t middle, size_t end)
{
    char *items = self->items;
    struct shape shape = self->shape;
    size_t size = shape.item_size;
    first = first_above(items, first, middle, key_at(items, middle, shape), shape);
    size_t overlap = (middle - first) * size;
    const char *spare = memcpy(vec_reserve(&self->spare, overlap), items + first * size, overlap);
    /* Once the first part is used up, the rest of the second is in its place. */
    for (size_t left = 0, right = middle, to = first; to < right; to++) {
        bool takes_right = right < end && key_at(items, right, shape) < key_at(spare, left, shape);
        memcpy(items + to * size, takes_right ? items + right++ * size : spare + left++ * size,
               size);
    }
}

static void merge_sort(struct merging *self, size_t first, size_t end)
{
    size_t middle = first + (end - first) / 2;
    if (middle - first > 1)
        merge_sort(self, first, middle);
    if (end - middle > 1)
        merge_sort(self, middle, end);
    if (key_at(self->items, middle - 1, self->shape) > key_at(self->items, middle, self->shape))
        merge(self, first, middle, end);
}

void merge_sort_by_number(void *items, size_t count, size_t item_size, size_t key_offset,
                          size_t key_size)
{
    struct merging self = {.items = items, .shape = {count, item_size, key_offset, key_size}};
    if (count > 1)
        merge_sort(&self, 0, count);
    vec_free(&self.spare);
}
