/* The features of perf.data: what the recorder noted about the machine and the events. */
#include "base/text.h"
#include "read/perf/file.h"
#include "read/perf/registers.h"
#include "read/perf/tracepoints.h"

enum {
    MAX_CPUS = 1 << 16,
    MAX_NODES = 1 << 12,
    MAX_MEMORY_RANGES = 1 << 20,
};

static const char *read_string(struct perf_file *file, struct cursor *data)
{
    struct cursor text = cursor_part(data, cursor_u32(data));
    return names_add_bytes(&file->recording->history.names, (const char *)text.data, text.size);
}

static const char *read_command_line(struct perf_file *file, struct cursor *data)
{
    struct out line = {0};
    text_list *words = &file->recording->machine.command_words;
    words->count = 0;
    for (uint32_t left = cursor_u32(data); left && !data->overran; left--) {
        vec_push(words, read_string(file, data));
        out_format(&line, "%s%s", line.size ? " " : "", *vec_last(words));
    }
    const char *text = names_add(&file->recording->history.names, out_string(&line));
    out_abandon(&line);
    return text;
}

static void read_event_names(struct perf_file *file, struct cursor *data)
{
    uint32_t count = cursor_u32(data);
    uint32_t attr_size = cursor_u32(data);
    for (uint32_t position = 0; position < count && !data->overran; position++) {
        cursor_take(data, attr_size);
        uint32_t id_count = cursor_u32(data);
        const char *name = read_string(file, data);
        struct cursor ids = cursor_part(data, 8 * (uint64_t)id_count);
        uint32_t event = id_count ? id_map_get(&file->event_of_id, cursor_u64(&ids)) : position;
        if (!data->overran && event < file->events.count && *name)
            file->events.items[event].name = name;
    }
}

/* `list` is such as "0-3,8". All nodes together may name `budget` CPUs. */
static void assign_cpus(id_list *node_of_cpu, const char *list, uint32_t node, size_t *budget)
{
    while (*list >= '0' && *list <= '9') {
        char *end;
        uint64_t cpu = strtoull(list, &end, 10);
        uint64_t last = *end == '-' ? strtoull(end + 1, &end, 10) : cpu;
        for (; cpu <= last && cpu < MAX_CPUS && *budget; cpu++, --*budget) {
            while (node_of_cpu->count <= cpu)
                vec_push(node_of_cpu, NO_ID);
            node_of_cpu->items[cpu] = node;
        }
        list = end + (*end == ',');
    }
}

static void read_nodes(struct perf_file *file, struct cursor *data)
{
    struct machine *machine = &file->recording->machine;
    machine->node_ids.count = machine->node_of_cpu.count = 0;
    uint32_t count = cursor_u32(data);
    size_t budget = MAX_CPUS;
    for (uint32_t node = 0; node < MIN(count, MAX_NODES); node++) {
        uint32_t id = cursor_u32(data);
        cursor_take(data, 16); /* total and free memory */
        const char *cpus = read_string(file, data);
        if (data->overran)
            return;
        vec_push(&machine->node_ids, id);
        assign_cpus(&machine->node_of_cpu, cpus, node, &budget);
    }
}

static int compare_ranges(const void *left, const void *right)
{
    return COMPARE(((const struct memory_range *)left)->start,
                   ((const struct memory_range *)right)->start);
}

/* Each node has a bit for each block of physical memory. */
static void read_memory_ranges(struct machine *machine, struct cursor *data)
{
    uint64_t version = cursor_u64(data), block_size = cursor_u64(data);
    machine->memory_ranges.count = 0;
    for (uint64_t left = version == 1 ? cursor_u64(data) : 0; left && !data->overran; left--) {
        uint32_t node = (uint32_t)cursor_u64(data);
        cursor_u64(data); /* the number of bits, which comes again */
        uint64_t bit_count = cursor_u64(data), word = 0;
        for (uint64_t bit = 0; bit < bit_count && !data->overran; bit++) {
            word = bit % 64 ? word >> 1 : cursor_u64(data);
            struct memory_range *last =
                machine->memory_ranges.count ? vec_last(&machine->memory_ranges) : NULL;
            if (word & 1 && last && last->node == node && last->end == bit * block_size)
                last->end += block_size;
            else if (word & 1 && machine->memory_ranges.count < MAX_MEMORY_RANGES)
                vec_push(&machine->memory_ranges,
                         (struct memory_range){bit * block_size, (bit + 1) * block_size, node});
        }
    }
    vec_sort(&machine->memory_ranges, compare_ranges);
}

/* That of the first level-1 cache that holds data. */
static uint32_t read_line_size(struct perf_file *file, struct cursor *data)
{
    if (cursor_u32(data) != 1) /* the feature's version */
        return 0;
    for (uint32_t left = cursor_u32(data); left && !data->overran; left--) {
        uint32_t level = cursor_u32(data);
        uint32_t line_size = cursor_u32(data);
        cursor_take(data, 8); /* sets and ways */
        const char *type = read_string(file, data);
        read_string(file, data); /* size */
        read_string(file, data); /* CPUs */
        if (!data->overran && level == 1 && !text_equals(type, "Instruction"))
            return line_size;
    }
    return 0;
}

void perf_read_feature(struct perf_file *file, uint64_t feature, struct cursor data)
{
    struct machine *machine = &file->recording->machine;
    struct perf_record entry;
    switch (feature) {
    case PERF_FEATURE_TRACING_DATA:
        perf_tracepoints_free(file->tracepoints);
        file->tracepoints = perf_tracepoints_new((struct bytes){data.data, data.size});
        break;
    case PERF_FEATURE_BUILD_ID:
        while (perf_record_next(&data, &entry))
            perf_build_ids_add(&file->build_ids, &entry);
        break;
    case PERF_FEATURE_HOSTNAME:
        machine->host_name = read_string(file, &data);
        break;
    case PERF_FEATURE_OSRELEASE:
        machine->kernel_release = read_string(file, &data);
        break;
    case PERF_FEATURE_VERSION:
        file->is_ours = text_starts_with(read_string(file, &data), "bareperf");
        break;
    case PERF_FEATURE_ARCH:
        machine->arch = perf_arch_from_name(read_string(file, &data));
        break;
    case PERF_FEATURE_NRCPUS:
        machine->cpu_count = cursor_u32(&data);
        machine->cpu_count = MIN(machine->cpu_count, MAX_CPUS);
        break;
    case PERF_FEATURE_CPUDESC:
        machine->cpu_model = read_string(file, &data);
        break;
    case PERF_FEATURE_CMDLINE:
        machine->command_line = read_command_line(file, &data);
        break;
    case PERF_FEATURE_EVENT_DESC:
        read_event_names(file, &data);
        break;
    case PERF_FEATURE_NUMA_TOPOLOGY:
        read_nodes(file, &data);
        break;
    case PERF_FEATURE_MEM_TOPOLOGY:
        read_memory_ranges(machine, &data);
        break;
    case PERF_FEATURE_CPUID:
        file->spe.midr = strtoull(read_string(file, &data), NULL, 16);
        break;
    case PERF_FEATURE_CACHE:
        machine->cache_line_size = read_line_size(file, &data);
        break;
    default:
        simpleperf_read_feature(file, feature, data);
        break;
    }
}
