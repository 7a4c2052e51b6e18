#include "record/board/gdb_link.h"

#include "base/notice.h"
#include "read/stream/rings.h"
#include "record/board/gdb_client.h"
#include "record/clock.h"
#include "symbol/elf_symbols.h"

#include <endian.h>
#include <inttypes.h>

enum {
    SHORTEST_PAUSE_MS = 2,
    LONGEST_PAUSE_MS = 200,
    /* While no samples come, so that a measurement which starts finds the buffer looked after. */
    IDLE_PAUSE_MS = 20,
    PATIENCE_MS = 5000,
};

struct debugger {
    struct gdb_client client;
    const char *name;
    uint64_t address;    /* of the buffer; 0 while it is not known */
    uint64_t pointer;    /* where the firmware keeps that address */
    size_t pointer_size; /* 0 if the address was given */
    struct rings rings;
    uint64_t opened_ms, next_visit_ms, pause_ms;
    bool has_found_buffer, has_seen_records, saw_stop;
    bool has_warned_of_absence, has_warned_of_reader;
    bool has_ended;
};

static struct error *find_pointer(const char *elf_path, struct debugger *link)
{
    struct elf_file *file;
    TRY(elf_file_open(elf_path, &file));
    symbol_table variables = {0};
    elf_symbols_add(&variables, file, SHT_SYMTAB, SYMBOLS_OF_DATA);
    vec_each(variable, &variables) {
        if (strcmp(variable->name, BAREPERF_RINGS_SYMBOL) == 0) {
            link->pointer = variable->start;
            link->pointer_size = file->word_size;
        }
    }
    vec_free(&variables);
    elf_file_close(file);
    if (link->pointer_size)
        return NULL;
    return error_new("%s has no symbol " BAREPERF_RINGS_SYMBOL
                     ": it is stripped, lacks the library, "
                     "or is built for the classic format",
                     elf_path);
}

static struct error *open_debugger(struct link *link, const struct link_options *options)
{
    if (!options->buffer_address && !options->elf_path)
        return error_usage("--gdb needs --elf FIRMWARE or --buffer ADDRESS to find the buffer");
    struct debugger opened = {
        .name = options->gdb,
        .address = options->buffer_address,
        .pause_ms = SHORTEST_PAUSE_MS,
    };
    if (!opened.address)
        TRY(find_pointer(options->elf_path, &opened));
    TRY(gdb_connect(options->gdb, &opened.client));
    opened.opened_ms = record_clock_ms();
    link->state = memcpy(mem_new(struct debugger), &opened, sizeof opened);
    return NULL;
}

/* Until the library is initialised, the pointer and the buffer may hold anything. */
static struct error *read_rings(struct debugger *link, bool *is_there)
{
    uint8_t memory[RINGS_HEADER_SIZE + sizeof link->rings.states];
    struct bytes bytes = {memory, RINGS_HEADER_SIZE};
    if (link->pointer_size) {
        uint64_t pointer = 0;
        TRY(gdb_read(&link->client, link->pointer, &pointer, link->pointer_size, is_there));
        link->address = le64toh(pointer);
        *is_there &= link->address != 0;
        if (!*is_there)
            return NULL;
    }
    TRY(gdb_read(&link->client, link->address, memory, bytes.size, is_there));
    *is_there = *is_there && rings_read_header(bytes, &link->rings);
    if (!*is_there)
        return NULL;
    bytes.size = rings_state_offset(link->rings.header.cpus);
    TRY(gdb_read(&link->client, link->address, memory, bytes.size, is_there));
    *is_there = *is_there && rings_read_states(bytes, &link->rings);
    return NULL;
}

static struct error *read_slot(struct debugger *link, uint32_t cpu, uint32_t position,
                               struct out *received)
{
    uint8_t slot[BAREPERF_CHUNK_MAX];
    struct bytes bytes = {slot, link->rings.header.slot_size};
    uint64_t address = link->address + rings_slot_offset(&link->rings, cpu, position);
    bool is_read;
    TRY(gdb_read(&link->client, address, slot, bytes.size, &is_read));
    if (!is_read)
        return error_new("the server cannot read the buffer at %#" PRIx64, address);
    size_t before = received->size;
    rings_write_chunk(&link->rings, cpu, position, bytes, received);
    link->has_seen_records |= received->size - before > CHUNK_HEADER_SIZE + BAREPERF_CHUNK_CRC_SIZE;
    return NULL;
}

static struct error *empty_ring(struct debugger *link, uint32_t cpu, struct out *received,
                                uint32_t *count)
{
    const struct bareperf_ring_state *state = &link->rings.states[cpu];
    *count = 0;
    if (link->rings.is_claimed[cpu]) {
        if (!link->has_warned_of_reader)
            notice_warning("%s: the firmware reads the buffer too, so chunks will be missing",
                           link->name);
        link->has_warned_of_reader = true;
        return NULL;
    }
    for (uint32_t at = state->tail; at != state->head; at = rings_next_position(&link->rings, at)) {
        TRY(read_slot(link, cpu, at, received));
        ++*count;
    }
    uint32_t tail = htole32(state->head);
    uint64_t address =
        link->address + rings_state_offset(cpu) + offsetof(struct bareperf_ring_state, tail);
    return *count ? gdb_write(&link->client, address, &tail, sizeof tail) : NULL;
}

/* Halts are few, but the fullest ring should stay under a quarter full. */
static void adapt_pause(struct debugger *link, uint32_t fullest)
{
    uint32_t slots = link->rings.header.slots;
    bool is_idle = link->rings.header.flags & BAREPERF_CHUNK_STOPPED || !link->has_found_buffer;
    if (fullest * 4 > slots)
        link->pause_ms = MAX(link->pause_ms / 2, SHORTEST_PAUSE_MS);
    else if (fullest * 8 < slots)
        link->pause_ms = MIN(link->pause_ms * 3 / 2, is_idle ? IDLE_PAUSE_MS : LONGEST_PAUSE_MS);
}

/* The last visit also takes the open chunks. */
static struct error *visit(struct debugger *link, struct out *received, bool is_last)
{
    TRY(gdb_halt(&link->client));
    bool is_there;
    TRY(read_rings(link, &is_there));
    link->has_found_buffer |= is_there;
    uint32_t fullest = 0;
    for (uint32_t cpu = 0; is_there && cpu < link->rings.header.cpus; cpu++) {
        uint32_t count;
        TRY(empty_ring(link, cpu, received, &count));
        fullest = MAX(fullest, count);
        if (is_last && !link->rings.is_claimed[cpu])
            TRY(read_slot(link, cpu, link->rings.states[cpu].head, received));
    }
    link->saw_stop =
        is_there && link->has_seen_records && link->rings.header.flags & BAREPERF_CHUNK_STOPPED;
    adapt_pause(link, fullest);
    return NULL;
}

static void warn_of_absence(struct debugger *link)
{
    if (link->has_found_buffer || link->has_warned_of_absence ||
        record_clock_ms() - link->opened_ms < PATIENCE_MS)
        return;
    link->has_warned_of_absence = true;
    notice_warning("%s: no buffer has been found yet; is the library initialised, and is %s right?",
                   link->name, link->pointer_size ? "--elf" : "--buffer");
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
        TRY(visit(link, received, true));
        return error_new("the target has halted by itself, as at a breakpoint or a fault");
    }
    TRY(visit(link, received, false));
    warn_of_absence(link);
    TRY(gdb_resume(&link->client));
    link->next_visit_ms = record_clock_ms() + link->pause_ms;
    return NULL;
}

static struct error *receive_chunks(struct link *link, int timeout_ms, int wake_file,
                                    struct out *received)
{
    struct debugger *debugger = link->state;
    struct error *error = receive(debugger, timeout_ms, wake_file, received);
    debugger->has_ended = error != NULL;
    link->saw_stop = debugger->saw_stop;
    return error;
}

static struct error *close_debugger(struct link *link, struct out *received)
{
    struct debugger *debugger = link->state;
    struct error *error = received && !debugger->has_ended ? visit(debugger, received, true) : NULL;
    /* A server need not resume its target when a debugger detaches. One that crashed stays put. */
    if (!debugger->client.is_running && !debugger->has_ended)
        error = error_first(error, gdb_resume(&debugger->client));
    gdb_disconnect(&debugger->client);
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
