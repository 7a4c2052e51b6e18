#include "symbol/this_machine.h"

#include "base/input.h"
#include "base/text.h"
#include "symbol/build_id.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

#define KERNEL_REMEDY "name its symbols with --kallsyms or --vmlinux"

bool may_be_this_machine(const struct machine *machine)
{
    struct utsname system;
    return !machine->host_name ||
           (uname(&system) == 0 && text_equals(machine->host_name, system.nodename));
}

const struct object *recorded_kernel(const struct recording *recording)
{
    /* The first may only stand for the addresses that no map describes. */
    const struct object *kernel = NULL;
    vec_each(object, &recording->history.objects) {
        if (object->kind == OBJECT_KERNEL && (!kernel || object->anchor || object->build_id.size))
            kernel = object;
    }
    return kernel;
}

static struct build_id running_kernel_id(void)
{
    size_t size = 0;
    char *notes = file_read_text("/sys/kernel/notes", &size);
    struct build_id id = build_id_in_notes(cursor_over(notes, size, HOST_IS_BIG_ENDIAN));
    free(notes);
    return id;
}

bool is_this_kernel(const struct recording *recording)
{
    const struct object *kernel = recorded_kernel(recording);
    if (kernel && kernel->build_id.size) {
        struct build_id running = running_kernel_id();
        if (running.size)
            return build_id_matches(&kernel->build_id, &running);
    }
    const struct machine *machine = &recording->machine;
    struct utsname system;
    return machine->host_name && machine->kernel_release && uname(&system) == 0 &&
           text_equals(machine->host_name, system.nodename) &&
           text_equals(machine->kernel_release, system.release);
}

static struct error *check_boot(const struct object *kernel, const struct listing *listing)
{
    if (!listing->symbols.count || !vec_last(&listing->symbols)->start)
        return error_new("/proc/kallsyms hides its addresses from this user; run as root, or "
                         "set kernel.kptr_restrict=0 and kernel.perf_event_paranoid=1");
    if (!kernel || !kernel->anchor || !kernel->load_address)
        return NULL;
    const struct symbol *anchor = symbol_table_named(&listing->symbols, kernel->anchor);
    if (anchor && anchor->start == kernel->load_address)
        return NULL;
    return error_new("the kernel has been started again since the recording; " KERNEL_REMEDY);
}

struct error *this_kernel_symbols(const struct recording *recording, struct listing **listing)
{
    if (!is_this_kernel(recording))
        return error_new("the recording is not of the running kernel; " KERNEL_REMEDY);
    size_t size = 0;
    char *text = file_read_text("/proc/kallsyms", &size);
    if (!text)
        return error_errno("cannot read /proc/kallsyms");
    struct listing *parsed = listing_parse(text, size, LISTING_KERNEL, ARCH_UNKNOWN);
    struct error *error = check_boot(recorded_kernel(recording), parsed);
    if (error)
        listing_free(parsed);
    else
        *listing = parsed;
    return error;
}

struct elf_file *this_vdso(void)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    /* The image is mapped whole, and its section headers come last. */
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    uint8_t *copy = memcpy(mem_alloc(size, 1), header, size);
    struct elf_file *file = NULL;
    error_free(elf_file_adopt("[vdso]", (struct bytes){copy, size}, &file));
    return file;
}

uint32_t innermost_pid(uint32_t pid)
{
    char *path = mem_format("/proc/%u/status", pid);
    char *status = file_read_text(path, NULL);
    char *line = status ? strstr(status, "\nNSpid:") : NULL;
    if (line) {
        *strchrnul(line + 1, '\n') = '\0';
        const char *last = strrchr(line, '\t');
        pid = last ? (uint32_t)strtoul(last, NULL, 10) : pid;
    }
    free(status);
    free(path);
    return pid;
}
