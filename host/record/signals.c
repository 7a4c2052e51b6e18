#include "record/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

struct error *signal_watch_open(struct signal_watch *watch)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGCHLD, SIGPIPE, SIGXFSZ};
    *watch = (struct signal_watch){0};
    sigset_t held;
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaddset(&held, signals[i]);
    struct sigaction on_hangup;
    if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN) /* nohup */
        sigaddset(&held, SIGHUP);
    sigprocmask(SIG_BLOCK, &held, &watch->old_mask);
    watch->held = held;
    watch->file = signalfd(-1, &held, SFD_CLOEXEC | SFD_NONBLOCK);
    return watch->file < 0 ? error_errno("cannot watch for signals") : NULL;
}

void signal_watch_widen(struct signal_watch *watch)
{
    static const int signals[] = {SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGVTALRM, SIGXCPU, SIGPWR};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaddset(&watch->held, signals[i]);
    sigprocmask(SIG_BLOCK, &watch->held, NULL);
    signalfd(watch->file, &watch->held, 0);
}

void signal_watch_close(struct signal_watch *watch)
{
    if (watch->file >= 0) {
        signal_watch_read(watch);
        close(watch->file);
    }
    sigprocmask(SIG_SETMASK, &watch->old_mask, NULL);
}

int signal_watch_read(struct signal_watch *watch)
{
    struct signalfd_siginfo received;
    while (read(watch->file, &received, sizeof received) == sizeof received) {
        int number = (int)received.ssi_signo;
        if (number != SIGCHLD && number != SIGPIPE && number != SIGXFSZ) {
            watch->stop_signal = number;
            watch->is_from_terminal = number == SIGINT && received.ssi_code == SI_KERNEL;
        }
    }
    return watch->stop_signal;
}
