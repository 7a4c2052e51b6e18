#include "cli/measure_flags.h"
#include "record/run/recorder.h"

extern const struct command record_command;

static struct error *run(char **words, int *status)
{
    struct measure_options options = {0};
    flag_list flags = {0};
    measure_add_event_flags(&options, &flags);
    measure_add_sampling_flags(&options, &flags);
    measure_add_scope_flags(&options, &flags);
    measure_add_file_flags(&options, &flags);
    flags_add(&flags,
              {0, "off-cpu", NULL, flag_true, &options.wants_off_cpu,
               "also record where threads wait, as the event offcpu-time"},
              {0, "switch-events", NULL, flag_true, &options.wants_switches,
               "also record each context switch, for a timeline"},
              {0, "timer", NULL, flag_true, &options.uses_timer,
               "sample through ptrace, where perf_event_open is forbidden"});
    char **operands;
    struct error *error = flags_parse(&record_command, &flags, words, &operands);
    if (!error)
        error = measure_check(&options, operands);
    if (!error)
        error = recorder_run(&(struct recorder_setup){.options = &options}, status);
    measure_options_free(&options);
    return error;
}

const struct command record_command = {
    .name = "record",
    .summary = "sample a command, running tasks or a board into a file",
    .operands = "[FLAGS] [--] [COMMAND...]",
    .examples = "bareperf record -g ./server --port 8080\n"
                "bareperf record -g -P 1234 --duration 10\n"
                "bareperf record --off-cpu make",
    .runs_a_program = true,
    .run = run,
};
