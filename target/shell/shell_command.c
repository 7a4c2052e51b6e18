/* The command's entry, and the subcommands that have no workload. */
#include "shell_parts.h"

#define SHELL_MAX_WORDS 32
#define SHELL_HEX_BYTES_PER_LINE 4U

static int shell_unexpected(const struct bareperf_shell *shell, const char *word)
{
    return bareperf_shell_error(shell, SHELL_MISUSED, "unexpected %; see perf help",
                                bareperf_shell_span(word), NULL);
}

static int shell_help(const struct bareperf_shell *shell, int argc, const char *const *argv)
{
    static const char *const lines[] = {
        "usage: perf list                     show the events\n",
        "       perf stat [FLAGS] WORKLOAD    count events\n",
        "       perf record [FLAGS] WORKLOAD  take samples\n",
        "       perf start [FLAGS] [ID]       start a section; with no flags, as last time\n",
        "       perf stop\n",
        "       perf read BYTES               print the buffer in hex\n",
        "WORKLOAD is `sleep SECONDS`, or a program and its arguments if there are processes.\n",
        "  -e EVENT,...   up to 7: from the list, rHEX for a raw code, or user0 to user7\n",
        "  -p PERIOD,...  for all events or for each; clock's is in microseconds\n",
        "  -t TASK,...    only these tasks\n",
        "  -P PID,...     only these processes\n",
        "  -d 0|1         count cycles in steps of 64\n",
        "  -s MASK        what a sample holds, as in enum PerfSampleType\n",
        "  -o FILE        where record saves; - is the console\n",
        "  -j PERCENT     vary each period by up to this much (50)\n",
        "  -D DEPTH       callers to keep\n",
        "  -T 0|1         record every task switch and interrupt too\n",
    };

    (void)argc;
    (void)argv;
    for (size_t i = 0; i < SHELL_COUNT_OF(lines); i++) {
        shell->print(lines[i]);
    }
    return SHELL_DONE;
}

static int shell_list(const struct bareperf_shell *shell, int argc, const char *const *argv)
{
    if (argc > 0) {
        return shell_unexpected(shell, argv[0]);
    }
    bareperf_shell_list_events(shell);
    return SHELL_DONE;
}

static int shell_start(const struct bareperf_shell *shell, int argc, const char *const *argv)
{
    struct shell_request request;
    uint32_t section = 0;
    int status = bareperf_shell_parse(shell, true, argc, argv, &request);

    if (status != SHELL_DONE) {
        return status;
    }
    if (request.output != NULL || request.argc > 1) {
        return shell_unexpected(shell, request.output != NULL ? "-o" : request.argv[1]);
    }
    if (request.argc == 1) {
        struct shell_span id = bareperf_shell_span(request.argv[0]);

        if (!bareperf_shell_number(id, 0, &section)) {
            return bareperf_shell_error(shell, SHELL_MISUSED, "the id % is not a number", id, NULL);
        }
    }
    if (request.argc < argc) {
        status = bareperf_shell_configure(shell, &request);
    }
    return status != SHELL_DONE ? status : bareperf_shell_start(shell, section);
}

static int shell_stop(const struct bareperf_shell *shell, int argc, const char *const *argv)
{
    if (argc > 0) {
        return shell_unexpected(shell, argv[0]);
    }
    if (bareperf_status() != PERF_STARTED) {
        return bareperf_shell_fail(shell, "no measurement is running");
    }
    LOS_PerfStop();
    return SHELL_DONE;
}

static int shell_read(const struct bareperf_shell *shell, int argc, const char *const *argv)
{
    struct shell_span word = bareperf_shell_span(argc > 0 ? argv[0] : "");
    struct shell_line line = {.length = 0};
    uint32_t wanted;
    uint32_t shown = 0;

    if (argc > 1) {
        return shell_unexpected(shell, argv[1]);
    }
    if (!bareperf_shell_number(word, 0, &wanted) || wanted == 0) {
        return bareperf_shell_error(shell, SHELL_MISUSED, "read takes a number of bytes, not %",
                                    word, NULL);
    }
    while (shown < wanted) {
        char bytes[64];
        uint32_t left = wanted - shown;
        uint32_t got = LOS_PerfDataRead(bytes, left < sizeof bytes ? left : sizeof bytes);

        if (got == 0) {
            break;
        }
        for (uint32_t i = 0; i < got; i++) {
            bareperf_shell_add(&line, " ");
            bareperf_shell_add_number(&line, (unsigned char)bytes[i], 16, 2);
            if (++shown % SHELL_HEX_BYTES_PER_LINE == 0) {
                bareperf_shell_end_line(shell, &line);
            }
        }
    }
    if (shown == 0) {
        return bareperf_shell_fail(shell, "the buffer is empty");
    }
    bareperf_shell_end_line(shell, &line);
    return SHELL_DONE;
}

int bareperf_command(const struct bareperf_shell *shell, int argc, const char *const *argv)
{
    static const struct {
        const char *name;
        int (*run)(const struct bareperf_shell *shell, int argc, const char *const *argv);
    } commands[] = {
        {"help", shell_help}, {"--help", shell_help},        {"-h", shell_help},
        {"list", shell_list}, {"start", shell_start},        {"stop", shell_stop},
        {"read", shell_read}, {"stat", bareperf_shell_stat}, {"record", bareperf_shell_record},
    };

    if (argc <= 0) {
        return shell_help(shell, argc, argv);
    }
    for (size_t i = 0; i < SHELL_COUNT_OF(commands); i++) {
        if (bareperf_shell_equal(argv[0], commands[i].name)) {
            return commands[i].run(shell, argc - 1, argv + 1);
        }
    }
    return bareperf_shell_error(shell, SHELL_MISUSED, "unknown command %; see perf help",
                                bareperf_shell_span(argv[0]), NULL);
}

int bareperf_command_line(const struct bareperf_shell *shell, char *line)
{
    const char *words[SHELL_MAX_WORDS];
    int count = 0;

    for (bool in_word = false; *line != '\0'; line++) {
        if (*line == ' ' || *line == '\t' || *line == '\r' || *line == '\n') {
            *line = '\0';
            in_word = false;
        } else if (!in_word) {
            if (count == SHELL_MAX_WORDS) {
                (void)bareperf_shell_fail(shell, "the line has more than 32 words");
                return SHELL_MISUSED;
            }
            words[count++] = line;
            in_word = true;
        }
    }
    return bareperf_command(shell, count, words);
}
