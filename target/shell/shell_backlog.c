/* How well `record` keeps up with the buffer, and from that why it lost data. */
#include "shell_parts.h"

/* A step is a hold-up if it takes this long, and this many times as long as the mean write. */
#define SHELL_HOLD_UP_US 100000U
#define SHELL_HOLD_UP_WRITES 4U
/* Samples that lie further apart share less, and so are larger. An advised period therefore takes
 * only part of the output's rate, and counts on samples of at least this size. */
#define SHELL_ADVISED_PERCENT 60U
#define SHELL_LEAST_SAMPLE_BYTES (BAREPERF_FRAME_POINTERS || BAREPERF_TABLE_SIZE > 0 ? 10U : 28U)

static uint32_t shell_lost_records(void)
{
    struct bareperf_losses losses;

    bareperf_losses(&losses);
    return losses.lost + losses.lost_other;
}

void bareperf_shell_backlog_start(struct shell_backlog *backlog)
{
    *backlog = (struct shell_backlog){.lost_before = shell_lost_records()};
}

void bareperf_shell_backlog_step(struct shell_backlog *backlog, uint32_t written, bool is_behind)
{
    uint64_t now_us = bareperf_elapsed_us();
    uint64_t step_us = now_us - backlog->now_us;
    uint32_t lost = shell_lost_records() - backlog->lost_before;
    bool is_hold_up =
        step_us >= SHELL_HOLD_UP_US &&
        (written == 0 || step_us * backlog->writes > SHELL_HOLD_UP_WRITES * backlog->busy_us);

    if (is_hold_up && lost != backlog->lost) {
        backlog->lost_in_hold_ups += lost - backlog->lost;
        if (step_us > backlog->hold_up_us) {
            backlog->hold_up_us = step_us;
            backlog->was_held_writing = written != 0;
        }
    }
    if (is_behind) {
        backlog->busy_us += step_us;
        backlog->busy_bytes += written;
        backlog->writes += written != 0;
    }
    backlog->now_us = now_us;
    backlog->lost = lost;
}

static void shell_explain_hold_up(const struct shell_backlog *backlog, struct shell_line *line)
{
    bareperf_shell_add(line,
                       backlog->was_held_writing ? "other tasks or the output" : "other tasks");
    bareperf_shell_add(line, " held this command up for ");
    bareperf_shell_add_number(line, backlog->hold_up_us / 1000, 10, 1);
    bareperf_shell_add(line, " ms and the buffer filled; raise its priority or enlarge the buffer");
}

static void shell_advise_periods(const PerfEventConfig *config, uint64_t taken, uint64_t carried,
                                 struct shell_line *line)
{
    /* A busy processor takes fewer samples than its timer's period asks for. */
    bool is_timed = config->eventsNr == 1 && config->type == PERF_EVENT_TYPE_TIMED;

    for (uint32_t i = 0; i < config->eventsNr; i++) {
        uint64_t each_second =
            is_timed ? SHELL_US_PER_SECOND * BAREPERF_CPUS : config->events[i].period * taken;
        uint64_t period = each_second * 100 / (carried * SHELL_ADVISED_PERCENT) + 1;

        bareperf_shell_add(line, i == 0 ? "; use -p " : ",");
        bareperf_shell_add_number(line, period < UINT32_MAX ? period : UINT32_MAX - 1, 10, 1);
    }
}

static void shell_explain_rate(const struct shell_backlog *backlog,
                               const struct shell_request *request, struct shell_totals totals,
                               struct shell_line *line)
{
    bareperf_shell_add(line, "data was lost");
    if (backlog->busy_us == 0 || totals.elapsed_us == 0 || totals.bytes == 0) {
        bareperf_shell_add(line, ": the buffer filled before the first read; enlarge it");
        return;
    }
    uint64_t bytes_per_s = backlog->busy_bytes * SHELL_US_PER_SECOND / backlog->busy_us;
    uint64_t carried = bytes_per_s * totals.samples / totals.bytes;
    uint64_t taken =
        ((uint64_t)totals.samples + totals.lost) * SHELL_US_PER_SECOND / totals.elapsed_us;

    if ((request->extras.flags & BAREPERF_TIMELINE) != 0 || carried == 0) {
        bareperf_shell_add(line, ": the buffer filled, while this command sent up to ");
        bareperf_shell_add_number(line, bytes_per_s, 10, 1);
        bareperf_shell_add(line, " bytes a second; measure for less long, or enlarge the buffer");
    } else if (taken > carried) {
        bareperf_shell_add(line, ": this command could send ");
        bareperf_shell_add_number(line, carried, 10, 1);
        bareperf_shell_add(line, " of the ");
        bareperf_shell_add_number(line, taken, 10, 1);
        bareperf_shell_add(line, " samples a second");
        uint64_t most = bytes_per_s / SHELL_LEAST_SAMPLE_BYTES + 1;
        shell_advise_periods(&request->attr.eventsCfg, taken, carried < most ? carried : most,
                             line);
    } else {
        bareperf_shell_add(line, ": the buffer filled at times, though this command kept up on "
                                 "average; enlarge it");
    }
}

void bareperf_shell_explain_loss(const struct bareperf_shell *shell,
                                 const struct shell_backlog *backlog,
                                 const struct shell_request *request, struct shell_totals totals)
{
    struct shell_line line = {.length = 0};

    bareperf_shell_add(&line, "perf: note: ");
    if (backlog->lost_in_hold_ups > backlog->lost / 2) {
        shell_explain_hold_up(backlog, &line);
    } else {
        shell_explain_rate(backlog, request, totals, &line);
    }
    bareperf_shell_end_line(shell, &line);
}
