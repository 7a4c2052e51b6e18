/* A made-up smart camera, for the profiler to sample. It is never idle. */
#ifndef BENCH_FIRMWARE_H
#define BENCH_FIRMWARE_H

#include <stdint.h>

#define TICK_HZ 1000U
#define SEND_EVERY_TICKS 10U

/* Each does one piece of work on fresh input, and aborts if the result is wrong. */
void camera_job(void);  /* stb's JPEG, PNG and scaling */
void control_job(void); /* newlib's mathematics, sorting, printing and parsing */
void script_job(void);  /* Duktape's compiler, interpreter, JSON and regular expressions */

/* Runs the jobs, and calls profiler_send() every SEND_EVERY_TICKS. tasks.c and single.c each
 * define it. */
_Noreturn void system_run(void);

/* Sends what the library has. Once the run's time is up, prints the figures and ends QEMU. */
void profiler_send(void);

/* Prints what a software hook costs. */
void measure_hooks(void);

static inline uint32_t next_noise(uint32_t *state)
{
    *state = *state * 1664525U + 1013904223U;
    return *state >> 16;
}

#endif
