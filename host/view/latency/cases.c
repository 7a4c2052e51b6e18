/* A worst case, in words: where its time went, with the stacks, and what its holder did. */
#include "base/text.h"
#include "view/latency/sheets.h"
#include "view/latency/words.h"
#include "view/summary.h"

enum {
    PART_TEXT_COLUMN = 22,
    PROSE_WIDTH = 100,
    BRIEF_PARTS = 6,
    BRIEF_STACKS = 2,
    BRIEF_FRAMES = 8,
    /* In brief, less than this part of the whole gets no stacks, and no word on its holder. */
    NOTABLE_PERCENT = 5,
};

/* The outermost of the kernel's frames at the leaf, if a program's lie beyond. Else the leaf. */
static uint32_t kernel_entry(const struct profile *profile, uint32_t leaf)
{
    uint32_t entry = leaf;
    for (uint32_t id = leaf; id != NO_ID; id = profile->stacks.items[id].parent) {
        if (!profile_leaf(profile, id)->is_kernel)
            return entry;
        entry = id;
    }
    return leaf;
}

/* From the leaf outwards, over as many lines as it needs. */
static void add_stack(struct latency_sheet *page, const struct sampled_stack *stack, bool is_wait,
                      size_t indent, bool is_brief)
{
    const struct profile *profile = &page->timing->sampled;
    struct out text = {0};
    if (is_wait)
        out_text(&text, "waiting");
    else
        summary_write_samples(&text, stack->total.samples);
    struct line *line = sheet_add(&page->lines);
    line_format(line, STYLE_FAINT, "%*s%s in ", (int)indent, "", out_string(&text));
    size_t column = indent + text.size + strlen(" in ");
    out_abandon(&text);
    size_t depth = 0;
    uint32_t entry = is_brief ? kernel_entry(profile, stack->stack) : stack->stack;
    for (uint32_t id = stack->stack; id != NO_ID; id = profile->stacks.items[id].parent) {
        bool is_cut = is_brief && !is_wait && depth == BRIEF_FRAMES;
        bool is_elided = depth == 1 && entry != stack->stack;
        id = is_elided ? entry : id;
        const char *name = is_cut || is_elided ? "..." : profile_leaf(profile, id)->function;
        size_t width = inert_width(name) + (depth ? strlen(" < ") : 0);
        if (depth && column + width > MIN(page->width, PROSE_WIDTH)) {
            line = sheet_add(&page->lines);
            column = indent + 1;
            line_column(line, STYLE_PLAIN, "", column);
        }
        if (depth++)
            line_add(line, STYLE_FAINT, " < ");
        line_add(line, STYLE_PLAIN, name);
        column += width;
        if (is_cut)
            break;
    }
}

static struct line *add_share(struct latency_sheet *page, uint64_t time, uint64_t whole,
                              size_t indent)
{
    struct line *line = sheet_add(&page->lines);
    line_format(line, STYLE_PLAIN, "%*s%10s  ", (int)indent, "",
                words_duration(&page->words, time));
    line_share(line, time, whole);
    line_add(line, STYLE_PLAIN, "  ");
    return line;
}

/* What most of the time is that the parts from `first` on have together. */
static const char *gist_of(const part_list *parts, size_t first, uint64_t time)
{
    uint64_t sums[PART_UNKNOWN + 1] = {0};
    for (size_t i = first; i < parts->count; i++)
        sums[parts->items[i].kind] += parts->items[i].time;
    return sums[PART_PREEMPTED] > time / 2     ? ", mostly ready while other tasks ran"
           : sums[PART_BLOCKED] > time / 2     ? ", mostly blocked"
           : sums[PART_INTERRUPTED] > time / 2 ? ", mostly interrupted"
                                               : "";
}

static void add_parts(struct latency_sheet *page, const part_list *parts, uint32_t own,
                      uint64_t length, bool is_brief)
{
    const size_t indent = 2;
    size_t shown = is_brief && parts->count > BRIEF_PARTS + 1 ? BRIEF_PARTS : parts->count;
    uint64_t rest = length;
    for (size_t i = 0; i < shown; i++) {
        const struct part *part = &parts->items[i];
        rest -= MIN(rest, part->time);
        struct line *line = add_share(page, part->time, length, indent);
        line_add(line, STYLE_BOLD, words_part(&page->words, page->timing, parts, part, own));
        size_t most = !is_brief                                          ? SIZE_MAX
                      : percent_of(part->time, length) < NOTABLE_PERCENT ? 0
                                                                         : BRIEF_STACKS;
        for (size_t k = 0; k < MIN(part->stacks.count, most); k++)
            add_stack(page, &part->stacks.items[k], part->kind == PART_BLOCKED,
                      indent + PART_TEXT_COLUMN + 1, is_brief);
    }
    if (shown < parts->count)
        line_format(add_share(page, rest, length, indent), STYLE_FAINT, "%zu smaller parts%s",
                    parts->count - shown, gist_of(parts, shown, rest));
}

static void add_prose(struct latency_sheet *page, enum style style, const char *text, size_t indent)
{
    sheet_add_paragraph(&page->lines, style, text, indent, MIN(page->width, PROSE_WIDTH));
}

static void add_heading(struct latency_sheet *page, const struct timing_row *row, size_t index)
{
    const struct timing *timing = page->timing;
    struct names *words = &page->words;
    const struct episode *episode = &row->worst.items[index].episode;
    const struct actor *actor = &timing->cast.actors.items[episode->actor];
    struct line *line = sheet_add(&page->lines);
    line_format(line, STYLE_BOLD, "%s %s: %s",
                index ? names_format(words, "No. %zu", index + 1) : "Worst",
                words_row(words, timing, row), words_duration(words, episode->duration));
    line_format(line, STYLE_PLAIN, " (median %s)",
                words_duration(words, distribution_percentile(&row->durations, 50)));

    line = sheet_add(&page->lines);
    line_format(line, STYLE_PLAIN, "  --time %s,%s", words_time(words, episode->start),
                words_time(words, episode->end));
    bool has_tid = actor->kind == TASK_THREAD && actor->pid && actor->pid != NO_ID;
    if (has_tid || (episode->kind == EPISODE_SPAN && actor->tid != NO_ID))
        line_format(line, STYLE_PLAIN, " in %s", actor->name);
    if (has_tid)
        line_format(line, STYLE_PLAIN, " (tid %u)", actor->tid);
    if (episode->kind == EPISODE_WAKEUP && episode->other != NO_ID)
        line_format(line, STYLE_PLAIN, ", woken by %s", timing_actor_name(timing, episode->other));
    if (episode->duration != episode->end - episode->start)
        line_format(line, STYLE_PLAIN, ", %s from entry to exit",
                    words_duration(words, episode->end - episode->start));
    if (timing->sampled.sources && timing->sampled.sources->count > 1)
        line_format(line, STYLE_PLAIN, ", in %s",
                    timing->sampled.sources->items[actor->source].recording->name);
}

static void add_holdup(struct latency_sheet *page, const struct holdup *holdup, bool is_first,
                       bool is_brief)
{
    const struct timing *timing = page->timing;
    struct names *words = &page->words;
    const struct episode *wait = &holdup->wait;
    uint64_t length = holdup->when.last - holdup->when.first;
    const char *other = words_actor(words, timing, wait->other, wait->actor);
    add_prose(page, STYLE_PLAIN,
              names_format(words, "During %s%s wait of %s for %s, its %s %s was:",
                           length == wait->duration
                               ? ""
                               : names_format(words, "%s of ", words_duration(words, length)),
                           is_first ? "the" : "that task's", words_duration(words, wait->duration),
                           words_awaited(words, timing, wait->wait, wait->object),
                           wait->is_only_waker ? "waker" : "holder", other),
              2);
    add_parts(page, &holdup->parts, wait->other, length, is_brief);
}

void latency_add_case(struct latency_sheet *page, const struct timing_row *row, size_t index,
                      bool is_brief)
{
    const struct timing *timing = page->timing;
    const struct worst_case *worst = &row->worst.items[index];
    const struct episode *episode = &worst->episode;
    add_heading(page, row, index);
    add_parts(page, &worst->parts, episode->actor, episode->end - episode->start, is_brief);
    if (!is_brief || percent_of(worst->held.duration, episode->duration) >= NOTABLE_PERCENT) {
        vec_each(holdup, &worst->holdups)
            add_holdup(page, holdup, holdup == worst->holdups.items, is_brief);
    }
    if (worst->inversion.intruder != NO_ID)
        add_prose(page, STYLE_HOT, words_inversion(&page->words, timing, &worst->inversion), 2);
    sheet_add(&page->lines);
}

void latency_add_inversions(struct latency_sheet *page)
{
    vec_each(inversion, &page->timing->inversions) {
        add_prose(page, STYLE_HOT, words_inversion(&page->words, page->timing, inversion), 0);
        line_format(sheet_add(&page->lines), STYLE_PLAIN, "  --time %s,%s",
                    words_time(&page->words, inversion->wait.start),
                    words_time(&page->words, inversion->wait.end));
        sheet_add(&page->lines);
    }
}
