#include "c2c/overlap.h"

/* Time is cut into spells of about half a millisecond, which is above the clock's period. */
enum {
    SPELL_SHIFT = 19
};

struct spell {
    uint64_t number;
    uint32_t tid, cpu; /* of its first sample */
    uint32_t samples;
    bool has_other_thread, has_other_cpu;
};

void overlap_restart(struct overlap *overlap)
{
    TABLE(struct spell) spells = {0};
    struct spell *spell = NULL;
    vec_each(moment, &overlap->moments) {
        struct spell first = {moment->time >> SPELL_SHIFT, moment->tid, moment->cpu, 0, 0, 0};
        if (!spell || spell->number != first.number) {
            uint32_t id = table_intern(&spells, &first, sizeof first.number);
            spell = &spells.items[id];
        }
        spell->samples++;
        spell->has_other_thread |= moment->tid != spell->tid;
        spell->has_other_cpu |= moment->cpu != spell->cpu;
        id_map_at(&overlap->threads, moment->tid);
    }
    vec_each(judged, &spells) {
        if (judged->has_other_thread && judged->has_other_cpu)
            overlap->side_by_side += judged->samples;
    }
    table_free(&spells);
    overlap->moments.count = 0;
}

static void overlap_free(struct overlap *overlap)
{
    id_map_free(&overlap->threads);
    vec_free(&overlap->moments);
}

void overlap_absorb(struct overlap *overlap, struct overlap *part)
{
    overlap_restart(part);
    overlap->side_by_side += part->side_by_side;
    for (size_t i = 0; i < part->threads.capacity; i++) {
        if (part->threads.slots[i].is_used)
            id_map_at(&overlap->threads, part->threads.slots[i].key);
    }
    overlap_free(part);
}

void overlap_finish(struct overlap *overlap, struct coverage *coverage)
{
    overlap_restart(overlap);
    coverage->side_by_side = overlap->side_by_side;
    coverage->thread_count = overlap->threads.count;
    overlap_free(overlap);
}
