#include "view/c2c/totals.h"

#include "view/c2c/words.h"

#include <inttypes.h>

struct total_row {
    const char *label;
    counter_set counters;
    counter_set whole; /* if not 0, the row is a percentage of these */
};

static const struct total_row event_rows[] = {
    {"Total records", COUNTER_BIT(RECORDS), 0},
    {"Locked Load/Store Operations", COUNTER_BIT(LOCKED), 0},
    {"Load Operations", COUNTER_BIT(LOADS), 0},
    {"Loads - uncacheable", COUNTER_BIT(LOAD_UNCACHED), 0},
    {"Loads - IO", COUNTER_BIT(LOAD_IO), 0},
    {"Loads - Miss", COUNTER_BIT(LOAD_MISS), 0},
    {"Loads - no mapping", COUNTER_BIT(LOAD_NO_ADDRESS), 0},
    {"Load Fill Buffer Hit", COUNTER_BIT(FB_HIT), 0},
    {"Load L1D hit", COUNTER_BIT(L1_HIT), 0},
    {"Load L2D hit", COUNTER_BIT(L2_HIT), 0},
    {"Load LLC hit", LLC_HIT_COUNTERS, 0},
    {"Load Local HITM", COUNTER_BIT(LCL_HITM), 0},
    {"Load Remote HITM", COUNTER_BIT(RMT_HITM), 0},
    {"Load Remote HIT", COUNTER_BIT(RMT_HIT), 0},
    {"Load Local DRAM", COUNTER_BIT(LCL_DRAM), 0},
    {"Load Remote DRAM", COUNTER_BIT(RMT_DRAM), 0},
    {"Load MESI State Exclusive", COUNTER_BIT(MESI_EXCLUSIVE), 0},
    {"Load MESI State Shared", COUNTER_BIT(MESI_SHARED), 0},
    {"Load LLC Misses", LLC_MISS_COUNTERS, 0},
    {"Load access blocked by data", COUNTER_BIT(BLOCKED_DATA), 0},
    {"Load access blocked by address", COUNTER_BIT(BLOCKED_ADDRESS), 0},
    {"Load HIT Local Peer", COUNTER_BIT(LCL_PEER), 0},
    {"Load HIT Remote Peer", COUNTER_BIT(RMT_PEER), 0},
    {"LLC Misses to Local DRAM", COUNTER_BIT(LCL_DRAM), LLC_MISS_COUNTERS},
    {"LLC Misses to Remote DRAM", COUNTER_BIT(RMT_DRAM), LLC_MISS_COUNTERS},
    {"LLC Misses to Remote cache (HIT)", COUNTER_BIT(RMT_HIT), LLC_MISS_COUNTERS},
    {"LLC Misses to Remote cache (HITM)", COUNTER_BIT(RMT_HITM), LLC_MISS_COUNTERS},
    {"Store Operations", COUNTER_BIT(STORES), 0},
    {"Store - uncacheable", COUNTER_BIT(STORE_UNCACHED), 0},
    {"Store - no mapping", COUNTER_BIT(STORE_NO_ADDRESS), 0},
    {"Store L1D Hit", COUNTER_BIT(STORE_L1_HIT), 0},
    {"Store L1D Miss", COUNTER_BIT(STORE_L1_MISS), 0},
    {"Store No available memory level", COUNTER_BIT(STORE_NO_LEVEL), 0},
    {"No Page Map Rejects", COUNTER_BIT(UNMAPPED), 0},
    {"Unable to parse data source", COUNTER_BIT(UNPARSABLE), 0},
};

static const struct total_row shared_rows[] = {
    {"Load HITs on shared lines", COUNTER_BIT(LOADS), 0},
    {"Fill Buffer Hits on shared lines", COUNTER_BIT(FB_HIT), 0},
    {"L1D hits on shared lines", COUNTER_BIT(L1_HIT), 0},
    {"L2D hits on shared lines", COUNTER_BIT(L2_HIT), 0},
    {"LLC hits on shared lines", LLC_HIT_COUNTERS, 0},
    {"Load hits on peer cache or nodes", PEER_COUNTERS, 0},
    {"Locked Access on shared lines", COUNTER_BIT(LOCKED), 0},
    {"Blocked Access on shared lines", COUNTER_BIT(BLOCKED_DATA) | COUNTER_BIT(BLOCKED_ADDRESS), 0},
    {"Store HITs on shared lines", COUNTER_BIT(STORES), 0},
    {"Store L1D hits on shared lines", COUNTER_BIT(STORE_L1_HIT), 0},
    {"Store No available memory level", COUNTER_BIT(STORE_NO_LEVEL), 0},
    {"Total Merged records", HITM_COUNTERS | COUNTER_BIT(STORES), 0},
};

void totals_add_title(sheet *lines, const char *title)
{
    static const char rule[] = "=================================================";
    sheet_add(lines);
    line_add(sheet_add(lines), STYLE_FAINT, rule);
    line_format(sheet_add(lines), STYLE_BOLD, "%*s", (int)(strlen(rule) + strlen(title)) / 2,
                title);
    line_add(sheet_add(lines), STYLE_FAINT, rule);
}

static struct line *add_label(sheet *lines, const char *label)
{
    struct line *line = sheet_add(lines);
    line_format(line, STYLE_PLAIN, "  %-34s: ", label);
    return line;
}

static void add_rows(sheet *lines, const struct total_row *rows, size_t count,
                     const struct memory_counts *counts)
{
    for (const struct total_row *row = rows; row < rows + count; row++) {
        uint64_t sum = memory_counts_sum(counts, row->counters);
        if (row->whole)
            line_format(add_label(lines, row->label), STYLE_PLAIN, "%10.1f%%",
                        percent_of(sum, memory_counts_sum(counts, row->whole)));
        else
            line_format(add_label(lines, row->label), STYLE_PLAIN, "%10" PRIu64, sum);
    }
}

static void add_details(sheet *lines, const struct c2c_report *report)
{
    static const char *const metrics[] = {[METRIC_TOTAL_HITM] = "Total HITMs",
                                          [METRIC_LOCAL_HITM] = "Local HITMs",
                                          [METRIC_REMOTE_HITM] = "Remote HITMs",
                                          [METRIC_PEER] = "Peer Snoop"};
    totals_add_title(lines, "c2c details");
    const char *label = "Events";
    vec_each(event, &report->source->recording->events) {
        line_add(add_label(lines, label), STYLE_PLAIN, event->name);
        label = "";
    }
    line_add(add_label(lines, "Cachelines sort on"), STYLE_PLAIN, metrics[report->options.metric]);
    unsigned keys = report->options.row_keys;
    line_format(add_label(lines, "Cacheline data grouping"), STYLE_PLAIN, "offset%s%s%s%s",
                keys & ROW_BY_PID ? ",pid" : "", keys & ROW_BY_TID ? ",tid" : "",
                keys & ROW_BY_CODE ? ",iaddr" : "", keys & ROW_BY_OBJECT ? ",dso" : "");
    line_format(add_label(lines, "Cacheline size"), STYLE_PLAIN, "%u bytes", report->line_size);
}

void totals_add(sheet *lines, const struct c2c_report *report)
{
    totals_add_title(lines, "Trace Event Information");
    add_rows(lines, event_rows, COUNT_OF(event_rows), &report->totals);
    totals_add_title(lines, "Global Shared Cache Line Event Information");
    line_format(add_label(lines, "Total Shared Cache Lines"), STYLE_PLAIN, "%10" PRIu64,
                report->shared_line_count);
    add_rows(lines, shared_rows, COUNT_OF(shared_rows), &report->shared_totals);
    add_details(lines, report);
}
