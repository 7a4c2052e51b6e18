/* Sums for a linear regression, in structs on the heap. The compiler's flags decide the harm. */
#include "workload.h"

#include <stdlib.h>
#include <string.h>

enum {
    POINT_COUNT = 1 << 15
};

struct point {
    int x, y;
};

struct sums {
    APART long long x;
    long long xx, y, xy;
};

static struct sums *sums;
static struct point *points;

static void prepare(void)
{
    sums = memset(aligned_alloc(128, 256), 0, 256);
    points = calloc(POINT_COUNT, sizeof *points);
}

static __attribute__((noinline)) void add_points(struct sums *own, const struct point *point,
                                                 long count)
{
    for (long i = 0; i < count; i++) {
        own->x += point[i].x;
        own->xx += (long long)point[i].x * point[i].x;
        own->y += point[i].y;
        own->xy += (long long)point[i].x * point[i].y;
    }
}

static void regress(int thread, long steps)
{
    add_points(&sums[thread], points, steps < POINT_COUNT ? steps : POINT_COUNT);
}

const struct workload workloads[] = {{.name = "regression", regress, prepare}, {0}};
