#include "record/board/link.h"

#include "record/board/gdb_link.h"
#include "record/board/serial.h"
#include "record/board/tcp.h"
#include "record/board/wire.h"

#include <unistd.h>

enum {
    MICROSECONDS_PER_KEY = 2000
};

static struct error *check(const struct link_options *options)
{
    if (!!options->serial + !!options->tcp + !!options->gdb != 1)
        return error_usage("a board needs exactly one link: --serial, --tcp or --gdb");
    if (options->baud && !options->serial)
        return error_usage("--baud goes with --serial");
    if (options->buffer_address && !options->gdb)
        return error_usage("--buffer goes with --gdb");
    if (options->gdb && !options->buffer_address && !options->elf_path)
        return error_usage("--gdb needs --elf FIRMWARE or --buffer ADDRESS to find the buffer");
    return NULL;
}

struct error *link_open(const struct link_options *options, struct link *link)
{
    TRY(check(options));
    *link = (struct link){.file = -1};
    if (options->gdb) {
        link->name = options->gdb;
        return gdb_link_open(options, &link->gdb);
    }
    link->name = options->serial ? options->serial : options->tcp;
    if (options->tcp)
        return tcp_connect(options->tcp, &link->file);
    return serial_open(options->serial, options->baud ? options->baud : DEFAULT_BAUD, &link->file);
}

struct error *link_receive(struct link *link, int timeout_ms, int wake_file, struct out *received)
{
    struct error *error = link->gdb ? gdb_link_receive(link->gdb, timeout_ms, wake_file, received)
                                    : wire_receive(link->file, timeout_ms, wake_file, received);
    link->saw_stop = link->gdb && gdb_link_saw_stop(link->gdb);
    return error_within(error, "%s", link->name);
}

struct error *link_type(struct link *link, const char *text)
{
    for (; *text; text++) {
        TRY(error_within(wire_send(link->file, text, 1), "%s", link->name));
        usleep(MICROSECONDS_PER_KEY);
    }
    return NULL;
}

struct error *link_close(struct link *link, struct out *received)
{
    if (link->gdb)
        return error_within(gdb_link_close(link->gdb, received), "%s", link->name);
    close(link->file);
    return NULL;
}
