/*
 * The recording is read twice: for the few samples that make a line shared, and then for all the
 * others. So memory follows the shared lines, and the samples of those that are shown.
 */
#include "c2c/hardware/lines.h"

#include "base/parallel.h"
#include "c2c/overlap.h"

/* The rank of a shared line that is not shown. */
#define HIDDEN (NO_ID - 1)

struct shared_line {
    uint64_t identity;
    uint64_t address; /* the lowest, if processes differ */
    uint64_t cost, tie_break;
    bool has_transfers; /* the others are noted only when all lines are wanted */
};

struct kept_access {
    struct line_sample sample;
    uint32_t line;
};

typedef VEC(struct kept_access) kept_list;

struct search {
    struct c2c_report *report;
    const struct recording *recording;
    counter_set metric, tie_break;
    bool has_split_addresses; /* the kernel's have the top bit set */
    struct worker *workers;
    struct id_map ranks; /* of the shared lines, by identity */
    kept_list *kept;     /* for each slice */
};

struct worker {
    struct sink sink;
    const struct search *search;
    TABLE(struct shared_line) shared;
    struct memory_counts totals, shared_totals;
    uint64_t with_address;
    struct overlap overlap;
    kept_list *kept;
};

/* As in perf, a file is one memory whoever maps it, even privately. */
static uint64_t identify_line(const struct search *search, const struct sample *sample,
                              const struct mapping *mapping)
{
    uint64_t region[3] = {sample->mode};
    uint64_t place = sample->address;
    if (mapping) {
        const struct object *object = &search->recording->history.objects.items[mapping->object];
        bool has_inode = object->inode || object->device;
        bool is_private = sample->mode != MODE_KERNEL && !mapping->is_shared && !has_inode;
        bool has_own_offsets = object->kind == OBJECT_FILE || object->kind == OBJECT_MODULE;
        region[0] = id_pair(is_private ? sample->pid : NO_ID, sample->mode | 4);
        region[1] = object->device;
        region[2] = has_inode || !has_own_offsets ? object->inode : ~(uint64_t)mapping->object;
        place = mapping_offset(mapping, place);
    }
    return line_identity(region, place, search->report->line_size);
}

static const struct mapping *locate(const struct search *search, const struct sample *sample,
                                    enum cpu_mode mode, uint64_t address)
{
    /* Where a recording does not describe the kernel, the reader gives it every address. */
    if (mode == MODE_KERNEL && search->has_split_addresses && address >> 63 == 0)
        return NULL;
    return history_locate(&search->recording->history, mode, sample->pid, address, sample->time);
}

static uint64_t count_bits(counter_set set)
{
    return set ? (uint64_t)__builtin_popcount(set) : 0;
}

static void add_shared(struct worker *worker, const struct shared_line *more)
{
    struct shared_line blank = {.identity = more->identity, .address = more->address};
    uint32_t id = table_intern(&worker->shared, &blank, sizeof blank.identity);
    struct shared_line *line = &worker->shared.items[id];
    line->address = MIN(line->address, more->address);
    line->cost += more->cost;
    line->tie_break += more->tie_break;
    line->has_transfers |= more->has_transfers;
}

static void note_transfer(struct sink *sink, const struct sample *sample)
{
    struct worker *worker = (struct worker *)sink;
    const struct search *search = worker->search;
    counter_set set = counters_of_sample(sample->data_source, sample->address, true);
    if (!(set & TRANSFER_COUNTERS) && !search->report->options.shows_all)
        return;
    const struct mapping *data = locate(search, sample, sample->mode, sample->address);
    add_shared(worker, &(struct shared_line){
                           .identity = identify_line(search, sample, data),
                           .address = sample->address & ~(uint64_t)(search->report->line_size - 1),
                           .cost = count_bits(set & search->metric),
                           .tie_break = count_bits(set & search->tie_break),
                           .has_transfers = set & TRANSFER_COUNTERS,
                       });
}

static struct line_sample describe(const struct search *search, const struct sample *sample,
                                   counter_set set)
{
    /* A locked instruction writes, even where its load was what the hardware sampled. */
    unsigned kind = (set & COUNTER_BIT(LOADS) ? ACCESS_READ : 0) |
                    (set & COUNTER_BIT(STORES) ? ACCESS_WRITE : 0);
    if (kind && set & COUNTER_BIT(LOCKED))
        kind |= ACCESS_WRITE | ACCESS_ATOMIC;
    return (struct line_sample){
        .time = sample->time,
        .code_address = sample->ip,
        .data_address = sample->address,
        .physical_address = sample->physical_address,
        .identity = search->report->has_stacks ? sample_identity(sample) : 0,
        .takes_chain = search->report->options.with_chains,
        .base_distance = NO_DISTANCE,
        .latency = (uint32_t)MIN(sample->weight, UINT32_MAX),
        .counters = set,
        .pid = sample->pid,
        .tid = sample->tid,
        .cpu = sample->cpu,
        .kind = (uint8_t)kind,
        .mode = (uint8_t)sample->mode,
        .cost = (uint8_t)count_bits(set & search->metric),
    };
}

static void count_sample(struct sink *sink, const struct sample *sample)
{
    struct worker *worker = (struct worker *)sink;
    const struct search *search = worker->search;
    const struct mapping *data = locate(search, sample, sample->mode, sample->address);
    /* A sample's mode may be that of a moment after its instruction. */
    bool is_mapped = data && (locate(search, sample, MODE_USER, sample->ip) ||
                              locate(search, sample, MODE_KERNEL, sample->ip));
    counter_set set = counters_of_sample(sample->data_source, sample->address, is_mapped);
    memory_counts_add(&worker->totals, set);
    worker->with_address += sample->address && !(set & COUNTER_BIT(UNPARSABLE));
    overlap_note(&worker->overlap, sample->time, sample->tid, sample->cpu);

    uint32_t rank = id_map_get(&search->ranks, identify_line(search, sample, data));
    if (rank == HIDDEN)
        memory_counts_add(&worker->shared_totals, set);
    else if (rank != NO_ID)
        vec_push(worker->kept, (struct kept_access){describe(search, sample, set), rank});
}

static struct error *read_slice(void *context, size_t slice, unsigned index)
{
    struct search *search = context;
    struct worker *worker = &search->workers[index];
    worker->kept = &search->kept[slice];
    return recording_read_slice(search->recording, slice, &worker->sink);
}

static struct error *read_all(struct search *search,
                              void (*take)(struct sink *sink, const struct sample *sample))
{
    for (unsigned i = 0; i < parallel_worker_count(); i++) {
        search->workers[i].sink = (struct sink){.sample = take, .ignores_stacks = true};
        search->workers[i].search = search;
    }
    return parallel_for(search->recording->slice_count, read_slice, search);
}

static int compare_shared(const void *left, const void *right)
{
    const struct shared_line *a = left, *b = right;
    if (a->cost != b->cost)
        return COMPARE(b->cost, a->cost);
    if (a->tie_break != b->tie_break)
        return COMPARE(b->tie_break, a->tie_break);
    return a->address != b->address ? COMPARE(a->address, b->address)
                                    : COMPARE(a->identity, b->identity);
}

static void rank_lines(struct search *search)
{
    struct c2c_report *report = search->report;
    struct worker *first = search->workers;
    for (unsigned i = 1; i < parallel_worker_count(); i++) {
        vec_each(line, &search->workers[i].shared)
            add_shared(first, line);
        table_free(&search->workers[i].shared);
    }
    vec_each(line, &first->shared) {
        report->total_cost += line->cost;
        report->shared_line_count += line->has_transfers;
    }

    /* Only the lines that are shown need an order. */
    VEC(struct shared_line) shown = {0};
    uint64_t least_cost = report->options.shows_all ? 0 : MAX(1, (report->total_cost + 999) / 1000);
    vec_each(line, &first->shared) {
        if (line->cost >= least_cost && !report->options.omits_lines)
            vec_push(&shown, *line);
        else if (line->has_transfers)
            *id_map_at(&search->ranks, line->identity) = HIDDEN;
    }
    table_free(&first->shared);
    vec_sort(&shown, compare_shared);
    vec_each(line, &shown) {
        *id_map_at(&search->ranks, line->identity) = (uint32_t)report->lines.count;
        vec_push(&report->lines,
                 (struct c2c_line){.address = line->address, .cost = line->cost, .line_count = 1});
    }
    vec_free(&shown);
}

static void gather(struct search *search, samples_by_line *samples)
{
    struct c2c_report *report = search->report;
    for (size_t i = 0; i < report->lines.count; i++)
        vec_add(samples);
    for (size_t slice = 0; slice < search->recording->slice_count; slice++) {
        vec_each(access, &search->kept[slice]) {
            memory_counts_add(&report->lines.items[access->line].counts, access->sample.counters);
            vec_push(&samples->items[access->line], access->sample);
        }
        vec_free(&search->kept[slice]);
    }
    vec_each(line, &report->lines) {
        if (memory_counts_sum(&line->counts, TRANSFER_COUNTERS))
            memory_counts_merge(&report->shared_totals, &line->counts);
    }
    struct overlap overlap = {0};
    for (unsigned i = 0; i < parallel_worker_count(); i++) {
        struct worker *worker = &search->workers[i];
        memory_counts_merge(&report->totals, &worker->totals);
        memory_counts_merge(&report->shared_totals, &worker->shared_totals);
        report->coverage.with_address += worker->with_address;
        report->lost += worker->sink.unreadable;
        overlap_absorb(&overlap, &worker->overlap);
        table_free(&worker->shared);
    }
    report->coverage.samples = report->totals.of[COUNTER_RECORDS];
    overlap_finish(&overlap, &report->coverage);
}

struct error *hardware_find_lines(struct c2c_report *report, samples_by_line *samples)
{
    counter_set metric = c2c_metric_counters(report->options.metric);
    struct search search = {
        .report = report,
        .recording = report->source->recording,
        .metric = metric,
        .has_split_addresses = instruction_set_is_known(report->source->recording->machine.arch),
        .tie_break = metric & HITM_COUNTERS ? HITM_COUNTERS & ~metric : 0,
        .workers = mem_array(struct worker, parallel_worker_count()),
        .kept = mem_array(kept_list, report->source->recording->slice_count),
    };
    struct error *error = read_all(&search, note_transfer);
    if (!error) {
        rank_lines(&search);
        error = read_all(&search, count_sample);
    }
    gather(&search, samples);
    id_map_free(&search.ranks);
    free(search.kept);
    free(search.workers);
    return error;
}
