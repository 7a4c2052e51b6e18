#include "symbol/roots.h"

#include "base/text.h"

#define GO_ASSEMBLY_SUFFIX ".abi0"

/* Without leading underscores. The C libraries have no frame pointers, so walks end inside them. */
static const char *const root_names[] = {
    /* glibc, musl and Bionic */
    "start",
    "main",
    "libc_start_main",
    "libc_start_call_main",
    "libc_start_main_impl",
    "libc_start_main_stage2",
    "libc_init",
    "start_thread",
    "thread_start",
    "pthread_start",
    "clone",
    "clone3",
    "GI___clone",
    "GI___clone3",
    "start_context",
    "startcontext",
    "dl_start_user",
    "dl_start",
    "dlstart",
    /* language runtimes */
    "execute_native_thread_routine",
    "runtime.goexit",
    "runtime.mstart",
    "runtime.rt0_go",
    "runtime.mcall",
    "runtime.morestack", /* since Go 1.21 it hides the goroutine, as mcall does */
    "make_fcontext",     /* Boost's fibers */
    /* Linux */
    "ret_from_fork",
    "ret_from_fork_asm",
    "secondary_startup_64",
    "secondary_startup_64_no_verify",
    "common_startup_64",
    "primary_switched",
    "secondary_switched",
    "start_kernel",
    /* firmware */
    "Reset_Handler",
    "reset_handler",
    "mainCRTStartup",
    "prvTaskExitError",
    "OsTaskEntry",
    "OsTaskExit",
    "ArchSysExit",
    "z_thread_entry",
};

bool is_root_name(const char *name)
{
    name += strspn(name, "_");
    size_t length = strcspn(name, "@");
    if (text_ends_with(name, GO_ASSEMBLY_SUFFIX))
        length = strlen(name) - strlen(GO_ASSEMBLY_SUFFIX);
    for (size_t i = 0; i < COUNT_OF(root_names); i++) {
        if (root_names[i][0] == name[0] && strncmp(name, root_names[i], length) == 0 &&
            !root_names[i][length])
            return true;
    }
    return false;
}

bool starts_threads(const char *path)
{
    static const char *const libraries[] = {"libc.so", "libc-", "libpthread", "ld-", "libstdc++"};
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        if (text_starts_with(text_base_name(path), libraries[i]))
            return true;
    }
    return false;
}

/* These calls go on as exit(main()) does: "mov %eax,%edi; call", or the same for a pointer. */
bool is_unnamed_root(struct binary *binary, uint64_t address)
{
    const struct elf_file *file = binary_file(binary);
    struct bytes code = elf_file_loaded(file, address + 1);
    struct extent function;
    return file->arch == ARCH_X86_64 && code.size >= 4 &&
           (memcmp(code.data, "\x89\xc7\xe8", 3) == 0 ||
            memcmp(code.data, "\x48\x89\xc7\xe8", 4) == 0) &&
           !elf_file_needs_libraries(file) && !binary_function(binary, address, &function);
}

enum root_verdict judge_root(const struct object *object, struct binary *binary, uint64_t address,
                             const struct extent *function)
{
    if (function && function->name && is_root_name(function->name))
        return ROOT_PLAUSIBLE;
    uint64_t entry = binary ? binary_file(binary)->entry : 0;
    if (function ? entry && entry >= function->start && entry < function->end
                 : binary && is_unnamed_root(binary, address))
        return ROOT_PLAUSIBLE;

    switch (object->kind) {
    case OBJECT_JIT:
    case OBJECT_DATA:
    case OBJECT_VDSO:
        return ROOT_NEVER;
    case OBJECT_FILE:
        if (!binary || (!(function && function->name) && starts_threads(object->path)))
            return ROOT_UNKNOWN;
        return ROOT_NEVER;
    default:
        /* Any function may start a task in firmware, or be where the kernel was entered. */
        return ROOT_UNKNOWN;
    }
}
