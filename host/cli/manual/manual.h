/* A program that the build runs. It writes man pages and completions from the commands' tables. */
#ifndef BAREPERF_CLI_MANUAL_MANUAL_H
#define BAREPERF_CLI_MANUAL_MANUAL_H

#include "cli/flags.h"

enum value_kind {
    VALUE_NONE,
    VALUE_FILE,
    VALUE_FOLDER,
    VALUE_EVENTS,
    VALUE_PROCESS,
    VALUE_OTHER, /* one of `choices`, if there are any */
};

struct manual_flag {
    struct flag flag; /* with one name */
    text_list other_names;
    enum value_kind value;
    bool is_value_optional;
    text_list choices;
};

/* One command, with the flags that --help shows. */
struct topic {
    const struct command *command;
    VEC(struct manual_flag) flags;
};

/* Each command comes before its subcommands. */
typedef VEC(struct topic) topic_list;

void man_page_write(struct out *out, const struct topic *topic);
/* The tables that completion.bash reads. */
void bash_write_tables(struct out *out, const topic_list *topics);
/* The functions that completion.zsh calls. */
void zsh_write_functions(struct out *out, const topic_list *topics);

#endif
