#include "record/board/dialogue.h"

#include "base/notice.h"
#include "base/text.h"
#include "read/text/lines.h"
#include "record/clock.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    LONGEST_LINE = 4096,
    CYCLES_PER_DIVIDED_COUNT = 64,
};

bool dialogue_is_wanted(const struct measure_options *options)
{
    return options->command || options->events.count || options->period || options->frequency ||
           options->is_prescaled || options->pids.count || options->tids.count ||
           options->has_sample_mask || options->call_graph != CALL_GRAPH_NONE ||
           options->wants_switches || options->wants_heap;
}

/* Boards' shells quote in different ways or not at all, so only words that need none are sent. */
static struct error *add_word(struct out *command, char separator, const char *word)
{
    const char *at = word;
    while (isalnum((unsigned char)*at) || (*at && strchr("_-+=.,:/@%", *at)))
        at++;
    if (*at || at == word)
        return error_usage("cannot send '%s' to a board's shell: use only letters, digits and "
                           "_-+=.,:/@%%",
                           word);
    out_char(command, separator);
    out_text(command, word);
    return NULL;
}

static void add_ids(struct out *command, const char *flag, const id_list *ids)
{
    for (size_t i = 0; i < ids->count; i++)
        out_format(command, "%s%u", i ? "," : flag, ids->items[i]);
}

static struct error *add_events(const struct measure_options *options, struct out *command)
{
    const text_list *events = &options->events;
    const char *and_heap = options->wants_heap ? ",heap" : "";
    if (options->frequency) {
        if (options->period || events->count > 1 ||
            (events->count && !text_equals(events->items[0], "clock")))
            return error_usage("on a board, -F goes only with the event clock; give others -p");
        out_format(command, " -e clock%s -p %" PRIu64, and_heap,
                   MAX(1000000 / options->frequency, 1));
        return NULL;
    }
    if (options->wants_heap && !events->count) {
        if (options->period)
            return error_usage("on a board, -p with --heap needs -e, to say what is sampled");
        out_text(command, options->call_graph != CALL_GRAPH_NONE ? " -e clock,heap" : " -e heap");
        return NULL;
    }
    out_text(command, events->count ? " -e" : "");
    for (size_t i = 0; i < events->count; i++)
        TRY(add_word(command, i ? ',' : ' ', events->items[i]));
    out_text(command, and_heap);
    if (options->period)
        out_format(command, " -p %" PRIu64, options->period);
    return NULL;
}

double dialogue_sleep_s(const struct measure_options *options)
{
    if (!options->command)
        return options->duration_s;
    bool sleeps = text_equals(options->command[0], "sleep") && options->command[1];
    return sleeps ? strtod(options->command[1], NULL) : 0;
}

struct error *dialogue_command(const char *subcommand, const struct measure_options *options,
                               struct out *command)
{
    if (!options->command == !(options->duration_s > 0))
        return error_usage(
            "the board's perf command needs either --duration SECONDS or a workload, "
            "such as 'sleep 2'");
    out_format(command, "perf %s", subcommand);
    TRY(add_events(options, command));
    add_ids(command, " -t ", &options->tids);
    add_ids(command, " -P ", &options->pids);
    if (options->has_sample_mask)
        out_format(command, " -s %#x", options->sample_mask);
    out_text(command, options->is_prescaled ? " -d 1" : "");
    out_text(command, options->wants_switches ? " -T 1" : "");
    if (!options->command)
        out_format(command, " sleep %.3f", MAX(options->duration_s, 0.001));
    for (char **word = options->command; word && *word; word++)
        TRY(add_word(command, ' ', *word));
    out_char(command, '\r');
    return NULL;
}

static enum count_role role_of(const char *name)
{
    static const char *const names[ROLE_COUNT] = {
        [ROLE_CYCLES] = "cycles",   [ROLE_INSTRUCTIONS] = "instruction",
        [ROLE_BRANCHES] = "branch", [ROLE_BRANCH_MISSES] = "branch-miss",
        [ROLE_DCACHE] = "dcache",   [ROLE_DCACHE_MISSES] = "dcache-miss",
        [ROLE_ICACHE] = "icache",   [ROLE_ICACHE_MISSES] = "icache-miss",
    };
    for (enum count_role role = 0; role < ROLE_COUNT; role++) {
        if (names[role] && text_equals(name, names[role]))
            return role;
    }
    return ROLE_NONE;
}

static void add_row(struct dialogue *dialogue, const char *name, uint32_t cpu, uint64_t count)
{
    struct count_row *row = counts_add(dialogue->counts, name);
    row->cpu = cpu;
    row->role = role_of(name);
    row->count = count;
    row->unit = text_equals(name, "clock") ? "periods" : NULL;
}

/*
 * "NAME TOTAL", with several cores " (cpu0 N, cpu1 N)", and for divided cycles " in steps of 64".
 * False if anything else is in it.
 */
static bool hear_count(struct dialogue *dialogue, char *text)
{
    const char *name = strsep(&text, " ");
    uint64_t count;
    if (!text || !take_decimal(&text, &count))
        return false;
    size_t first = dialogue->counts->rows.count;
    add_row(dialogue, name, NO_ID, count);
    for (uint64_t cpu; take_text(&text, " (cpu") || take_text(&text, ", cpu");) {
        if (!take_decimal(&text, &cpu) || !take_text(&text, " ") || !take_decimal(&text, &count))
            return false;
        add_row(dialogue, name, (uint32_t)cpu, count);
    }
    take_text(&text, ")");
    /* The first release says nothing of steps, and gives their number in place of the cycles. */
    if (!take_text(&text, " in steps of 64") && role_of(name) == ROLE_CYCLES &&
        dialogue->options->is_prescaled) {
        for (size_t i = first; i < dialogue->counts->rows.count; i++)
            dialogue->counts->rows.items[i].count *= CYCLES_PER_DIVIDED_COUNT;
    }
    return !*text;
}

static void hear_result(struct dialogue *dialogue, char *text)
{
    uint64_t number;
    if (take_text(&text, "done")) {
        dialogue->has_ended = true;
        if (take_text(&text, ", status ") && take_decimal(&text, &number))
            dialogue->status = (int)MIN(number, UINT8_MAX);
    } else if (take_text(&text, "waited ") && take_decimal(&text, &number) && number) {
        dialogue->slowness = (double)(record_clock_ms() - dialogue->started_ms) / (double)number;
    } else if (dialogue->counts && take_text(&text, "count ")) {
        if (!hear_count(dialogue, text) && !dialogue->refusal)
            dialogue->refusal = mem_string("other output on the console garbled a count");
    } else if (dialogue->counts && take_text(&text, "elapsed ")) {
        dialogue->counts->elapsed_s = strtod(text, NULL);
    }
}

/* Until the command has started, results can only be left over from an earlier one. */
static void hear_reply(struct dialogue *dialogue, char *text)
{
    dialogue->progress++;
    if (text_starts_with(text, "note: data was lost")) {
        /* Kept back, since the stream and the link's rate usually tell more. */
        free(dialogue->loss_note);
        dialogue->loss_note = mem_string(text + strlen("note: "));
    } else if (take_text(&text, "note: ")) {
        notice_warning("the board says: %s", text);
    } else if (take_text(&text, "error: ")) {
        free(dialogue->refusal);
        dialogue->refusal = mem_string(text);
        dialogue->has_ended = true;
    } else if (take_text(&text, "started")) {
        dialogue->has_started = true;
        dialogue->started_ms = record_clock_ms();
    } else if (dialogue->has_started) {
        hear_result(dialogue, text);
    }
}

static void hear_line(struct dialogue *dialogue, struct out *kept)
{
    struct out *raw = &dialogue->line;
    if (dialogue->has_started)
        out_bytes(kept, raw->data, raw->size);
    out_string(raw);
    char *line = line_clean(raw->data, raw->size);
    raw->size = 0;

    char *reply = strstr(line, CONSOLE_REPLY);
    if (dialogue->has_started) {
        byte_list bytes = {0};
        console_decode_framed(line, &bytes);
        console_totals_add(&dialogue->totals, line, bytes.count);
        dialogue->progress += bytes.count != 0;
        vec_free(&bytes);
    } else if (*line) {
        free(dialogue->last_other_line);
        dialogue->last_other_line = mem_string(line);
    }
    if (reply)
        hear_reply(dialogue, reply + strlen(CONSOLE_REPLY));
}

void dialogue_hear(struct dialogue *dialogue, struct bytes bytes, struct out *kept)
{
    for (size_t i = 0; i < bytes.size && !dialogue->has_ended; i++) {
        char letter = (char)bytes.data[i];
        if (letter && letter == dialogue->command[dialogue->echoed]) {
            dialogue->echoed++;
            dialogue->progress++;
        }
        out_char(&dialogue->line, letter);
        if (bytes.data[i] == '\n' || dialogue->line.size >= LONGEST_LINE)
            hear_line(dialogue, kept);
    }
}

void dialogue_free(struct dialogue *dialogue)
{
    free(dialogue->refusal);
    free(dialogue->loss_note);
    free(dialogue->last_other_line);
    out_abandon(&dialogue->line);
}
