#include "record/board/board.h"

#include "record/board/session.h"

static struct error *count_once(struct session *session, const struct counting_setup *setup,
                                const char *command, struct counts *counts, int *status)
{
    struct dialogue dialogue = {.options = setup->options, .command = command, .counts = counts};
    struct error *error = session_ask(session, &dialogue);
    while (!error && !dialogue.has_ended) {
        error = session_follow(session, -1);
        session->heard.size = 0;
    }
    if (dialogue.status)
        *status = dialogue.status;
    dialogue_free(&dialogue);
    TRY(error);
    if (!counts->rows.count)
        return error_new("%s: the board finished, but no count arrived", session->link.name);
    if (!setup->is_per_cpu)
        vec_keep(row, &counts->rows, row->cpu == NO_ID);
    return NULL;
}

static struct error *count_runs(const struct link_options *link, const struct counting_setup *setup,
                                const char *command, counts_list *runs, int *status)
{
    struct session session = {0};
    TRY(session_open(&session, link));
    struct error *error = NULL;
    do {
        struct counts *run = vec_add(runs);
        error = count_once(&session, setup, command, run, status);
        if (!error && run->rows.count != runs->items[0].rows.count)
            error = error_new("%s: the runs gave different events", session.link.name);
    } while (!error && !session.is_interrupted && runs->count < setup->run_count);
    /* A run that was cut short would spoil the mean of the whole ones. */
    if (!error && session.is_interrupted && runs->count > 1)
        counts_free(&runs->items[--runs->count]);
    error = error_first(error, session_close(&session));
    out_abandon(&session.heard);
    return error;
}

struct error *board_count(const struct link_options *link, const struct counting_setup *setup,
                          struct counts *counts, int *status)
{
    if (setup->interval_ms)
        return error_usage("-I does not work on a board");
    struct out command = {0};
    counts_list runs = {0};
    struct error *error = dialogue_command("stat", setup->options, &command);
    if (!error)
        error = count_runs(link, setup, out_string(&command), &runs, status);
    if (!error)
        counts_average(&runs, counts);
    vec_each(run, &runs)
        counts_free(run);
    vec_free(&runs);
    out_abandon(&command);
    return error;
}
