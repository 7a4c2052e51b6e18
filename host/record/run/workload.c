#include "record/run/workload.h"

#include "base/notice.h"
#include "base/out.h"
#include "record/linux/access.h"
#include "record/linux/program.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* How often tasks that are not our children are checked for their end. */
    WATCH_INTERVAL_MS = 20,
    GRACE_MS = 1000,
    /* Events miss the ends of processes, but never this much of a command's CPU time. */
    NOTABLE_UNSEEN_MS = 50,
    NOTABLE_UNSEEN_RATIO = 3,
    SIGNAL_STATUS_BASE = 128,
};

struct error *workload_open(struct workload *workload, const struct measure_options *options)
{
    *workload = (struct workload){.options = options, .gate = -1, .witness = -1};
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, the command's status would be lost */
    getrlimit(RLIMIT_NOFILE, &workload->old_file_limit);
    rlim_t most = workload->old_file_limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    return signal_watch_open(&workload->signals);
}

void workload_close(struct workload *workload)
{
    setrlimit(RLIMIT_NOFILE, &workload->old_file_limit);
    signal_watch_close(&workload->signals);
    vec_free(&workload->environment);
}

static _Noreturn void run_child(const struct workload *workload, int gate, bool guards_output)
{
    char go;
    if (read(gate, &go, 1) == 1) {
        if (guards_output)
            dup2(STDERR_FILENO, STDOUT_FILENO);
        setrlimit(RLIMIT_NOFILE, &workload->old_file_limit);
        sigprocmask(SIG_SETMASK, &workload->signals.old_mask, NULL);
        vec_each(setting, &workload->environment)
            putenv(mem_string(*setting));
        execvp(workload->options->command[0], workload->options->command);
        write_whole(gate, &errno, sizeof errno);
    }
    _exit(1);
}

static void open_witness(struct workload *workload)
{
    const struct scope *scope = &workload->scope;
    if (!scope->program || !scope->inherits || workload->options->uses_timer)
        return;
    struct error *known_problem = program_check(scope->program);
    struct perf_event_attr attr = dummy_attr();
    attr.inherit = attr.enable_on_exec = true;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
    if (!known_problem)
        workload->witness = perf_event_open(&attr, workload->child, -1, -1);
    error_free(known_problem);
}

/* The kernel gives no sign when it stops measuring a child that runs a privileged program. */
static void close_witness(struct workload *workload)
{
    struct {
        uint64_t count, enabled_ns;
    } reading;
    if (workload->witness < 0)
        return;
    if (workload->has_child_ended &&
        read(workload->witness, &reading, sizeof reading) == sizeof reading) {
        double seen_s = (double)reading.enabled_ns / 1e9;
        double unseen_s = timeval_seconds(workload->usage.ru_utime) +
                          timeval_seconds(workload->usage.ru_stime) - seen_s;
        if (unseen_s * 1e3 > NOTABLE_UNSEEN_MS && unseen_s > NOTABLE_UNSEEN_RATIO * seen_s)
            notice_warning("%.2f s of the command's %.2f s of CPU time went unmeasured; the kernel "
                           "stops measuring at a set-user-ID program, such as sudo",
                           unseen_s, seen_s + unseen_s);
    }
    close(workload->witness);
    workload->witness = -1;
}

struct error *workload_prepare(struct workload *workload, bool guards_output)
{
    workload->scope = (struct scope){0};
    workload->child = 0;
    workload->status = 0;
    workload->has_child_ended = workload->has_timed_out = false;
    if (workload->options->command) {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
            return error_errno("cannot start %s", workload->options->command[0]);
        pid_t child = fork();
        if (child == 0) {
            close(ends[0]);
            run_child(workload, ends[1], guards_output);
        }
        close(ends[1]);
        workload->gate = ends[0];
        if (child < 0)
            return error_errno("cannot start %s", workload->options->command[0]);
        workload->child = child;
    }
    TRY(scope_resolve(&workload->scope, workload->options, (uint32_t)workload->child));
    left_out_begin(&workload->left_out, workload->options);
    open_witness(workload);
    return NULL;
}

void workload_release(struct workload *workload)
{
    workload->start_ns = record_clock_ns();
    if (workload->child)
        write_whole(workload->gate, "", 1);
}

struct error *workload_confirm(struct workload *workload)
{
    int failure;
    if (!workload->child)
        return NULL;
    if (read(workload->gate, &failure, sizeof failure) == sizeof failure) {
        errno = failure;
        return error_errno("cannot run %s", workload->options->command[0]);
    }
    close(workload->gate);
    workload->gate = -1;
    return NULL;
}

/* A traced child also reports its stops, which are for its tracer to collect. */
static void check_child(struct workload *workload)
{
    siginfo_t change = {0};
    if (!workload->child || workload->has_child_ended ||
        waitid(P_PID, (id_t)workload->child, &change, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        !change.si_pid || change.si_code == CLD_TRAPPED || change.si_code == CLD_STOPPED)
        return;
    wait4(workload->child, NULL, 0, &workload->usage);
    workload->has_child_ended = true;
    workload->status = change.si_status + (change.si_code == CLD_EXITED ? 0 : SIGNAL_STATUS_BASE);
    if (change.si_code != CLD_EXITED && !workload->signals.stop_signal &&
        !workload->has_timed_out && workload->gate < 0)
        notice_warning("%s was ended by signal %d (%s)", workload->options->command[0],
                       change.si_status, strsignal(change.si_status));
}

static void wait_for_files(struct workload *workload, uint64_t timeout_ns, int file, int other_file)
{
    struct pollfd files[] = {
        {workload->signals.file, POLLIN, 0}, {file, POLLIN, 0}, {other_file, POLLIN, 0}};
    struct timespec timeout = {(time_t)(timeout_ns / NS_PER_SECOND),
                               (long)(timeout_ns % NS_PER_SECOND)};
    ppoll(files, COUNT_OF(files), timeout_ns == NO_TIMEOUT ? NULL : &timeout, NULL);
    if (files[0].revents) {
        signal_watch_read(&workload->signals);
        check_child(workload);
    }
}

static uint64_t time_left_ns(const struct workload *workload)
{
    double duration_ns = workload->options->duration_s * 1e9;
    if (duration_ns <= 0 || duration_ns > (double)INT64_MAX)
        return NO_TIMEOUT;
    duration_ns += (double)(workload->options->delay_ms * NS_PER_MS);
    uint64_t spent = record_clock_ns() - workload->start_ns;
    return (uint64_t)duration_ns - MIN(spent, (uint64_t)duration_ns);
}

bool workload_wait(struct workload *workload, uint64_t timeout_ns, int file, int other_file)
{
    if (workload->signals.stop_signal || workload->has_child_ended)
        return false;
    bool watches_tasks =
        !workload->child && (workload->scope.tids.count || workload->scope.has_cgroup);
    if (watches_tasks)
        timeout_ns = MIN(timeout_ns, WATCH_INTERVAL_MS * NS_PER_MS);
    uint64_t left_ns = time_left_ns(workload);
    wait_for_files(workload, MIN(timeout_ns, left_ns), file, other_file);
    left_out_check(&workload->left_out);
    workload->has_timed_out = !workload->has_child_ended && time_left_ns(workload) == 0;
    return !workload->signals.stop_signal && !workload->has_child_ended &&
           !workload->has_timed_out && !(watches_tasks && scope_has_ended(&workload->scope));
}

static bool ends_soon(struct workload *workload)
{
    uint64_t deadline = record_clock_ns() + GRACE_MS * NS_PER_MS;
    check_child(workload);
    for (uint64_t now; !workload->has_child_ended && (now = record_clock_ns()) < deadline;)
        wait_for_files(workload, deadline - now, -1, -1);
    return workload->has_child_ended;
}

/* The command first gets the signal that this process got, as it would have without us. */
static void end_child(struct workload *workload)
{
    int first = workload->signals.stop_signal ? workload->signals.stop_signal : SIGTERM;
    workload->has_timed_out = !workload->signals.stop_signal;
    if (!workload->signals.is_from_terminal)
        kill(workload->child, first);
    if (ends_soon(workload))
        return;
    if (first != SIGTERM)
        kill(workload->child, SIGTERM);
    if (ends_soon(workload))
        return;
    notice_warning("%s (process %d) is still running after SIGTERM", workload->options->command[0],
                   workload->child);
    workload->status = SIGNAL_STATUS_BASE + first;
}

int workload_end(struct workload *workload)
{
    bool was_started = workload->gate < 0;
    if (!was_started)
        close(workload->gate);
    if (workload->child && !was_started)
        waitpid(workload->child, NULL, 0);
    else if (workload->child && !workload->has_child_ended)
        end_child(workload);
    close_witness(workload);
    left_out_end(&workload->left_out, workload->start_ns != 0);
    workload->gate = -1;
    workload->child = 0;
    scope_free(&workload->scope);
    /* An end that was planned is no failure of the command's. */
    return workload->has_timed_out ? 0 : workload->status;
}
