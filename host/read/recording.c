#include "read/recording.h"

#include "base/decompress.h"
#include "base/text.h"
#include "read/archive.h"
#include "read/classic/reader.h"
#include "read/heap/ledger.h"
#include "read/perf/reader.h"
#include "read/pprof/reader.h"
#include "read/reader.h"
#include "read/stitch.h"
#include "read/stream/reader.h"
#include "read/swo/decoder.h"
#include "read/text/lines.h"
#include "read/text/readers.h"

#include <ctype.h>
#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

static const char STANDARD_INPUT[] = "standard input";

/* In the order of trial: formats that show at once come before those that need a search. */
static const struct reader *const readers[] = {
    &perf_reader,    &pprof_reader,  &printed_perf_reader, &perf_script_reader, &dump_reader,
    &classic_reader, &zephyr_reader, &stream_reader,       &folded_reader,      NULL,
};

bool input_is_elf(struct bytes input)
{
    return input.size >= SELFMAG && memcmp(input.data, ELFMAG, SELFMAG) == 0;
}

static struct error *refuse(struct bytes input)
{
    if (input.size == 0)
        return error_new("the file is empty");
    if (input_is_elf(input))
        return error_new("this is an ELF file, not a recording; firmware goes after --elf");
    if (input.size > 3 && input.data[0] == ' ' && isxdigit(input.data[1]) &&
        isxdigit(input.data[2]) && isspace(input.data[3]))
        return error_new("this hex does not begin a recording; a later piece from 'read' needs the "
                         "first, and those between, before it");
    if (swo_is_likely(input))
        return error_new(
            "this looks like SWO trace; 'bareperf record --swo FILE' makes a recording "
            "of it");
    struct out formats = {0};
    for (const struct reader *const *reader = readers; *reader; reader++)
        out_format(&formats, "%s%s", reader == readers ? "" : ", ", (*reader)->format);
    bool is_text = !memchr(input.data, '\0', MIN(input.size, SLICE_BYTES));
    struct error *error = error_new(
        "not a recording of a known format (%s)%s", out_string(&formats),
        is_text ? "; the text of perf script needs the field ip, or else tid, time and event" : "");
    out_abandon(&formats);
    return error;
}

static struct error *open_by_content(struct recording *recording)
{
    TRY(decompress_input(recording->name, &recording->input));
    TRY(archive_open(recording->name, &recording->input, &recording->archive));
    if (recording->archive) {
        recording->calendar_end_ns = archive_recorded_at(recording->archive) * 1000000000;
        TRY(decompress_input(recording->name, &recording->input));
    }
    TRY(text_input_to_utf8(&recording->input));
    for (const struct reader *const *reader = readers; *reader; reader++) {
        if (*reader == &dump_reader && stream_is_evident(recording->input)) {
            while (*reader != &stream_reader)
                reader++;
        }
        if ((*reader)->recognises(recording->input)) {
            recording->reader = *reader;
            TRY((*reader)->open(recording));
            return recording->has_heap ? ledger_open(recording) : NULL;
        }
    }
    return refuse(recording->input);
}

/* `perf record --threads` writes a folder, with the header in a file named "data". */
static const char *main_file(struct names *names, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return names_add(names, path);
    const char *inside = names_format(names, "%s/data", path);
    return stat(inside, &status) == 0 ? inside : names_add(names, path);
}

static bool stat_file(const struct recording *recording, struct stat *status)
{
    int failed = recording->name == STANDARD_INPUT ? fstat(STDIN_FILENO, status)
                                                   : stat(recording->name, status);
    return !failed && S_ISREG(status->st_mode);
}

/* What is cut from a mapped file's last page reads as zeros, with no fault to give it away. */
static struct error *check_size(const struct recording *recording)
{
    struct stat now;
    if (stat_file(recording, &now) && now.st_ino == recording->inode &&
        (uint64_t)now.st_size < recording->file_size)
        return error_new("the file shrank while it was being read");
    return NULL;
}

struct error *recording_open(const char *path, struct recording **recording)
{
    struct recording *opened = mem_new(struct recording);
    bool is_piped = text_equals(path, "-");
    opened->name = is_piped ? STANDARD_INPUT : main_file(&opened->history.names, path);
    struct stat status;
    if (stat_file(opened, &status)) {
        opened->inode = status.st_ino;
        opened->calendar_end_ns = (uint64_t)status.st_mtime * 1000000000;
        opened->file_size = (uint64_t)status.st_size;
    }
    struct error *error = input_open(is_piped ? path : opened->name, &opened->input);
    if (!error) {
        error = open_by_content(opened);
        error = error_within(error_first(check_size(opened), error), "%s", opened->name);
    }
    if (error)
        recording_close(opened);
    *recording = error ? NULL : opened;
    return error;
}

void recording_close(struct recording *recording)
{
    if (!recording)
        return;
    if (recording->reader_state)
        recording->reader->close(recording->reader_state);
    input_close(&recording->input);
    archive_close(recording->archive);
    vec_free(&recording->machine.command_words);
    vec_free(&recording->machine.node_ids);
    vec_free(&recording->machine.node_of_cpu);
    vec_free(&recording->machine.memory_ranges);
    ledger_free(recording->ledger);
    stitches_free(recording->stitches);
    vec_free(&recording->events);
    id_map_free(&recording->event_by_name);
    vec_free(&recording->counts);
    vec_free(&recording->unended);
    vec_free(&recording->given_frames);
    vec_each(listing, &recording->listings)
        out_abandon(&listing->text);
    vec_free(&recording->listings);
    history_free(&recording->history);
    free(recording);
}

void recordings_agree_on_first_names(struct recording *one, struct recording *other)
{
    if (one->first_names && other->first_names && one->first_names != other->first_names)
        one->first_names = other->first_names = FIRST_NAMES_FRAMES;
}

uint32_t recording_add_event(struct recording *recording, struct event event)
{
    struct names *names = &recording->history.names;
    uint32_t name = names_id(names, event.name, strlen(event.name));
    uint32_t *id = id_map_at(&recording->event_by_name, id_pair(name, event.unit));
    if (*id == NO_ID) {
        *id = (uint32_t)recording->events.count;
        event.name = names->texts.items[name];
        vec_push(&recording->events, event);
    }
    recording->events.items[*id].is_auxiliary &= event.is_auxiliary;
    return *id;
}

struct error *recording_read_slice(const struct recording *recording, size_t slice,
                                   struct sink *sink)
{
    if (recording->ledger)
        ledger_begin_slice(recording->ledger, slice, sink);
    struct error *error = recording->stitches
                              ? stitches_read_slice(recording, slice, sink)
                              : recording->reader->read_slice(recording, slice, sink);
    return error_within(error_first(check_size(recording), error), "%s", recording->name);
}

void recording_describe(const struct recording *recording, const struct sample *sample,
                        struct out *text)
{
    if (recording->reader->describe)
        recording->reader->describe(recording, sample, text);
    else
        out_bytes(text, sample->payload.data, sample->payload.size);
}

size_t event_stem_length(const char *name)
{
    const char *colon = strrchr(name, ':');
    if (colon &&
        (!colon[1 + strspn(colon + 1, "ukhpPGHSDIWeb")] || text_starts_with(name, "samples:")))
        return (size_t)(colon - name);
    /* In "cpu/cycles/", what is between the slashes is the event. */
    size_t first = strcspn(name, "/");
    return text_starts_with(name + first, "/period=") || text_starts_with(name + first, "/freq=")
               ? first
               : strlen(name);
}

const char *arch_name(enum arch arch)
{
    static const char *const names[] = {
        [ARCH_UNKNOWN] = "another architecture",

        [ARCH_X86] = "x86",
        [ARCH_X86_64] = "x86-64",
        [ARCH_ARM] = "ARM",
        [ARCH_CORTEX_M] = "Cortex-M",
        [ARCH_AARCH64] = "AArch64",
        [ARCH_RISCV32] = "RV32",
        [ARCH_RISCV64] = "RV64",
    };
    return names[arch];
}
