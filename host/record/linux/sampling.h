/* Turns the flags into what a sampling event asks of the kernel. */
#ifndef BAREPERF_RECORD_LINUX_SAMPLING_H
#define BAREPERF_RECORD_LINUX_SAMPLING_H

#include "record/linux/event.h"
#include "record/options.h"

/*
 * The registers that an unwinder needs, in perf's numbering; and those that lead to a leaf's
 * caller: the PC, and the stack, frame and link registers. With none, only frame pointers can be
 * followed.
 */
#if defined(__x86_64__)
#define UNWIND_REGISTERS 0xff01ffULL
#define LEAF_REGISTERS 0x1c0ULL
#elif defined(__aarch64__)
#define UNWIND_REGISTERS 0x1ffffffffULL
#define LEAF_REGISTERS 0x1e0000000ULL
#elif defined(__arm__)
#define UNWIND_REGISTERS 0xffffULL
#define LEAF_REGISTERS 0xe880ULL
#elif defined(__riscv)
#define UNWIND_REGISTERS 0xffffffffULL
#define LEAF_REGISTERS 0x107ULL
#else
#define UNWIND_REGISTERS 0ULL
#define LEAF_REGISTERS 0ULL
#endif

enum {
    /* A record holds under 64 KB, the kernel's call chain included. */
    MAX_STACK_BYTES = 63 << 10
};

/* Sets the period or frequency, unless the event has its own. */
struct error *sampling_choose_rate(struct linux_event *event,
                                   const struct measure_options *options);
/* The size of a ring that the events, with their rates chosen, do not soon fill. */
uint64_t sampling_ring_bytes(const event_list *events, const struct measure_options *options,
                             size_t ring_count);
/* Asks for call chains, and for as much stack memory as rings of the given size can bear. */
void sampling_choose_stacks(struct linux_event *event, const struct measure_options *options,
                            uint64_t ring_bytes);

#endif
