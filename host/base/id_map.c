#include "base/id_map.h"

void id_map_grow(struct id_map *map)
{
    struct id_map old = *map;
    map->capacity = MAX(old.capacity * 2, 16);
    map->slots = mem_array(struct id_slot, map->capacity);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.slots[i].is_used)
            *id_map_probe(map, old.slots[i].key) = old.slots[i];
    }
    free(old.slots);
}

void id_map_free(struct id_map *map)
{
    free(map->slots);
    *map = (struct id_map){0};
}
