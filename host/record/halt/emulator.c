#include "record/halt/emulator.h"

#include "base/text.h"
#include "base/vec.h"
#include "record/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_PATIENCE_MS = 5000,
    EXIT_POLL_US = 2000,
    NOT_RUN_STATUS = 127,
    SIGNAL_STATUS = 128,
};

/* QEMU takes each flag with one dash or with two. */
static bool is_flag(const char *word, const char *flag)
{
    return text_equals(word + text_starts_with(word, "--"), flag);
}

const char *emulator_image(char *const *command)
{
    for (; *command; command++) {
        if (is_flag(*command, "-kernel"))
            return command[1];
    }
    return NULL;
}

/* Left to itself, QEMU would pass semihosting calls to its debugger, now that it has one. */
static bool needs_own_semihosting(char *const *command)
{
    bool is_needed = false;
    for (; *command; command++)
        is_needed |=
            is_flag(*command, "-semihosting") || (is_flag(*command, "-semihosting-config") &&
                                                  command[1] && !strstr(command[1], "enable=off"));
    return is_needed;
}

/* If the command cannot be run, errno goes to `failures`. */
static _Noreturn void become_emulator(const text_list *words, int server, bool guards_output,
                                      pid_t parent, int failures)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    fcntl(server, F_SETFD, 0);
    if (guards_output)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    if (getppid() == parent)
        execvp(words->items[0], (char *const *)words->items);
    write_whole(failures, &(int){errno}, sizeof(int));
    _exit(NOT_RUN_STATUS);
}

static struct error *spawn(const text_list *words, int server, bool guards_output, pid_t *process)
{
    int failures[2];
    if (pipe2(failures, O_CLOEXEC) != 0)
        return error_errno("cannot run %s", words->items[0]);
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0)
        become_emulator(words, server, guards_output, parent, failures[1]);
    int cause = child < 0 ? errno : 0;
    close(failures[1]);
    if (child > 0 && read(failures[0], &cause, sizeof cause) > 0)
        waitpid(child, NULL, 0);
    close(failures[0]);
    *process = cause ? 0 : child;
    errno = cause;
    return cause ? error_errno("cannot run %s", words->items[0]) : NULL;
}

struct error *emulator_start(char *const *command, bool guards_output, pid_t *process, int *server)
{
    text_list words = {0};
    for (char *const *word = command; *word; word++) {
        if (is_flag(*word, "-s") || is_flag(*word, "-gdb") || is_flag(*word, "-daemonize")) {
            vec_free(&words);
            return error_usage("leave out QEMU's %s: --qemu runs it with a GDB server of its own",
                               *word);
        }
        vec_push(&words, *word);
    }
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        vec_free(&words);
        return error_errno("cannot make a socket for QEMU");
    }
    char *device = mem_format("socket,id=bareperf,fd=%d", ends[1]);
    const char *added[] = {"-S", "-chardev", device, "-gdb", "chardev:bareperf"};
    const char *semihosting[] = {"-semihosting-config", "target=native"};
    vec_append(&words, added, COUNT_OF(added));
    if (needs_own_semihosting(command))
        vec_append(&words, semihosting, COUNT_OF(semihosting));
    vec_push(&words, NULL);
    struct error *error = spawn(&words, ends[1], guards_output, process);
    free(device);
    vec_free(&words);
    close(ends[1]);
    *server = ends[0];
    if (error)
        close(ends[0]);
    else
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
    return error;
}

static bool has_exited(pid_t process, int *status)
{
    for (uint64_t end_ms = record_clock_ms() + EXIT_PATIENCE_MS; record_clock_ms() < end_ms;) {
        if (waitpid(process, status, WNOHANG) != 0)
            return true;
        usleep(EXIT_POLL_US);
    }
    return false;
}

int emulator_end(pid_t process, bool is_ending)
{
    int status = 0;
    if (is_ending && has_exited(process, &status))
        return WIFSIGNALED(status) ? SIGNAL_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
    /* Asked politely, it restores the terminal. */
    kill(process, SIGTERM);
    if (!has_exited(process, &status)) {
        kill(process, SIGKILL);
        waitpid(process, NULL, 0);
    }
    return 0;
}
