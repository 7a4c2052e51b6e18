#include "c2c/rows.h"

#include "c2c/chains.h"

struct row_draft {
    struct {
        uint64_t code_address;
        const char *object_name;
        uint32_t offset, pid, tid, unused;
    } key;
    struct c2c_row row;
    uint64_t last_time, tie_break;
    uint32_t first_seen;
};

struct access_draft {
    struct {
        uint64_t code_address;
        uint32_t offset, tid;
        struct caller caller;
    } key;
    struct line_access access;
};

struct summing {
    struct site_table *sites;
    const struct c2c_report *report;
    const struct recording *recording;
    TABLE(struct row_draft) rows;
    TABLE(struct access_draft) accesses;
};

static void add_to_set(id_list *set, uint32_t id)
{
    size_t at = 0;
    while (at < set->count && set->items[at] < id)
        at++;
    if (at < set->count && set->items[at] == id)
        return;
    vec_add(set);
    memmove(set->items + at + 1, set->items + at, (set->count - 1 - at) * sizeof id);
    set->items[at] = id;
}

static uint32_t node_of_memory(const struct machine *machine, uint64_t address)
{
    for (size_t low = 0, high = machine->memory_ranges.count; low < high;) {
        size_t middle = (low + high) / 2;
        const struct memory_range *range = &machine->memory_ranges.items[middle];
        if (address < range->start)
            high = middle;
        else if (address >= range->end)
            low = middle + 1;
        else
            return range->node;
    }
    return NO_ID;
}

static void place(struct placement *placement, uint32_t node, uint64_t address)
{
    if (node == NO_ID || address == placement->last_address)
        return;
    add_to_set(&placement->memory_nodes, node);
    placement->address_changes++;
    placement->last_address = address;
}

static void add_latency(struct c2c_row *row, const struct line_sample *sample)
{
    static const counter_set first_that_applies[LATENCY_KIND_COUNT] = {
        [LATENCY_REMOTE_HITM] = COUNTER_BIT(RMT_HITM), [LATENCY_LOCAL_HITM] = COUNTER_BIT(LCL_HITM),
        [LATENCY_REMOTE_PEER] = COUNTER_BIT(RMT_PEER), [LATENCY_LOCAL_PEER] = COUNTER_BIT(LCL_PEER),
        [LATENCY_OTHER_LOAD] = COUNTER_BIT(LOADS),
    };
    for (size_t kind = 0; kind < LATENCY_KIND_COUNT; kind++) {
        if (sample->counters & first_that_applies[kind]) {
            struct latency *latency = &row->latencies[kind];
            latency->mean += (sample->latency - latency->mean) / (double)++latency->samples;
            return;
        }
    }
}

static void add_cpu(struct c2c_row *row, const struct machine *machine,
                    const struct line_sample *sample)
{
    if (sample->cpu == NO_ID)
        return;
    add_to_set(&row->cpus, sample->cpu);
    uint32_t index =
        sample->cpu < machine->node_of_cpu.count ? machine->node_of_cpu.items[sample->cpu] : NO_ID;
    if (index >= machine->node_ids.count)
        return;
    struct node_share *share = NULL;
    vec_each(known, &row->nodes) {
        if (known->node == machine->node_ids.items[index])
            share = known;
    }
    if (!share) {
        share = vec_add(&row->nodes);
        share->node = machine->node_ids.items[index];
    }
    add_to_set(&share->cpus, sample->cpu);
    share->cost += sample->cost;
    share->stores += sample->counters ? (sample->counters & COUNTER_BIT(STORES)) != 0
                                      : (sample->kind & ACCESS_WRITE) != 0;
}

static uint32_t add_to_row(struct summing *summing, const struct line_access *access,
                           const struct line_sample *sample, uint32_t memory_node)
{
    unsigned keys = summing->report->options.row_keys;
    const struct code_site *site = &summing->report->sites.items[access->site];
    struct row_draft wanted;
    wanted.key.code_address = keys & ROW_BY_CODE ? sample->code_address : 0;
    wanted.key.object_name = keys & ROW_BY_OBJECT ? site->object_name : NULL;
    wanted.key.offset = access->offset;
    wanted.key.pid = keys & ROW_BY_PID ? sample->pid : 0;
    wanted.key.tid = keys & ROW_BY_TID ? sample->tid : 0;
    wanted.key.unused = 0;
    size_t known = summing->rows.count;
    uint32_t id = table_intern(&summing->rows, &wanted, sizeof wanted.key);
    struct row_draft *draft = &summing->rows.items[id];
    if (id == known) {
        *draft = (struct row_draft){.key = wanted.key, .first_seen = id};
        draft->row = (struct c2c_row){.offset = access->offset,
                                      .site = access->site,
                                      .thread = access->thread,
                                      .code_address = sample->code_address};
    }
    struct c2c_row *row = &draft->row;
    draft->last_time = sample->time;
    row->cost += sample->cost;
    row->reads += (sample->kind & ACCESS_READ) != 0;
    row->writes += (sample->kind & ACCESS_WRITE) != 0;
    memory_counts_add(&row->counts, sample->counters);
    add_latency(row, sample);
    place(&row->placement, memory_node, sample->physical_address);
    add_cpu(row, &summing->recording->machine, sample);
    return id;
}

static const struct line_access *add_to_access(struct summing *summing,
                                               const struct line_sample *sample)
{
    uint32_t offset = (uint32_t)sample->data_address & (summing->report->line_size - 1);
    struct access_draft wanted;
    wanted.key.code_address = sample->code_address;
    wanted.key.offset = offset;
    wanted.key.tid = sample->tid;
    wanted.key.caller = sample->caller;
    size_t known = summing->accesses.count;
    uint32_t id = table_intern(&summing->accesses, &wanted, sizeof wanted.key);
    struct line_access *access = &summing->accesses.items[id].access;
    if (id == known) {
        *access = (struct line_access){.offset = offset,
                                       .site = site_table_add(summing->sites, sample),
                                       .caller = sample->caller,
                                       .thread = {sample->pid, sample->tid, NULL},
                                       .code_address = sample->code_address};
    }
    access->size = MAX(access->size, sample->size);
    access->data_address = sample->data_address;
    access->time = sample->time;
    if (sample->base_distance != NO_DISTANCE) {
        access->base_distance = sample->base_distance;
        access->has_base_distance = true;
    }
    access->is_atomic |= (sample->kind & ACCESS_ATOMIC) != 0;
    access->samples += sample->kind != 0;
    access->reads += (sample->kind & ACCESS_READ) != 0;
    access->writes += (sample->kind & ACCESS_WRITE) != 0;
    access->cost += sample->cost;
    return access;
}

static int compare_times(const void *left, const void *right)
{
    return COMPARE(((const struct line_sample *)left)->time,
                   ((const struct line_sample *)right)->time);
}

static void sort_by_time(line_sample_list *samples)
{
    for (size_t i = 1; i < samples->count; i++) {
        if (samples->items[i].time < samples->items[i - 1].time) {
            vec_sort(samples, compare_times);
            return;
        }
    }
}

static int compare_rows(const void *left, const void *right)
{
    const struct row_draft *a = left, *b = right;
    if (a->row.offset != b->row.offset)
        return COMPARE(a->row.offset, b->row.offset);
    if (a->row.cost != b->row.cost)
        return COMPARE(b->row.cost, a->row.cost);
    return a->tie_break != b->tie_break ? COMPARE(b->tie_break, a->tie_break)
                                        : COMPARE(a->first_seen, b->first_seen);
}

static int compare_accesses(const void *left, const void *right)
{
    const struct line_access *a = left, *b = right;
    if (a->offset != b->offset)
        return COMPARE(a->offset, b->offset);
    if (a->samples != b->samples)
        return COMPARE(b->samples, a->samples);
    if (a->caller.site != b->caller.site)
        return COMPARE(a->caller.site, b->caller.site);
    return a->code_address != b->code_address ? COMPARE(a->code_address, b->code_address)
                                              : COMPARE(a->thread.tid, b->thread.tid);
}

static int compare_nodes(const void *left, const void *right)
{
    return COMPARE(((const struct node_share *)left)->node,
                   ((const struct node_share *)right)->node);
}

static void name_thread(const struct summing *summing, struct c2c_thread *thread, uint64_t time)
{
    thread->name = history_task_name(&summing->recording->history, thread->tid, time, &ALL_TIME);
}

/* Returns where each row went, by its id, to free(). perf hides those with no cost and no store. */
static uint32_t *finish_rows(struct summing *summing, struct c2c_line *line)
{
    counter_set metric = c2c_metric_counters(summing->report->options.metric);
    uint32_t *positions = mem_array(uint32_t, summing->rows.count);
    vec_each(draft, &summing->rows) {
        if (metric & HITM_COUNTERS)
            draft->tie_break = memory_counts_sum(&draft->row.counts, HITM_COUNTERS & ~metric);
    }
    vec_sort(&summing->rows, compare_rows);
    vec_each(draft, &summing->rows) {
        struct c2c_row *row = &draft->row;
        bool is_shown =
            summing->report->method == METHOD_CLOCK || row->cost || row->counts.of[COUNTER_STORES];
        positions[draft->first_seen] = is_shown ? (uint32_t)line->rows.count : NO_ID;
        name_thread(summing, &row->thread, draft->last_time);
        vec_sort(&row->nodes, compare_nodes);
        if (is_shown)
            vec_push(&line->rows, *row);
        else
            row_free(row);
    }
    return positions;
}

void rows_build(struct site_table *sites, struct c2c_line *line, line_sample_list *samples,
                struct id_map *row_of_sample, size_t first_row)
{
    struct summing summing = {
        .sites = sites, .report = sites->report, .recording = sites->report->source->recording};
    uint32_t *row_ids = mem_array(uint32_t, samples->count);
    sort_by_time(samples);
    vec_each(sample, samples) {
        uint64_t physical = sample->physical_address;
        uint32_t node = physical ? node_of_memory(&summing.recording->machine, physical) : NO_ID;
        place(&line->placement, node, physical);
        const struct line_access *access = add_to_access(&summing, sample);
        row_ids[sample - samples->items] = add_to_row(&summing, access, sample, node);
        if (sample->kind)
            vec_push(&line->uses, (struct timed_use){sample->time, sample->tid, access->offset});
    }

    vec_each(draft, &summing.accesses) {
        name_thread(&summing, &draft->access.thread, draft->access.time);
        if (draft->access.samples)
            vec_push(&line->accesses, draft->access);
    }
    vec_sort(&line->accesses, compare_accesses);

    uint32_t *positions = finish_rows(&summing, line);
    vec_each(sample, samples) {
        uint32_t position = positions[row_ids[sample - samples->items]];
        if (sample->takes_chain && position != NO_ID)
            *id_map_at(row_of_sample, sample->identity) = (uint32_t)(first_row + position);
    }
    free(positions);
    free(row_ids);
    table_free(&summing.rows);
    table_free(&summing.accesses);
}

void row_free(struct c2c_row *row)
{
    vec_free(&row->placement.memory_nodes);
    vec_free(&row->cpus);
    vec_each(node, &row->nodes)
        vec_free(&node->cpus);
    vec_free(&row->nodes);
    chains_free(&row->chains);
}
