#include "record/linux/machine_features.h"

#include "base/text.h"
#include "read/perf/format.h"
#include "record/linux/kernel_files.h"
#include "record/linux/tracefs.h"
#include "write/header_features.h"

#include <sys/utsname.h>
#include <unistd.h>

#define NODES "/sys/devices/system/node"
#define CACHES "/sys/devices/system/cpu/cpu0/cache"

/* Frees the text, which may be NULL. */
static void write_owned_string(struct out *out, char *text)
{
    feature_write_string(out, text ? text : "");
    free(text);
}

static void write_cpu_model(struct out *out)
{
    char *information = kernel_text("/proc/cpuinfo");
    const char *model = kernel_field(information, "model name");
    if (model)
        feature_write_text(out, model, strcspn(model, "\n"));
    free(information);
}

static uint64_t kilobytes_after(const char *text, const char *label)
{
    const char *found = text ? strstr(text, label) : NULL;
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

static void write_nodes(struct out *out)
{
    id_list nodes = {0};
    kernel_id_ranges(&nodes, NODES "/online");
    if (nodes.count)
        out_u32(out, (uint32_t)nodes.count);
    vec_each(node, &nodes) {
        char *memory = kernel_text(NODES "/node%u/meminfo", *node);
        out_u32(out, *node);
        out_u64(out, kilobytes_after(memory, "MemTotal:"));
        out_u64(out, kilobytes_after(memory, "MemFree:"));
        write_owned_string(out, kernel_text(NODES "/node%u/cpulist", *node));
        free(memory);
    }
    vec_free(&nodes);
}

static void write_memory_blocks(uint32_t node, struct out *out)
{
    struct arena texts = {0};
    text_list names = {0};
    VEC(uint64_t) bitmap = {0};
    kernel_entries(&names, &texts, NODES "/node%u", node);
    vec_each(name, &names) {
        uint64_t block;
        if (!text_starts_with(*name, "memory") || !text_to_number(*name + strlen("memory"), &block))
            continue;
        while (bitmap.count <= block / 64)
            vec_add(&bitmap);
        bitmap.items[block / 64] |= 1ULL << block % 64;
    }
    out_u64(out, node);
    out_u64(out, bitmap.count * 64);
    out_u64(out, bitmap.count * 64);
    out_bytes(out, bitmap.items, bitmap.count * sizeof *bitmap.items);
    vec_free(&bitmap);
    vec_free(&names);
    arena_free(&texts);
}

/* Which node each physical address belongs to, if any sample will have one. */
static void write_memory_topology(const written_event_list *events, struct out *out)
{
    bool is_needed = false;
    vec_each(event, events)
        is_needed |= (event->attr.sample_type & PERF_SAMPLE_PHYS_ADDR) != 0;
    char *block_size =
        is_needed ? kernel_text("/sys/devices/system/memory/block_size_bytes") : NULL;
    if (!block_size)
        return;
    id_list nodes = {0};
    kernel_id_ranges(&nodes, NODES "/online");
    out_u64(out, 1); /* the version */
    out_u64(out, strtoull(block_size, NULL, 16));
    out_u64(out, nodes.count);
    vec_each(node, &nodes)
        write_memory_blocks(*node, out);
    vec_free(&nodes);
    free(block_size);
}

/* Those of the first CPU. */
static void write_caches(struct out *out)
{
    static const char *const numbers[] = {"level", "coherency_line_size", "number_of_sets",
                                          "ways_of_associativity"};
    static const char *const texts[] = {"type", "size", "shared_cpu_list"};
    uint32_t count = 0;
    while (kernel_number(-1, CACHES "/index%u/coherency_line_size", count) >= 0)
        count++;
    if (!count)
        return;
    out_u32(out, 1); /* the version */
    out_u32(out, count);
    for (uint32_t cache = 0; cache < count; cache++) {
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            out_u32(out, (uint32_t)kernel_number(0, CACHES "/index%u/%s", cache, numbers[i]));
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            write_owned_string(out, kernel_text(CACHES "/index%u/%s", cache, texts[i]));
    }
}

static void write_tracing_file(struct out *out, const char *root, const char *folder,
                               const char *name)
{
    char *text = kernel_text("%s/events/%s/%s", root, folder, name);
    out_u64(out, text ? strlen(text) + 1 : 0);
    if (text)
        out_format(out, "%s\n", text);
    free(text);
}

/* The layouts of the tracepoints' records, in trace-cmd's format. */
static void write_tracing_data(const written_event_list *events, struct out *out)
{
    static const char magic[] = "\027\010\104tracing0.6";
    uint32_t count = 0;
    vec_each(event, events)
        count += event->tracepoint != NULL;
    const char *root = NULL;
    if (count)
        error_free(tracefs_root(&root));
    if (!root)
        return;
    out_bytes(out, magic, sizeof magic);
    out_char(out, HOST_IS_BIG_ENDIAN);
    out_char(out, sizeof(long));
    out_u32(out, (uint32_t)getpagesize());
    out_bytes(out, "header_page", sizeof "header_page");
    write_tracing_file(out, root, ".", "header_page");
    out_bytes(out, "header_event", sizeof "header_event");
    write_tracing_file(out, root, ".", "header_event");
    out_u32(out, 0); /* ftrace's own events */

    out_u32(out, count); /* subsystems, each with one event */
    vec_each(event, events) {
        if (!event->tracepoint)
            continue;
        out_bytes(out, event->tracepoint, strcspn(event->tracepoint, "/"));
        out_char(out, '\0');
        out_u32(out, 1);
        write_tracing_file(out, root, event->tracepoint, "format");
    }
    out_u32(out, 0); /* kallsyms */
    out_u32(out, 0); /* printk formats */
    out_u64(out, 0); /* task names */
}

void describe_this_machine(unsigned feature, const written_event_list *events, struct out *body)
{
    struct utsname system = {0};
    if (feature >= PERF_FEATURE_HOSTNAME && feature <= PERF_FEATURE_ARCH)
        uname(&system);
    switch (feature) {
    case PERF_FEATURE_TRACING_DATA:
        write_tracing_data(events, body);
        break;
    case PERF_FEATURE_HOSTNAME:
        feature_write_string(body, system.nodename);
        break;
    case PERF_FEATURE_OSRELEASE:
        feature_write_string(body, system.release);
        break;
    case PERF_FEATURE_VERSION:
        feature_write_string(body, "bareperf " BAREPERF_VERSION);
        break;
    case PERF_FEATURE_ARCH:
        feature_write_string(body, system.machine);
        break;
    case PERF_FEATURE_NRCPUS:
        out_u32(body, (uint32_t)sysconf(_SC_NPROCESSORS_CONF));
        out_u32(body, (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
        break;
    case PERF_FEATURE_CPUDESC:
        write_cpu_model(body);
        break;
    case PERF_FEATURE_NUMA_TOPOLOGY:
        write_nodes(body);
        break;
    case PERF_FEATURE_MEM_TOPOLOGY:
        write_memory_topology(events, body);
        break;
    case PERF_FEATURE_CACHE:
        write_caches(body);
        break;
    default:
        break;
    }
}
