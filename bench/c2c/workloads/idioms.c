/* Contention as programs come by it, and some idioms that only look like it. */
#include "workload.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define NEVER_INLINED __attribute__((noinline))

enum {
    BINS = 64,
    ROWS = 256,
    TABLE_SIZE = 512,
};

static LINE struct {
    APART int count;
} bins[BINS][2];

static void histogram(int thread, long steps)
{
    uint64_t random = now_ns();
    REPEAT(steps) bins[(random = churn(random, 1)) >> 58][thread].count++;
}

static LINE struct {
    APART double value;
} matrix[ROWS][8];

static void columns(int thread, long steps)
{
    REPEAT(steps / ROWS / 4)
    {
        for (int column = thread; column < 8; column += 2) {
            for (int row = 0; row < ROWS; row++)
                matrix[row][column].value += row;
        }
    }
}

static struct account {
    APART long balance;
    long payments;
    void (*pay)(struct account *account, long amount);
} * accounts[2];

static NEVER_INLINED void pay(struct account *account, long amount)
{
    account->balance += amount;
    account->payments++;
}

static void open_accounts(void)
{
    struct account *both = aligned_alloc(128, 256);
    for (int i = 0; i < 2; i++)
        *(accounts[i] = &both[i]) = (struct account){.pay = pay};
}

static void small_objects(int thread, long steps)
{
    REPEAT(steps) pay(accounts[thread], step);
}

static void virtual_calls(int thread, long steps)
{
    REPEAT(steps) accounts[thread]->pay(accounts[thread], step);
}

static LINE struct {
    atomic_bool must_stop;
    APART atomic_long requests;
} server;

static void flag_beside_counter(int thread, long steps)
{
    if (thread)
        REPEAT(steps) BUMP(&server.requests);
    for (long step = 0; !thread && step < steps && !server.must_stop; step++)
        churn(1, 3);
}

static LINE struct {
    APART volatile char is_busy;
} states[2];

static void bytes(int thread, long steps)
{
    REPEAT(steps)
    {
        states[thread].is_busy = 1;
        churn(1, 2);
        states[thread].is_busy = 0;
    }
}

typedef float vector __attribute__((vector_size(16)));

static LINE struct {
    APART volatile vector sum;
} forces[2];

static void vectors(int thread, long steps)
{
    REPEAT(steps) forces[thread].sum += (vector){1, 2, 3, 4};
}

static LINE struct {
    APART char text[32];
} messages[2];

static void copies(int thread, long steps)
{
    static const char text[32] = "a message of some length";
    volatile size_t size = 24;
    REPEAT(steps) memcpy(messages[thread].text, text, size);
}

static LINE struct node {
    struct node *next;
    APART volatile long visits;
} nodes[TABLE_SIZE];

static void link_nodes(void)
{
    for (int i = 0; i < TABLE_SIZE; i++)
        nodes[i].next = &nodes[(i * 5 + 1) % TABLE_SIZE];
}

/* One thread walks a list, in whose nodes the other counts. */
static void pointer_table(int thread, long steps)
{
    const struct node *node = nodes;
    if (thread)
        REPEAT(steps) node = *(struct node *const volatile *)&node->next;
    else
        REPEAT(steps) nodes[step * 37 % TABLE_SIZE].visits++;
}

static LINE struct resource {
    APART pthread_mutex_t lock;
    LINE atomic_long references;
    LINE pthread_rwlock_t readers_lock;
} resources[2];

static void one_mutex(int thread, long steps)
{
    struct resource *resource = &resources[OWN_IF_PADDED(thread)];
    REPEAT(steps)
    {
        pthread_mutex_lock(&resource->lock);
        pthread_mutex_unlock(&resource->lock);
        churn(1, 10);
    }
}

static void reference_count(int thread, long steps)
{
    struct resource *resource = &resources[OWN_IF_PADDED(thread)];
    REPEAT(steps)
    {
        BUMP(&resource->references);
        churn(1, 10);
        if (atomic_fetch_sub(&resource->references, 1) == 0)
            abort();
    }
}

static void compare_and_swap(int thread, long steps)
{
    atomic_long *value = &resources[OWN_IF_PADDED(thread)].references;
    REPEAT(steps)
    {
        long seen = *value;
        while (!atomic_compare_exchange_weak(value, &seen, seen * 3 + 1))
            continue;
    }
}

static void readers_lock(int thread, long steps)
{
    struct resource *resource = &resources[OWN_IF_PADDED(thread)];
    REPEAT(steps)
    {
        pthread_rwlock_rdlock(&resource->readers_lock);
        pthread_rwlock_unlock(&resource->readers_lock);
    }
}

/* The halves of an array meet inside a line, which is a thousandth of either. */
static void halves(int thread, long steps)
{
    static LINE volatile long array[2][8004];
    REPEAT(steps) array[thread][step % 8004]++;
}

/* One thread is always at the line, and the other every 20 microseconds or so. */
static void rare_progress(int thread, long steps)
{
    static LINE struct {
        atomic_long done;
        APART volatile long checks;
    } progress;
    if (thread)
        REPEAT(steps) BUMP(&progress.done);
    else
        REPEAT(steps / 16384) progress.checks += (long)churn(1, 16384);
}

static void own_heaps(int thread, long steps)
{
    REPEAT(steps / 8)
    {
        void *volatile block = malloc((size_t)(16 + 16 * (step % 8) + thread));
        free(block);
    }
}

const struct workload workloads[] = {
    {.name = "histogram", histogram},
    {.name = "columns", columns},
    {.name = "small-objects", small_objects, open_accounts},
    {.name = "virtual-calls", virtual_calls, open_accounts},
    {.name = "flag-beside-counter", flag_beside_counter},
    {.name = "bytes", bytes},
    {.name = "vectors", vectors},
    {.name = "copies", copies},
    {.name = "pointer-table", pointer_table, link_nodes},
    {.name = "one-mutex", one_mutex},
    {.name = "reference-count", reference_count},
    {.name = "compare-and-swap", compare_and_swap},
    {.name = "readers-lock", readers_lock},
    {.name = "halves", halves},
    {.name = "rare-progress", rare_progress},
    {.name = "own-heaps", own_heaps},
    {0},
};
