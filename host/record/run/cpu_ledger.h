/* Shares out the CPU time that the scheduler has counted among the timer's samples. */
#ifndef BAREPERF_RECORD_RUN_CPU_LEDGER_H
#define BAREPERF_RECORD_RUN_CPU_LEDGER_H

#include <stdbool.h>
#include <stdint.h>

/* One thread's. Start `counted_ns` at the CPU time that is not to be sampled, and the rest at 0. */
struct cpu_account {
    uint64_t counted_ns;
    int64_t owed_ns; /* how much of that is in no sample yet */
    bool is_sampled;
};

/* All zeros is an empty one. */
struct cpu_ledger {
    int64_t sampled_ns, given_up_ns;
    int64_t bequeathed_ns; /* owed to threads that have ended */
};

/* `cpu_ns` is the thread's CPU time so far. Returns the period of its new sample. */
uint64_t cpu_ledger_charge(struct cpu_ledger *ledger, struct cpu_account *account, uint64_t cpu_ns,
                           uint64_t tick_ns);
/* For a thread or a program that has ended. The account may be used again. */
void cpu_ledger_settle(struct cpu_ledger *ledger, struct cpu_account *account, uint64_t cpu_ns);
/* Warns if much of the time is in no sample. All accounts must be settled. */
void cpu_ledger_tell_of_unseen(const struct cpu_ledger *ledger, uint64_t tick_ns);

#endif
