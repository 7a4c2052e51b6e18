#include "cli/terminal.h"

#include "base/notice.h"
#include "base/text.h"
#include "base/unfinished.h"
#include "record/clock.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    STATUS_INTERVAL_MS = 250
};

static size_t status_width; /* of the status line on show; 0 if there is none */
static uint64_t status_time_ms;

static void erase_status(struct out *out)
{
    if (status_width)
        out_format(out, "\r%*s\r", (int)status_width, "");
    status_width = 0;
}

static void write_status(struct out *out, const char *text)
{
    /* The interval also runs from the start, so that quick work shows nothing. */
    if (*text && record_clock_ms() - status_time_ms < STATUS_INTERVAL_MS)
        return;
    erase_status(out);
    size_t width = terminal_width(STDERR_FILENO);
    if (!*text || width == SIZE_MAX)
        return;
    status_time_ms = record_clock_ms();
    status_width = MIN(inert_width(text), width - 1);
    out_inert_column(out, text, status_width);
}

static void write_line(struct out *out, const char *label, const char *text)
{
    erase_status(out);
    out_format(out, "bareperf: %s", label);
    out_inert(out, text);
    out_char(out, '\n');
}

static void show_notice(enum notice_kind kind, const char *text)
{
    struct out out = {0};
    if (kind == NOTICE_STATUS)
        write_status(&out, text);
    else
        write_line(&out, kind == NOTICE_WARNING ? "warning: " : "", text);
    write_whole(STDERR_FILENO, out.data, out.size);
    out_abandon(&out);
}

static _Noreturn void die(const char *line)
{
    write_whole(STDERR_FILENO, line, strlen(line));
    unfinished_remove_all();
    _exit(1);
}

static void on_exhaustion(void)
{
    die("bareperf: out of memory\n");
}

static void on_bus_error(int signal_number)
{
    (void)signal_number;
    die("bareperf: a file shrank or became unreadable while it was being read\n");
}

/* The write then fails, and is reported. Unlike ignoring it, a handler does not outlast an exec. */
static void on_file_too_large(int signal_number)
{
    (void)signal_number;
}

/* Or a recording could get a closed stream's number, and messages would be written into it. */
static void reserve_standard_streams(void)
{
    for (int file = STDIN_FILENO; file <= STDERR_FILENO; file++) {
        if (fcntl(file, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
    }
}

void terminal_start(void)
{
    reserve_standard_streams();
    status_time_ms = record_clock_ms();
    notice_set_handler(show_notice);
    mem_on_exhaustion(on_exhaustion);
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_bus_error}, NULL);
    if (signal(SIGXFSZ, on_file_too_large) == SIG_IGN)
        signal(SIGXFSZ, SIG_IGN);
}

int terminal_report(struct error *error)
{
    notice_clear_status();
    if (!error)
        return 0;
    notice_note("%s", error->message);
    int status = error->is_usage ? 2 : 1;
    error_free(error);
    return status;
}

size_t terminal_width(int file)
{
    struct winsize size;
    if (ioctl(file, TIOCGWINSZ, &size) != 0)
        return SIZE_MAX;
    return size.ws_col ? size.ws_col : 80;
}

bool terminal_has_colour(int file)
{
    const char *refusal = getenv("NO_COLOR");
    const char *kind = getenv("TERM");
    return isatty(file) && !(refusal && *refusal) && kind && !text_equals(kind, "dumb");
}
