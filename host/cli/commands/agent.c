#include "agent/agent.h"
#include "cli/board.h"
#include "cli/measure_flags.h"
#include "symbol/file_search.h"

extern const struct command agent_command;

enum {
    /* Not 100, so as not to keep step with work that a timer starts. */
    DEFAULT_FREQUENCY = 99,
    DEFAULT_FOLDER_BYTES = 100 << 20,
};

#define AT(member) FLAG_AT(struct agent_options, member)

static const struct flag flags[] = {
    {'o', "output", "DIR", flag_text, AT(outbox.folder),
     "the folder for the profiles; with --push, where they wait"},
    {0, "max-size", "BYTES", flag_bytes, AT(outbox.most_bytes),
     "the most that the folder holds, before the oldest go (100M)"},
    {0, "interval", "SECONDS", flag_real, AT(outbox.interval_s), "the time in one profile (10)"},
    {0, "push", "URL", flag_text, AT(outbox.server.url), "send them to this Pyroscope server"},
    {0, "service", "NAME", flag_text, AT(outbox.server.service),
     "the service's name there (bareperf)"},
    {0, "label", "NAME=VALUE", flag_each_text, AT(outbox.server.labels),
     "a label on every profile; may be repeated. host is this machine's name by default"},
    {0, "tenant", "ID", flag_text, AT(outbox.server.tenant), "the server's tenant"},
    {0, "token-file", "FILE", flag_text, AT(outbox.server.token_path), "holds a bearer token"},
    {0, "basic-auth-file", "FILE", flag_text, AT(outbox.server.basic_auth_path),
     "holds USER:PASSWORD"},
    {0, "ca-file", "FILE", flag_text, AT(outbox.server.ca_path),
     "the authority of the server's certificate, if the system does not know it"},
    {0, "timeout", "SECONDS", flag_real, AT(outbox.server.timeout_s),
     "how long one push may take (10)"},
    {0, "elf", "FILE", flag_each_text, AT(symbols.elf_paths), "a board's firmware"},
    {0, "symbols", "FILE", flag_text, AT(symbols.listing_path), "an nm listing, in place of --elf"},
    {0},
};

static struct error *check_outbox(struct outbox_options *outbox, char **default_folder)
{
    struct pyroscope_options *server = &outbox->server;
    if (outbox->interval_s < 0.1 || outbox->interval_s > 3600)
        return error_usage("--interval must be from 0.1 seconds to an hour");
    if (server->timeout_s < 0.1 || server->timeout_s > 3600)
        return error_usage("--timeout must be from 0.1 seconds to an hour");
    if (!server->url && (server->service || server->labels.count || server->tenant ||
                         server->token_path || server->basic_auth_path || server->ca_path))
        return error_usage("a service, labels, a tenant and credentials are for --push");
    server->service = server->service ? server->service : "bareperf";
    if (!outbox->folder && server->url)
        outbox->folder = *default_folder = user_cache_path("bareperf", "queue");
    if (!outbox->folder || !*outbox->folder)
        return error_usage("name a folder for the profiles with -o%s",
                           server->url ? "" : ", or a server with --push");
    return NULL;
}

static struct error *check_board(struct agent_options *options)
{
    const struct symbol_options *symbols = &options->symbols;
    if (!symbols->elf_paths.count && !symbols->listing_path)
        return error_usage("profiles carry names, so a board needs --elf or --symbols");
    if ((options->link.gdb || options->link.openocd) && symbols->elf_paths.count)
        options->link.elf_path = symbols->elf_paths.items[0];
    return board_check(&options->measure, NULL);
}

static struct error *check_linux(struct agent_options *options)
{
    struct measure_options *measure = &options->measure;
    if (options->symbols.elf_paths.count || options->symbols.listing_path)
        return error_usage("--elf and --symbols are for a board");
    measure_default_to_all(measure);
    TRY(measure_check(measure, NULL));
    if (measure->call_graph == CALL_GRAPH_DWARF || measure->call_graph == CALL_GRAPH_NONE)
        measure->call_graph = CALL_GRAPH_UNWOUND;
    if (!measure->events.count)
        vec_push(&measure->events, "cpu-clock");
    if (!measure->period && !measure->frequency)
        measure->frequency = DEFAULT_FREQUENCY;
    measure->omits_idle = measure->pauses_to_name = measure->is_stopped_by_request = true;
    return NULL;
}

static struct error *check(struct agent_options *options, char **words, char **default_folder)
{
    TRY(flags_parse(&agent_command, options, words, NULL));
    TRY(check_outbox(&options->outbox, default_folder));
    return (link_is_chosen(&options->link) ? check_board : check_linux)(options);
}

static struct error *run(char **words, int *status)
{
    (void)status;
    struct agent_options options = {
        .outbox = {.most_bytes = DEFAULT_FOLDER_BYTES, .interval_s = 10, .server.timeout_s = 10}};
    char *default_folder = NULL;
    struct error *error = check(&options, words, &default_folder);
    if (!error)
        error = agent_run(&options);
    free(default_folder);
    measure_options_free(&options.measure);
    vec_free(&options.symbols.elf_paths);
    vec_free(&options.outbox.server.labels);
    return error;
}

const struct command agent_command = {
    .name = "agent",
    .summary = "Sample all day, into a folder of pprof profiles or to Pyroscope.",
    .details = "On Linux it samples the whole system's CPU time at 99 Hz with whole stacks, unless "
               "flags say otherwise. SIGTERM or Ctrl-C ends it, after the last profile.",
    .operands = "[FLAGS]",
    .examples = "bareperf agent -o /var/tmp/profiles --max-size 500M\n"
                "bareperf agent --push http://localhost:4040 --service shop --label region=eu\n"
                "bareperf agent -o profiles --serial /dev/ttyUSB0 --elf firmware.elf",
    .flags = FLAG_GROUPS({flags, WHOLE}, {measure_scope_flags, AT(measure)},
                         {measure_event_flags, AT(measure)}, {measure_sampling_flags, AT(measure)},
                         {board_console_flags, AT(link)}, {board_debugger_flags, AT(link)}),
    .run = run,
};
