#include "base/text.h"
#include "cli/measure_flags.h"
#include "record/linux/access.h"
#include "record/run/background.h"

extern const struct command start_command;

typedef VEC(char *) word_list;

struct start {
    struct background background;
    struct measure_options options;
    struct out flag_words; /* each ends with a NUL */
};

/* Sets the section, and keeps the other words for the next start. */
static struct error *parse_given(struct start *start, char **words, const word_list *given)
{
    char **operands;
    TRY(flags_parse(&start_command, &start->options, words, &operands));
    uint64_t section = 0;
    if (operands[0] &&
        (!text_to_number(operands[0], &section) || section >= UINT32_MAX || operands[1]))
        return error_usage(
            "start takes one section id, and no command; 'bareperf record' runs one");
    start->options.section = (uint32_t)section;
    vec_each(word, given) {
        if (*word != operands[0])
            out_bytes(&start->flag_words, *word, strlen(*word) + 1);
    }
    return NULL;
}

static struct error *parse_saved(struct start *start)
{
    struct out *saved = &start->flag_words;
    background_load_flags(&start->background, saved);
    out_string(saved);
    word_list words = {0};
    for (size_t at = 0; at < saved->size; at += strlen(saved->data + at) + 1)
        vec_push(&words, saved->data + at);
    vec_push(&words, NULL);
    struct error *error = flags_parse(&start_command, &start->options, words.items, NULL);
    vec_free(&words);
    return error;
}

static struct error *choose_scope(struct measure_options *options)
{
    if (options->output && text_equals(options->output, "-"))
        return error_usage(
            "start cannot write to standard output; leave -o out and use 'bareperf read'");
    if (!measure_names_tasks(options) && !options->cpus.count) {
        struct error *refusal = access_check(ACCESS_ALL_CPUS);
        TRY(error_within(
            refusal, "name what to measure with -P or -t, since the whole system is out of reach"));
        options->is_system_wide = true;
    }
    return measure_check(options, NULL);
}

static struct error *begin(struct start *start, char **words)
{
    word_list given = {0};
    for (char **word = words; *word; word++)
        vec_push(&given, *word);
    struct error *error = parse_given(start, words, &given);
    vec_free(&given);
    TRY(error);
    TRY(background_open(&start->background));
    if (!start->flag_words.size)
        TRY(parse_saved(start));
    TRY(choose_scope(&start->options));
    TRY(background_start(&start->background, &start->options));
    return background_save_flags(&start->background, &start->flag_words);
}

static struct error *run(char **words, int *status)
{
    (void)status;
    struct start start = {.background = {-1, -1}};
    struct error *error = begin(&start, words);
    background_close(&start.background);
    measure_options_free(&start.options);
    out_abandon(&start.flag_words);
    return error;
}

const struct command start_command = {
    .name = "start",
    .summary = "Begin sampling in the background; with no flags, as last time.",
    .operands = "[FLAGS] [SECTION]",
    .examples = "bareperf start -g -P 1234 -o perf.data\n"
                "bareperf start 2",
    .flags = FLAG_GROUPS(MEASURE_RECORD_FLAGS(WHOLE)),
    .run = run,
};
