#include "cli/flags.h"

#include "base/text.h"
#include "cli/help.h"
#include "cli/perf_habits.h"

struct parser {
    const struct command *command;
    const flag_list *flags;
    void *settings;
    char **next;
    bool takes_operands;
    given_flags *given; /* if not NULL, flags are listed here and not set */
};

static bool has_name(const struct flag *flag, const char *name, size_t length)
{
    for (const char *spelling = flag->name; spelling;) {
        size_t spelling_length = strcspn(spelling, "|");
        if (spelling_length == length && memcmp(spelling, name, length) == 0)
            return true;
        spelling = spelling[spelling_length] ? spelling + spelling_length + 1 : NULL;
    }
    return false;
}

static struct error *unknown_name(const struct parser *parser, const char *name, size_t length)
{
    struct arena texts = {0};
    struct suggestion meant = {.typed = arena_copy(&texts, name, length)};
    suggestion_offer(&meant, "help");
    vec_each(flag, parser->flags) {
        if (flag->name && flag->help)
            suggestion_offer(&meant, arena_copy(&texts, flag->name, strcspn(flag->name, "|")));
    }
    struct error *error =
        meant.best ? error_usage("unknown flag --%s; did you mean --%s?", meant.typed, meant.best)
                   : error_usage("unknown flag --%s; see 'bareperf %s --help'", meant.typed,
                                 parser->command->name);
    arena_free(&texts);
    return error;
}

static struct error *set(struct parser *parser, const struct flag *flag, const char *value)
{
    if (!parser->given)
        return flag->set((char *)parser->settings + flag->offset, value);
    vec_push(parser->given, (struct given_flag){*flag, value});
    return NULL;
}

/* `attached` is a value in the same word as the flag, or NULL. */
static struct error *apply(struct parser *parser, const struct flag *flag, const char *attached)
{
    if (!flag->value_name && attached)
        return error_usage("takes no value");
    if (!flag->value_name || attached)
        return set(parser, flag, attached);
    if (flag->value_name[0] == '[') {
        /* A word that could be an operand is never an optional value. */
        bool follows = *parser->next && **parser->next != '-' && !parser->takes_operands;
        return set(parser, flag, follows ? *parser->next++ : NULL);
    }
    if (!*parser->next)
        return error_usage("needs a value (%s)", flag->value_name);
    return set(parser, flag, *parser->next++);
}

static struct error *parse_name(struct parser *parser, const char *name)
{
    size_t length = strcspn(name, "=");
    vec_each(flag, parser->flags) {
        if (has_name(flag, name, length))
            return error_within(apply(parser, flag, name[length] ? name + length + 1 : NULL),
                                "--%.*s", (int)length, name);
    }
    if (text_equals(name, "help"))
        help_print_and_exit(parser->command, parser->flags);
    char *typed = mem_format("--%.*s", (int)length, name);
    struct error *habit = perf_habit_flag(parser->command, typed);
    free(typed);
    return habit ? habit : unknown_name(parser, name, length);
}

static struct error *parse_letters(struct parser *parser, const char *letters)
{
    /* Read as letters, "-sort" would fail over the value "ort", and "-output" would name a file. */
    size_t length = strcspn(letters, "=");
    vec_each(flag, parser->flags) {
        if (length > 3 && has_name(flag, letters, length))
            return error_usage("unknown flag -%.*s; did you mean --%.*s?", (int)length, letters,
                               (int)length, letters);
    }
    for (; *letters; letters++) {
        const struct flag *found = NULL;
        vec_each(flag, parser->flags) {
            if (!found && flag->letter == *letters)
                found = flag;
        }
        if (!found && *letters == 'h')
            help_print_and_exit(parser->command, parser->flags);
        if (!found) {
            TRY(perf_habit_flag(parser->command, (char[]){'-', *letters, '\0'}));
            return error_usage("unknown flag -%c; see 'bareperf %s --help'", *letters,
                               parser->command->name);
        }
        const char *attached = found->value_name && letters[1] ? letters + 1 : NULL;
        TRY(error_within(apply(parser, found, attached), "-%c", found->letter));
        if (found->value_name)
            break;
    }
    return NULL;
}

/* Moves the operands to the front of `words`. */
static struct error *parse_words(struct parser *parser, char **words)
{
    bool flags_ended = false;
    while (*parser->next) {
        char *word = *parser->next++;
        if (flags_ended || word[0] != '-' || !word[1]) {
            *words++ = word;
            flags_ended |= parser->command->runs_a_program;
        } else if (text_equals(word, "--")) {
            flags_ended = true;
        } else {
            TRY(word[1] == '-' ? parse_name(parser, word + 2) : parse_letters(parser, word + 1));
        }
    }
    *words = NULL;
    return NULL;
}

flag_list flags_of(const struct command *command)
{
    flag_list flags = {0};
    for (const struct flag_group *group = command->flags; group && group->flags; group++) {
        for (const struct flag *flag = group->flags; flag->set; flag++) {
            vec_push(&flags, *flag);
            struct flag *added = vec_last(&flags);
            added->offset += group->offset;
            /* A command's own flag keeps its letter from a shared one that comes later. */
            for (const struct flag *earlier = flags.items; earlier < added; earlier++) {
                if (earlier->letter == added->letter)
                    added->letter = 0;
            }
        }
    }
    return flags;
}

struct error *flags_parse(const struct command *command, void *settings, char **words,
                          char ***operands)
{
    flag_list flags = flags_of(command);
    struct error *error = parse_words(
        &(struct parser){command, &flags, settings, words, operands != NULL, NULL}, words);
    vec_free(&flags);
    if (operands)
        *operands = words;
    else if (!error && *words)
        error = error_usage("unexpected '%s'; see 'bareperf %s --help'", *words, command->name);
    if (error)
        error->is_usage = true;
    return error;
}

given_flags flags_given(const struct command *command, char *const *words)
{
    VEC(char *) copy = {0};
    do
        vec_push(&copy, *words);
    while (*words++);
    flag_list flags = flags_of(command);
    given_flags given = {0};
    error_free(
        parse_words(&(struct parser){command, &flags, NULL, copy.items, true, &given}, copy.items));
    vec_free(&flags);
    vec_free(&copy);
    return given;
}
