#include "record/board/gdb_client.h"

#include "read/text/lines.h"
#include "record/board/wire.h"
#include "record/clock.h"

#include <inttypes.h>

enum {
    ANSWER_TIMEOUT_MS = 10000,
    /* The same, once the user has asked for the end. */
    HURRIED_MS = 3000,
    SIGNAL_CHECK_MS = 100,
    INTERRUPT_REPEAT_MS = 500,
    LONGEST_PACKET = 1 << 20,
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

struct error *gdb_send(struct gdb_client *client, const char *body)
{
    client->sent.size = 0;
    out_format(&client->sent, "$%s#%02x", body, checksum(body, strlen(body)));
    return wire_send(client->file, client->sent.data, client->sent.size);
}

static struct error *receive(struct gdb_client *client, int timeout_ms, int wake_file)
{
    struct error *error = wire_receive(client->file, timeout_ms, wake_file, &client->input);
    client->is_gone |= error != NULL;
    return error;
}

bool gdb_decode_hex(const char *text, size_t size, void *bytes)
{
    for (size_t i = 0; i < size; i++) {
        if (!read_hex_byte(text + 2 * i, (uint8_t *)bytes + i))
            return false;
    }
    return true;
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
    PACKET_STOP = 1 << 0,
    PACKET_ANSWER = 1 << 1,
    PACKET_EXIT = 1 << 2, /* which is an error once there has been a target */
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
        client->has_answered = true;
        if (client->is_running && *reply == 'F' && strchr(reply, ','))
            return error_new("the firmware asks the debugger for semihosting; let the server do "
                             "that, as QEMU does with -semihosting-config target=native");
        if (has_number && (*reply == 'W' || *reply == 'X')) {
            *kind = PACKET_EXIT;
            client->is_gone |= client->is_attached;
            if (client->is_attached)
                return error_new("the target has exited, or the server has lost it");
        } else if (has_number && (*reply == 'S' || *reply == 'T')) {
            client->is_running = false;
            client->has_faulted = !is_halt_signal(number);
            client->has_halted_itself |= client->has_faulted;
            *kind = PACKET_STOP;
        } else if (*reply != 'O' || reply[1] == 'K') {
            *kind = PACKET_ANSWER;
            client->may_repeat_stop = false;
        }
    }
    return NULL;
}

static bool is_end_asked_for(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

static struct error *explain_silence(const struct gdb_client *client, uint64_t waited_ms)
{
    uint64_t seconds = waited_ms / 1000;
    if (!client->has_answered)
        return error_new("no answer in %" PRIu64 " s; is it a GDB server, with no other debugger "
                         "on it?",
                         seconds);
    if (client->is_running)
        return error_new("the core has not halted in %" PRIu64 " s: the server hangs, or the core "
                         "is held in reset or sleeps with its debug clock off",
                         seconds);
    return error_new("the server has not answered in %" PRIu64 " s, and the target may be left "
                     "halted",
                     seconds);
}

static struct error *await(struct gdb_client *client, enum packet_kind wanted)
{
    uint64_t repeat_ms = INTERRUPT_REPEAT_MS;
    for (uint64_t start_ms = record_clock_ms();;) {
        enum packet_kind kind;
        TRY(next_packet(client, &kind));
        if (kind & wanted)
            return NULL;
        uint64_t waited_ms = record_clock_ms() - start_ms;
        if (waited_ms >= ANSWER_TIMEOUT_MS || (waited_ms >= HURRIED_MS && is_end_asked_for())) {
            client->is_silent = true;
            return explain_silence(client, waited_ms);
        }
        /* OpenOCD drops an interrupt that crosses a line of its log. */
        if (wanted == PACKET_STOP && waited_ms >= repeat_ms) {
            repeat_ms *= 2;
            client->may_repeat_stop = true;
            error_free(wire_send(client->file, "\003", 1));
        }
        if (kind == PACKET_NONE)
            TRY(receive(client, SIGNAL_CHECK_MS, -1));
    }
}

static struct error *ask(struct gdb_client *client, const char *question, enum packet_kind wanted)
{
    TRY(gdb_send(client, question));
    return await(client, wanted);
}

struct error *gdb_ask(struct gdb_client *client, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *question = mem_vformat(format, arguments);
    va_end(arguments);
    enum packet_kind stop = client->may_repeat_stop ? PACKET_NONE : PACKET_STOP;
    struct error *error = ask(client, question, PACKET_ANSWER | PACKET_EXIT | stop);
    free(question);
    return error;
}

struct error *gdb_await_answer(struct gdb_client *client)
{
    return await(client, PACKET_ANSWER);
}

/* A signal that stopped or ended this process would leave the target halted, so it has to wait. */
void gdb_hold_signals(struct gdb_client *client, bool holds)
{
    sigset_t all;
    sigfillset(&all);
    if (holds && !client->holds_signals)
        sigprocmask(SIG_BLOCK, &all, &client->usual_signals);
    else if (!holds && client->holds_signals)
        sigprocmask(SIG_SETMASK, &client->usual_signals, NULL);
    client->holds_signals = holds;
}

struct error *gdb_resume(struct gdb_client *client)
{
    TRY(gdb_send(client, "c"));
    client->is_running = true;
    /* An interrupt that overtakes the command would be lost, so wait until that has been taken. */
    struct error *error = client->input.size ? NULL : receive(client, ANSWER_TIMEOUT_MS, -1);
    gdb_hold_signals(client, false);
    return error;
}

struct error *gdb_halt(struct gdb_client *client)
{
    if (!client->is_running)
        return NULL;
    gdb_hold_signals(client, true);
    /* If the target has exited, the server's last packet says more than a failure to send does. */
    error_free(wire_send(client->file, "\003", 1));
    return await(client, PACKET_STOP);
}

struct error *gdb_wait(struct gdb_client *client, int timeout_ms, int wake_file)
{
    enum packet_kind kind;
    TRY(next_packet(client, &kind));
    if (kind == PACKET_NONE) {
        TRY(receive(client, timeout_ms, wake_file));
        TRY(next_packet(client, &kind));
    }
    client->has_halted_itself |= kind == PACKET_STOP;
    return NULL;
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
        if (!gdb_decode_hex(client->reply.data, given, (uint8_t *)bytes + done))
            return NULL;
        done += given;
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
