#include "record/board/openocd_client.h"

#include "base/text.h"
#include "record/board/gdb_client.h"
#include "record/board/tcp.h"
#include "record/board/wire.h"
#include "record/clock.h"

#include <endian.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define END_OF_MESSAGE '\x1a'
#define TELNET_COMMAND '\xff'
#define WHICH_PORT "--openocd takes OpenOCD's Tcl port, usually 6666"

enum {
    ANSWER_TIMEOUT_S = 10,
    LONGEST_ANSWER = 1 << 20,
    MOST_PARTING_READS = 10,
    PARTING_READ_MS = 500,
};

static bool speaks_gdb(const struct out *input)
{
    return input->size && input->data[0] && strchr("+-$", input->data[0]);
}

static struct error *await_answer(struct openocd_client *client)
{
    struct out *input = &client->input;
    uint64_t deadline_ms = record_clock_ms() + ANSWER_TIMEOUT_S * 1000;
    const char *end;
    while (!(end = memchr(out_string(input), END_OF_MESSAGE, input->size))) {
        uint64_t now_ms = record_clock_ms();
        if (input->size && input->data[0] == TELNET_COMMAND)
            return error_new("this is a telnet port; " WHICH_PORT);
        if (speaks_gdb(input))
            return error_new("this is a GDB port, which goes after --gdb; " WHICH_PORT);
        if (input->size > LONGEST_ANSWER)
            return error_new("the answer has no end; " WHICH_PORT);
        if (now_ms >= deadline_ms)
            return error_new("no answer in %d s; OpenOCD may be busy with another client's "
                             "command, or this is not its Tcl port",
                             ANSWER_TIMEOUT_S);
        TRY(error_within(wire_receive(client->file, (int)(deadline_ms - now_ms), -1, input),
                         "OpenOCD has gone"));
    }
    size_t size = (size_t)(end - input->data);
    client->answer.size = 0;
    out_bytes(&client->answer, input->data, size);
    input->size -= size + 1;
    memmove(input->data, end + 1, input->size);
    return NULL;
}

struct error *openocd_run(struct openocd_client *client, const char **result, const char *format,
                          ...)
{
    char command[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    /*
     * The port gives a failure's message as if it were a result, so the status goes first. With any
     * code but `exit`, which it ignores, OpenOCD would also print each answer on its console.
     */
    char *message =
        mem_format("return -level 0 -code exit [concat [catch {%s} _bareperf] $_bareperf]%c",
                   command, END_OF_MESSAGE);
    struct error *error =
        error_within(wire_send(client->file, message, strlen(message)), "OpenOCD has gone");
    free(message);
    if (!error)
        error = await_answer(client);
    client->is_lost |= error != NULL;
    const char *answer = out_string(&client->answer);
    *result = error || answer[0] != '0' ? NULL : answer + 1 + (answer[1] == ' ');
    return error;
}

static struct error *read_memory(struct target_memory *memory, uint64_t address, void *bytes,
                                 size_t size, bool *is_done)
{
    const char *words;
    *is_done = false;
    TRY(openocd_run((struct openocd_client *)memory, &words, "read_memory %#" PRIx64 " 32 %zu",
                    address, size / 4));
    for (size_t at = 0; words && at < size; at += 4) {
        char *end;
        uint32_t word = htole32((uint32_t)strtoul(words, &end, 16));
        memcpy((uint8_t *)bytes + at, &word, sizeof word);
        words = end == words ? NULL : end;
    }
    *is_done = words != NULL;
    return NULL;
}

static struct error *write_word(struct target_memory *memory, uint64_t address, uint32_t word)
{
    const char *result;
    TRY(openocd_run((struct openocd_client *)memory, &result, "write_memory %#" PRIx64 " 32 %#x",
                    address, word));
    return result ? NULL : error_new("OpenOCD cannot write to %#" PRIx64, address);
}

static struct error *greet(struct openocd_client *client)
{
    const char *result;
    TRY(openocd_run(client, &result, "target current"));
    if (!result && !text_starts_with(out_string(&client->answer), "1"))
        return error_new("the answer is not OpenOCD's; " WHICH_PORT);
    if (!result)
        return error_new("OpenOCD has no target; start it with the chip's configuration file");
    TRY(openocd_run(client, &result, "info commands read_memory"));
    return result && *result ? NULL : error_new("--openocd needs OpenOCD 0.12 or later");
}

/* A GDB port halts the core for whoever connects, and takes the next client once that has gone. */
static void undo_halt(const char *address, struct openocd_client *mistaken)
{
    shutdown(mistaken->file, SHUT_WR);
    struct error *ending = NULL;
    for (int i = 0; !ending && i < MOST_PARTING_READS; i++)
        ending = wire_receive(mistaken->file, PARTING_READ_MS, -1, &mistaken->input);
    error_free(ending);

    struct gdb_client client;
    struct error *error = gdb_connect(address, &client);
    if (!error) {
        error = gdb_detach(&client);
        gdb_disconnect(&client);
    }
    error_free(error);
}

struct error *openocd_connect(const char *address, struct openocd_client *client)
{
    *client = (struct openocd_client){.memory = {read_memory, write_word, .is_live = true}};
    TRY(tcp_connect(address, &client->file));
    struct error *error = error_within(greet(client), "%s", address);
    if (error && speaks_gdb(&client->input))
        undo_halt(address, client);
    if (error)
        openocd_disconnect(client);
    return error;
}

void openocd_disconnect(struct openocd_client *client)
{
    close(client->file);
    out_abandon(&client->input);
    out_abandon(&client->answer);
}
