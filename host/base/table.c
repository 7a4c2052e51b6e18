#include "base/table.h"

void table_index_grow(struct table_index *index, size_t count)
{
    struct table_index old = *index;
    index->capacity = MAX(old.capacity, 16);
    while (count * 2 >= index->capacity)
        index->capacity *= 2;
    index->slots = mem_array(struct table_slot, index->capacity);
    size_t mask = index->capacity - 1;
    for (size_t i = 0; i < old.capacity; i++) {
        if (!old.slots[i].id_plus_one)
            continue;
        size_t at = old.slots[i].hash & mask;
        while (index->slots[at].id_plus_one)
            at = (at + 1) & mask;
        index->slots[at] = old.slots[i];
    }
    free(old.slots);
}
