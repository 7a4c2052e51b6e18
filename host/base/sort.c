#include "base/sort.h"

#include <string.h>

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
