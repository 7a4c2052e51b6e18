/* Two cores sample while a third reads, as threads. The plain build runs this under TSan. */
#include "scenes.h"

#include <pthread.h>
#include <sched.h>

#define WRITERS 2U
#define RUNS 3U
#define SCENES_PER_RUN 3000U
#define LAST_MODE (BAREPERF_CLASSIC_FORMAT ? BAREPERF_KEEP_OLDEST : BAREPERF_KEEP_NEWEST)

static uint32_t produced;
static bool finished;

static void *write_scenes(void *cpu)
{
    uint64_t seed = (uintptr_t)cpu;

    this_cpu = (uintptr_t)cpu;
    for (uint32_t i = 0; i < SCENES_PER_RUN; i++) {
        __atomic_fetch_add(&machine.time, PERIOD_US, __ATOMIC_RELAXED);
        sample_scene(0, __atomic_fetch_add(&produced, 1, __ATOMIC_RELAXED));
        if (random_under(&seed, 400) == 0)
            sched_yield();
    }
    return NULL;
}

static void *read_at_random(void *unused)
{
    uint64_t seed = 3;

    this_cpu = WRITERS;
    while (!__atomic_load_n(&finished, __ATOMIC_RELAXED)) {
        struct bareperf_losses losses;
        bareperf_losses(&losses);
        if (read_once(1 + random_under(&seed, 1500)) == 0)
            sched_yield();
    }
    return unused;
}

static void a_reader_on_another_core_keeps_the_books(void **state)
{
    static struct delivery delivery;
    struct bareperf_extras extras = {.buffer_mode = (uintptr_t)*state};
    struct bareperf_losses losses;
    pthread_t threads[WRITERS + 1];

    use_buffer_of(BAREPERF_CPUS * 2500);
    for (uint32_t run = 0; run < RUNS; run++) {
        start(timer_sampling(PERF_RECORD_IP | PERF_RECORD_CALLCHAIN), &extras);
        finished = false;
        for (uintptr_t cpu = 0; cpu <= WRITERS; cpu++) {
            void *(*body)(void *) = cpu < WRITERS ? write_scenes : read_at_random;
            assert_int_equal(pthread_create(&threads[cpu], NULL, body, (void *)cpu), 0);
        }
        for (uint32_t cpu = 0; cpu <= WRITERS; cpu++) {
            __atomic_store_n(&finished, cpu == WRITERS, __ATOMIC_RELAXED);
            pthread_join(threads[cpu], NULL);
        }
        assert_int_equal(bareperf_stop(), LOS_OK);
    }
    drain();
    check_scenes(&delivery);
    bareperf_losses(&losses);
    assert_int_equal(losses.produced, RUNS * WRITERS * SCENES_PER_RUN);
    assert_int_equal(delivery.totals.samples + losses.lost, losses.produced);
    assert_true(delivery.totals.samples > 0);
    if (!BAREPERF_CLASSIC_FORMAT)
        assert_int_equal(delivery.totals.lost + delivery.totals.missing, losses.lost);
}

int main(void)
{
    int failed = 0;

    for (uintptr_t mode = 0; mode <= LAST_MODE; mode++) {
        struct CMUnitTest test =
            cmocka_unit_test_prestate(a_reader_on_another_core_keeps_the_books, (void *)mode);
        failed |= run_each_from_boot(&test, 1);
    }
    return failed;
}
