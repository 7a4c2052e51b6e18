#include "base/notice.h"
#include "base/text.h"
#include "cli/c2c.h"
#include "cli/measure_flags.h"
#include "record/c2c/events.h"
#include "record/c2c/prober.h"

struct request {
    struct measure_options options;
    struct memory_request memory;
    bool omits_traps;
};

#define AT(member) FLAG_AT(struct request, member)

static const struct flag flags[] = {
    {'e', "event", "NAMES", flag_names, AT(memory.names),
     "what to sample; '-e list' shows what this machine has (the best of them)"},
    {'l', "ldlat", "CYCLES", flag_number, AT(memory.least_cycles),
     "hardware samples only the loads that take this long (30)"},
    {'u', "all-user", NULL, flag_true, AT(memory.only_user), "sample only user mode"},
    {'k', "all-kernel", NULL, flag_true, AT(memory.only_kernel),
     "sample only the kernel, which needs the hardware"},
    {'c', "count", "N", flag_number, AT(options.period),
     "sample every N events, or every N nanoseconds of the clock (500000)"},
    {0, "no-traps", NULL, flag_true, AT(omits_traps),
     "with the clock, set no breakpoints or watchpoints, which a debugger may need"},
    {'v', "verbose", NULL, flag_ignored, NOWHERE, NULL},
    {0, "pmu-root", "DIR", flag_text, AT(memory.pmu_root), NULL},
    {0},
};

static struct error *parse(struct request *request, char **words, char ***operands)
{
    struct memory_request *memory = &request->memory;
    TRY(flags_parse(&c2c_record_command, request, words, operands));
    if (memory->only_user && memory->only_kernel)
        return error_usage("-u and -k exclude each other; without either, both are sampled");
    return NULL;
}

static bool names_only(const struct request *request, const char *name)
{
    const text_list *names = &request->memory.names;
    return names->count == 1 && text_equals(names->items[0], name);
}

static struct error *list_events(const struct request *request)
{
    struct out out;
    TRY(out_open(&out, NULL));
    memory_events_list(&request->memory, &out);
    return out_close(&out);
}

/* `why` the hardware is not used, or NULL if the clock was asked for. */
static struct error *record_clock(struct request *request, const char *why, int *status)
{
    if (request->memory.only_kernel)
        return why ? error_new("-k needs memory-sampling hardware, but %s", why)
                   : error_usage("-k needs memory-sampling hardware, not the clock");
    if (why && !request->options.is_quiet)
        notice_note("%s, so the clock is sampled, and addresses come from the instructions", why);
    event_list events = {0};
    struct error *error = clock_events_add(&events, &request->options);
    if (!error)
        error =
            prober_record((struct recorder_setup){.options = &request->options, .events = &events},
                          !request->omits_traps, status);
    events_free(&events);
    return error;
}

static struct error *record(struct request *request, event_list *events, int *status)
{
    if (names_only(request, CLOCK_EVENT_NAME))
        return record_clock(request, NULL, status);
    const struct measure_options *options = &request->options;
    request->memory.period = options->period;
    request->memory.rules_out_spe =
        options->call_graph || options->is_system_wide || options->cpus.count;
    const char *why_not;
    TRY(memory_events_add(events, &request->memory, &why_not));
    if (!events->count)
        return record_clock(request, why_not, status);

    struct error *error = recorder_run(
        &(struct recorder_setup){.options = &request->options, .events = events}, status);
    /* An event that the kernel refuses fails before the command has started. */
    if (!error || request->memory.names.count || !text_starts_with(error->message, "cannot sample"))
        return error;
    struct error *result = record_clock(request, error->message, status);
    error_free(error);
    return result;
}

static struct error *run(char **words, int *status)
{
    struct request request = {.memory = memory_request_default()};
    event_list events = {0};
    char **operands;
    struct error *error = parse(&request, words, &operands);
    bool lists = names_only(&request, "list");
    if (!error)
        error = lists ? list_events(&request) : measure_check(&request.options, operands);
    if (!error && !lists)
        error = record(&request, &events, status);
    events_free(&events);
    vec_free(&request.memory.names);
    measure_options_free(&request.options);
    return error;
}

const struct command c2c_record_command = {
    .name = "c2c record",
    .summary = "Sample memory accesses, with the CPU's hardware for that or else with the clock.",
    .operands = "[FLAGS] [--] [COMMAND...]",
    .examples = "bareperf c2c record ./server --port 8080\n"
                "bareperf c2c record -g -P 1234 --duration 10\n"
                "bareperf c2c record -e list",
    .runs_a_program = true,
    .flags = FLAG_GROUPS({flags, WHOLE}, {measure_sampling_flags, AT(options)},
                         {measure_scope_flags, AT(options)}, {measure_file_flags, AT(options)}),
    .run = run,
};
