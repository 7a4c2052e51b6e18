#include "record/board/pcsr_link.h"

#include "base/notice.h"
#include "record/board/openocd_target.h"
#include "record/clock.h"
#include "record/halt/firmware.h"
#include "record/halt/image_check.h"
#include "symbol/table_room.h"
#include "write/stream_writer.h"

#include <endian.h>
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

#define PCSR_ADDRESS 0xE000101CU
#define PCSR_ABSENT 0U
#define PCSR_WITHHELD 0xFFFFFFFFU
#define NS_PER_US UINT64_C(1000)
#define NS_BETWEEN_LOOKS (50 * NS_PER_MS)

enum {
    DEFAULT_PERIOD_US = 1000,
    /* A core in reset may read as 0 too, so one read proves nothing. */
    READS_TO_PROVE_ABSENCE = 32,
};

struct pc_sampler {
    struct openocd_target target;
    struct firmware firmware;
    bool has_firmware;
    struct stream_writer *writer;
    uint64_t period_ns;
    bool is_quiet;
    unsigned short random[3];

    uint64_t start_ns, next_read_ns, next_look_ns, last_read_ns;
    uint64_t reads, reading_ns; /* while the core ran; the time is from each read to the next */
    uint64_t samples, withheld, zeros;
    bool has_ended;
};

static void free_sampler(struct pc_sampler *sampler)
{
    if (sampler->has_firmware)
        firmware_close(&sampler->firmware);
    stream_writer_free(sampler->writer);
    free(sampler);
}

static struct error *check_target(struct pc_sampler *sampler, bool checks_image)
{
    struct openocd_target *target = &sampler->target;
    if (!target->is_cortex_m)
        return error_new("only a Cortex-M can be sampled while it runs; %s",
                         OPENOCD_HALTING_ADVICE);
    TRY(openocd_target_look(target));
    while (!target->is_running) {
        usleep(NS_BETWEEN_LOOKS / NS_PER_US);
        TRY(openocd_target_look(target));
    }
    return checks_image ? image_check(binary_file(sampler->firmware.binary), &target->client.memory)
                        : NULL;
}

static struct error *begin(struct pc_sampler *sampler, const char *name,
                           const struct link_options *options)
{
    struct stream_description description = {
        .observer = BAREPERF_OBSERVER_PCSR,
        .arch = ARCH_CORTEX_M,
        .cores = 1,
        .clock_rate = NS_PER_SECOND / NS_PER_US,
        .period_us = options->period_us ? options->period_us : DEFAULT_PERIOD_US,
    };
    sampler->has_firmware = options->elf_path != NULL;
    if (sampler->has_firmware) {
        TRY(firmware_open(&sampler->firmware, options->elf_path));
        if (!options->ignores_build_id)
            description.build_id = firmware_build_id(binary_file(sampler->firmware.binary));
    }
    TRY(openocd_target_open(name, &sampler->target));
    struct error *error =
        check_target(sampler, sampler->has_firmware && !options->ignores_build_id);
    if (error) {
        openocd_target_close(&sampler->target);
        return error_within(error, "%s", name);
    }
    sampler->writer = stream_writer_new(&description);
    sampler->period_ns = description.period_us * NS_PER_US;
    sampler->is_quiet = options->is_quiet;
    sampler->start_ns = record_clock_ns();
    memcpy(sampler->random, &sampler->start_ns, sizeof sampler->random);
    return NULL;
}

static struct error *open_sampler(struct link *link, const struct link_options *options)
{
    if (options->wants_stacks)
        return error_usage("a running core shows no callers, so leave out -g; for callers, %s",
                           OPENOCD_HALTING_ADVICE);
    struct pc_sampler *sampler = mem_new(struct pc_sampler);
    struct error *error = begin(sampler, link->name, options);
    if (error)
        free_sampler(sampler);
    link->state = error ? NULL : sampler;
    link->explains_losses = true;
    return error;
}

/* A core that sleeps gives the address of the instruction that waits, or of the one after it. */
static bool is_at_wait(struct pc_sampler *sampler, uint32_t pc)
{
    return sampler->has_firmware && (firmware_sleeps_at(&sampler->firmware, pc) ||
                                     firmware_sleeps_at(&sampler->firmware, pc + 2ULL));
}

static struct error *read_register(struct pc_sampler *sampler, uint32_t address, uint32_t *value,
                                   bool *is_read)
{
    struct target_memory *memory = &sampler->target.client.memory;
    *value = 0;
    TRY(memory->read(memory, address, value, sizeof *value, is_read));
    *value = le32toh(*value);
    return NULL;
}

static uint64_t time_of(const struct pc_sampler *sampler, uint64_t ns)
{
    return (ns - sampler->start_ns) / NS_PER_US;
}

/* `*was_running` is false for a core that turns out to be halted, in reset or out of reach. */
static struct error *take_sample(struct pc_sampler *sampler, uint64_t now_ns, bool *was_running)
{
    uint32_t pc, status = 0;
    TRY(read_register(sampler, PCSR_ADDRESS, &pc, was_running));
    if (*was_running && pc == PCSR_WITHHELD)
        TRY(read_register(sampler, DHCSR_ADDRESS, &status, was_running));
    sampler->zeros = *was_running && pc == PCSR_ABSENT ? sampler->zeros + 1 : 0;
    if (sampler->zeros >= READS_TO_PROVE_ABSENCE)
        return error_new("this core has no DWT_PCSR, so it cannot be sampled while it runs; %s",
                         OPENOCD_HALTING_ADVICE);
    *was_running &= !sampler->zeros && !(status & (DHCSR_HALTED | DHCSR_RESET));
    if (!*was_running)
        return NULL;
    if (pc == PCSR_WITHHELD && !(status & DHCSR_ASLEEP)) {
        sampler->withheld++;
        stream_writer_add_losses(sampler->writer, 0, 1, 0);
        return NULL;
    }
    sampler->samples++;
    struct observed_sample sample = {
        .time = time_of(sampler, now_ns), .pc = pc & ~1U, .lacks_pc = pc == PCSR_WITHHELD};
    sample.is_asleep = sample.lacks_pc || is_at_wait(sampler, pc & ~1U);
    stream_writer_add_sample(sampler->writer, &sample);
    return NULL;
}

static struct error *do_what_is_due(struct pc_sampler *sampler, uint64_t now_ns)
{
    if (now_ns >= sampler->next_look_ns) {
        struct error *error = openocd_target_look(&sampler->target);
        sampler->next_look_ns = record_clock_ns() + NS_BETWEEN_LOOKS;
        return error;
    }
    if (now_ns < sampler->next_read_ns)
        return NULL;
    /* From half a period to one and a half, so as not to fall in step with the firmware. */
    uint64_t pause_ns = (uint64_t)((0.5 + erand48(sampler->random)) * (double)sampler->period_ns);
    uint64_t earliest_ns = now_ns - MIN(sampler->period_ns, now_ns);
    sampler->next_read_ns = MAX(sampler->next_read_ns, earliest_ns) + pause_ns;
    bool was_running = false;
    if (sampler->target.is_running)
        TRY(take_sample(sampler, now_ns, &was_running));
    if (was_running && sampler->last_read_ns) {
        sampler->reads++;
        sampler->reading_ns += now_ns - sampler->last_read_ns;
    }
    sampler->last_read_ns = was_running ? now_ns : 0;
    return NULL;
}

static struct error *sample_until(struct pc_sampler *sampler, uint64_t end_ns, int wake_file)
{
    for (uint64_t now_ns = record_clock_ns(); now_ns < end_ns; now_ns = record_clock_ns()) {
        uint64_t due_ns = MIN(MIN(sampler->next_read_ns, sampler->next_look_ns), end_ns);
        struct timespec pause = {.tv_nsec = (long)(due_ns - MIN(due_ns, now_ns))};
        if (ppoll(&(struct pollfd){wake_file, POLLIN, 0}, 1, &pause, NULL) > 0)
            break;
        TRY(do_what_is_due(sampler, record_clock_ns()));
    }
    return NULL;
}

static uint64_t mean_period_ns(const struct pc_sampler *sampler)
{
    return sampler->reads ? sampler->reading_ns / sampler->reads : 0;
}

static void pass_on_period(struct pc_sampler *sampler)
{
    uint64_t period_us = (mean_period_ns(sampler) + NS_PER_US / 2) / NS_PER_US;
    stream_writer_set_period(sampler->writer, (uint32_t)MIN(period_us, UINT32_MAX));
}

static struct error *receive_samples(struct link *link, int timeout_ms, int wake_file,
                                     struct out *received)
{
    struct pc_sampler *sampler = link->state;
    struct error *error =
        sample_until(sampler, record_clock_ns() + (unsigned)timeout_ms * NS_PER_MS, wake_file);
    sampler->has_ended = error != NULL;
    pass_on_period(sampler);
    if (sampler->samples)
        stream_writer_flush(sampler->writer, time_of(sampler, record_clock_ns()), received);
    return error;
}

static void sum_up(const struct pc_sampler *sampler, const char *name)
{
    if (sampler->withheld)
        notice_warning("%s: %" PRIu64 " samples were lost: the core gave no address, as in secure "
                       "code that may not be debugged, or at the end of a sleep",
                       name, sampler->withheld);
    uint64_t period_ns = mean_period_ns(sampler);
    if (!sampler->is_quiet && period_ns > 2 * sampler->period_ns)
        notice_note("%s: OpenOCD gave %.0f samples a second, of the %.0f asked for; each stands "
                    "for the time that it really took, and a higher 'adapter speed' may give more",
                    name, 1e9 / (double)period_ns, 1e9 / (double)sampler->period_ns);
}

static struct error *close_sampler(struct link *link, struct out *received)
{
    struct pc_sampler *sampler = link->state;
    struct error *error = NULL;
    if (received && sampler->samples) {
        stream_writer_finish(sampler->writer, time_of(sampler, record_clock_ns()), received);
        sum_up(sampler, link->name);
    }
    if (received && !sampler->has_ended && !sampler->target.is_running)
        error = openocd_target_absence(&sampler->target);
    openocd_target_close(&sampler->target);
    free_sampler(sampler);
    return error;
}

static const char ADVICE[] =
    "the core gave no address in DWT_PCSR; its debugging may be locked, or "
    "it may lack the register, and then --gdb works by halting it";

const struct link_type pcsr_link = {
    .flag = "--openocd",
    .open = open_sampler,
    .receive = receive_samples,
    .close = close_sampler,
    .takes_samples = true,
    .silence_advice = ADVICE,
    .noise_advice = ADVICE,
};
