/*
 * A stand-in for a heap of FreeRTOS, and more lines for the console:
 *
 *   churn N, peak, fail, deep   what planted.h plants      leaky   a task that churns and leaks
 *   send                        the buffer, as text        truth   the kernel's own figures
 *   nap                         lets the other tasks run
 */
#include "FreeRTOS.h"
#include "planted.h"
#include "system.h"

#include <stdlib.h>
#include <string.h>

#define HEAP_BYTES 100000U
#define BLOCKS 1024U

static size_t block_sizes[BLOCKS]; /* a block is its entry here, since nobody uses its bytes */
static size_t free_bytes = HEAP_BYTES;

size_t xPortGetFreeHeapSize(void)
{
    return free_bytes;
}

size_t heap_bytes_in_use(void)
{
    return HEAP_BYTES - free_bytes;
}

/* Like V10, it traces less than a block may take. Like V11.2, it traces no size for a failure. */
void *pvPortMalloc(size_t xWantedSize)
{
    size_t *block = block_sizes;
    size_t rounded = (xWantedSize + 15) & ~(size_t)7;
    size_t taken = rounded + xWantedSize % 2 * 8;

    while (block < block_sizes + BLOCKS && *block != 0) {
        block++;
    }
    if (block < block_sizes + BLOCKS && taken <= free_bytes) {
        *block = taken;
        free_bytes -= taken;
    } else {
        block = NULL;
    }
    traceMALLOC(block, block != NULL ? rounded : 0);
    return block;
}

void vPortFree(void *block)
{
    size_t *size = block;

    free_bytes += *size;
    traceFREE(block, *size);
    *size = 0;
}

static void leaky_task(void)
{
    for (;;) {
        plant_churn_and_leak(3);
        system_sleep_ms(10);
    }
}

static bool is_command(const char *line, const char *word)
{
    return strncmp(line, word, strlen(word)) == 0;
}

bool __real_system_obey(const char *line);
bool __wrap_system_obey(const char *line);
bool __wrap_system_obey(const char *line)
{
    if (is_command(line, "churn")) {
        plant_churn_and_leak(strtoul(line + strlen("churn"), NULL, 10));
    } else if (is_command(line, "peak")) {
        plant_peak();
    } else if (is_command(line, "fail")) {
        plant_failure();
    } else if (is_command(line, "deep")) {
        plant_deep_stack();
    } else if (is_command(line, "leaky")) {
        system_spawn("leaky", leaky_task);
    } else if (is_command(line, "nap")) {
        system_sleep_ms(35);
    } else if (is_command(line, "send")) {
        send_recording();
    } else if (is_command(line, "truth")) {
        print_figure("idle_mark", system_idle_stack_used());
        print_truth();
    } else {
        return __real_system_obey(line);
    }
    return true;
}
