#include "record/board/swo_link.h"

#include "base/text.h"
#include "read/swo/itm.h"
#include "record/board/serial.h"
#include "record/board/swo_translator.h"
#include "record/board/tcp.h"
#include "record/board/wire.h"
#include "record/clock.h"
#include "symbol/table_room.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 * 1024,
    /* Each batch closes a chunk, and a serial port gives a few bytes at a time. */
    BATCH_MS = 50,
};

struct swo_pin {
    struct swo_translator *translator;
    struct port_lock *lock;
    bool is_file; /* or a pipe, whose end is no fault */
    struct out bytes;
    uint64_t batch_end_ms;
};

static struct error *read_settings(const struct link_options *options,
                                   struct swo_settings *settings)
{
    uint64_t port = 0;
    if (options->swo_port && (!text_to_number(options->swo_port, &port) || port >= ITM_PORTS))
        return error_usage("--swo-port takes a number from 0 to %d", ITM_PORTS - 1);
    if (options->swo_period > UINT32_MAX || options->swo_clock > UINT32_MAX)
        return error_usage("--swo-period and --swo-clock take at most %u", UINT32_MAX);
    *settings = (struct swo_settings){
        .clock_rate = options->swo_clock,
        .period_cycles = (uint32_t)options->swo_period,
        .has_port = options->swo_port != NULL,
        .port = (uint8_t)port,
    };
    if (!options->elf_path)
        return NULL;
    struct elf_file *file;
    TRY(elf_file_open(options->elf_path, &file));
    settings->build_id = firmware_build_id(file);
    elf_file_close(file);
    return NULL;
}

static struct error *open_source(struct link *link, uint64_t baud, struct swo_pin *pin)
{
    const char *name = link->name;
    bool is_piped = text_equals(name, "-");
    struct stat status = {0};
    if (!is_piped && stat(name, &status) != 0 && (strchr(name, '/') || !strchr(name, ':')))
        return error_errno("cannot open %s", name);
    if (S_ISCHR(status.st_mode) && !baud)
        return error_usage("--swo with a serial device needs --baud, which is the trace clock "
                           "divided by TPIU_ACPR + 1");
    if (S_ISCHR(status.st_mode))
        return serial_open(name, baud, &link->file, &pin->lock);
    if (baud)
        return error_usage("--baud goes with a serial device, and %s is none", name);
    if (!is_piped && !status.st_mode)
        return tcp_connect(name, &link->file);
    pin->is_file = true;
    link->file = is_piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                          : open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return link->file < 0 ? error_errno("cannot open %s", name) : NULL;
}

static struct error *open_pin(struct link *link, const struct link_options *options)
{
    struct swo_settings settings;
    struct swo_pin pin = {0};
    TRY(read_settings(options, &settings));
    TRY(open_source(link, options->baud, &pin));
    pin.translator = swo_translator_new(&settings);
    link->advice = swo_translator_advice(pin.translator);
    link->state = memcpy(mem_new(struct swo_pin), &pin, sizeof pin);
    return NULL;
}

static struct error *read_file(struct link *link, int timeout_ms, int wake_file, struct out *bytes)
{
    struct pollfd waits[] = {{link->file, POLLIN, 0}, {wake_file, POLLIN, 0}};
    if (poll(waits, COUNT_OF(waits), timeout_ms) <= 0 || !waits[0].revents)
        return NULL;
    ssize_t size = read(link->file, out_room(bytes, READ_SIZE), READ_SIZE);
    if (size < 0)
        return errno == EAGAIN || errno == EINTR ? NULL : error_errno("cannot read it");
    bytes->size += (size_t)size;
    link->is_at_end = size == 0;
    return NULL;
}

static void translate(struct link *link, struct out *received)
{
    struct swo_pin *pin = link->state;
    struct bytes bytes = {(const uint8_t *)pin->bytes.data, pin->bytes.size};
    swo_translator_feed(pin->translator, bytes, received);
    pin->bytes.size = 0;
    pin->batch_end_ms = record_clock_ms() + BATCH_MS;
    link->advice = swo_translator_advice(pin->translator);
    link->explains_losses = swo_translator_uses_hardware(pin->translator);
}

static struct error *receive_trace(struct link *link, int timeout_ms, int wake_file,
                                   struct out *received)
{
    struct swo_pin *pin = link->state;
    struct error *error = pin->is_file
                              ? read_file(link, timeout_ms, wake_file, &pin->bytes)
                              : wire_receive(link->file, timeout_ms, wake_file, &pin->bytes);
    if (pin->bytes.size >= READ_SIZE || record_clock_ms() >= pin->batch_end_ms)
        translate(link, received);
    return error;
}

static struct error *close_pin(struct link *link, struct out *received)
{
    struct swo_pin *pin = link->state;
    if (received) {
        if (pin->bytes.size)
            translate(link, received);
        swo_translator_finish(pin->translator, received);
        swo_translator_sum_up(pin->translator, link->name);
        link->advice = swo_translator_advice(pin->translator);
        link->explains_losses = swo_translator_uses_hardware(pin->translator);
    }
    close(link->file);
    port_lock_release(pin->lock);
    swo_translator_free(pin->translator);
    out_abandon(&pin->bytes);
    free(pin);
    return NULL;
}

const struct link_type swo_link = {
    .flag = "--swo",
    .open = open_pin,
    .receive = receive_trace,
    .close = close_pin,
};
