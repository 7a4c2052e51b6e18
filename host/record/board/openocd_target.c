#include "record/board/openocd_target.h"

#include "base/text.h"
#include "record/clock.h"

enum {
    LONGEST_REBOOT_MS = 2000
};

const char OPENOCD_HALTING_ADVICE[] =
    "--gdb with OpenOCD's GDB port, usually 3333, and --elf FILE works by halting the core";

struct error *openocd_target_open(const char *address, struct openocd_target *target)
{
    *target = (struct openocd_target){.name = address};
    TRY(openocd_connect(address, &target->client));
    const char *type;
    struct error *error = openocd_run(&target->client, &type, "[target current] cget -type");
    /* The second is a Cortex-M behind an adapter that hides the debug port, as ST-Link does. */
    target->is_cortex_m =
        type && (text_equals(type, "cortex_m") || text_equals(type, "hla_target"));
    target->running_ms = record_clock_ms();
    if (error)
        openocd_target_close(target);
    return error_within(error, "%s", address);
}

struct error *openocd_target_look(struct openocd_target *target)
{
    const char *state;
    target->is_running = false;
    TRY(openocd_run(&target->client, &state, "[target current] curstate"));
    if (state && text_equals(state, "halted"))
        return error_new("the core is halted, as at a breakpoint; OpenOCD's command 'resume' lets "
                         "it run");
    target->is_in_reset = state && text_equals(state, "reset");
    target->is_running = state && text_equals(state, "running");
    if (target->is_running && target->is_cortex_m) {
        /* OpenOCD keeps the last state of a core that it can no longer reach. */
        TRY(core_status_read(&target->client.memory, &target->status));
        target->is_running = target->status.is_known;
        TRY(fault_watch_see(&target->faults, target->status.exception));
    }
    uint64_t now_ms = record_clock_ms();
    if (target->is_running)
        target->running_ms = now_ms;
    return now_ms - target->running_ms < LONGEST_REBOOT_MS ? NULL : openocd_target_absence(target);
}

struct error *openocd_target_absence(const struct openocd_target *target)
{
    if (target->is_in_reset)
        return error_new("the core is held in reset; release the reset line, or give OpenOCD the "
                         "command 'reset run'");
    return error_new("OpenOCD cannot reach the core; check the board's power and the probe's "
                     "cable, and whether the chip turns its debug port off in sleep");
}

void openocd_target_close(struct openocd_target *target)
{
    openocd_disconnect(&target->client);
}
