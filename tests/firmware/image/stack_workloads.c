/* Workloads of one task, whose stacks and shares are known. */
#include "bareperf_port.h"
#include "board.h"
#include "monitor.h"
#include "workloads.h"

#include <stdlib.h>
#include <string.h>

#define NS_PER_TICK (1000000000u / BOARD_CLOCK_HZ)

/* Four loops of so many turns. Counters with no overflow interrupt need the polls between them. */
void run_counted(uint32_t rounds)
{
    for (int quarter = 0; quarter < 4; quarter++) {
        SPIN(rounds);
        bareperf_poll();
    }
}

static DISTINCT void leaf_60(uint32_t tenth)
{
    SPIN(6 * tenth);
}

static DISTINCT void leaf_30(uint32_t tenth)
{
    SPIN(3 * tenth);
}

static DISTINCT void leaf_10(uint32_t tenth)
{
    SPIN(tenth);
}

static DISTINCT void call_60(uint32_t tenth)
{
    leaf_60(tenth);
    NO_TAIL_CALL();
}

static DISTINCT void call_30(uint32_t tenth)
{
    leaf_30(tenth);
    NO_TAIL_CALL();
}

static DISTINCT void reach_30(uint32_t tenth)
{
    call_30(tenth);
    NO_TAIL_CALL();
}

static DISTINCT void split_round(uint32_t tenth)
{
    call_60(tenth);
    reach_30(tenth);
    leaf_10(tenth);
    NO_TAIL_CALL();
}

/* A round takes 10 ms. */
void run_split(uint32_t rounds)
{
    while (rounds-- > 0) {
        split_round(TURNS_IN_US(1000));
        between_rounds();
    }
}

static DISTINCT void rest(uint32_t nanoseconds)
{
    SPIN(nanoseconds / SPIN_LENGTH + 1);
}

static uint32_t time_of_sample(uint32_t number)
{
    struct bareperf_losses totals;

    do {
        rest(0);
        bareperf_losses(&totals);
    } while (totals.produced < number);
    return (uint32_t)board_clock();
}

/* A control loop that runs at the very rate of the samples, which it first measures. */
void run_lockstep(uint32_t rounds)
{
    const uint32_t measured = 256;
    uint32_t first = time_of_sample(8);
    uint32_t start = time_of_sample(8 + measured);
    uint64_t span = start - first;
    uint32_t tenth = (uint32_t)(span * NS_PER_TICK / measured * 85 / 1000 / SPIN_LENGTH);

    for (uint32_t round = 0; round < rounds; round++) {
        uint32_t due = start + (uint32_t)(span * (2 * round + 1) / (2 * measured));
        int32_t early = (int32_t)(due - (uint32_t)board_clock());

        rest(early > 0 ? (uint32_t)early * NS_PER_TICK : 0);
        split_round(tenth);
    }
}

/* Its frame has no fixed size, so it can be unwound only with the frame pointer. */
static DISTINCT double parse_telemetry(const char *line)
{
    size_t size = strlen(line) + 1;
    char *copy = __builtin_alloca(size);
    double sum = 0;

    memcpy(copy, line, size);
    for (char *at = strchr(copy, '='); at != NULL; at = strchr(at, '='))
        sum += strtod(at + 1, &at);
    return sum;
}

static DISTINCT size_t copy_and_compare(const char *line, size_t size)
{
    static char first[2048], second[sizeof(first)];

    memset(first, line[0], size - 1);
    memcpy(second + 1, first, size - 2);
    second[0] = first[0];
    return strcmp(first, second) != 0 ? strlen(second) : 0;
}

void run_library(uint32_t rounds)
{
    while (rounds-- > 0) {
        const char *line = monitor_step();

        parse_telemetry(line);
        copy_and_compare(line, 2048);
        between_rounds();
    }
}

static DISTINCT void recurse(uint32_t depth)
{
    if (depth > 1)
        recurse(depth - 1);
    else
        leaf_10(TURNS_IN_US(5000));
    NO_TAIL_CALL();
}

/* Here a round is a level. */
void run_recursion(uint32_t rounds)
{
    recurse(rounds);
    NO_TAIL_CALL();
}

#if defined(__riscv)
#define SWAP_FRAME_POINTER "xor s0, s0, %1\nxor %1, %1, s0\nxor s0, s0, %1\n"
#elif defined(__aarch64__)
#define SWAP_FRAME_POINTER "eor x29, x29, %1\neor %1, %1, x29\neor x29, x29, %1\n"
#elif defined(__thumb__)
#define SWAP_FRAME_POINTER ".syntax unified\neors r7, %1\neors %1, r7\neors r7, %1\n"
#else
#define SWAP_FRAME_POINTER "eor r11, r11, %1\neor %1, %1, r11\neor r11, r11, %1\n"
#endif

static DISTINCT void spin_with_frame_pointer(uintptr_t pointer)
{
    uintptr_t left = TURNS_IN_US(1000);

    __asm__ volatile(SWAP_FRAME_POINTER SPIN_LOOP SWAP_FRAME_POINTER
                     : SPIN_COUNTER(left), SPIN_COUNTER(pointer)
                     :
                     : "cc", "memory");
}

/* Frame pointers that lead to unmapped memory, to odd addresses, and round in a circle. */
void run_wild_frames(uint32_t rounds)
{
    /* Large, since a chain that breaks near the top of its stack passes for a whole one. */
    volatile uintptr_t circle[128];

    for (unsigned i = 0; i < 8; i++)
        circle[i] = i % 2 == 0 ? (uintptr_t)&circle[4] : (uintptr_t)run_wild_frames + 8;
    while (rounds-- > 0) {
        spin_with_frame_pointer(0xf0000000u);
        spin_with_frame_pointer(UINTPTR_MAX - 3);
        spin_with_frame_pointer((uintptr_t)&circle[4] + 1);
        spin_with_frame_pointer((uintptr_t)&circle[4]);
        spin_with_frame_pointer((uintptr_t)&circle[3]);
    }
}

/* A third of the time each: open, with the application's interrupts masked, and with all masked. */
void run_critical_sections(uint32_t rounds)
{
    while (rounds-- > 0) {
        uintptr_t saved;

        leaf_60(TURNS_IN_US(1200) / 6);
        saved = board_lock();
        leaf_30(TURNS_IN_US(1200) / 3);
        board_unlock(saved);
        saved = board_mask_all();
        leaf_10(TURNS_IN_US(1200));
        board_unmask_all(saved);
    }
}
