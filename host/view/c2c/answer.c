#include "view/c2c/answer.h"

#include "view/c2c/words.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    BYTES_PER_WORD = 8,
    BYTES_PER_ROW = 64,
    MOST_FIELDS = 8,
    MOST_THREADS = 4,
    MOST_SITES = 2,
};

static const char *metric_words(const struct c2c_report *report)
{
    static const char *const words[] = {[METRIC_TOTAL_HITM] = "HITMs",
                                        [METRIC_LOCAL_HITM] = "local HITMs",
                                        [METRIC_REMOTE_HITM] = "remote HITMs",
                                        [METRIC_PEER] = "loads from peer caches"};
    return words[report->options.metric];
}

static void add_paragraph(sheet *lines, enum style style, struct out *text, size_t indent,
                          size_t width)
{
    sheet_add_paragraph(lines, style, out_string(text), indent, width);
    text->size = 0;
}

static void add_headline(sheet *lines, const struct c2c_report *report, size_t index, size_t width)
{
    const struct c2c_line *line = &report->lines.items[index];
    struct out text = {0};
    const char *verdict = verdict_words(line);
    out_format(&text, "%zu. %c%s", index + 1, toupper(*verdict), verdict + 1);
    if (*line_owner(line))
        out_format(&text, " in %s", line_owner(line));
    if (line->line_count > 1)
        out_format(&text, ", over at least %" PRIu64 " lines such as", line->line_count);
    out_format(&text, "%s 0x%" PRIx64, line->line_count > 1 ? "" : ", at", line->address);
    add_paragraph(lines, STYLE_HOT, &text, 0, width);

    double share = percent_of(line->cost, report->total_cost);
    if (report->method == METHOD_HARDWARE)
        out_format(&text, "%.1f%% of the %s (%" PRIu64 ").", share, metric_words(report),
                   line->cost);
    else
        out_format(&text, "%.1f%% of the samples (%" PRIu64 ") were at accesses to %s.%s", share,
                   line->cost, line->line_count > 1 ? "these lines" : "this line",
                   line->coincidence.needed_watchpoint ? " A watchpoint found the other thread."
                                                       : "");
    add_paragraph(lines, STYLE_PLAIN, &text, 3, width);

    /* A clock's sample shows where a thread was, and not whether another held it up. */
    const struct coverage *coverage = &report->coverage;
    if (report->method == METHOD_CLOCK && coverage->side_by_side * 2 < line->cost) {
        out_format(&text,
                   "The threads seldom ran at the same time (%.1f%% of the samples), so most of "
                   "those accesses met no other thread, and a change may gain little in a run "
                   "like this one.",
                   percent_of(coverage->side_by_side, coverage->samples));
        add_paragraph(lines, STYLE_WARM, &text, 3, width);
    }
    out_abandon(&text);
}

static char letter_of(const struct c2c_line *line, const struct line_field *field)
{
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    return letters[(size_t)(field - line->fields.items) % (sizeof letters - 1)];
}

static enum style style_of(const struct line_field *field)
{
    static const enum style styles[] = {STYLE_WARM, STYLE_ACCENT, STYLE_GOOD, STYLE_HOT};
    return styles[field->group % COUNT_OF(styles)];
}

static void draw_byte(struct line *row, const struct c2c_line *line, uint32_t offset)
{
    vec_each(field, &line->fields) {
        if (offset - field->offset < field->size) {
            line_format(row, style_of(field), "%c", letter_of(line, field));
            return;
        }
    }
    line_add(row, STYLE_FAINT, ".");
}

static void draw_line(sheet *lines, const struct c2c_line *line, uint32_t size)
{
    for (uint32_t start = 0; start < size; start += BYTES_PER_ROW) {
        uint32_t end = MIN(start + BYTES_PER_ROW, size);
        struct line *row = sheet_add(lines);
        line_add(row, STYLE_FAINT, "    ");
        for (uint32_t offset = start; offset < end; offset += BYTES_PER_WORD)
            line_format(row, STYLE_FAINT, "%-*u", BYTES_PER_WORD + 1, offset);
        row = sheet_add(lines);
        line_add(row, STYLE_FAINT, "   |");
        for (uint32_t offset = start; offset < end; offset++) {
            draw_byte(row, line, offset);
            if ((offset + 1) % BYTES_PER_WORD == 0)
                line_add(row, STYLE_FAINT, "|");
        }
    }
}

static bool has_thread(const thread_list *threads, uint32_t tid)
{
    vec_each(thread, threads) {
        if (thread->tid == tid)
            return true;
    }
    return false;
}

/* The places where these threads write the field, or read it, the busiest first. */
static void write_sites(struct out *text, const struct c2c_report *report,
                        const struct c2c_line *line, const struct line_field *field,
                        bool is_writing)
{
    struct names places = {0};
    VEC(uint64_t) samples = {0};
    struct out place = {0};
    for (size_t i = 0; i < field->access_count; i++) {
        const struct line_access *access = &line->accesses.items[field->first_access + i];
        const struct code_site *site = access_own_site(report, access);
        if (!has_thread(is_writing ? &field->writers : &field->readers, access->thread.tid) ||
            (is_writing && !access->writes))
            continue;
        place.size = 0;
        write_site_symbol(&place, site);
        out_text(&place, site->file || site->object_name ? " (" : "");
        write_site_source(&place, site);
        out_text(&place, site->file || !site->object_name ? "" : site->object_name);
        out_text(&place, site->file || site->object_name ? ")" : "");
        uint32_t id = names_id(&places, place.data, place.size);
        while (id >= samples.count)
            vec_add(&samples);
        samples.items[id] += access->samples;
    }
    for (size_t shown = 0; shown < MIN(samples.count, MOST_SITES); shown++) {
        size_t best = 0;
        for (size_t i = 1; i < samples.count; i++)
            best = samples.items[i] > samples.items[best] ? i : best;
        samples.items[best] = 0;
        out_format(text, "%s%s", shown ? ", " : " in ", places.texts.items[best]);
    }
    if (samples.count > MOST_SITES)
        out_text(text, " and elsewhere");
    out_abandon(&place);
    vec_free(&samples);
    names_free(&places);
}

static void add_users(sheet *lines, const struct c2c_report *report, const struct c2c_line *line,
                      const struct line_field *field, bool is_writing, size_t width)
{
    const thread_list *threads = is_writing ? &field->writers : &field->readers;
    if (!threads->count)
        return;
    struct out text = {0};
    out_text(&text, is_writing ? "written by " : "read by ");
    for (size_t i = 0; i < MIN(threads->count, MOST_THREADS); i++) {
        const struct c2c_thread *thread = &threads->items[i];
        out_format(&text, "%s%s/%d", i ? ", " : "", thread->name ? thread->name : "thread",
                   (int)thread->tid);
    }
    if (threads->count > MOST_THREADS)
        out_format(&text, " and %zu more", threads->count - MOST_THREADS);
    if (field->job && threads->count > 1)
        out_text(&text, ", one at a time,");
    write_sites(&text, report, line, field, is_writing);
    add_paragraph(lines, STYLE_PLAIN, &text, 8, width);
    out_abandon(&text);
}

static bool is_among_busiest(const struct c2c_line *line, const struct line_field *field)
{
    size_t ahead = 0;
    vec_each(other, &line->fields)
        ahead +=
            other->samples > field->samples || (other->samples == field->samples && other < field);
    return ahead < MOST_FIELDS;
}

void answer_add_line(sheet *lines, const struct c2c_report *report, size_t index, size_t width)
{
    const struct c2c_line *line = &report->lines.items[index];
    add_headline(lines, report, index, width);
    sheet_add(lines);
    draw_line(lines, line, report->line_size);
    sheet_add(lines);
    vec_each(field, &line->fields) {
        if (!is_among_busiest(line, field))
            continue;
        struct line *row = sheet_add(lines);
        line_format(row, style_of(field), "   %c  ", letter_of(line, field));
        line_add(row, STYLE_BOLD, field->label);
        add_users(lines, report, line, field, true, width);
        add_users(lines, report, line, field, false, width);
    }
    if (line->fields.count > MOST_FIELDS)
        line_format(sheet_add(lines), STYLE_FAINT, "   and %zu quieter fields",
                    line->fields.count - MOST_FIELDS);
    sheet_add(lines);
    sheet_add_paragraph(lines, STYLE_BOLD, line->advice, 3, width);
    sheet_add(lines);
}

static void write_hidden_lines(struct out *text, const struct c2c_report *report)
{
    uint64_t hidden_cost = report->total_cost;
    vec_each(line, &report->lines)
        hidden_cost -= line->cost;
    if (hidden_cost && !report->options.omits_lines)
        out_format(text,
                   " Lines with under 0.1%% each hold %.1f%% of the %s; --show-all lists them.",
                   percent_of(hidden_cost, report->total_cost), metric_words(report));
    if (report->shared_line_count && !report->total_cost)
        out_format(text,
                   " There are no %s, but -d with another metric finds %" PRIu64 " shared lines.",
                   metric_words(report), report->shared_line_count);
}

static void write_blind_spots(struct out *text, const struct coverage *coverage)
{
    if (coverage->address_lost * 100 >= coverage->samples)
        out_format(text, " %.0f%% were at accesses whose address could not be recovered.",
                   percent_of(coverage->address_lost, coverage->samples));
    if (coverage->without_code * 100 >= coverage->samples)
        out_format(
            text,
            " %.0f%% fell in code that could not be read, such as a JIT's or a missing file's.",
            percent_of(coverage->without_code, coverage->samples));
    if (coverage->taken_in_turns)
        out_format(text, " Threads used %" PRIu64 " busy line%s in turns, which is not contention.",
                   coverage->taken_in_turns, coverage->taken_in_turns > 1 ? "s" : "");
    if (coverage->undecided)
        out_format(text,
                   " Threads shared %" PRIu64 " busy line%s, but too few samples show whether they "
                   "did so at the same time: record for longer.",
                   coverage->undecided, coverage->undecided > 1 ? "s" : "");
}

void answer_add_coverage(sheet *lines, const struct c2c_report *report, size_t width)
{
    const struct coverage *coverage = &report->coverage;
    if (!coverage->samples) {
        sheet_add_paragraph(lines, STYLE_WARM, "The recording has no samples, so it shows nothing.",
                            0, width);
        return;
    }
    struct out text = {0};
    out_text(&text, report->method == METHOD_CLOCK ? "Estimated from " : "Counted from ");
    out_grouped(&text, coverage->samples, 0);
    out_format(&text, " %s samples, of which %.0f%% had an address.",
               report->method == METHOD_CLOCK ? "clock" : "hardware",
               percent_of(coverage->with_address, coverage->samples));
    if (report->lost)
        out_format(&text, " Another %" PRIu64 " were lost or damaged.", report->lost);
    if (report->method == METHOD_CLOCK)
        write_blind_spots(&text, coverage);
    else
        write_hidden_lines(&text, report);
    add_paragraph(lines, STYLE_PLAIN, &text, 0, width);

    double overlap = percent_of(coverage->side_by_side, coverage->samples);
    bool is_in_doubt = !report->contended_count && overlap < 10;
    if (coverage->thread_count < 2)
        out_text(&text, "Only one thread was sampled, so no threads ran at the same time.");
    else if (!coverage->side_by_side)
        out_format(&text, "The %" PRIu64 " threads were never seen running at the same time.",
                   coverage->thread_count);
    else
        out_format(&text, "The %" PRIu64 " threads ran at the same time for %.*f%% of the samples.",
                   coverage->thread_count, overlap < 1 ? 2 : 0, overlap);
    if (is_in_doubt && coverage->thread_count > 1)
        out_text(&text, " Contention may show when they have more CPUs to themselves.");
    add_paragraph(lines, is_in_doubt ? STYLE_WARM : STYLE_PLAIN, &text, 0, width);
    out_abandon(&text);
}
