#include "record/board/link.h"

#include "record/board/gdb_link.h"
#include "record/board/openocd_ring_link.h"
#include "record/board/pcsr_link.h"
#include "record/board/ring_reader.h"
#include "record/board/swo_link.h"
#include "record/board/wire_links.h"
#include "record/halt/halt_link.h"
#include "symbol/elf_file.h"

#include <unistd.h>

enum {
    MICROSECONDS_PER_KEY = 2000
};

static const struct link_type *gdb_link_for(const struct link_options *options)
{
    bool lacks_buffer = options->gdb && options->elf_path && !ring_reader_is_possible(options);
    return options->wants_halts || lacks_buffer ? &halt_link : &gdb_link;
}

static const struct link_type *openocd_link_for(const struct link_options *options)
{
    bool reads_buffer =
        options->openocd && !options->wants_pcsr && ring_reader_is_possible(options);
    return reads_buffer ? &openocd_ring_link : &pcsr_link;
}

/* The file chooses between a debugger's links, so its fault must come before any of that link's. */
static struct error *check_elf(const struct link_options *options)
{
    if (!options->elf_path || options->buffer_address || !(options->gdb || options->openocd))
        return NULL;
    struct elf_file *file;
    TRY(elf_file_open(options->elf_path, &file));
    elf_file_close(file);
    return NULL;
}

struct error *link_choose(const struct link_options *options, struct link *link)
{
    const struct link choices[] = {
        {.type = &serial_link, .name = options->serial},
        {.type = &tcp_link, .name = options->tcp},
        {.type = gdb_link_for(options), .name = options->gdb},
        {.type = openocd_link_for(options), .name = options->openocd},
        {.type = &swo_link, .name = options->swo},
        {.type = &qemu_link, .name = options->wants_qemu ? "QEMU" : NULL},
    };
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (choices[i].name) {
            *link = choices[i];
            count++;
        }
    }
    if (count != 1)
        return error_usage(
            "a board needs exactly one link: --serial, --tcp, --gdb, --openocd, --swo or --qemu");
    if (options->baud && !options->serial && !options->swo)
        return error_usage("--baud goes with --serial or --swo");
    if (options->buffer_address && ((!options->gdb && !options->openocd) || options->wants_pcsr))
        return error_usage("--buffer goes with --gdb, or with --openocd and no --pcsr");
    if (options->wants_pcsr && !options->openocd)
        return error_usage("--pcsr goes with --openocd");
    if ((options->swo_port || options->swo_clock || options->swo_period) && !options->swo)
        return error_usage("--swo-clock, --swo-period and --swo-port go with --swo");
    if (options->wants_halts && (!options->gdb || options->buffer_address))
        return error_usage("--halt goes with --gdb and --elf, and reads no buffer");
    return check_elf(options);
}

struct error *link_open(const struct link_options *options, struct link *link)
{
    TRY(link_choose(options, link));
    return link->type->open(link, options);
}

struct error *link_receive(struct link *link, int timeout_ms, int wake_file, struct out *received)
{
    return error_within(link->type->receive(link, timeout_ms, wake_file, received), "%s",
                        link->name);
}

struct error *link_type(struct link *link, const char *text)
{
    for (; *text; text++) {
        TRY(error_within(link->type->send(link, *text), "%s", link->name));
        usleep(MICROSECONDS_PER_KEY);
    }
    return NULL;
}

struct error *link_close(struct link *link, struct out *received)
{
    return error_within(link->type->close(link, received), "%s", link->name);
}
