/*
 * Two threads look keys up, and each counts its own results. No byte is shared, and yet they slow
 * each other down. docs/c2c.md finds out why. -DFIXED applies the fix.
 */
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>

#ifdef FIXED
#define OWN_LINE alignas(64)
#else
#define OWN_LINE
#endif

enum {
    LOOKUPS = 100 * 1000 * 1000
};

static alignas(64) struct statistics {
    OWN_LINE atomic_long hits;
    OWN_LINE atomic_long misses;
} statistics;

static void *find_present_keys(void *unused)
{
    for (long key = 0; key < LOOKUPS; key++)
        statistics.hits++;
    return unused;
}

static void *find_absent_keys(void *unused)
{
    for (long key = 0; key < LOOKUPS; key++)
        statistics.misses++;
    return unused;
}

int main(void)
{
    pthread_t first, second;
    pthread_create(&first, NULL, find_present_keys, NULL);
    pthread_create(&second, NULL, find_absent_keys, NULL);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
    printf("%ld hits, %ld misses\n", (long)statistics.hits, (long)statistics.misses);
    return 0;
}
