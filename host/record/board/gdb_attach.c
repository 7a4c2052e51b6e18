/* The start and the end of a connection, which is where GDB servers differ. */
#include "record/board/gdb_client.h"

#include "base/text.h"
#include "read/text/lines.h"
#include "record/board/link.h"
#include "record/board/serial.h"
#include "record/board/tcp.h"
#include "record/board/wire.h"

#include <unistd.h>

/* Some servers refuse it unless it names a feature of ours. */
#define FIRST_QUESTION "qSupported:swbreak+"

enum {
    USUAL_READ = 256, /* for a server that names no size */
    LARGEST_READ = 2048,
};

static bool reply_is(struct gdb_client *client, const char *text)
{
    return text_equals(out_string(&client->reply), text);
}

static bool reply_is_stop(struct gdb_client *client)
{
    const char *reply = out_string(&client->reply);
    return *reply == 'S' || *reply == 'T';
}

/* The caller frees it. */
static char *monitor_packet(const char *command)
{
    struct out packet = {0};
    out_text(&packet, "qRcmd,");
    for (; *command; command++)
        out_format(&packet, "%02x", *command);
    char *text = mem_string(out_string(&packet));
    out_abandon(&packet);
    return text;
}

struct error *gdb_monitor(struct gdb_client *client, const char *command)
{
    char *packet = monitor_packet(command);
    struct error *error = gdb_ask(client, "%s", packet);
    free(packet);
    return error;
}

static void read_features(struct gdb_client *client)
{
    const char *features = out_string(&client->reply);
    const char *size_text = strstr(features, "PacketSize=");
    uint64_t size;
    if (size_text && scan_hex(size_text + strlen("PacketSize="), &size) && size >= 32)
        client->most_read = (size_t)MIN((size - 4) / 8 * 4, LARGEST_READ);
    client->describes_registers = strstr(features, "qXfer:features:read+");
    if (strstr(features, "QNonStop+")) {
        client->farewell = FAREWELL_BY_NON_STOP;
    } else if (strstr(features, "multiprocess+") && strstr(features, "QStartNoAckMode+")) {
        client->is_gdbstub = true; /* which always offers these two */
        client->farewell = FAREWELL_BY_CONTINUING;
    }
}

/* A Black Magic Probe has no target until it has scanned. Before 1.10, the scan had another name.
 */
static struct error *scan_and_attach(struct gdb_client *client)
{
    static const char *const scans[] = {"swd_scan", "swdp_scan", "jtag_scan"};
    for (size_t i = 0; i < COUNT_OF(scans); i++) {
        TRY(gdb_monitor(client, scans[i]));
        if (!reply_is(client, "OK"))
            continue;
        TRY(gdb_ask(client, "vAttach;1"));
        client->farewell = FAREWELL_BY_DETACHING;
        if (reply_is_stop(client))
            return NULL;
    }
    return error_new("the server has no target; check the board's power and the probe's wires");
}

static struct error *greet(struct gdb_client *client)
{
    TRY(wire_send(client->file, "+", 1));
    TRY(gdb_ask(client, FIRST_QUESTION));
    if (reply_is(client, FIRST_QUESTION))
        return error_new("this port echoes, as a telnet port or a console does; --gdb takes the "
                         "GDB port, which is usually 3333");
    bool has_reported_halt = reply_is_stop(client);
    if (has_reported_halt)
        TRY(gdb_await_answer(client));
    read_features(client);

    TRY(gdb_ask(client, "?"));
    if (*out_string(&client->reply) == 'W' || *client->reply.data == 'X')
        TRY(scan_and_attach(client));
    client->is_attached = true;
    if (!reply_is_stop(client))
        return error_new("the server cannot halt the core, which may be held in reset or have no "
                         "power");
    TRY(gdb_ask(client, "qqemu.sstepbits"));
    client->is_qemu = text_starts_with(out_string(&client->reply), "ENABLE=");
    client->was_found_halted = client->is_qemu && !has_reported_halt;
    if (client->is_qemu)
        client->farewell = FAREWELL_BY_DETACHING;
    return NULL;
}

struct error *gdb_connect_through(int file, struct gdb_client *client)
{
    *client = (struct gdb_client){.file = file, .most_read = USUAL_READ};
    gdb_hold_signals(client, true);
    struct error *error = greet(client);
    if (!error)
        return NULL;
    if (!client->has_answered && !client->is_silent) {
        error_free(error);
        error = error_new("the server closed the connection at once; is another debugger on it?");
    }
    if (client->is_attached || client->is_silent)
        error_free(gdb_detach(client));
    gdb_disconnect(client);
    return error;
}

static struct error *open_and_greet(const char *address, struct gdb_client *client)
{
    int file;
    struct port_lock *lock = NULL;
    TRY(*address == '/' ? serial_open(address, DEFAULT_BAUD, &file, &lock)
                        : tcp_connect(address, &file));
    struct error *error = error_within(gdb_connect_through(file, client), "%s", address);
    if (error)
        port_lock_release(lock);
    else
        client->lock = lock;
    return error;
}

struct error *gdb_connect(const char *address, struct gdb_client *client)
{
    /* The server halts the target as soon as it is reached. */
    struct gdb_client early = {0};
    gdb_hold_signals(&early, true);
    struct error *error = open_and_greet(address, client);
    if (error)
        gdb_hold_signals(&early, false);
    else
        client->usual_signals = early.usual_signals;
    return error;
}

/* A server that is busy or stuck may yet get to our packets, and would then halt the target. */
static void leave_farewell_waiting(struct gdb_client *client)
{
    char *resume = monitor_packet("resume");
    const char *packets[] = {resume, "D"};
    for (size_t i = 0; i < COUNT_OF(packets); i++) {
        error_free(wire_send(client->file, "+", 1));
        error_free(gdb_send(client, packets[i]));
    }
    free(resume);
}

static struct error *resume_for_good(struct gdb_client *client)
{
    switch (client->farewell) {
    case FAREWELL_BY_MONITOR:
        return gdb_monitor(client, "resume");
    case FAREWELL_BY_NON_STOP:
        TRY(gdb_ask(client, "QNonStop:1"));
        return reply_is(client, "OK") ? gdb_ask(client, "vCont;c") : NULL;
    case FAREWELL_BY_CONTINUING:
        return gdb_resume(client);
    default:
        return NULL;
    }
}

static struct error *say_farewell(struct gdb_client *client)
{
    TRY(gdb_halt(client));
    if (client->has_halted_itself)
        return NULL;
    TRY(resume_for_good(client));
    struct error *error = gdb_ask(client, "D");
    /* A server may close without an answer, and one may not know the packet. */
    if (error && client->is_gone) {
        error_free(error);
        return NULL;
    }
    return error || reply_is(client, "OK") || client->is_running ? error : gdb_resume(client);
}

struct error *gdb_detach(struct gdb_client *client)
{
    if (client->is_gone || client->has_halted_itself)
        return NULL;
    struct error *error = client->is_silent ? NULL : say_farewell(client);
    if (client->is_silent)
        leave_farewell_waiting(client);
    return error;
}

void gdb_disconnect(struct gdb_client *client)
{
    close(client->file);
    port_lock_release(client->lock);
    out_abandon(&client->sent);
    out_abandon(&client->input);
    out_abandon(&client->reply);
    gdb_hold_signals(client, false);
}
