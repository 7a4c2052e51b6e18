#include "record/timeline/span_switches.h"

#include "base/notice.h"
#include "base/text.h"
#include "record/clock.h"
#include "record/linux/snapshot.h"
#include "record/timeline/span_ring.h"

#include <sys/uio.h>

enum {
    TRIES = 100
};

void span_switches_take_map(struct span_switches *switches, const struct mmap2_record *map)
{
    if (map->header.misc & PERF_RECORD_MISC_MMAP_DATA ||
        !text_starts_with(text_base_name(map->path), "libbareperf.so"))
        return;
    struct elf_file *library = mapped_file_open(map);
    const struct elf_section *section = library ? elf_file_section(library, SPAN_SECTION) : NULL;
    for (size_t i = 0; section && i < library->segments.count; i++) {
        /* The map starts on a page, and so perhaps in the segment before the code's. */
        const struct elf_segment *code = &library->segments.items[i];
        if (!code->is_executable)
            continue;
        uint64_t bias = map->start - map->offset + code->offset - code->address;
        vec_push(&switches->pending,
                 (struct found_switch){map->pid, TRIES, bias + section->address});
        break;
    }
    if (library)
        elf_file_close(library);
}

/* Sets errno on failure. It is EFAULT if no switch is there. */
static bool read_switch(const struct found_switch *found, struct span_switch *value)
{
    struct iovec here = {value, sizeof *value};
    struct iovec there = {(void *)(uintptr_t)found->address, sizeof *value};
    ssize_t size = process_vm_readv((pid_t)found->pid, &here, 1, &there, 1, 0);
    if (size < 0)
        return false;
    errno = EFAULT;
    value->address[sizeof value->address - 1] = '\0';
    return size == sizeof *value &&
           memcmp(value->protocol, SPAN_PROTOCOL, sizeof value->protocol) == 0;
}

static bool write_member(const struct found_switch *found, size_t offset, void *value, size_t size)
{
    struct iovec here = {value, size};
    struct iovec there = {(void *)(uintptr_t)(found->address + offset), size};
    return process_vm_writev((pid_t)found->pid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

static bool write_recording(const struct found_switch *found, uint32_t recording)
{
    return write_member(found, offsetof(struct span_switch, recording), &recording,
                        sizeof recording);
}

static struct error *turn_on(struct span_switches *switches, const struct found_switch *found)
{
    struct shared_memory_listener *listener = switches->listener;
    struct span_switch old;
    if (!read_switch(found, &old))
        return error_errno("reaching its memory takes the right to debug it");
    bool is_newly_heard;
    TRY(shared_memory_listen_beside(listener, found->pid, &is_newly_heard));
    bool is_ours = text_equals(old.address, listener->address);
    if (old.recording && is_ours && !is_newly_heard)
        return NULL;
    if (old.recording && !is_ours && shared_memory_is_heard(old.address))
        return error_new("another recorder is taking them");
    /* Any number will do but 0, the 1 of a process that was started with an address, and the last.
     */
    uint32_t recording = (uint32_t)record_clock_ns() | 2;
    if (!write_member(found, offsetof(struct span_switch, address), listener->address,
                      sizeof listener->address) ||
        !write_recording(found, recording))
        return error_errno("cannot write to its memory");
    vec_push(&switches->turned_on, *found);
    return NULL;
}

void span_switches_turn_on(struct span_switches *switches)
{
    vec_each(found, &switches->pending) {
        struct error *error = turn_on(switches, found);
        int number = error ? error->number : 0;
        found->tries_left = number == EFAULT ? found->tries_left - 1 : 0;
        bool is_harmless = number == ESRCH || number == ENOENT || number == EFAULT ||
                           (number == EPERM && switches->is_address_inherited);
        if (error && !is_harmless && !switches->has_warned) {
            notice_warning("the spans of process %u are not recorded: %s", found->pid,
                           error->message);
            switches->has_warned = true;
        }
        error_free(error);
    }
    vec_keep(found, &switches->pending, found->tries_left);
}

void span_switches_close(struct span_switches *switches)
{
    vec_each(found, &switches->turned_on) {
        struct span_switch now;
        if (read_switch(found, &now) && text_equals(now.address, switches->listener->address))
            write_recording(found, 0);
    }
    vec_free(&switches->turned_on);
    vec_free(&switches->pending);
}
