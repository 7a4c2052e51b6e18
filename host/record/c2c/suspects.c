#include "record/c2c/suspects.h"

enum {
    FEWEST_STALLS = 2,
    /* Of a thread's ticks, one in so many must be stalls. */
    BREAKPOINT_RATIO = 50,
    WATCHPOINT_RATIO = 20,
};

static struct seen_thread *thread_of(struct suspects *suspects, uint32_t tid)
{
    uint32_t id = table_intern(&suspects->threads, &(struct seen_thread){.tid = tid}, sizeof tid);
    return &suspects->threads.items[id];
}

static uint64_t visit_key(uint64_t line, uint32_t tid)
{
    return hash_word(line) ^ tid;
}

void suspects_note(struct suspects *suspects, const struct sample *sample,
                   const struct sighting *sighting)
{
    struct seen_thread *thread = thread_of(suspects, sample->tid);
    thread->pid = sample->pid;
    thread->ticks++;
    thread->lacks_thread_pointer |= sighting->lacks_thread_pointer;
    if (sighting->lost_code_address && !sighting->lacks_thread_pointer) {
        struct blind_code blank = {sighting->lost_code_address, sample->tid, 0};
        uint32_t id =
            table_intern(&suspects->blind_code, &blank, offsetof(struct blind_code, stalls));
        suspects->blind_code.items[id].stalls++;
    }
    for (const struct touch *touch = sighting->touches; touch < sighting->touches + sighting->count;
         touch++) {
        struct seen_line blank = {
            .line = touch->line, .address = touch->address, .first_tid = sample->tid};
        uint32_t id = table_intern(&suspects->lines, &blank, sizeof blank.line);
        struct seen_line *line = &suspects->lines.items[id];
        line->stalls += touch->is_stall;
        line->has_writes |= (touch->kind & ACCESS_WRITE) != 0;
        uint32_t *visits = id_map_at(&suspects->visits, visit_key(touch->line, sample->tid));
        *visits = *visits == NO_ID ? 1 : *visits + 1;
    }
}

void suspects_free(struct suspects *suspects)
{
    table_free(&suspects->threads);
    table_free(&suspects->blind_code);
    table_free(&suspects->lines);
    id_map_free(&suspects->visits);
}

static bool stalls_often(struct suspects *suspects, uint32_t tid, uint64_t stalls, unsigned ratio)
{
    return stalls >= FEWEST_STALLS && suspects->threads.count > 1 &&
           stalls * ratio >= thread_of(suspects, tid)->ticks;
}

bool suspects_is_worth_breakpoint(struct suspects *suspects, const struct blind_code *code)
{
    return stalls_often(suspects, (uint32_t)code->tid, code->stalls, BREAKPOINT_RATIO);
}

bool suspects_is_worth_watching(struct suspects *suspects, const struct seen_line *line)
{
    if (!stalls_often(suspects, line->first_tid, line->stalls, WATCHPOINT_RATIO))
        return false;
    vec_each(thread, &suspects->threads) {
        if (suspects_may_use_unseen(suspects, line, thread))
            return true;
    }
    return false;
}

bool suspects_may_use_unseen(struct suspects *suspects, const struct seen_line *line,
                             const struct seen_thread *thread)
{
    uint32_t visits = id_map_get(&suspects->visits, visit_key(line->line, thread->tid));
    return thread->pid == thread_of(suspects, line->first_tid)->pid &&
           (visits == NO_ID || (uint64_t)visits * HIDDEN_RATIO <= thread->ticks);
}
