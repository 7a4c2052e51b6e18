#include "record/board/link.h"

#include "record/board/gdb_link.h"
#include "record/board/wire_links.h"

#include <unistd.h>

enum {
    MICROSECONDS_PER_KEY = 2000
};

struct error *link_choose(const struct link_options *options, struct link *link)
{
    const struct link choices[] = {
        {.type = &serial_link, .name = options->serial},
        {.type = &tcp_link, .name = options->tcp},
        {.type = &gdb_link, .name = options->gdb},
    };
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (choices[i].name) {
            *link = choices[i];
            count++;
        }
    }
    if (count != 1)
        return error_usage("a board needs exactly one link: --serial, --tcp or --gdb");
    if (options->baud && !options->serial)
        return error_usage("--baud goes with --serial");
    if (options->buffer_address && !options->gdb)
        return error_usage("--buffer goes with --gdb");
    return NULL;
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
