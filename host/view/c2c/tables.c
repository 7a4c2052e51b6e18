#include "view/c2c/tables.h"

#include "view/c2c/words.h"

#include <inttypes.h>

enum {
    SHORT_NAME_WIDTH = 30,
    MOST_CHAINS = 8,
};

struct count_column {
    const char *group, *title;
    counter_set counters;
};

/* Groups are told apart by their address. */
static const char hitm_group[] = "Load Hitm", peer_group[] = "Load Peer", total_group[] = "Total",
                  store_group[] = "Stores", core_group[] = "Core Load Hit",
                  llc_group[] = "LLC Load Hit", remote_group[] = "RMT Load Hit",
                  dram_group[] = "Load Dram";

static const struct count_column hitm_columns[] = {
    {hitm_group, "Total", HITM_COUNTERS},
    {hitm_group, "LclHitm", COUNTER_BIT(LCL_HITM)},
    {hitm_group, "RmtHitm", COUNTER_BIT(RMT_HITM)},
    {0},
};

static const struct count_column peer_columns[] = {
    {peer_group, "Total", PEER_COUNTERS},
    {peer_group, "Local", COUNTER_BIT(LCL_PEER)},
    {peer_group, "Remote", COUNTER_BIT(RMT_PEER)},
    {0},
};

static const struct count_column common_columns[] = {
    {total_group, "records", TABLE_RECORD_COUNTERS},
    {total_group, "Loads", TABLE_LOAD_COUNTERS},
    {total_group, "Stores", COUNTER_BIT(STORES)},
    {store_group, "L1Hit", COUNTER_BIT(STORE_L1_HIT)},
    {store_group, "L1Miss", COUNTER_BIT(STORE_L1_MISS)},
    {store_group, "N/A", COUNTER_BIT(STORE_NO_LEVEL)},
    {core_group, "   FB", COUNTER_BIT(FB_HIT)},
    {core_group, "   L1", COUNTER_BIT(L1_HIT)},
    {core_group, "   L2", COUNTER_BIT(L2_HIT)},
    {llc_group, "LclHit", COUNTER_BIT(LCL_HIT)},
    {llc_group, "LclHitm", COUNTER_BIT(LCL_HITM)},
    {remote_group, "RmtHit", COUNTER_BIT(RMT_HIT)},
    {remote_group, "RmtHitm", COUNTER_BIT(RMT_HITM)},
    {dram_group, "  Lcl", COUNTER_BIT(LCL_DRAM)},
    {dram_group, "  Rmt", COUNTER_BIT(RMT_DRAM)},
    {0},
};

/* The counts that a line's rows divide among them. */
static void list_shares(const struct c2c_report *report, struct count_column shares[5])
{
    bool is_peer = report->options.metric == METRIC_PEER;
    const char *group = is_peer ? "Peer Snoop" : "HITM";
    shares[0] = (struct count_column){group, is_peer ? "Rmt" : "RmtHitm",
                                      is_peer ? COUNTER_BIT(RMT_PEER) : COUNTER_BIT(RMT_HITM)};
    shares[1] = (struct count_column){group, is_peer ? "Lcl" : "LclHitm",
                                      is_peer ? COUNTER_BIT(LCL_PEER) : COUNTER_BIT(LCL_HITM)};
    group = "Store Refs";
    shares[2] = (struct count_column){group, "L1 Hit", COUNTER_BIT(STORE_L1_HIT)};
    shares[3] = (struct count_column){group, "L1 Miss", COUNTER_BIT(STORE_L1_MISS)};
    shares[4] = (struct count_column){group, "N/A", COUNTER_BIT(STORE_NO_LEVEL)};
}

static void fill_counts(struct grid *grid, const struct count_column *columns,
                        const struct memory_counts *counts)
{
    for (; columns->title; columns++) {
        grid->group = columns->group;
        grid_count(grid, columns->title, memory_counts_sum(counts, columns->counters));
    }
    grid->group = NULL;
}

/* Takes the text, and leaves it empty for the next cell. */
static void fill_text(struct grid *grid, const char *title, struct out *text, size_t most)
{
    grid_text(grid, title, STYLE_PLAIN, out_string(text), most);
    text->size = 0;
}

static void fill_placement(struct grid *grid, const struct placement *placement)
{
    struct out nodes = {0};
    write_id_ranges(&nodes, &placement->memory_nodes);
    grid_value(grid, "Node", "%s", nodes.size ? out_string(&nodes) : "N/A");
    grid_count(grid, "PA cnt", placement->address_changes);
    out_abandon(&nodes);
}

static void fill_verdict(struct grid *grid, const struct c2c_line *line)
{
    grid->group = NULL;
    grid_text(grid, "Verdict", line->verdict == VERDICT_TRUE_SHARING ? STYLE_WARM : STYLE_HOT,
              verdict_words(line), SIZE_MAX);
    grid_text(grid, "Variable or type", STYLE_BOLD, line_owner(line), SHORT_NAME_WIDTH);
}

static void fill_clock_line(struct grid *grid, const struct c2c_report *report,
                            const struct c2c_line *line)
{
    grid_count(grid, "Lines", line->line_count);
    grid->group = "At the line";
    grid_share(grid, "Share", line->cost, report->total_cost);
    grid_count(grid, "Samples", line->cost);
    grid->group = "Pairs of samples";
    grid_count(grid, "Seen", line->coincidence.observed);
    grid_value(grid, "Expected", "%.0f", line->coincidence.expected);
    grid_value(grid, "Within", "%" PRIu64 " us", line->coincidence.window_ns / 1000);
}

void table_fill_line(struct grid *grid, const struct c2c_report *report, size_t index,
                     bool leads_with_verdict)
{
    static const char *const share_titles[] = {[METRIC_TOTAL_HITM] = "Tot Hitm",
                                               [METRIC_LOCAL_HITM] = "Lcl Hitm",
                                               [METRIC_REMOTE_HITM] = "Rmt Hitm",
                                               [METRIC_PEER] = "Peer Snoop"};
    const struct c2c_line *line = &report->lines.items[index];
    grid_count(grid, "Index", index);
    if (leads_with_verdict)
        fill_verdict(grid, line);
    grid->group = "Cacheline";
    grid_value(grid, "Address", "0x%" PRIx64, line->address);
    if (report->method == METHOD_CLOCK) {
        fill_clock_line(grid, report, line);
    } else {
        fill_placement(grid, &line->placement);
        grid->group = NULL;
        grid_share(grid, share_titles[report->options.metric], line->cost, report->total_cost);
        fill_counts(grid, report->options.metric == METRIC_PEER ? peer_columns : hitm_columns,
                    &line->counts);
        fill_counts(grid, common_columns, &line->counts);
    }
    if (!leads_with_verdict)
        fill_verdict(grid, line);
}

static void write_share(struct out *text, uint64_t part, uint64_t whole)
{
    if (whole)
        out_format(text, " %5.1f%%", percent_of(part, whole));
    else
        out_text(text, "    n/a");
}

static void fill_nodes(struct grid *grid, const struct c2c_report *report, enum node_detail detail,
                       const struct c2c_row *row, struct out *text)
{
    bool is_clock = report->method == METHOD_CLOCK;
    vec_each(share, &row->nodes) {
        out_format(text, "%s%u%s", text->size ? "  " : "", share->node,
                   detail == NODES_NAMED ? "" : "{");
        if (detail == NODES_WITH_CPUS)
            write_id_ranges(text, &share->cpus);
        if (detail == NODES_WITH_SHARES) {
            out_format(text, "%2zu", share->cpus.count);
            write_share(text, share->cost, row->cost);
            write_share(text, share->stores,
                        is_clock ? row->writes : row->counts.of[COUNTER_STORES]);
        }
        out_text(text, detail == NODES_NAMED ? "" : "}");
    }
    const char *shares = is_clock                                ? "Node{cpus %samples %writes}"
                         : report->options.metric == METRIC_PEER ? "Node{cpus %peers %stores}"
                                                                 : "Node{cpus %hitms %stores}";
    fill_text(grid,
              detail == NODES_NAMED       ? "Node"
              : detail == NODES_WITH_CPUS ? "Node{cpu list}"
                                          : shares,
              text, SIZE_MAX);
}

static void fill_keys(struct grid *grid, unsigned keys, const struct c2c_row *row, struct out *text)
{
    grid->group = NULL;
    if (keys & ROW_BY_PID)
        grid_value(grid, "Pid", "%d", (int)row->thread.pid);
    if (keys & ROW_BY_TID) {
        out_format(text, "%d:%s", (int)row->thread.tid, row->thread.name ? row->thread.name : "");
        fill_text(grid, "Tid", text, SIZE_MAX);
    }
    if (keys & ROW_BY_CODE)
        grid_value(grid, "Code address", "0x%" PRIx64, row->code_address);
}

static void fill_latencies(struct grid *grid, const struct c2c_report *report,
                           const struct c2c_row *row)
{
    bool is_peer = report->options.metric == METRIC_PEER;
    grid->group = "cycles";
    grid_value(grid, is_peer ? "rmt peer" : "rmt hitm", "%.0f",
               row->latencies[is_peer ? LATENCY_REMOTE_PEER : LATENCY_REMOTE_HITM].mean);
    grid_value(grid, is_peer ? "lcl peer" : "lcl hitm", "%.0f",
               row->latencies[is_peer ? LATENCY_LOCAL_PEER : LATENCY_LOCAL_HITM].mean);
    grid_value(grid, "load", "%.0f", row->latencies[LATENCY_OTHER_LOAD].mean);
    grid->group = NULL;
    grid_count(grid, "records", memory_counts_sum(&row->counts, TABLE_RECORD_COUNTERS));
}

static void fill_site(struct grid *grid, const struct c2c_report *report, size_t most,
                      const struct c2c_row *row, struct out *text)
{
    const struct code_site *site = &report->sites.items[row->site];
    unsigned keys = report->options.row_keys;
    if (keys & ROW_BY_CODE) {
        out_text(text, site->is_kernel ? "[k] " : "[.] ");
        write_site_symbol(text, site);
        fill_text(grid, "Symbol", text, most);
    }
    if (keys & (ROW_BY_CODE | ROW_BY_OBJECT))
        grid_text(grid, "Shared Object", STYLE_PLAIN,
                  site->object_name ? site->object_name : "[unknown]", SIZE_MAX);
    if (keys & ROW_BY_CODE && !report->options.omits_source) {
        write_site_source(text, site);
        out_text(text, text->size ? "" : "??:0");
        fill_text(grid, "Source:Line", text, most);
    }
}

void table_fill_row(struct grid *grid, const struct c2c_report *report,
                    const struct c2c_style *style, const struct c2c_line *line,
                    const struct c2c_row *row)
{
    bool is_hardware = report->method == METHOD_HARDWARE;
    struct count_column shares[5];
    list_shares(report, shares);
    for (size_t i = 0; is_hardware && i < COUNT_OF(shares); i++) {
        grid->group = shares[i].group;
        grid_share(grid, shares[i].title, memory_counts_sum(&row->counts, shares[i].counters),
                   memory_counts_sum(&line->counts, shares[i].counters));
    }
    if (!is_hardware) {
        grid->group = "Samples";
        grid_share(grid, "Share", row->cost, line->cost);
        grid_count(grid, "Reading", row->reads);
        grid_count(grid, "Writing", row->writes);
    }
    grid->group = is_hardware ? "Data address" : NULL;
    grid_value(grid, "Offset", "0x%x", row->offset);
    if (is_hardware)
        fill_placement(grid, &row->placement);

    struct out text = {0};
    fill_keys(grid, report->options.row_keys, row, &text);
    if (is_hardware)
        fill_latencies(grid, report, row);
    grid_count(grid, "cpu cnt", row->cpus.count);
    fill_site(grid, report, style->shows_full_names ? SIZE_MAX : SHORT_NAME_WIDTH, row, &text);
    fill_nodes(grid, report, style->node_detail, row, &text);
    out_abandon(&text);
}

void table_add_line_heading(sheet *lines, const struct c2c_report *report, size_t index)
{
    static const char rule[] =
        "  ----------------------------------------------------------------------";
    const struct c2c_line *line = &report->lines.items[index];
    struct count_column shares[5];
    list_shares(report, shares);
    line_add(sheet_add(lines), STYLE_FAINT, rule);
    struct line *heading = sheet_add(lines);
    line_format(heading, STYLE_BOLD, "%7zu", index);
    for (size_t i = 0; i < (report->method == METHOD_HARDWARE ? COUNT_OF(shares) : 1); i++) {
        uint64_t count = report->method == METHOD_HARDWARE
                             ? memory_counts_sum(&line->counts, shares[i].counters)
                             : line->cost;
        line_format(heading, STYLE_BOLD, "  %7" PRIu64, count);
    }
    line_format(heading, STYLE_BOLD, "  %#18" PRIx64, line->address);
    line_add(sheet_add(lines), STYLE_FAINT, rule);
}

void table_add_chains(sheet *lines, const chain_list *chains)
{
    uint64_t total = 0;
    vec_each(chain, chains)
        total += chain->samples;
    for (size_t i = 0; i < MIN(chains->count, MOST_CHAINS); i++) {
        const struct call_chain *chain = &chains->items[i];
        struct line *line = sheet_add(lines);
        line_column(line, STYLE_PLAIN, "", 12);
        line_share(line, chain->samples, total);
        vec_each(function, &chain->functions) {
            line_add(line, STYLE_FAINT, function == chain->functions.items ? "  " : " <- ");
            line_add(line, STYLE_PLAIN, *function);
        }
    }
    if (chains->count > MOST_CHAINS)
        line_format(sheet_add(lines), STYLE_FAINT, "%21sand %zu rarer chains", "",
                    chains->count - MOST_CHAINS);
}
