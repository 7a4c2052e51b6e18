#include "cli/measure_flags.h"

#include "base/notice.h"
#include "base/text.h"
#include "read/invocation.h"
#include "record/linux/event.h"
#include "record/linux/kernel_files.h"
#include "record/linux/sampling.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    /* Of los_perf.h, whose names clash with Linux's. */
    WHOLE_SAMPLE_MASK = 0xff,
    CALL_CHAIN_BIT = 0x40,

    HIGHEST_COMPRESSION_LEVEL = 22,
};

/* Pieces of the command line last as long as it does. */
static struct arena pieces;

static struct error *set_events(void *target, const char *value)
{
    struct measure_options *options = target;
    options->latest_events = options->events.count;
    const char *next = value;
    do {
        size_t length = events_item_length(next);
        if (!length)
            return error_usage("'%s' has an empty item", value);
        vec_push(&options->events, arena_copy(&pieces, next, length));
        next += length;
    } while (*next++);
    return NULL;
}

static struct error *set_filter(void *target, const char *value)
{
    struct measure_options *options = target;
    if (!options->events.count)
        return error_usage("must follow the -e of a tracepoint");
    vec_push(&options->filters,
             (struct event_filter){options->latest_events, options->events.count, value});
    return NULL;
}

static struct error *set_cgroup(void *target, const char *value)
{
    const char **cgroup = target;
    if (!*value || *cgroup || strchr(value, ','))
        return error_usage("takes one cgroup, for all the events");
    *cgroup = value;
    return NULL;
}

static struct error *set_delay(void *target, const char *value)
{
    uint64_t *delay_ms = target;
    if (!text_to_number(value, delay_ms) || *delay_ms > UINT32_MAX)
        return error_usage("'%s' is not a number of milliseconds", value);
    return NULL;
}

/* As in LiteOS-A, a leading 0 means octal. */
static struct error *parse_number(const char *value, uint64_t *number)
{
    if (value[0] != '0' || value[strspn(value, "01234567")])
        return flag_number(number, value);
    *number = strtoull(value, NULL, 8);
    return NULL;
}

struct error *flag_positive(void *target, const char *value)
{
    TRY(parse_number(value, target));
    return *(uint64_t *)target ? NULL : error_usage("must be 1 or more");
}

static struct error *set_period(void *target, const char *value)
{
    struct measure_options *options = target;
    if (strchr(value, ','))
        return error_usage("'%s' is not a period; to attach to processes, use -P", value);
    options->may_mean_pid = true;
    return flag_positive(&options->period, value);
}

static struct error *set_frequency(void *target, const char *value)
{
    return flag_positive(target, text_equals(value, "max") ? "1000000" : value);
}

static const char *const prescaler_values[] = {"0", "1"};

static struct error *set_prescaler(void *target, const char *value)
{
    size_t index;
    TRY(error_within(flag_choice(value, prescaler_values, COUNT_OF(prescaler_values), &index),
                     "sets the prescaler, unlike perf's -d"));
    *(bool *)target = index;
    return NULL;
}

static struct error *set_sample_mask(void *target, const char *value)
{
    struct measure_options *options = target;
    uint64_t mask;
    TRY(parse_number(value, &mask));
    if (mask > WHOLE_SAMPLE_MASK)
        return error_usage("'%s' has bits outside 0x%x", value, WHOLE_SAMPLE_MASK);
    options->has_sample_mask = true;
    options->sample_mask = (uint32_t)mask;
    if ((mask & CALL_CHAIN_BIT) && options->call_graph == CALL_GRAPH_NONE)
        options->call_graph = CALL_GRAPH_UNWOUND;
    return NULL;
}

/* A number with K, M or G after it is in those units, and a bare one in `unit`. */
static struct error *parse_size(const char *value, uint64_t unit, uint64_t *bytes)
{
    size_t digits = strspn(value, "0123456789");
    int suffix = toupper((unsigned char)value[digits]);
    unit = suffix == 'G'   ? 1 << 30
           : suffix == 'M' ? 1 << 20
           : suffix == 'K' ? 1 << 10
           : suffix == 'B' ? 1
           : suffix        ? 0
                           : unit;
    if (!unit || (suffix && value[digits + 1]) ||
        !text_to_number(arena_copy(&pieces, value, digits), bytes) || !*bytes ||
        __builtin_mul_overflow(*bytes, unit, bytes))
        return error_usage("'%s' is not a size such as 512K or 4M", value);
    return NULL;
}

struct error *flag_bytes(void *target, const char *value)
{
    return parse_size(value, 1, target);
}

static struct error *set_ring_size(void *target, const char *value)
{
    return parse_size(value, (uint64_t)getpagesize(), target);
}

static struct error *set_stack_size(void *target, const char *value)
{
    TRY(parse_size(value, 1, target));
    if (*(uint64_t *)target > UINT16_MAX + 1)
        return error_usage("the kernel copies at most %dK of a stack", MAX_STACK_BYTES / 1024);
    return NULL;
}

static struct error *set_unwinding(void *target, const char *value)
{
    (void)value;
    enum call_graph *call_graph = target;
    if (*call_graph == CALL_GRAPH_NONE)
        *call_graph = CALL_GRAPH_UNWOUND;
    return NULL;
}

static const char *const call_graph_methods[] = {[CALL_GRAPH_NONE] = "none",
                                                 [CALL_GRAPH_UNWOUND] = "unwind",
                                                 [CALL_GRAPH_FP] = "fp",
                                                 [CALL_GRAPH_DWARF] = "dwarf"};

static struct error *set_call_graph(void *target, const char *value)
{
    struct measure_options *options = target;
    size_t length = strcspn(value, ",");
    size_t index;
    TRY(flag_choice(arena_copy(&pieces, value, length), call_graph_methods,
                    COUNT_OF(call_graph_methods), &index));
    options->call_graph = (enum call_graph)index;
    if (!value[length])
        return NULL;
    return index == CALL_GRAPH_FP
               ? error_usage("fp takes no depth; kernel.perf_event_max_stack sets it")
               : set_stack_size(&options->stack_bytes, value + length + 1);
}

static struct error *set_compression(void *target, const char *value)
{
    uint64_t level = 1;
    if (value)
        TRY(flag_positive(&level, value));
    if (level > HIGHEST_COMPRESSION_LEVEL)
        return error_usage("the highest level is %d", HIGHEST_COMPRESSION_LEVEL);
    *(unsigned *)target = (unsigned)level;
    return NULL;
}

static struct error *set_timeline(void *target, const char *value)
{
    (void)value;
    struct measure_options *options = target;
    options->wants_timeline = options->wants_switches = true;
    return NULL;
}

#define AT(member) FLAG_AT(struct measure_options, member)

const struct flag measure_scope_flags[] = {
    {'P', "pid", "PIDS", flag_ids, AT(pids), "measure these running processes"},
    {'t', "tid", "IDS", flag_ids, AT(tids), "measure these running threads"},
    {0, "name", "NAMES", flag_names, AT(choice.names), "measure the running processes so named"},
    {'u', "uid|user", "USER", flag_text, AT(choice.user), "measure this user's running processes"},
    {'G', "cgroup|unit", "NAME", set_cgroup, AT(choice.cgroup),
     "measure this cgroup or systemd unit"},
    {0, "with-children", NULL, flag_true, AT(choice.has_children),
     "also measure the children that those processes already have"},
    {'a', "all-cpus", NULL, flag_true, AT(is_system_wide), "measure everything that runs"},
    {'C', "cpu", "IDS", flag_ids, AT(cpus), "measure on these CPUs only"},
    {0, "no-inherit", NULL, flag_true, AT(omits_children),
     "leave out threads and children that start later"},
    {0, "duration", "SECONDS", flag_real, AT(duration_s), "stop after this time"},
    {0},
};

const struct flag measure_event_flags[] = {
    {'e', "event", "EVENTS", set_events, WHOLE,
     "the events, with commas between; see 'bareperf list'"},
    {0, "filter", "CONDITION", set_filter, WHOLE,
     "for the tracepoints of the -e before it, such as 'fd == 2'"},
    {'p', "period", "N", set_period, WHOLE,
     "events between samples: microseconds for clock, nanoseconds for cpu-clock"},
    {'c', "count", "N", flag_positive, AT(period), "the same as -p"},
    {'d', "prescale", "0|1", set_prescaler, AT(is_prescaled),
     "1 multiplies a period of cycles by 64", CHOICES(prescaler_values)},
    {0},
};

const struct flag measure_sampling_flags[] = {
    {'F', "freq", "N", set_frequency, AT(frequency), "samples a second, or 'max'"},
    {'g', NULL, NULL, set_unwinding, AT(call_graph),
     "record whole call chains, with or without frame pointers"},
    {0, "call-graph", "METHOD", set_call_graph, WHOLE,
     "unwind (as -g does), fp (frame pointers) or dwarf[,BYTES] (keep stack memory)",
     CHOICES(call_graph_methods)},
    {0, "stack-size", "BYTES", set_stack_size, AT(stack_bytes),
     "how much of the stack each sample copies, up to 63K"},
    {'s', "sample-mask", "MASK", set_sample_mask, WHOLE,
     "the fields of a sample, as in LiteOS-A; 0x40 is the call chain"},
    {'m', "mmap-pages", "PAGES", set_ring_size, AT(ring_bytes),
     "the size of each CPU's ring, in pages or with K or M"},
    {0},
};

const struct flag measure_file_flags[] = {
    {'o', "output", "FILE", flag_text, AT(output),
     "where the recording goes, instead of perf.data; - is standard output"},
    {'z', "compression-level", "[LEVEL]", set_compression, AT(compression_level),
     "compress with zstd; a level (1) is attached, as in -z3"},
    {'N', "no-buildid-cache", NULL, flag_true, AT(keeps_no_files),
     "do not keep the copies that give names to programs after a rebuild"},
    {'q', "quiet", NULL, flag_true, AT(is_quiet), "print only warnings and errors"},
    /* Habits from perf that ask for what happens here anyway. */
    {0, "no-bpf-event", NULL, flag_ignored, NOWHERE, NULL},
    {0, "sample-cpu", NULL, flag_ignored, NOWHERE, NULL},
    {'B', "no-buildid", NULL, flag_ignored, NOWHERE, NULL},
    {'T', "timestamp", NULL, flag_ignored, NOWHERE, NULL},
    {0},
};

const struct flag measure_mode_flags[] = {
    {0, "off-cpu", NULL, flag_true, AT(wants_off_cpu),
     "also record where threads wait, as the event offcpu-time"},
    {0, "switch-events", NULL, flag_true, AT(wants_switches), "also record each context switch"},
    {0, "timeline", NULL, set_timeline, WHOLE,
     "also record spans, switches, waits and wake-ups, for 'bareperf latency'"},
    {'D', "delay", "MS", set_delay, AT(delay_ms), "take no samples for this long at the start"},
    {'b', "branch-any", NULL, flag_true, AT(wants_branches),
     "also record the CPU's last branches, for 'perf report -b'"},
    {0, "timer", NULL, flag_true, AT(uses_timer),
     "sample through ptrace, where perf_event_open is forbidden"},
    {0},
};

/* With Linux perf, "-p 1234 sleep 10" measures process 1234 for ten seconds. */
static void warn_of_attaching_habit(struct measure_options *options)
{
    struct task_stat stat;
    if (!text_equals(text_base_name(options->command[0]), "sleep") || options->period >= NO_ID ||
        !task_read_stat((uint32_t)options->period, &stat))
        return;
    options->meant_pid = (uint32_t)options->period;
    notice_warning("-p sets the period, so this measures sleep; to attach to %s, use -P %u",
                   stat.name, options->meant_pid);
}

text_list measure_keep_words(const char *name, char **words)
{
    text_list typed = {0};
    vec_push(&typed, name);
    for (; *words; words++)
        vec_push(&typed, *words);
    return typed;
}

void measure_tell_meant_command(const struct measure_options *options, text_list *typed)
{
    if (options->meant_pid)
        invocation_warn_of_attaching(program_invocation_name, typed->items, typed->count,
                                     options->meant_pid);
    vec_free(typed);
}

/* A lone -p is left for measure_check(), which explains that it does not attach. */
void measure_default_to_all(struct measure_options *options)
{
    bool may_mean_pid = options->period && !options->events.count;
    options->is_system_wide |=
        !measure_names_tasks(options) && !options->cpus.count && !may_mean_pid;
}

static struct error *check_choice(struct measure_options *options)
{
    bool chooses = measure_chooses_processes(options);
    if (chooses && (options->pids.count || options->tids.count))
        return error_usage("--name, -u and -G choose processes, so they cannot go with -P or -t");
    if (options->choice.has_children && (options->tids.count || !(chooses || options->pids.count)))
        return error_usage("--with-children needs -P, --name, -u or -G, and no -t");
    /* Linux perf wants -a beside -G. */
    options->is_system_wide &= !chooses;
    return NULL;
}

struct error *measure_check(struct measure_options *options, char **operands)
{
    options->command = operands && *operands ? operands : NULL;
    TRY(check_choice(options));
    bool names_tasks = measure_names_tasks(options);
    bool names_cpus = options->is_system_wide || options->cpus.count;
    if (!options->command && !names_tasks && !names_cpus) {
        if (options->may_mean_pid)
            return error_usage("-p sets the period; to attach to process %" PRIu64
                               ", use -P %" PRIu64,
                               options->period, options->period);
        return error_usage("name a command to run, or what to measure with -P, -t or -a");
    }
    if (options->may_mean_pid && !names_tasks && !names_cpus)
        warn_of_attaching_habit(options);
    if (names_tasks && options->is_system_wide)
        return error_usage("-a measures everything, so it cannot go with -P or -t");
    if (options->period && options->frequency)
        return error_usage("give a period (-p, -c) or a frequency (-F), not both");
    return NULL;
}
