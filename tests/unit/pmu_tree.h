/* A made-up /sys/bus/event_source/devices, for hardware that the test machine lacks. */
#ifndef BAREPERF_TESTS_PMU_TREE_H
#define BAREPERF_TESTS_PMU_TREE_H

#include "unit.h"

#include "base/memory.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define PMU_ROOT_PATTERN "/tmp/bareperf-pmus-XXXXXX"

static char pmu_root[sizeof PMU_ROOT_PATTERN];

static inline int pmu_tree_make(void **state)
{
    memcpy(pmu_root, PMU_ROOT_PATTERN, sizeof pmu_root);
    return mkdtemp(pmu_root) == NULL;
}

static inline void pmu_file(const char *name, const char *text)
{
    char *path = mem_format("%s/%s", pmu_root, name);
    for (char *slash = path + sizeof pmu_root; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "%s\n", text);
    fclose(file);
    free(path);
}

static inline int remove_entry(const char *path, const struct stat *status, int kind,
                               struct FTW *walk)
{
    return remove(path);
}

static inline int pmu_tree_remove(void **state)
{
    return nftw(pmu_root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#endif
