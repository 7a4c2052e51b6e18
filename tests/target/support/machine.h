/* The board and the kernel that the library runs on in these tests, and the tests' runner. */
#ifndef TESTS_TARGET_MACHINE_H
#define TESTS_TARGET_MACHINE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* cmocka.h needs the headers above. */
#include <cmocka.h>

#include "bareperf_port.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define CODE_START 0x10000U
#define CODE_END 0x4000000U
#define STACK_WORDS 1024
/* On each core: a task's, an interrupt's, and that of one that cannot be masked. */
#define STACKS 3
#define IDLE_TASK 99U
#define BUILD_ID "twenty bytes of hash"

struct core {
    bool masked;
    uint32_t task;
    uint32_t process;
    uint32_t irq;
    uint32_t timer_ticks; /* 0 while the timer is stopped */
    uintptr_t *stacks[STACKS];
    struct bareperf_regs hook_caller; /* whose sp and fp a software event finds */
};

struct machine {
    uint64_t time;
    uint32_t time_hz;
    uint32_t timer_hz;
    uint32_t init_result;
    unsigned init_calls;
    const char *task_prefix; /* a task's name is this and its id */
    const struct bareperf_mapping *mappings;
    size_t mapping_count;
    void (*at_each_step)(void); /* runs at every basic block of the library */
    char console[4096];
    struct core cores[BAREPERF_CPUS];
};

extern struct machine machine;
extern _Thread_local uint32_t this_cpu;

static inline struct core *this_core(void)
{
    return &machine.cores[this_cpu];
}

/* Fills one of this core's stacks with a frame for each caller, innermost first. */
struct bareperf_regs stopped_at(unsigned stack, uintptr_t pc, const uintptr_t *callers,
                                size_t count);

/* The timer's interrupt, on time, in a function with no callers. */
void tick_at(uintptr_t pc);

void switch_to(uint32_t task, uint32_t process);

/* A seeded generator, so that property tests repeat exactly. */
uint32_t random_under(uint64_t *seed, uint32_t limit);

/* Runs each test in a process of its own, since the library has state from boot on. */
int run_each_from_boot(const struct CMUnitTest *tests, size_t count);

#endif
