#include "record/board/openocd_ring_link.h"

#include "record/board/openocd_target.h"
#include "record/board/ring_reader.h"
#include "record/clock.h"

#include <poll.h>

/* In the control word of an AHB access port: HPROT[3], which sends an access through the cache. */
#define CSW_CACHEABLE 0x08000000U
#define APCSW "[[target current] cget -dap] apcsw"

enum {
    MS_BETWEEN_LOOKS = 50,
    MOST_FAILURES = 5, /* visits in a row */
};

static const char ADVICE[] = "the buffer gave nothing; does the firmware start a measurement? "
                             "--pcsr samples without the library";

struct openocd_ring {
    struct openocd_target target;
    struct ring_reader reader;
    uint64_t next_visit_ms, next_look_ms;
    unsigned failures;
    bool has_seen_cache, has_made_cacheable;
    bool has_ended;
};

static void free_ring(struct openocd_ring *ring)
{
    ring_reader_free(&ring->reader);
    free(ring);
}

/* Of cores other than Cortex-M, OpenOCD reads few while they run. */
static struct error *check_access(struct openocd_ring *ring)
{
    struct target_memory *memory = &ring->target.client.memory;
    uint64_t address = ring->reader.pointer_size ? ring->reader.pointer : ring->reader.address;
    bool is_read = true;
    if (!ring->target.is_cortex_m)
        TRY(memory->read(memory, address, &(uint32_t){0}, sizeof(uint32_t), &is_read));
    return is_read ? NULL
                   : error_new("OpenOCD cannot read this core's memory while it runs; %s",
                               OPENOCD_HALTING_ADVICE);
}

static struct error *open_ring(struct link *link, const struct link_options *options)
{
    struct openocd_ring *ring = mem_new(struct openocd_ring);
    struct error *error = ring_reader_begin(&ring->reader, link->name, options);
    if (!error)
        error = openocd_target_open(link->name, &ring->target);
    if (!error && (error = error_within(check_access(ring), "%s", link->name)))
        openocd_target_close(&ring->target);
    if (error)
        free_ring(ring);
    link->state = error ? NULL : ring;
    return error;
}

/* Most of OpenOCD's scripts read past the data cache, and would see the buffer as it once was. */
static struct error *read_through_cache(struct openocd_ring *ring)
{
    struct openocd_client *client = &ring->target.client;
    const char *result;
    ring->has_seen_cache = true;
    TRY(openocd_run(client, &result, APCSW));
    const char *word = result ? strstr(result, "csw 0x") : NULL;
    if (word && strtoul(word + strlen("csw "), NULL, 16) & CSW_CACHEABLE)
        return NULL;
    if (word)
        TRY(openocd_run(client, &result, APCSW " %#x %#x", CSW_CACHEABLE, CSW_CACHEABLE));
    ring->has_made_cacheable = word && result;
    if (!ring->has_made_cacheable)
        ring_reader_tell_of_cache(&ring->reader);
    return NULL;
}

static struct error *visit(struct openocd_ring *ring, bool is_last, struct out *received)
{
    return ring_reader_visit(&ring->reader, &ring->target.client.memory, is_last, received);
}

static struct error *look(struct openocd_ring *ring, struct out *received)
{
    ring->next_look_ms = record_clock_ms() + MS_BETWEEN_LOOKS;
    struct error *ending = openocd_target_look(&ring->target);
    /* The buffer of a core that has halted or faulted holds its last moments. */
    if (ending && !ring->target.client.is_lost)
        error_free(visit(ring, true, received));
    if (!ending && ring->target.status.has_data_cache && !ring->has_seen_cache)
        return read_through_cache(ring);
    return ending;
}

static struct error *receive(struct openocd_ring *ring, int timeout_ms, int wake_file,
                             struct out *received)
{
    uint64_t now_ms = record_clock_ms();
    uint64_t wait_ms = ring->next_visit_ms - MIN(now_ms, ring->next_visit_ms);
    poll(&(struct pollfd){wake_file, POLLIN, 0}, 1, (int)MIN(wait_ms, (unsigned)timeout_ms));
    now_ms = record_clock_ms();
    if (now_ms < ring->next_visit_ms)
        return NULL;
    if (now_ms >= ring->next_look_ms)
        TRY(look(ring, received));
    struct error *error = ring->target.is_running ? visit(ring, false, received) : NULL;
    ring->next_visit_ms = record_clock_ms() + ring->reader.pause_ms;
    /* An access fails if the core resets under it, and the next visit then starts afresh. */
    ring->failures = error ? ring->failures + 1 : 0;
    if (ring->failures >= MOST_FAILURES || ring->target.client.is_lost)
        return error;
    error_free(error);
    return NULL;
}

static struct error *receive_chunks(struct link *link, int timeout_ms, int wake_file,
                                    struct out *received)
{
    struct openocd_ring *ring = link->state;
    struct error *error = receive(ring, timeout_ms, wake_file, received);
    ring->has_ended = error != NULL;
    link->advice = ring->reader.advice;
    link->saw_stop = ring->reader.saw_stop;
    link->awaits_description = ring->reader.awaits_description;
    return error;
}

static struct error *close_ring(struct link *link, struct out *received)
{
    struct openocd_ring *ring = link->state;
    struct openocd_client *client = &ring->target.client;
    struct error *error = NULL;
    if (received && !ring->has_ended)
        error = ring->target.is_running ? visit(ring, true, received)
                                        : openocd_target_absence(&ring->target);
    if (ring->has_made_cacheable && !client->is_lost)
        error = error_first(error,
                            openocd_run(client, &(const char *){0}, APCSW " 0 %#x", CSW_CACHEABLE));
    openocd_target_close(&ring->target);
    free_ring(ring);
    return error;
}

const struct link_type openocd_ring_link = {
    .flag = "--openocd",
    .open = open_ring,
    .receive = receive_chunks,
    .close = close_ring,
    .is_polled = true,
    .silence_advice = ADVICE,
    .noise_advice = ADVICE,
};
