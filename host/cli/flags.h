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
    size_t offset;              /* of the setter's target, in the struct that the table describes */
    const char *help;           /* NULL hides the flag */
    const char *const *choices; /* the words that a shell may complete the value with */
    size_t choice_count;
};

/* A table of flags, which ends with {0}, and where its struct lies in the command's settings. */
struct flag_group {
    const struct flag *flags;
    size_t offset;
};

/*
 * #define AT(member) FLAG_AT(struct request, member)
 * static const struct flag flags[] = {{'i', "input", "FILE", flag_text, AT(path), "what"}, {0}};
 * const struct command example = {.flags = FLAG_GROUPS({flags, WHOLE}, {shared, AT(part)})};
 */
#define FLAG_AT(type, member) .offset = offsetof(type, member)
#define WHOLE .offset = 0
#define NOWHERE .offset = 0 /* for flag_ignored */
#define CHOICES(words) words, COUNT_OF(words)
#define FLAG_GROUPS(...) ((const struct flag_group[]){__VA_ARGS__, {0}})

flag_setter flag_true, flag_false; /* bool */
flag_setter flag_count;            /* unsigned: how often it was given */
flag_setter flag_ignored;          /* for a habit of perf's that changes nothing here */
flag_setter flag_text;             /* const char * */
flag_setter flag_each_text;        /* text_list: one for each time that it is given */
flag_setter flag_names;            /* text_list: also splits at commas outside <> and () */
flag_setter flag_number;           /* uint64_t, decimal or 0x */
flag_setter flag_real;             /* double, not negative */
flag_setter flag_ids;              /* id_list, from text such as 1,4-7 */

flag_setter flag_is_json; /* bool */
extern const char *const text_or_json[2];
#define FLAG_TEXT_OR_JSON(place)                                                                   \
    {                                                                                              \
        0, "format", "text|json", flag_is_json, place, "the kind of output (text)",                \
            CHOICES(text_or_json)                                                                  \
    }

typedef VEC(struct flag) flag_list;

/* All of a command's flags, with offsets in its settings. Free the list. */
flag_list flags_of(const struct command *command);

/*
 * Sets the flags' targets in `settings`; --help prints the help and exits. `*operands` gets the
 * other words, ending with NULL, in the place of `words`. With no `operands`, any is an error.
 */
struct error *flags_parse(const struct command *command, void *settings, char **words,
                          char ***operands);

struct given_flag {
    struct flag flag;
    const char *value; /* or NULL */
};

typedef VEC(struct given_flag) given_flags;

/* The flags among the words, up to the first wrong one. Call it before flags_parse(), and free it.
 */
given_flags flags_given(const struct command *command, char *const *words);

/* The index of `value` among `choices`, or an error that lists them. */
struct error *flag_choice(const char *value, const char *const *choices, size_t count,
                          size_t *index);

#endif
