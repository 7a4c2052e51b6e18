#include "record/run/cpu_ledger.h"

#include "base/notice.h"
#include "base/vec.h"
#include "record/clock.h"

enum {
    /* A sample says little about time that passed long before it. */
    MOST_OWED_TICKS = 16,
    INSTALMENTS = 8,
    UNSEEN_PERCENT_TO_TELL = 5,
};

static void count(struct cpu_account *account, uint64_t cpu_ns)
{
    if (cpu_ns <= account->counted_ns)
        return;
    account->owed_ns += (int64_t)(cpu_ns - account->counted_ns);
    account->counted_ns = cpu_ns;
}

/*
 * A sample stands for one tick. To keep the total true, it also takes a part of what its thread's
 * samples have fallen short by. All of that at once would favour the code that follows a gap.
 */
uint64_t cpu_ledger_charge(struct cpu_ledger *ledger, struct cpu_account *account, uint64_t cpu_ns,
                           uint64_t tick_ns)
{
    count(account, cpu_ns);
    /* Brief threads are caught in proportion to their time, so those caught stand for the rest. */
    if (!account->is_sampled) {
        account->owed_ns += ledger->bequeathed_ns;
        ledger->bequeathed_ns = 0;
        account->is_sampled = true;
    }
    int64_t tick = (int64_t)tick_ns;
    int64_t owed = MIN(account->owed_ns, MOST_OWED_TICKS * tick);
    int64_t period = MAX(tick + (owed - tick) / INSTALMENTS, tick / INSTALMENTS);
    ledger->given_up_ns += account->owed_ns - owed;
    ledger->sampled_ns += period;
    account->owed_ns = owed - period;
    return (uint64_t)period;
}

void cpu_ledger_settle(struct cpu_ledger *ledger, struct cpu_account *account, uint64_t cpu_ns)
{
    count(account, cpu_ns);
    ledger->bequeathed_ns += account->owed_ns;
    *account = (struct cpu_account){.counted_ns = account->counted_ns};
}

void cpu_ledger_tell_of_unseen(const struct cpu_ledger *ledger, uint64_t tick_ns)
{
    int64_t unseen = ledger->given_up_ns + ledger->bequeathed_ns, all = unseen + ledger->sampled_ns;
    if (unseen > MOST_OWED_TICKS * (int64_t)tick_ns && unseen * 100 >= all * UNSEEN_PERCENT_TO_TELL)
        notice_warning("%.0f%% of the CPU time (%.2f s) is in no sample: the timer could not catch "
                       "threads at it, as happens in system calls, in very brief work and on a "
                       "busy machine",
                       100 * (double)unseen / (double)all, (double)unseen / NS_PER_SECOND);
}
