#include "record/board/gdb_link.h"

#include "record/board/fault_watch.h"
#include "record/board/gdb_client.h"
#include "record/board/ring_reader.h"
#include "record/clock.h"

#include <endian.h>

struct debugger {
    struct target_memory memory; /* first, so that its functions can find the rest */
    struct gdb_client client;
    struct ring_reader reader;
    struct fault_watch faults;
    uint64_t next_visit_ms;
    bool has_ended;
};

static struct error *read_memory(struct target_memory *memory, uint64_t address, void *bytes,
                                 size_t size, bool *is_done)
{
    return gdb_read(&((struct debugger *)memory)->client, address, bytes, size, is_done);
}

static struct error *write_word(struct target_memory *memory, uint64_t address, uint32_t word)
{
    word = htole32(word);
    return gdb_write(&((struct debugger *)memory)->client, address, &word, sizeof word);
}

static struct error *open_debugger(struct link *link, const struct link_options *options)
{
    if (!options->buffer_address && !options->elf_path)
        return error_usage("--gdb needs --elf FIRMWARE, or --buffer ADDRESS for the library's "
                           "buffer in a stripped image");
    struct debugger *debugger = mem_new(struct debugger);
    debugger->memory = (struct target_memory){read_memory, write_word, .is_live = false};
    struct error *error = ring_reader_begin(&debugger->reader, options->gdb, options);
    if (!error)
        error = gdb_connect(options->gdb, &debugger->client);
    if (error)
        free(debugger);
    link->state = error ? NULL : debugger;
    return error;
}

static struct error *visit(struct debugger *link, struct out *received, bool is_last)
{
    TRY(gdb_halt(&link->client));
    return ring_reader_visit(&link->reader, &link->memory, is_last, received);
}

/* A Cortex-M that faults does not halt: it goes on in the fault's handler. */
static struct error *look_at_core(struct debugger *link, struct out *received)
{
    if (!link->reader.is_cortex_m)
        return NULL;
    struct core_status status;
    TRY(core_status_read(&link->memory, &status));
    if (status.has_data_cache)
        ring_reader_tell_of_cache(&link->reader);
    struct error *fault = fault_watch_see(&link->faults, status.exception);
    return fault ? error_first(fault, visit(link, received, true)) : NULL;
}

static struct error *receive(struct debugger *link, int timeout_ms, int wake_file,
                             struct out *received)
{
    uint64_t now = record_clock_ms();
    if (now < link->next_visit_ms) {
        uint64_t wait_ms = MIN(link->next_visit_ms - now, (unsigned)timeout_ms);
        TRY(gdb_wait(&link->client, (int)wait_ms, wake_file));
        if (link->client.is_running && record_clock_ms() < link->next_visit_ms)
            return NULL;
    }
    /* Connecting halts the target too, and a fault may cross our own halt on the way. */
    bool had_halted = !link->client.is_running && link->next_visit_ms;
    TRY(gdb_halt(&link->client));
    if (had_halted || link->client.has_faulted) {
        if (link->reader.is_cortex_m)
            TRY(core_check_reset(&link->memory));
        TRY(visit(link, received, true));
        return error_new("the target has halted by itself, as at a breakpoint or a fault");
    }
    TRY(look_at_core(link, received));
    TRY(visit(link, received, false));
    TRY(gdb_resume(&link->client));
    link->next_visit_ms = record_clock_ms() + link->reader.pause_ms;
    return NULL;
}

static struct error *receive_chunks(struct link *link, int timeout_ms, int wake_file,
                                    struct out *received)
{
    struct debugger *debugger = link->state;
    struct error *error = receive(debugger, timeout_ms, wake_file, received);
    debugger->has_ended = error != NULL;
    link->advice = debugger->reader.advice;
    link->saw_stop = debugger->reader.saw_stop;
    link->awaits_description = debugger->reader.awaits_description;
    return error;
}

static struct error *close_debugger(struct link *link, struct out *received)
{
    struct debugger *debugger = link->state;
    struct error *error = received && !debugger->has_ended ? visit(debugger, received, true) : NULL;
    error = error_first(error, gdb_detach(&debugger->client));
    gdb_disconnect(&debugger->client);
    ring_reader_free(&debugger->reader);
    free(debugger);
    return error;
}

static const char ADVICE[] = "the buffer gave nothing; does the firmware start a measurement?";

const struct link_type gdb_link = {
    .flag = "--gdb",
    .open = open_debugger,
    .receive = receive_chunks,
    .close = close_debugger,
    .is_polled = true,
    .silence_advice = ADVICE,
    .noise_advice = ADVICE,
};
