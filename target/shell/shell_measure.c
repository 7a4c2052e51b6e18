/* `stat` and `record`: a measurement around a workload. A host reads the lines that start with
 * "perf: ", so they are an interface; docs/on-target-command.md lists them. */
#include "shell_parts.h"

#define SHELL_CANNOT_RUN 127
#define SHELL_DRAIN_MS 5U
#define SHELL_PACE_MS 20U
#define SHELL_KEY_MS 100U
#define SHELL_LONGEST_SLEEP_MS 60000U
/* After so many, see whether the workload is over, however slow the link. */
#define SHELL_PIECES_PER_TURN 64U
#define SHELL_FRACTION_DIGITS 6U

struct shell_run {
    const struct bareperf_shell *shell;
    struct shell_request request;
    uint64_t duration_us; /* 0 for a program */
    int program_status;
    const char *path; /* NULL for the console */
    const char *write_error;
    uint64_t bytes;
    struct shell_backlog backlog;
};

static bool shell_parse_seconds(const char *word, uint64_t *us)
{
    struct shell_span whole = {word, 0};
    uint32_t seconds = 0;
    uint32_t micro = 0;

    while (word[whole.length] != '\0' && word[whole.length] != '.') {
        whole.length++;
    }
    if (whole.length > 0 && !bareperf_shell_number(whole, 10, &seconds)) {
        return false;
    }
    if (word[whole.length] == '.') {
        struct shell_span fraction = bareperf_shell_span(word + whole.length + 1);

        if (fraction.length > SHELL_FRACTION_DIGITS ||
            !bareperf_shell_number(fraction, 10, &micro)) {
            return false;
        }
        for (size_t i = fraction.length; i < SHELL_FRACTION_DIGITS; i++) {
            micro *= 10;
        }
    }
    *us = (uint64_t)seconds * SHELL_US_PER_SECOND + micro;
    return *us != 0;
}

static int shell_parse_run(struct shell_run *run, bool sampling, int argc, const char *const *argv)
{
    const struct bareperf_shell *shell = run->shell;
    int status = bareperf_shell_parse(shell, sampling, argc, argv, &run->request);
    const char *fault = NULL;

    if (status != SHELL_DONE) {
        return status;
    }
    argc = run->request.argc;
    argv = run->request.argv;
    if (argc == 0) {
        fault = shell->programs != NULL ? "no workload: add a program, or sleep SECONDS"
                                        : "no workload: add sleep SECONDS";
    } else if (bareperf_shell_equal(argv[0], "sleep")) {
        if (argc != 2 || !shell_parse_seconds(argv[1], &run->duration_us)) {
            fault = "% takes one number of seconds, such as 2 or 0.5";
        }
        /* The library keeps to this even if other tasks keep this one from running. */
        uint64_t ms = (run->duration_us + 999) / 1000;
        run->request.extras.duration_ms = ms <= UINT32_MAX ? (uint32_t)ms : 0;
    } else if (shell->programs == NULL) {
        fault = "cannot run %: there are no processes here; use sleep SECONDS";
    }
    if (fault != NULL) {
        return bareperf_shell_error(shell, SHELL_MISUSED, fault,
                                    bareperf_shell_span(argc > 0 ? argv[0] : ""), NULL);
    }
    return SHELL_DONE;
}

/* Not inlined, so that a board without files needs no stack for the piece. */
static __attribute__((noinline)) uint32_t shell_drain_to_file(struct shell_run *run)
{
    char piece[512];
    uint32_t size = LOS_PerfDataRead(piece, sizeof piece);

    if (size != 0 && run->write_error == NULL) {
        run->write_error = run->shell->files->write(piece, size);
    }
    run->bytes += size;
    return size;
}

/* Moves one piece of the recording to its destination, and returns its size in bytes. */
static uint32_t shell_drain_piece(struct shell_run *run)
{
    char piece[BAREPERF_LINE_SIZE];

    if (run->path != NULL) {
        return shell_drain_to_file(run);
    }
    uint32_t length = bareperf_read_line(piece, BAREPERF_LINE_SIZE);
    if (length == 0) {
        return 0;
    }
    run->shell->print(piece);
    /* Each four letters of base64 between the prefix and the newline hold three bytes. */
    uint32_t size = (length - (uint32_t)(sizeof "#BP:\n" - 1)) / 4 * 3;
    size -= (piece[length - 2] == '=' ? 1U : 0U) + (piece[length - 3] == '=' ? 1U : 0U);
    run->bytes += size;
    return size;
}

/* Sends what waits, but not past the measurement's end. Returns whether more is waiting. */
static bool shell_drain_turn(struct shell_run *run)
{
    for (uint32_t i = 0; i < SHELL_PIECES_PER_TURN; i++) {
        if (run->duration_us != 0 && run->backlog.now_us >= run->duration_us) {
            break;
        }
        uint32_t size = shell_drain_piece(run);
        if (size == 0) {
            return false;
        }
        bareperf_shell_backlog_step(&run->backlog, size, true);
    }
    return true;
}

/* Whether the workload is over. If not, *nap_ms is how long the command may sleep. */
static bool shell_workload_ended(struct shell_run *run, uint32_t *nap_ms)
{
    const struct bareperf_shell *shell = run->shell;
    bool sampling = run->request.attr.needSample != 0;

    /* Waking up shows in the counts, so stat does it as seldom as it can. */
    *nap_ms = shell->interrupted != NULL ? SHELL_KEY_MS : SHELL_LONGEST_SLEEP_MS;
    if (sampling) {
        *nap_ms = SHELL_DRAIN_MS;
    }
    if (run->duration_us == 0) {
        return shell->programs->ended(!sampling, &run->program_status);
    }
    uint64_t elapsed_us = bareperf_elapsed_us();
    if (elapsed_us >= run->duration_us || bareperf_status() != PERF_STARTED ||
        (shell->interrupted != NULL && shell->interrupted())) {
        return true;
    }
    if (run->duration_us - elapsed_us < (uint64_t)*nap_ms * 1000) {
        *nap_ms = (uint32_t)(run->duration_us - elapsed_us + 999) / 1000;
    }
    return false;
}

/* From how long this takes by its own clock, a host learns how slowly an emulator runs. */
static void shell_show_pace(const struct bareperf_shell *shell)
{
    struct shell_line line = {.length = 0};

    shell->sleep_ms(SHELL_PACE_MS);
    bareperf_shell_add(&line, "perf: waited ");
    bareperf_shell_add_number(&line, SHELL_PACE_MS, 10, 1);
    bareperf_shell_add(&line, " ms");
    bareperf_shell_end_line(shell, &line);
}

/* Starts, follows the workload to its end, and stops. */
static int shell_measure(struct shell_run *run)
{
    const struct bareperf_shell *shell = run->shell;
    const struct shell_request *request = &run->request;
    const char *cause = NULL;
    uint32_t nap_ms;
    bool is_behind = false;

    shell->print("perf: started\n"); /* first, so that a slow console is not measured */
    if (run->duration_us != 0) {
        shell_show_pace(shell);
    }
    bareperf_shell_backlog_start(&run->backlog);
    if (bareperf_shell_start(shell, 0) != SHELL_DONE) {
        return SHELL_FAILED;
    }
    if (run->duration_us == 0) {
        cause = shell->programs->start(request->argc, request->argv);
    }
    while (cause == NULL && !shell_workload_ended(run, &nap_ms)) {
        /* Sleep even if the link is behind: the tasks under measurement must get to run. */
        shell->sleep_ms(nap_ms);
        if (request->attr.needSample) {
            bareperf_shell_backlog_step(&run->backlog, 0, is_behind);
            is_behind = shell_drain_turn(run);
        }
    }
    (void)bareperf_stop();
    if (cause != NULL || run->program_status == SHELL_CANNOT_RUN) {
        return bareperf_shell_error(shell, SHELL_CANNOT_RUN, "cannot run %",
                                    bareperf_shell_span(request->argv[0]), cause);
    }
    return SHELL_DONE;
}

static void shell_print_elapsed(const struct bareperf_shell *shell)
{
    struct shell_line line = {.length = 0};
    uint64_t us = bareperf_elapsed_us();

    bareperf_shell_add(&line, "perf: elapsed ");
    bareperf_shell_add_number(&line, us / SHELL_US_PER_SECOND, 10, 1);
    bareperf_shell_add(&line, ".");
    bareperf_shell_add_number(&line, us % SHELL_US_PER_SECOND, 10, SHELL_FRACTION_DIGITS);
    bareperf_shell_add(&line, " s");
    bareperf_shell_end_line(shell, &line);
}

static int shell_print_done(const struct shell_run *run)
{
    struct shell_line line = {.length = 0};

    bareperf_shell_add(&line, "perf: done");
    if (run->program_status != 0) {
        bareperf_shell_add(&line, ", status ");
        bareperf_shell_add_number(&line, (uint32_t)run->program_status, 10, 1);
    }
    bareperf_shell_end_line(run->shell, &line);
    return run->program_status;
}

static bool shell_print_count(const struct shell_run *run, uint32_t index)
{
    struct shell_event event = {run->request.extras.types[index],
                                run->request.attr.eventsCfg.events[index].eventId};
    struct shell_line line = {.length = 0};
    uint64_t count;

    if (bareperf_count(index, BAREPERF_ALL_CPUS, &count) != LOS_OK) {
        return false;
    }
    bareperf_shell_add(&line, "perf: count ");
    bareperf_shell_add_event_name(&line, event);
    bareperf_shell_add(&line, " ");
    bareperf_shell_add_number(&line, count, 10, 1);
    for (uint32_t cpu = 0; BAREPERF_CPUS > 1 && cpu < BAREPERF_CPUS; cpu++) {
        if (bareperf_count(index, cpu, &count) != LOS_OK) {
            return false;
        }
        bareperf_shell_add(&line, cpu == 0 ? " (cpu" : " cpu");
        bareperf_shell_add_number(&line, cpu, 10, 1);
        bareperf_shell_add(&line, " ");
        bareperf_shell_add_number(&line, count, 10, 1);
        bareperf_shell_add(&line, cpu + 1 == BAREPERF_CPUS ? ")" : ",");
    }
    if (run->request.attr.eventsCfg.predivided && event.type == PERF_EVENT_TYPE_HW &&
        event.id == PERF_COUNT_HW_CPU_CYCLES) {
        bareperf_shell_add(&line, " in steps of 64");
    }
    bareperf_shell_end_line(run->shell, &line);
    return true;
}

int bareperf_shell_stat(const struct bareperf_shell *shell, int argc, const char *const *argv)
{
    struct shell_run run = {.shell = shell};
    int status = shell_parse_run(&run, false, argc, argv);

    if (status == SHELL_DONE) {
        status = bareperf_shell_configure(shell, &run.request);
    }
    if (status == SHELL_DONE) {
        status = shell_measure(&run);
    }
    if (status != SHELL_DONE) {
        return status;
    }
    for (uint32_t i = 0; i < run.request.attr.eventsCfg.eventsNr; i++) {
        if (!shell_print_count(&run, i)) {
            return bareperf_shell_fail(shell, "another task changed the configuration");
        }
    }
    shell_print_elapsed(shell);
    return shell_print_done(&run);
}

/* Empties the buffer, and returns whether it held anything. */
static bool shell_discard(void)
{
    char bytes[64];
    bool any = false;

    while (bareperf_status() != PERF_STARTED && LOS_PerfDataRead(bytes, sizeof bytes) != 0) {
        any = true;
    }
    return any;
}

static int shell_collect(struct shell_run *run)
{
    const struct bareperf_shell *shell = run->shell;
    struct shell_line line = {.length = 0};
    struct bareperf_losses before;
    struct bareperf_losses after;

    if (shell_discard()) {
        shell->print("perf: note: dropped the unread data of an earlier measurement\n");
    }
    bareperf_losses(&before);
    int status = shell_measure(run);
    if (status != SHELL_DONE) {
        (void)shell_discard();
        return status;
    }
    while (shell_drain_piece(run) != 0) {
    }
    bareperf_losses(&after);
    uint32_t lost = after.lost - before.lost;
    uint32_t samples = after.produced - before.produced - lost;

    shell_print_elapsed(shell);
    bareperf_shell_add(&line, "perf: ");
    bareperf_shell_add_number(&line, samples, 10, 1);
    bareperf_shell_add(&line, " samples, ");
    bareperf_shell_add_number(&line, lost, 10, 1);
    bareperf_shell_add(&line, " lost, ");
    bareperf_shell_add_number(&line, run->bytes, 10, 1);
    bareperf_shell_add(&line, " bytes");
    bareperf_shell_end_line(shell, &line);
    if (lost != 0 || after.lost_other != before.lost_other) {
        struct shell_totals totals = {samples, lost, run->bytes, bareperf_elapsed_us()};

        bareperf_shell_explain_loss(shell, &run->backlog, &run->request, totals);
    }
    if (samples == 0 && (run->request.extras.flags & BAREPERF_TIMELINE) == 0) {
        return bareperf_shell_fail(shell, "no samples, so nothing was saved");
    }
    return SHELL_DONE;
}

static int shell_collect_to_file(struct shell_run *run)
{
    const struct bareperf_shell_files *files = run->shell->files;
    const char *cause = files->open(run->path);

    if (cause == NULL) {
        int status = shell_collect(run);

        cause = files->close(status == SHELL_DONE && run->write_error == NULL);
        if (status != SHELL_DONE) {
            return status;
        }
    }
    if (run->write_error != NULL || cause != NULL) {
        return bareperf_shell_error(run->shell, SHELL_FAILED, "cannot save %",
                                    bareperf_shell_span(run->path),
                                    run->write_error != NULL ? run->write_error : cause);
    }
    struct shell_line line = {.length = 0};
    bareperf_shell_add(&line, "perf: saved ");
    bareperf_shell_add_quoted(&line, bareperf_shell_span(run->path));
    bareperf_shell_end_line(run->shell, &line);
    return SHELL_DONE;
}

int bareperf_shell_record(const struct bareperf_shell *shell, int argc, const char *const *argv)
{
    struct shell_run run = {.shell = shell};
    int status = shell_parse_run(&run, true, argc, argv);
    const char *output = run.request.output;

    if (status != SHELL_DONE) {
        return status;
    }
    if (output == NULL) {
        run.path = shell->files != NULL ? shell->files->default_path : NULL;
    } else if (!bareperf_shell_equal(output, "-")) {
        if (shell->files == NULL) {
            return bareperf_shell_error(
                shell, SHELL_MISUSED, "cannot save %", bareperf_shell_span(output),
                "there are no files here; without -o it goes to the console");
        }
        run.path = output;
    }
    /* The classic format keeps LiteOS-A's defaults. */
    run.request.is_for_console = run.path == NULL && !BAREPERF_CLASSIC_FORMAT;
    status = bareperf_shell_configure(shell, &run.request);
    if (status == SHELL_DONE) {
        status = run.path != NULL ? shell_collect_to_file(&run) : shell_collect(&run);
    }
    return status == SHELL_DONE ? shell_print_done(&run) : status;
}
