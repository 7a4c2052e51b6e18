#include "profile/timing/gate.h"

#include "base/text.h"

const char *const gate_kind_names[TABLE_COUNT] = {[EPISODE_HANDLER] = "interrupt",
                                                  [EPISODE_WAKEUP] = "wakeup",
                                                  [EPISODE_SPAN] = "span",
                                                  [EPISODE_WAIT] = "wait"};

static bool answers_to(const struct timing *timing, const struct timing_row *row,
                       struct suggestion *wanted)
{
    const char *names[3] = {row->kind == EPISODE_WAIT ? timing_object_name(timing, row->object)
                                                      : row->name};
    if (row->kind == EPISODE_HANDLER) {
        names[1] = timing->cast.actors.items[row->actor].task;
        names[2] = timing->cast.actors.items[row->actor].numbered_name;
    }
    for (size_t i = 0; i < COUNT_OF(names) && names[i]; i++) {
        if (text_equals(names[i], wanted->typed))
            return true;
        suggestion_offer(wanted, names[i]);
    }
    return false;
}

struct error *gate_measure(const struct gate *gate, const struct timing *timing,
                           gate_result_list *results)
{
    struct suggestion wanted = {.typed = gate->name};
    enum episode_kind found = TABLE_COUNT;
    for (enum episode_kind kind = 0; kind < TABLE_COUNT; kind++) {
        if (gate->kind == TABLE_COUNT ? kind == EPISODE_WAIT : kind != gate->kind)
            continue;
        vec_each(row, &timing->tables[kind].rows) {
            if (!answers_to(timing, row, &wanted))
                continue;
            if (found != TABLE_COUNT && found != kind)
                return error_new("'%s' names two things; write '%s:%s' or '%s:%s'", gate->name,
                                 gate_kind_names[found], gate->name, gate_kind_names[kind],
                                 gate->name);
            found = kind;
            vec_push(results,
                     (struct gate_result){
                         gate, row, distribution_percentile(&row->durations, gate->percentile)});
        }
    }
    if (found != TABLE_COUNT)
        return NULL;
    return error_new("no %s named '%s' has a complete instance to hold to its limit%s%s%s",
                     gate->kind == TABLE_COUNT ? "span, interrupt or task's wake-up"
                                               : gate_kind_names[gate->kind],
                     gate->name, wanted.best ? "; did you mean '" : "",
                     wanted.best ? wanted.best : "", wanted.best ? "'?" : "");
}
