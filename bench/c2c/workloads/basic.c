/* Counters, locks and phases: the plain cases, and one for each blind spot of the clock. */
#include "workload.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SPREAD_LINES = 4096,
    TABLE_SIZE = 8,
};

struct plain_slot {
    APART volatile long count;
};

struct atomic_slot {
    APART atomic_long count;
};

static LINE struct plain_slot plain[2];
static LINE struct atomic_slot atomics[2];

static LINE struct statistics {
    atomic_long hits;
    APART atomic_long misses;
} statistics;

static LINE struct {
    volatile long written;
    APART volatile long limit;
} settings;

static void plain_counters(int thread, long steps)
{
    REPEAT(steps) plain[thread].count++;
}

static void atomic_counters(int thread, long steps)
{
    if (thread)
        REPEAT(steps) BUMP(&statistics.misses);
    else
        REPEAT(steps) BUMP(&statistics.hits);
}

static void rare_read(int thread, long steps)
{
    REPEAT(steps)
    {
        BUMP(&atomics[thread].count);
        if (step % 4096 == 0)
            (void)atomic_load(&atomics[!thread].count);
    }
}

static void shared_atomic(int thread, long steps)
{
    atomic_long *counter = &atomics[OWN_IF_PADDED(thread)].count;
    REPEAT(steps) BUMP(counter);
}

static void write_or_read(int thread, long steps, int rounds)
{
    uint64_t value = 1;
    if (thread) {
        REPEAT(steps) value = churn(value + (uint64_t)settings.limit, 2);
    } else {
        REPEAT(steps) settings.written = (long)(value = churn(value, rounds));
    }
}

static void busy_writer(int thread, long steps)
{
    write_or_read(thread, steps, 2);
}

static void occasional_writer(int thread, long steps)
{
    write_or_read(thread, thread ? steps : steps / 256, 512);
}

static __attribute__((noinline)) uint64_t think(uint64_t value)
{
    return churn(value, 64);
}

/* The writer spends its time in another function, so the clock hardly ever catches it writing. */
static void hidden_writer(int thread, long steps)
{
    uint64_t value = 1;
    if (thread)
        REPEAT(steps)(void) settings.limit;
    else
        REPEAT(steps / 64) settings.written = (long)(value = think(value));
}

static void read_only(int thread, long steps)
{
    static LINE volatile long table[TABLE_SIZE];
    REPEAT(steps)(void) table[(step + thread) % TABLE_SIZE];
}

static void spinlocks(int thread, long steps)
{
    REPEAT(steps)
    {
        while (atomic_exchange_explicit(&atomics[thread].count, 1, memory_order_acquire))
            continue;
        atomic_store_explicit(&atomics[thread].count, 0, memory_order_release);
    }
}

static LINE struct {
    APART pthread_mutex_t lock;
} guards[2];

static void mutexes(int thread, long steps)
{
    REPEAT(steps)
    {
        pthread_mutex_lock(&guards[thread].lock);
        pthread_mutex_unlock(&guards[thread].lock);
    }
}

static void diluted_needed(int thread, long steps)
{
    uint64_t value = 1;
    REPEAT(steps / 512) value = churn(value + (uint64_t)BUMP(&atomics[thread].count), 600);
}

static void diluted_atomic(int thread, long steps)
{
    REPEAT(steps / 512)
    {
        churn(1, 600);
        BUMP(&atomics[thread].count);
    }
}

static void diluted_plain(int thread, long steps)
{
    REPEAT(steps / 512)
    {
        churn(1, 600);
        plain[thread].count++;
    }
}

/* The clock says whose turn it is, so that no flag is shared. */
static void take_turns(int thread, long steps, uint64_t turn_ns)
{
    REPEAT(steps / 256)
    {
        if (now_ns() / turn_ns % 2 != (uint64_t)thread) {
            churn(1, 512);
            continue;
        }
        for (int i = 0; i < 256; i++)
            BUMP(&atomics[thread].count);
    }
}

static void turns_20ms(int thread, long steps)
{
    take_turns(thread, steps, 20000000);
}

static void turns_1ms(int thread, long steps)
{
    take_turns(thread, steps, 1000000);
}

static void turns_100us(int thread, long steps)
{
    take_turns(thread, steps, 100000);
}

static LINE struct link {
    volatile long written;
    APART struct link *volatile next;
} ring = {.next = &ring};

static void chase(int thread, long steps)
{
    struct link *link = &ring;
    if (thread)
        REPEAT(steps) link = link->next;
    else
        REPEAT(steps) ring.written++;
}

static struct cell {
    APART volatile long count;
} (*cells)[8];

static void allocate_cells(void)
{
    cells = aligned_alloc(128, SPREAD_LINES * sizeof *cells);
}

static void spread(int thread, long steps)
{
    uint64_t random = now_ns();
    REPEAT(steps)
    {
        random = churn(random, 1);
        cells[(random >> 40) % SPREAD_LINES][thread].count++;
    }
}

static LINE _Thread_local struct mailbox {
    volatile long taken;
    APART volatile long posted;
} mailbox;
static LINE struct mailbox *_Atomic owners_mailbox;

static void local_mailbox(int thread, long steps)
{
    struct mailbox *other = owners_mailbox;
    if (thread && other) {
        /* Its owner may be about to end, and the memory with it; glibc keeps such stacks mapped. */
        REPEAT(steps) other->posted++;
    } else if (!thread) {
        if (!other)
            owners_mailbox = &mailbox;
        REPEAT(steps) mailbox.taken++;
    }
}

static struct atomic_slot *views[2];

/* Each process sees the page at an address of its own. */
static void map_twice(void)
{
    int file = memfd_create("counters", 0);
    if (ftruncate(file, 4096) != 0)
        abort();
    for (int i = 0; i < 2; i++)
        views[i] = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

static void shared_memory(int thread, long steps)
{
    struct atomic_slot *slot = &views[thread][thread];
    REPEAT(steps) BUMP(&slot->count);
}

const struct workload workloads[] = {
    {.name = "plain-counters", plain_counters},
    {.name = "atomic-counters", atomic_counters},
    {.name = "rare-read", rare_read},
    {.name = "shared-atomic", shared_atomic},
    {.name = "busy-writer", busy_writer},
    {.name = "occasional-writer", occasional_writer},
    {.name = "hidden-writer", hidden_writer},
    {.name = "read-only", read_only},
    {.name = "spinlocks", spinlocks},
    {.name = "mutexes", mutexes},
    {.name = "diluted-needed", diluted_needed},
    {.name = "diluted-atomic", diluted_atomic},
    {.name = "diluted-plain", diluted_plain},
    {.name = "turns-20ms", turns_20ms},
    {.name = "turns-1ms", turns_1ms},
    {.name = "turns-100us", turns_100us},
    {.name = "one-cpu", atomic_counters, .uses_one_cpu = true},
    {.name = "chase", chase},
    {.name = "spread", spread, allocate_cells},
    {.name = "thread-local", local_mailbox},
    {.name = "shared-memory", shared_memory, map_twice, .uses_processes = true},
    {.name = "forked-copies", atomic_counters, .uses_processes = true},
    {0},
};
