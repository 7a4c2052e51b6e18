/* A short run through every kind of frame, for a debugger to step through on any architecture. */
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

static volatile double real = 1.75;
static volatile long long wide = 123456789012345;
static volatile int count = 5;
static char from[48] = "a string for the assembly routines";
static char to[48];

APART static int leaf(int value)
{
    return value * count + 1;
}

APART static int recurse(int depth) // NOLINT(misc-no-recursion)
{
    return depth ? leaf(recurse(depth - 1)) + count : count;
}

APART static int with_variable_frame(int size)
{
    volatile char *room = __builtin_alloca((size_t)size);
    room[0] = (char)leaf(size);
    return room[0] + recurse(2);
}

APART static int with_large_frame(void)
{
    volatile char room[1300];
    room[count] = (char)leaf(1);
    return room[count];
}

APART static int with_switch(int choice)
{
    switch (choice) {
    case 0:
        return leaf(3) + 1;
    case 1:
        return count * 3;
    case 2:
        return leaf(leaf(2));
    case 3:
        return recurse(1) - 1;
    case 4:
        return count - 7;
    default:
        return 0;
    }
}

static int compare(const void *left, const void *right)
{
    return *(const char *)left - *(const char *)right;
}

APART static void use_libraries(void)
{
    size_t size = (size_t)count * 7;
    memcpy(to, from, size);
    count += (strcmp(to, from) == 0) - (strlen(to) == size - 1);
    memset(to + 1, 'x', size / 2);
    qsort(from, (size_t)count, 1, compare);
    real = real * real / (real + 1) + (real < 2);
    wide = wide / count + wide % 1000;
}

/* In stepped_start.S. */
void raise_signal(void);

void on_signal(void)
{
    count = leaf(0) + count - 1;
}

int main(void)
{
    int sum = with_variable_frame(count * 8) + with_large_frame();
    for (int choice = 0; choice < count; choice++)
        sum += with_switch(choice);
    use_libraries();
    raise_signal();
    return sum == 0;
}
