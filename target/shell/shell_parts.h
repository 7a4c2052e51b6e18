/* What the files of the `perf` command share. */
#ifndef BAREPERF_SHELL_PARTS_H
#define BAREPERF_SHELL_PARTS_H

#include "bareperf.h"
#include "bareperf_shell.h"

#if !BAREPERF_ACCOUNTS || !BAREPERF_JITTER || !BAREPERF_CUSTOM_EVENTS || !BAREPERF_COUNTING ||     \
    !BAREPERF_TEXT_FRAMING
#error "The perf command needs ACCOUNTS, JITTER, CUSTOM_EVENTS, COUNTING and TEXT_FRAMING"
#endif

enum {
    SHELL_DONE = 0,
    SHELL_FAILED = 1,
    SHELL_MISUSED = 2,
};

#define SHELL_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define SHELL_US_PER_SECOND 1000000U

/* ---- shell_text.c ---- */

/* A word, or one item of a list: it has no terminator. */
struct shell_span {
    const char *text;
    size_t length;
};

/* A line in the making. What does not fit is left out, but a count for each core does fit. */
struct shell_line {
    char text[64 + 32 * (BAREPERF_CPUS > 3 ? BAREPERF_CPUS : 3)];
    size_t length;
};

struct shell_span bareperf_shell_span(const char *text);
bool bareperf_shell_equal(const char *left, const char *right);

/* Takes the next item of a comma-separated list. False after the last, when *list is NULL. */
bool bareperf_shell_next_item(const char **list, struct shell_span *item);

/* Base 0 reads decimal, 0x hex and 0 octal. False unless all of the span is a 32-bit number. */
bool bareperf_shell_number(struct shell_span span, uint32_t base, uint32_t *number);

void bareperf_shell_add(struct shell_line *line, const char *text);
/* Adds the user's text in quotes, shortened, and without its control characters. */
void bareperf_shell_add_quoted(struct shell_line *line, struct shell_span span);
void bareperf_shell_add_number(struct shell_line *line, uint64_t number, uint32_t base,
                               uint32_t digits);
void bareperf_shell_pad(struct shell_line *line, size_t column);
/* Prints the line, and leaves it empty. */
void bareperf_shell_end_line(const struct bareperf_shell *shell, struct shell_line *line);

/* Prints "perf: error: ", the message with the word in place of any %, and then the cause, which
 * may be NULL. Returns the status. */
int bareperf_shell_error(const struct bareperf_shell *shell, int status, const char *message,
                         struct shell_span word, const char *cause);
int bareperf_shell_fail(const struct bareperf_shell *shell, const char *message);

/* ---- shell_events.c ---- */

struct shell_event {
    uint32_t type;
    uint32_t id;
};

bool bareperf_shell_find_event(struct shell_span name, struct shell_event *event);
void bareperf_shell_add_event_name(struct shell_line *line, struct shell_event event);
void bareperf_shell_list_events(const struct bareperf_shell *shell);

/* ---- shell_options.c ---- */

/* What the flags ask for. extras.types holds the type of each event. */
struct shell_request {
    PerfConfigAttr attr;
    struct bareperf_extras extras;
    uint32_t periods[PERF_MAX_EVENT];
    uint32_t periods_nr;
    const char *output;
    bool is_for_console; /* the recording has to fit a slow link */
    int argc;            /* the words after the flags */
    const char *const *argv;
};

/* These return SHELL_DONE, or a status after printing the error. */
int bareperf_shell_parse(const struct bareperf_shell *shell, bool sampling, int argc,
                         const char *const *argv, struct shell_request *request);

/* ---- shell_configure.c ---- */

/* Fills in the defaults, and configures the library. */
int bareperf_shell_configure(const struct bareperf_shell *shell, struct shell_request *request);
int bareperf_shell_start(const struct bareperf_shell *shell, uint32_t section);

/* ---- shell_backlog.c ---- */

struct shell_backlog {
    uint64_t now_us;            /* since the start, at the end of the last step */
    uint32_t lost_before, lost; /* records of any kind: before the start, and since */
    /* The steps in which data was waiting to be sent. */
    uint64_t busy_us, busy_bytes;
    uint32_t writes;
    /* The steps that took far too long and lost data, and the longest of them. */
    uint32_t lost_in_hold_ups;
    uint64_t hold_up_us;
    bool was_held_writing;
};

struct shell_totals {
    uint32_t samples, lost;
    uint64_t bytes, elapsed_us;
};

void bareperf_shell_backlog_start(struct shell_backlog *backlog);
/* After each write, and with no bytes after each sleep. */
void bareperf_shell_backlog_step(struct shell_backlog *backlog, uint32_t written, bool is_behind);
/* Prints a note with what was seen of the cause, and a remedy. */
void bareperf_shell_explain_loss(const struct bareperf_shell *shell,
                                 const struct shell_backlog *backlog,
                                 const struct shell_request *request, struct shell_totals totals);

/* ---- shell_measure.c ---- */

int bareperf_shell_stat(const struct bareperf_shell *shell, int argc, const char *const *argv);
int bareperf_shell_record(const struct bareperf_shell *shell, int argc, const char *const *argv);

#endif
