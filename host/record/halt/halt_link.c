#include "record/halt/halt_link.h"

#include "base/notice.h"
#include "base/text.h"
#include "record/board/fault_watch.h"
#include "record/clock.h"
#include "record/halt/emulator.h"
#include "record/halt/image_check.h"
#include "record/halt/sampler.h"
#include "symbol/table_room.h"

#include <inttypes.h>
#include <poll.h>

#define NS_PER_US UINT64_C(1000)
#define US_PER_SECOND UINT64_C(1000000)

enum {
    /* A halt through a probe takes milliseconds, and one of an emulator a fraction of one. */
    PROBE_PERIOD_US = 10000,
    EMULATOR_PERIOD_US = 1000,
    /* While the image is checked, the target runs for as long as it was halted, this often. */
    CHECK_HALT_MS = 10,
    RESET_PATIENCE_MS = 2000,
    FEWEST_SAMPLES_IN_RESET = 5,
    HALTED_PERCENT_WORTH_A_WARNING = 10,
};

struct halting {
    struct target_memory memory; /* first, so that its function can find the rest */
    const struct link_options *options;
    struct firmware firmware;
    pid_t emulator; /* or 0 */
    struct gdb_client client;
    bool is_connected;
    struct cores cores;
    struct halt_sampler sampler;
    struct fault_watch faults;

    uint64_t period_ns;
    unsigned short seed[3];
    uint64_t start_ns, halted_at_ns, due_ns;
    uint64_t halts, halted_ns, longest_ns;
    uint64_t ran_ns; /* up to the newest halt */
    bool has_left_reset;
};

static uint64_t stream_time(const struct halting *link, uint64_t now_ns)
{
    return (now_ns - link->start_ns) / NS_PER_US;
}

static struct error *read_memory(struct target_memory *memory, uint64_t address, void *bytes,
                                 size_t size, bool *is_read)
{
    struct halting *link = (struct halting *)memory;
    struct gdb_client *client = &link->client;
    /* An emulator's time stands still anyway. */
    if (!client->is_qemu && !client->has_halted_itself &&
        record_clock_ns() - link->halted_at_ns > CHECK_HALT_MS * NS_PER_MS) {
        TRY(gdb_resume(client));
        TRY(gdb_wait(client, CHECK_HALT_MS, -1));
        link->halted_at_ns = record_clock_ns();
        TRY(gdb_halt(client));
    }
    return gdb_read(client, address, bytes, size, is_read);
}

/* A fixed period could keep step with a loop or a timer, so each is from half to 1.5 times it. */
static struct error *resume(struct halting *link)
{
    TRY(gdb_resume(&link->client));
    link->due_ns =
        record_clock_ns() + (uint64_t)((0.5 + erand48(link->seed)) * (double)link->period_ns);
    return NULL;
}

/* With the target halted for the first time. */
static struct error *begin(struct halting *link, bool checks_image)
{
    const struct link_options *options = link->options;
    const struct elf_file *file = binary_file(link->firmware.binary);
    link->is_connected = true;
    link->halted_at_ns = record_clock_ns();
    if (link->client.has_halted_itself)
        return error_new("the target has halted by itself at a fault; reset it first");
    TRY(cores_find(&link->cores, &link->client, link->firmware.arch));
    link->memory.read = read_memory;
    if (link->cores.arch == ARCH_CORTEX_M)
        TRY(core_check_reset(&link->memory));
    if (checks_image && !options->ignores_build_id)
        TRY(image_check(file, &link->memory));

    bool is_emulated = link->client.is_qemu;
    uint32_t period_us = options->period_us ? options->period_us
                         : is_emulated      ? EMULATOR_PERIOD_US
                                            : PROBE_PERIOD_US;
    link->period_ns = period_us * NS_PER_US;
    link->sampler.writer = stream_writer_new(&(struct stream_description){
        .observer = is_emulated ? BAREPERF_OBSERVER_EMULATOR : BAREPERF_OBSERVER_HALTS,
        .arch = link->cores.arch,
        .cores = cores_count(&link->cores),
        .clock_rate = US_PER_SECOND,
        .period_us = period_us,
        .build_id =
            options->ignores_build_id ? (struct build_id){.size = 0} : firmware_build_id(file),
        .has_stacks = options->wants_stacks,
    });
    link->start_ns = record_clock_ns();
    memcpy(link->seed, &link->start_ns, sizeof link->seed);
    return resume(link);
}

/* Does all that takes long before there is a target that could be kept waiting. */
static struct error *prepare(struct halting *link, const char *elf_path)
{
    TRY(firmware_open(&link->firmware, elf_path));
    if (!elf_file_section_of_type(binary_file(link->firmware.binary), SHT_SYMTAB))
        notice_warning(
            "%s is stripped, so tasks are not told apart and stacks may be cut; name the "
            "file as it was linked",
            elf_path);
    link->sampler = (struct halt_sampler){
        .firmware = &link->firmware,
        .cores = &link->cores,
        .tasks = task_reader_new(link->firmware.binary, &link->client),
        .wants_stacks = link->options->wants_stacks,
    };
    return NULL;
}

/* Told to quit, QEMU goes without the line that it prints after a signal. */
static int end_emulator(struct halting *link)
{
    struct gdb_client *client = &link->client;
    if (!link->is_connected || client->is_gone || client->is_silent)
        return emulator_end(link->emulator, client->is_gone);
    struct error *error = gdb_halt(client);
    if (!error)
        error = gdb_monitor(client, "quit");
    error_free(error);
    return emulator_end(link->emulator, !client->is_silent);
}

/* Leaves the target as it was found, unless it has halted by itself. Frees the link. */
static struct error *leave(struct halting *link, int *status)
{
    struct gdb_client *client = &link->client;
    struct error *error = NULL;
    if (link->emulator)
        *status = end_emulator(link);
    else if (link->is_connected && client->was_found_halted && !client->is_silent)
        error = client->is_gone ? NULL : gdb_halt(client);
    else if (link->is_connected)
        error = gdb_detach(client);
    if (link->is_connected)
        gdb_disconnect(client);
    stream_writer_free(link->sampler.writer);
    task_reader_free(link->sampler.tasks);
    halt_sampler_free(&link->sampler);
    cores_free(&link->cores);
    firmware_close(&link->firmware);
    free(link);
    return error;
}

static struct error *connect_to_server(struct halting *link)
{
    const struct link_options *options = link->options;
    if (!options->elf_path)
        return error_usage("sampling by halting needs --elf FIRMWARE");
    TRY(prepare(link, options->elf_path));
    TRY(gdb_connect(options->gdb, &link->client));
    TRY(error_within(begin(link, true), "%s", options->gdb));
    if (link->client.was_found_halted && !options->is_quiet)
        notice_note("%s: the target was halted; it runs for the recording, and is left halted",
                    options->gdb);
    return NULL;
}

static struct error *connect_to_emulator(struct halting *link)
{
    const struct link_options *options = link->options;
    if (!options->emulator)
        return error_usage("--qemu needs the emulator's command, as in --qemu -- qemu-system-arm "
                           "-M mps2-an385 -kernel firmware.elf");
    const char *image = emulator_image(options->emulator);
    if (!options->elf_path && !image)
        return error_usage("--qemu needs --elf FIRMWARE, since the command has no -kernel");
    const char *elf_path = options->elf_path ? options->elf_path : image;
    struct error *error = prepare(link, elf_path);
    if (error)
        return options->elf_path ? error : error_within(error, "there is no --elf, and -kernel");
    int server;
    TRY(emulator_start(options->emulator, options->guards_output, &link->emulator, &server));
    error = gdb_connect_through(server, &link->client);
    if (error && !link->client.is_silent) {
        error_free(error);
        int status = emulator_end(link->emulator, true);
        link->emulator = 0;
        return error_new("%s ended with status %d before the firmware started", *options->emulator,
                         status);
    }
    TRY(error_within(error, "%s", *options->emulator));
    return begin(link, !image || !text_equals(image, elf_path));
}

static struct error *open_link(struct link *link, const struct link_options *options)
{
    struct halting *halting = mem_new(struct halting);
    halting->options = options;
    struct error *error =
        link->type == &qemu_link ? connect_to_emulator(halting) : connect_to_server(halting);
    link->state = error ? NULL : halting;
    return error ? error_first(error, leave(halting, &(int){0})) : NULL;
}

/* A core in reset takes each halt and each resumption, but gets nowhere. */
static struct error *watch_reset(struct halting *link, uint64_t pc)
{
    uint64_t entry = binary_file(link->firmware.binary)->entry;
    link->has_left_reset |= pc && pc != entry;
    if (link->has_left_reset || link->halts < FEWEST_SAMPLES_IN_RESET ||
        record_clock_ns() - link->start_ns < RESET_PATIENCE_MS * NS_PER_MS)
        return NULL;
    return error_new("the core stays at address %#" PRIx64 ", as if it were held in reset", pc);
}

static struct error *sample_cores(struct halting *link)
{
    uint64_t time = stream_time(link, link->halted_at_ns);
    for (uint32_t core = 0; core < cores_count(&link->cores); core++) {
        struct core_state state;
        TRY(halt_sampler_take(&link->sampler, core, time, &state));
        if (core)
            continue;
        link->halts++;
        link->ran_ns = link->halted_at_ns - link->start_ns - link->halted_ns;
        TRY(watch_reset(link, state.registers.pc));
        TRY(fault_watch_see(&link->faults, core_exception(&state)));
    }
    return NULL;
}

/* A halt counts from our request until the server has taken the command to go on. */
static struct error *visit(struct halting *link)
{
    struct gdb_client *client = &link->client;
    link->halted_at_ns = record_clock_ns();
    TRY(gdb_halt(client));
    if (client->has_halted_itself && link->cores.arch == ARCH_CORTEX_M)
        TRY(core_check_reset(&link->memory));
    if (client->has_halted_itself)
        return error_new("the target has halted by itself, as at a breakpoint or a fault");
    TRY(sample_cores(link));
    TRY(resume(link));
    uint64_t halted_ns = record_clock_ns() - link->halted_at_ns;
    link->halted_ns += halted_ns;
    link->longest_ns = MAX(link->longest_ns, halted_ns);
    return NULL;
}

static struct error *sample_until(struct halting *link, uint64_t end_ns, int wake_file)
{
    struct gdb_client *client = &link->client;
    do {
        uint64_t now_ns = record_clock_ns();
        uint64_t wait_ns = MAX(MIN(link->due_ns, end_ns), now_ns) - now_ns;
        struct pollfd waits[] = {{client->file, POLLIN, 0}, {wake_file, POLLIN, 0}};
        struct timespec wait = {(time_t)(wait_ns / NS_PER_SECOND), (long)(wait_ns % NS_PER_SECOND)};
        ppoll(waits, COUNT_OF(waits), &wait, NULL);
        TRY(gdb_wait(client, 0, -1));
        if (waits[1].revents)
            break;
        if (!client->is_running || record_clock_ns() >= link->due_ns)
            TRY(visit(link));
    } while (record_clock_ns() < end_ns);
    return NULL;
}

static void write_totals(struct halting *link)
{
    struct stream_writer *writer = link->sampler.writer;
    if (link->halts)
        stream_writer_set_period(writer,
                                 (uint32_t)MIN(link->ran_ns / link->halts / NS_PER_US, UINT32_MAX));
    stream_writer_set_cost(writer, link->halted_ns / NS_PER_US, link->longest_ns / NS_PER_US,
                           link->halts);
}

static struct error *receive_samples(struct link *link, int timeout_ms, int wake_file,
                                     struct out *received)
{
    struct halting *halting = link->state;
    struct error *error =
        sample_until(halting, record_clock_ns() + (uint64_t)timeout_ms * NS_PER_MS, wake_file);
    write_totals(halting);
    stream_writer_flush(halting->sampler.writer, stream_time(halting, record_clock_ns()), received);
    link->is_at_end = halting->emulator && halting->client.is_gone;
    if (!link->is_at_end)
        return error;
    link->advice = "it ended before the first sample";
    error_free(error);
    return NULL;
}

/* Aims at half of the share that is warned of, since halts vary. */
static void advise_fewer_halts(const struct halting *link)
{
    uint64_t halt_us = link->halted_ns / MAX(link->halts, 1) / NS_PER_US + 1;
    uint64_t period_us = halt_us * (2 * 100 / HALTED_PERCENT_WORTH_A_WARNING - 1);
    bool is_rate = period_us <= US_PER_SECOND;
    notice_warning("timers and devices may run on while the core is halted, so interrupts and what "
                   "they wake get too large a share; with %s %" PRIu64 ", halts would take at most "
                   "about %d%% of the time",
                   is_rate ? "-F" : "-p", is_rate ? US_PER_SECOND / period_us : period_us,
                   HALTED_PERCENT_WORTH_A_WARNING / 2);
}

static void sum_up(const struct halting *link, uint64_t elapsed_ns)
{
    const struct halt_sampler *sampler = &link->sampler;
    if (sampler->samples_outside_code * 2 > sampler->samples)
        notice_warning("most samples are outside the code of %s; a boot loader or other firmware "
                       "may be running",
                       binary_file(link->firmware.binary)->path);
    double percent = 100.0 * (double)link->halted_ns / (double)elapsed_ns;
    if (!link->options->is_quiet)
        notice_note("halted the %s %.1f times a second, for %.1f%% of the time; the longest halt "
                    "took %.2f ms",
                    link->client.is_qemu ? "emulator" : "target",
                    (double)link->halts * NS_PER_SECOND / (double)elapsed_ns, percent,
                    (double)link->longest_ns / NS_PER_MS);
    if (!link->client.is_qemu && percent > HALTED_PERCENT_WORTH_A_WARNING)
        advise_fewer_halts(link);
}

static struct error *close_link(struct link *link, struct out *received)
{
    struct halting *halting = link->state;
    uint64_t now_ns = record_clock_ns();
    if (received && halting->sampler.samples) {
        stream_writer_finish(halting->sampler.writer, stream_time(halting, now_ns), received);
        notice_clear_status();
        sum_up(halting, now_ns - halting->start_ns);
    }
    return leave(halting, &link->status);
}

static const char ADVICE[] =
    "the run ended before the first sample; raise -F, or record for longer";

#define HALTING_LINK(flag_name)                                                                    \
    {                                                                                              \
        .flag = (flag_name), .open = open_link, .receive = receive_samples, .close = close_link,   \
        .is_polled = true, .takes_samples = true, .silence_advice = ADVICE,                        \
        .noise_advice = ADVICE,                                                                    \
    }

const struct link_type halt_link = HALTING_LINK("--gdb");
const struct link_type qemu_link = HALTING_LINK("--qemu");
