#include "record/board/ring_reader.h"

#include "base/notice.h"
#include "read/stream/decoder.h"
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
    /* A visit may fall in the middle of LOS_PerfInit(), before any chunk is open. */
    DOUBTS_WORTH_A_WARNING = 4,
};

static const char CACHE_ADVICE[] =
    "put the buffer and bareperf_rings in memory that is not cached, such as DTCM, or make the "
    "debugger read through the cache, as --openocd does";

/* One core's part of one visit. */
struct visit {
    struct ring_reader *reader;
    struct target_memory *memory;
    uint32_t cpu;
    struct out *received;
};

bool ring_reader_is_possible(const struct link_options *options)
{
    if (options->buffer_address || !options->elf_path)
        return options->buffer_address;
    struct elf_file *file;
    struct error *error = elf_file_open(options->elf_path, &file);
    bool has_symbol = !error && elf_symbols_value(file, BAREPERF_RINGS_SYMBOL, &(uint64_t){0});
    if (!error)
        elf_file_close(file);
    error_free(error);
    return has_symbol;
}

/* Among the build attributes, Tag_CPU_arch_profile is the byte 7, and its value a letter. */
static bool is_for_cortex_m(const struct elf_file *file)
{
    const struct elf_section *attributes = elf_file_section(file, ".ARM.attributes");
    return attributes && memmem(attributes->bytes.data, attributes->bytes.size, "\7M", 2);
}

struct error *ring_reader_begin(struct ring_reader *reader, const char *name,
                                const struct link_options *options)
{
    reader->name = name;
    reader->address = options->buffer_address;
    reader->pause_ms = SHORTEST_PAUSE_MS;
    if (!options->elf_path)
        return NULL;
    struct elf_file *file;
    TRY(elf_file_open(options->elf_path, &file));
    reader->is_cortex_m = is_for_cortex_m(file);
    if (!reader->address && elf_symbols_value(file, BAREPERF_RINGS_SYMBOL, &reader->pointer))
        reader->pointer_size = file->word_size;
    elf_file_close(file);
    if (reader->address || reader->pointer_size)
        return NULL;
    return error_new("%s has no symbol " BAREPERF_RINGS_SYMBOL
                     ": it is stripped, lacks the library, or is built for the classic format",
                     options->elf_path);
}

void ring_reader_free(struct ring_reader *reader)
{
    for (size_t cpu = 0; cpu < COUNT_OF(reader->progress); cpu++)
        halt_delays_free(&reader->progress[cpu].delays);
}

/* Until the library is initialised, the pointer and the buffer may hold anything. */
static struct error *read_rings(struct ring_reader *reader, struct target_memory *memory,
                                bool *is_there)
{
    uint8_t copy[RINGS_HEADER_SIZE + sizeof reader->rings.states];
    struct bytes bytes = {copy, RINGS_HEADER_SIZE};
    if (reader->pointer_size) {
        uint64_t pointer = 0;
        TRY(memory->read(memory, reader->pointer, &pointer, reader->pointer_size, is_there));
        reader->address = le64toh(pointer);
        *is_there &= reader->address != 0 && reader->address % 4 == 0;
        if (!*is_there)
            return NULL;
    }
    TRY(memory->read(memory, reader->address, copy, bytes.size, is_there));
    *is_there = *is_there && rings_read_header(bytes, &reader->rings);
    if (!*is_there)
        return NULL;
    bytes.size = rings_state_offset(reader->rings.header.cpus);
    TRY(memory->read(memory, reader->address, copy, bytes.size, is_there));
    *is_there = *is_there && rings_read_states(bytes, &reader->rings);
    return NULL;
}

static struct error *read_part(const struct visit *visit, uint64_t offset, void *bytes, size_t size)
{
    uint64_t address = visit->reader->address + offset;
    bool is_read;
    TRY(visit->memory->read(visit->memory, address, bytes, size, &is_read));
    return is_read ? NULL : error_new("the server cannot read the buffer at %#" PRIx64, address);
}

static struct error *read_header(const struct visit *visit, uint32_t position,
                                 struct bareperf_chunk_header *header, bool *is_sound)
{
    uint8_t copy[CHUNK_HEADER_SIZE];
    TRY(read_part(visit, rings_slot_offset(&visit->reader->rings, visit->cpu, position), copy,
                  sizeof copy));
    *is_sound = chunk_read_header((struct bytes){copy, sizeof copy}, header);
    return NULL;
}

/* The firmware may take a slot back at any time, and the tail is then not ours to move. */
static bool races_with_writer(const struct visit *visit)
{
    return visit->memory->is_live && visit->reader->rings.header.flags & BAREPERF_CHUNK_OVERWRITES;
}

static void warn_of_staleness(const struct visit *visit)
{
    struct ring_reader *reader = visit->reader;
    if (reader->has_warned_of_staleness || races_with_writer(visit))
        return;
    reader->has_warned_of_staleness = true;
    notice_warning("%s: the debugger sees stale chunks, as when it reads past a data cache, and "
                   "they are left out; %s",
                   reader->name, CACHE_ADVICE);
}

void ring_reader_tell_of_cache(struct ring_reader *reader)
{
    if (!reader->has_told_of_cache)
        notice_note("%s: the core's data cache is on, and some debuggers read past it; if chunks "
                    "are stale or none come, %s",
                    reader->name, CACHE_ADVICE);
    reader->has_told_of_cache = true;
}

static bool holds_description(const uint8_t *slot, size_t length)
{
    struct decoder *decoder = mem_new(struct decoder);
    struct cursor records =
        cursor_over(slot + CHUNK_HEADER_SIZE, length - CHUNK_HEADER_SIZE, false);
    decoder_start(decoder, &(struct chunk){.records = records});
    bool is_found = false;
    while (!is_found && decoder_next(decoder))
        is_found = decoder->tag == BAREPERF_TAG_EVENT;
    free(decoder);
    return is_found;
}

/* The chunk stays where it is, to be taken when it has been closed, or at the last visit. */
static struct error *seek_description(const struct visit *visit, uint32_t position, size_t length)
{
    struct ring_reader *reader = visit->reader;
    uint8_t slot[BAREPERF_CHUNK_MAX];
    TRY(read_part(visit, rings_slot_offset(&reader->rings, visit->cpu, position), slot,
                  (length + 3) / 4 * 4));
    reader->has_seen_description = holds_description(slot, length);
    reader->awaits_description = !reader->has_seen_description;
    return NULL;
}

static struct error *take_chunk(const struct visit *visit, uint32_t position, uint32_t sequence)
{
    struct ring_reader *reader = visit->reader;
    uint8_t slot[BAREPERF_CHUNK_MAX];
    struct bytes bytes = {slot, reader->rings.header.slot_size};
    TRY(read_part(visit, rings_slot_offset(&reader->rings, visit->cpu, position), slot,
                  bytes.size));
    struct bareperf_chunk_header header;
    bool is_sound = chunk_read_header(bytes, &header) && header.length <= bytes.size;
    if (!is_sound || header.sequence != sequence) {
        warn_of_staleness(visit);
        return NULL;
    }
    if (races_with_writer(visit)) {
        struct bareperf_chunk_header now;
        TRY(read_header(visit, position, &now, &is_sound));
        if (!is_sound || now.sequence != sequence)
            return NULL;
    }
    bool was_delayed = halt_delays_erase(&reader->progress[visit->cpu].delays, &header, slot);
    if (was_delayed)
        slot[offsetof(struct bareperf_chunk_header, flags)] |= BAREPERF_CHUNK_HALTED;
    rings_write_chunk(&reader->rings, visit->cpu, position, bytes, visit->received);
    if (!reader->has_seen_description)
        reader->has_seen_description = holds_description(slot, header.length);
    reader->has_seen_records |= header.length > CHUNK_HEADER_SIZE;
    return NULL;
}

static struct error *give_back_slots(const struct visit *visit)
{
    struct ring_reader *reader = visit->reader;
    const struct bareperf_ring_state *state = &reader->rings.states[visit->cpu];
    uint64_t offset = rings_state_offset(visit->cpu) + offsetof(struct bareperf_ring_state, tail);
    if (visit->memory->is_live) {
        /* A target that has rebooted meanwhile has set the tail itself. */
        uint32_t tail;
        TRY(read_part(visit, offset, &tail, sizeof tail));
        if (le32toh(tail) != state->tail)
            return NULL;
    }
    reader->progress[visit->cpu].tail = state->head;
    return visit->memory->write_word(visit->memory, reader->address + offset, state->head);
}

static struct error *empty_ring(const struct visit *visit, bool is_last, uint32_t *count)
{
    struct ring_reader *reader = visit->reader;
    const struct bareperf_ring_state *state = &reader->rings.states[visit->cpu];
    struct ring_progress *progress = &reader->progress[visit->cpu];
    struct bareperf_chunk_header open;
    bool is_sound;
    TRY(read_header(visit, state->head, &open, &is_sound));
    uint32_t positions = 2 * reader->rings.header.slots;
    uint32_t closed = (state->head + positions - state->tail) % positions;
    uint32_t sequence = open.sequence - closed;
    /* Otherwise a sequence that has fallen is a reboot's. */
    bool is_ring_as_left = progress->has_begun && state->tail == progress->tail && sequence != 0;
    if (!is_sound ||
        (is_ring_as_left && sequence < progress->sequence && !races_with_writer(visit))) {
        if (++progress->doubts >= DOUBTS_WORTH_A_WARNING)
            warn_of_staleness(visit);
        return NULL;
    }
    progress->doubts = 0;
    if (!visit->memory->is_live)
        halt_delays_note(&progress->delays, &open);
    bool has_taken_some = races_with_writer(visit) && open.sequence >= progress->sequence;
    for (uint32_t at = state->tail; at != state->head;
         at = rings_next_position(&reader->rings, at), sequence++) {
        if (has_taken_some && sequence < progress->sequence)
            continue;
        TRY(take_chunk(visit, at, sequence));
        ++*count;
    }
    progress->has_begun = true;
    progress->sequence = open.sequence;
    progress->tail = state->tail;
    if (closed && !races_with_writer(visit))
        TRY(give_back_slots(visit));
    if (is_last)
        return take_chunk(visit, state->head, open.sequence);
    if (reader->has_seen_description || reader->rings.header.flags & BAREPERF_CHUNK_STOPPED)
        return NULL;
    return seek_description(visit, state->head, MIN(open.length, reader->rings.header.slot_size));
}

/* Visits are few, but the fullest ring should stay under a quarter full. */
static void adapt_pause(struct ring_reader *reader, uint32_t fullest)
{
    uint32_t slots = reader->rings.header.slots;
    bool is_idle = reader->rings.header.flags & BAREPERF_CHUNK_STOPPED || !reader->has_found_buffer;
    if (fullest * 4 > slots)
        reader->pause_ms = MAX(reader->pause_ms / 2, SHORTEST_PAUSE_MS);
    else if (fullest * 8 < slots)
        reader->pause_ms =
            MIN(reader->pause_ms * 3 / 2, is_idle ? IDLE_PAUSE_MS : LONGEST_PAUSE_MS);
}

static void warn_of_absence(struct ring_reader *reader)
{
    uint64_t now_ms = record_clock_ms();
    if (!reader->first_visit_ms)
        reader->first_visit_ms = now_ms;
    if (reader->has_found_buffer || reader->has_warned_of_absence ||
        now_ms - reader->first_visit_ms < PATIENCE_MS)
        return;
    reader->has_warned_of_absence = true;
    notice_warning("%s: no buffer has been found yet; is the library initialised, and is %s right?",
                   reader->name, reader->pointer_size ? "--elf" : "--buffer");
}

static void warn_of_other_reader(struct ring_reader *reader)
{
    if (!reader->has_warned_of_reader)
        notice_warning("%s: the firmware reads the buffer too, so chunks will be missing",
                       reader->name);
    reader->has_warned_of_reader = true;
}

struct error *ring_reader_visit(struct ring_reader *reader, struct target_memory *memory,
                                bool is_last, struct out *received)
{
    bool is_there;
    TRY(read_rings(reader, memory, &is_there));
    reader->has_found_buffer |= is_there;
    reader->awaits_description = false;
    uint32_t fullest = 0;
    for (uint32_t cpu = 0; is_there && cpu < reader->rings.header.cpus; cpu++) {
        uint32_t count = 0;
        if (reader->rings.is_claimed[cpu])
            warn_of_other_reader(reader);
        else
            TRY(empty_ring(&(struct visit){reader, memory, cpu, received}, is_last, &count));
        fullest = MAX(fullest, count);
    }
    reader->saw_stop =
        is_there && reader->has_seen_records && reader->rings.header.flags & BAREPERF_CHUNK_STOPPED;
    bool is_measuring = is_there && !(reader->rings.header.flags & BAREPERF_CHUNK_STOPPED);
    reader->advice =
        is_measuring && !reader->has_warned_of_reader && !reader->has_warned_of_staleness
            ? "the firmware is measuring, but has not filled a chunk yet"
            : NULL;
    if (!reader->has_found_buffer)
        reader->advice =
            reader->pointer_size
                ? "no buffer was found; is the library initialised, and is --elf the file that was "
                  "flashed?"
                : "no buffer was found; is the library initialised, and is --buffer right?";
    adapt_pause(reader, fullest);
    if (!is_last)
        warn_of_absence(reader);
    return NULL;
}
