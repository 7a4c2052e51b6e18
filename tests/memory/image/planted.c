#include "planted.h"

#include "bareperf.h"
#include "board.h"

#include <stdio.h>
#include <string.h>

#define OWN_FRAME __attribute__((noinline))

static void *volatile escaped;
static volatile size_t growth = 512;
static size_t leaked, churned, decoded, peak;

static inline __attribute__((always_inline)) void *take(size_t size, size_t *sum)
{
    size_t before = heap_bytes_in_use();
    void *block = escaped = ALLOCATE(size);
    size_t after = heap_bytes_in_use();

    *sum += after - before;
    peak = after > peak ? after : peak;
    return block;
}

static OWN_FRAME void remember_name(unsigned packet)
{
    (void)take(20 + packet % 17, &leaked);
}

static OWN_FRAME void parse_packet(unsigned packet)
{
    void *block = take(90 + packet * 7 % 40, &churned);

    if (packet % 10 == 0) {
        remember_name(packet);
    }
    RELEASE(block);
}

void plant_churn_and_leak(unsigned packets)
{
    for (unsigned packet = 0; packet < packets; packet++) {
        parse_packet(packet);
    }
}

OWN_FRAME void plant_peak(void)
{
    void *blocks[8];

    for (int i = 0; i < 8; i++) {
        blocks[i] = take(4000, &decoded);
    }
    for (int i = 0; i < 8; i++) {
        RELEASE(blocks[i]);
    }
}

OWN_FRAME void plant_failure(void)
{
    escaped = ALLOCATE(1U << 30);
}

static OWN_FRAME void spin(void)
{
    for (volatile int turn = 0; turn < 100000; turn++) {
    }
}

/* Only the frame pointer tells the size of this frame. */
static OWN_FRAME void grow_frame(size_t size)
{
    escaped = __builtin_alloca(size);
    spin();
    escaped = NULL;
}

static OWN_FRAME void recurse(int levels) /* NOLINT(misc-no-recursion): it is the subject */
{
    char buffer[120];

    escaped = buffer;
    if (levels > 1) {
        recurse(levels - 1);
    } else {
        grow_frame(growth);
    }
    escaped = NULL;
}

OWN_FRAME void plant_deep_stack(void)
{
    recurse(3);
    escaped = NULL;
}

void send_recording(void)
{
    char line[BAREPERF_LINE_SIZE];

    for (uint32_t size; (size = bareperf_read_line(line, sizeof line)) != 0;) {
        board_write(line, size);
    }
}

/* Without printf(), which allocates. */
void print_figure(const char *name, size_t bytes)
{
    char line[64];

    (void)snprintf(line, sizeof line, "truth %s %u\n", name, (unsigned)bytes);
    board_write(line, strlen(line));
}

void print_truth(void)
{
    print_figure("live", heap_bytes_in_use());
    print_figure("peak", peak);
    print_figure("remember_name", leaked);
    print_figure("parse_packet", churned);
    print_figure("plant_peak", decoded);
}
