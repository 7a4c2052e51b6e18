#include "record/board/gdb_client.h"

#include "read/text/lines.h"
#include "record/board/tcp.h"
#include "record/board/wire.h"
#include "record/clock.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    ANSWER_TIMEOUT_S = 10,
    LONGEST_PACKET = 1 << 20,
    USUAL_READ = 256, /* for a server that names no size */
    LARGEST_READ = 2048,
    REPEAT_BIAS = 29,
};

static uint8_t checksum(const char *text, size_t size)
{
    uint8_t sum = 0;
    while (size--)
        sum = (uint8_t)(sum + text[size]);
    return sum;
}

static bool read_hex_byte(const char *text, uint8_t *byte)
{
    uint64_t value;
    bool is_hex = text[0] && scan_hex((char[]){text[0], text[1], '\0'}, &value) == 2;
    *byte = is_hex ? (uint8_t)value : 0;
    return is_hex;
}

static struct error *send_packet(struct gdb_client *client, const char *body)
{
    client->sent.size = 0;
    out_format(&client->sent, "$%s#%02x", body, checksum(body, strlen(body)));
    return wire_send(client->file, client->sent.data, client->sent.size);
}

/* "X*c" stands for X and then c - 29 more of it. */
static void expand_repeats(const char *body, size_t size, struct out *reply)
{
    reply->size = 0;
    for (size_t at = 0; at < size; at++) {
        if (body[at] == '*' && reply->size && at + 1 < size && body[at + 1] >= REPEAT_BIAS)
            out_repeat(reply, reply->data[reply->size - 1], (size_t)(body[++at] - REPEAT_BIAS));
        else
            out_char(reply, body[at]);
    }
}

static void drop_input(struct out *input, size_t size)
{
    memmove(input->data, input->data + size, input->size - size);
    input->size -= size;
}

/* Moves the next sound packet, if one has come, from the input to the reply. */
static struct error *take_packet(struct gdb_client *client, bool *has_packet)
{
    struct out *input = &client->input;
    for (*has_packet = false; input->size && !*has_packet;) {
        if (input->data[0] != '$') {
            const char *start = memchr(input->data, '$', input->size);
            size_t before = start ? (size_t)(start - input->data) : input->size;
            /* Between packets come acknowledgements, and requests to send the last one again. */
            if (input->data[before - 1] == '-')
                TRY(wire_send(client->file, client->sent.data, client->sent.size));
            drop_input(input, before);
            continue;
        }
        const char *end = memchr(input->data, '#', input->size);
        size_t size = end ? (size_t)(end - input->data) : input->size;
        if (size > LONGEST_PACKET)
            return error_new("the server's packet has no end; is it a GDB server?");
        if (size + 3 > input->size)
            break;
        uint8_t sum;
        *has_packet = read_hex_byte(input->data + size + 1, &sum) &&
                      sum == checksum(input->data + 1, size - 1);
        expand_repeats(input->data + 1, size - 1, &client->reply);
        drop_input(input, size + 3);
        /* If this fails, the next read says why, after a last packet such as an exit is used. */
        error_free(wire_send(client->file, *has_packet ? "+" : "-", 1));
    }
    return NULL;
}

enum packet_kind {
    PACKET_NONE,
    PACKET_STOP,
    PACKET_ANSWER,
};

/* In GDB's numbering: none, SIGINT, SIGTRAP and SIGSTOP. */
static bool is_halt_signal(uint8_t number)
{
    return number == 0 || number == 2 || number == 5 || number == 17;
}

/* Passes over console output, which servers also send to keep a connection alive. */
static struct error *next_packet(struct gdb_client *client, enum packet_kind *kind)
{
    for (*kind = PACKET_NONE; *kind == PACKET_NONE;) {
        bool has_packet;
        TRY(take_packet(client, &has_packet));
        if (!has_packet)
            break;
        const char *reply = out_string(&client->reply);
        uint8_t number;
        bool has_number = *reply && read_hex_byte(reply + 1, &number);
        if (has_number && (*reply == 'W' || *reply == 'X'))
            return error_new("the target has exited, and its buffer is gone with it");
        if (has_number && (*reply == 'S' || *reply == 'T')) {
            client->is_running = false;
            client->has_faulted = !is_halt_signal(number);
            *kind = PACKET_STOP;
        } else if (*reply != 'O' || reply[1] == 'K') {
            *kind = PACKET_ANSWER;
        }
    }
    return NULL;
}

static struct error *await(struct gdb_client *client, enum packet_kind wanted)
{
    uint64_t deadline = record_clock_ms() + ANSWER_TIMEOUT_S * 1000;
    for (;;) {
        enum packet_kind kind;
        TRY(next_packet(client, &kind));
        uint64_t now = record_clock_ms();
        if (kind == wanted)
            return NULL;
        if (now >= deadline)
            return error_new("no answer in %d s; is it a GDB server, with no other debugger on it?",
                             ANSWER_TIMEOUT_S);
        if (kind == PACKET_NONE)
            TRY(wire_receive(client->file, (int)(deadline - now), -1, &client->input));
    }
}

static struct error *ask(struct gdb_client *client, const char *question, enum packet_kind wanted)
{
    TRY(send_packet(client, question));
    return await(client, wanted);
}

static struct error *greet(struct gdb_client *client)
{
    TRY(wire_send(client->file, "+", 1));
    TRY(ask(client, "qSupported", PACKET_ANSWER));
    const char *feature = strstr(out_string(&client->reply), "PacketSize=");
    uint64_t size;
    if (feature && scan_hex(feature + strlen("PacketSize="), &size) && size >= 32)
        client->most_read = (size_t)MIN((size - 4) / 8 * 4, LARGEST_READ);
    return ask(client, "?", PACKET_STOP);
}

struct error *gdb_connect(const char *address, struct gdb_client *client)
{
    *client = (struct gdb_client){.most_read = USUAL_READ};
    TRY(tcp_connect(address, &client->file));
    struct error *error = error_within(greet(client), "%s", address);
    if (error)
        gdb_disconnect(client);
    return error;
}

void gdb_disconnect(struct gdb_client *client)
{
    close(client->file);
    out_abandon(&client->sent);
    out_abandon(&client->input);
    out_abandon(&client->reply);
}

struct error *gdb_resume(struct gdb_client *client)
{
    TRY(send_packet(client, "c"));
    client->is_running = true;
    /* An interrupt that overtakes the command would be lost, so wait until that has been taken. */
    return client->input.size
               ? NULL
               : wire_receive(client->file, ANSWER_TIMEOUT_S * 1000, -1, &client->input);
}

struct error *gdb_halt(struct gdb_client *client)
{
    if (!client->is_running)
        return NULL;
    /* If the target has exited, the server's last packet says more than a failure to send does. */
    error_free(wire_send(client->file, "\003", 1));
    return await(client, PACKET_STOP);
}

struct error *gdb_wait(struct gdb_client *client, int timeout_ms, int wake_file)
{
    enum packet_kind kind;
    TRY(next_packet(client, &kind));
    if (kind != PACKET_NONE)
        return NULL;
    TRY(wire_receive(client->file, timeout_ms, wake_file, &client->input));
    return next_packet(client, &kind);
}

struct error *gdb_read(struct gdb_client *client, uint64_t address, void *bytes, size_t size,
                       bool *is_done)
{
    *is_done = false;
    for (size_t done = 0; done < size;) {
        size_t wanted = MIN(size - done, client->most_read);
        char *question = mem_format("m%" PRIx64 ",%zx", address + done, wanted);
        struct error *error = ask(client, question, PACKET_ANSWER);
        free(question);
        TRY(error);
        /* A refusal, "Enn", has an odd length. A server may also give less than was asked for. */
        size_t given = client->reply.size / 2;
        if (client->reply.size % 2 || !given || given > wanted)
            return NULL;
        for (size_t i = 0; i < given; i++) {
            if (!read_hex_byte(client->reply.data + 2 * i, (uint8_t *)bytes + done++))
                return NULL;
        }
    }
    *is_done = true;
    return NULL;
}

struct error *gdb_write(struct gdb_client *client, uint64_t address, const void *bytes, size_t size)
{
    struct out question = {0};
    out_format(&question, "M%" PRIx64 ",%zx:", address, size);
    for (size_t i = 0; i < size; i++)
        out_format(&question, "%02x", ((const uint8_t *)bytes)[i]);
    struct error *error = ask(client, out_string(&question), PACKET_ANSWER);
    out_abandon(&question);
    if (!error && strcmp(out_string(&client->reply), "OK") != 0)
        return error_new("the server refuses to write to %#" PRIx64, address);
    return error;
}
