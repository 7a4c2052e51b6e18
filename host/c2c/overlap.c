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

void overlap_absorb(struct overlap *overlap, struct overlap *part)
{
    vec_append(&overlap->moments, part->moments.items, part->moments.count);
    vec_free(&part->moments);
}

void overlap_finish(struct overlap *overlap, struct coverage *coverage)
{
    struct id_map threads = {0};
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
        id_map_at(&threads, moment->tid);
    }
    vec_each(judged, &spells) {
        if (judged->has_other_thread && judged->has_other_cpu)
            coverage->side_by_side += judged->samples;
    }
    coverage->thread_count = threads.count;
    id_map_free(&threads);
    table_free(&spells);
    vec_free(&overlap->moments);
}
