/* Records newlib's heap from before its first use. With `relay`, two cores pass blocks along. */
#include "bareperf_memory.h"
#include "board.h"
#include "planted.h"

#include <malloc.h>
#include <stdlib.h>

#define RELAYED_BLOCKS 200

static void *volatile kept;

size_t heap_bytes_in_use(void)
{
    return mallinfo().uordblks;
}

static __attribute__((noinline)) void use_every_call(void)
{
    size_t before = heap_bytes_in_use();

    for (size_t size = 10; size < 3000; size += size / 2) {
        void *volatile neighbour = calloc(size % 7 + 1, 9);
        kept = realloc(kept, size);
        free(neighbour);
    }
    kept = realloc(kept, 100);
    void *volatile refused = realloc(kept, 1U << 30);
    free(refused);
    void *volatile aligned = memalign(64, 300);
    free(aligned);
    aligned = memalign(256, 40);
    free(realloc(malloc(50), 0)); /* NOLINT(clang-analyzer-*): the two allocators differ here */
    print_figure("use_every_call", heap_bytes_in_use() - before);
}

#if BAREPERF_CPUS > 1
static unsigned lock_owner, lock_depth; /* the core + 1 */
static void *baton;

void __malloc_lock(struct _reent *state)
{
    unsigned self = board_cpu() + 1;

    (void)state;
    for (unsigned owner = 0; !__atomic_compare_exchange_n(&lock_owner, &owner, self, false,
                                                          __ATOMIC_ACQUIRE, __ATOMIC_RELAXED) &&
                             owner != self;
         owner = 0) {
        board_relax();
    }
    lock_depth++;
}

void __malloc_unlock(struct _reent *state)
{
    (void)state;
    if (--lock_depth == 0) {
        __atomic_store_n(&lock_owner, 0, __ATOMIC_RELEASE);
    }
}

static void consume(void)
{
    for (int i = 0; i < RELAYED_BLOCKS; i++) {
        while (__atomic_load_n(&baton, __ATOMIC_ACQUIRE) == NULL) {
            board_relax();
        }
        free(baton);
        __atomic_store_n(&baton, NULL, __ATOMIC_RELEASE);
    }
    for (;;) {
        board_relax();
    }
}

/* Each block has the address of the one before, which the other core has released. */
static __attribute__((noinline)) void produce(void)
{
    for (int i = 0; i < RELAYED_BLOCKS; i++) {
        __atomic_store_n(&baton, malloc(1000), __ATOMIC_RELEASE);
        while (__atomic_load_n(&baton, __ATOMIC_ACQUIRE) != NULL) {
            board_relax();
        }
    }
}
#endif

int main(int argc, char **argv)
{
    bool relays = BAREPERF_CPUS > 1 && argc > 1;
    /* Without times, only the calls' numbers can tell the order of two cores' records. */
    PerfConfigAttr attr = {
        .eventsCfg = {.events = {{BAREPERF_HEAP_EVENT, 1}, {PERF_COUNT_CPU_CLOCK, 100}},
                      .eventsNr = relays ? 1 : 2},
        .sampleType =
            PERF_RECORD_CALLCHAIN | PERF_RECORD_TID | (relays ? 0 : PERF_RECORD_TIMESTAMP),
        .needSample = TRUE,
    };
    static const struct bareperf_extras extras = {
        .flags = BAREPERF_MIXED_TYPES, .types = {PERF_EVENT_TYPE_SW, PERF_EVENT_TYPE_TIMED}};

    (void)argv;
#if BAREPERF_CPUS > 1
    if (relays && !board_start_cpu(1, consume)) {
        return 1;
    }
#endif
    if (bareperf_configure(&attr, &extras) != LOS_OK || bareperf_start(0) != LOS_OK) {
        return 1;
    }
#if BAREPERF_CPUS > 1
    if (relays) {
        produce();
    }
#endif
    plant_churn_and_leak(100);
    use_every_call();
    plant_peak();
    plant_failure();
    plant_deep_stack();
    (void)bareperf_stop();
    send_recording();
    print_truth();
    return 0;
}
