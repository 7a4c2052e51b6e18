/* Flags described as data, from which both parsing and --help follow. */
#ifndef BAREPERF_CLI_FLAGS_H
#define BAREPERF_CLI_FLAGS_H

#include "base/arena.h"
#include "base/vec.h"
#include "cli/command.h"

/* Stores `value`, which is NULL for a flag that takes none. An error gains the flag's name. */
typedef struct error *flag_setter(void *target, const char *value);

struct flag {
    char letter;      /* or 0 */
    const char *name; /* or NULL; other spellings may follow, each after a '|' */
    /* What --help calls the value; NULL if it takes none. In [brackets], the value is optional. */
    const char *value_name;
    flag_setter *set;
    void *target;
    const char *help; /* NULL hides the flag */
};

flag_setter flag_true, flag_false; /* bool */
flag_setter flag_count;            /* unsigned: how often it was given */
flag_setter flag_ignored;          /* for a habit of perf's that changes nothing here */
flag_setter flag_is_json;          /* bool, from "text" or "json" */
flag_setter flag_text;             /* const char * */
flag_setter flag_each_text;        /* text_list: one for each time that it is given */
flag_setter flag_names;            /* text_list: also splits at commas outside <> and () */
flag_setter flag_number;           /* uint64_t, decimal or 0x */
flag_setter flag_real;             /* double, not negative */
flag_setter flag_ids;              /* id_list, from text such as 1,4-7 */

typedef VEC(struct flag) flag_list;

/* flags_add(&flags, {'i', "input", "FILE", flag_text, &path, "the recording"}, {...}); */
#define flags_add(list, ...)                                                                       \
    do {                                                                                           \
        const struct flag new_flags_[] = {__VA_ARGS__};                                            \
        vec_append(list, new_flags_, COUNT_OF(new_flags_));                                        \
    } while (0)

/*
 * Sets the flags' targets and frees the list; --help prints the help and exits. `*operands` gets
 * the other words, ending with NULL, in the place of `words`. With no `operands`, any is an error.
 */
struct error *flags_parse(const struct command *command, flag_list *flags, char **words,
                          char ***operands);

/* Calls `read` with the flags of a command that has no subcommands, instead of running it. */
typedef void flag_reader(void *context, const flag_list *flags);
void flags_read(const struct command *command, flag_reader *read, void *context);
/* For a reader: appends the words that the flag's setter offers to flag_choice(), if any. */
void flag_list_choices(const struct flag *flag, text_list *choices);

/* The index of `value` among `choices`, or an error that lists them. */
struct error *flag_choice(const char *value, const char *const *choices, size_t count,
                          size_t *index);

#endif
