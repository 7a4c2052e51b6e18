#include "bareperf_device.h"
#include "perf_program.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile sig_atomic_t got_interrupt;

static void on_interrupt(int number)
{
    if (number != SIGXFSZ) { /* the write fails, and that is reported */
        got_interrupt = 1;
    }
    if (number != SIGXFSZ && number != SIGINT) { /* Ctrl-C reaches the workload by itself */
        perf_end_workload();
    }
}

static bool interrupted(void)
{
    return got_interrupt != 0;
}

static void print(const char *line)
{
    (void)fputs(line, stdout);
    (void)fflush(stdout);
}

static void sleep_ms(uint32_t ms)
{
    struct timespec time = {(time_t)(ms / 1000), (long)(ms % 1000) * 1000000};

    (void)nanosleep(&time, NULL);
}

int main(int argc, char **argv)
{
    static const struct bareperf_shell shell = {print, sleep_ms, interrupted, &perf_programs,
                                                &perf_files};
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ};
    struct sigaction action = {.sa_handler = on_interrupt};
    const char *cause = perf_connect();

    if (cause != NULL) {
        (void)printf("perf: error: cannot use " BAREPERF_DEVICE_PATH ": %s\n", cause);
        return EXIT_FAILURE;
    }
    /* A signal ends the workload; this process stays to stop the measurement and save it. */
    for (size_t i = 0; i < sizeof signals / sizeof signals[0]; i++) {
        struct sigaction before;

        if (signals[i] == SIGINT ||
            (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)) {
            (void)sigaction(signals[i], &action, NULL);
        }
    }
    perf_outrank_workload();
    return bareperf_command(&shell, argc - 1, (const char *const *)argv + 1);
}
