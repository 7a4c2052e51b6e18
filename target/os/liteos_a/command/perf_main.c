#include "bareperf_device.h"
#include "perf_program.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile sig_atomic_t got_interrupt;

static void on_interrupt(int number)
{
    (void)number;
    got_interrupt = 1;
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
    struct sigaction action = {.sa_handler = on_interrupt};
    const char *cause = perf_connect();

    if (cause != NULL) {
        (void)printf("perf: error: cannot use " BAREPERF_DEVICE_PATH ": %s\n", cause);
        return EXIT_FAILURE;
    }
    /* Ctrl-C ends the workload; this process stays to stop the measurement and save it. */
    (void)sigaction(SIGINT, &action, NULL);
    perf_outrank_workload();
    return bareperf_command(&shell, argc - 1, (const char *const *)argv + 1);
}
