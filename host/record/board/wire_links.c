#include "record/board/wire_links.h"

#include "record/board/serial.h"
#include "record/board/tcp.h"
#include "record/board/wire.h"

#include <unistd.h>

static const char SILENCE_ADVICE[] =
    "nothing came; if the board has the perf command, start that with -F 100";

static struct error *open_serial(struct link *link, const struct link_options *options)
{
    link->baud = options->baud ? options->baud : DEFAULT_BAUD;
    struct port_lock *lock;
    TRY(serial_open(link->name, link->baud, &link->file, &lock));
    link->state = lock;
    return NULL;
}

static struct error *open_tcp(struct link *link, const struct link_options *options)
{
    (void)options;
    link->state = NULL;
    return tcp_connect(link->name, &link->file);
}

static struct error *receive(struct link *link, int timeout_ms, int wake_file, struct out *received)
{
    return wire_receive(link->file, timeout_ms, wake_file, received);
}

static struct error *send_key(struct link *link, char key)
{
    return wire_send(link->file, &key, 1);
}

static struct error *close_wire(struct link *link, struct out *received)
{
    (void)received;
    close(link->file);
    port_lock_release(link->state);
    return NULL;
}

const struct link_type serial_link = {
    .flag = "--serial",
    .open = open_serial,
    .receive = receive,
    .send = send_key,
    .close = close_wire,
    .silence_advice = SILENCE_ADVICE,
    .noise_advice =
        "bytes came, but no recording; check --baud, or start the perf command with -F 100",
};

const struct link_type tcp_link = {
    .flag = "--tcp",
    .open = open_tcp,
    .receive = receive,
    .send = send_key,
    .close = close_wire,
    .silence_advice = SILENCE_ADVICE,
    .noise_advice =
        "bytes came, but no recording; if the board has the perf command, start that with -F 100",
};
