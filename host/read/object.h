/* A file, or something like one, that code runs from. */
#ifndef BAREPERF_READ_OBJECT_H
#define BAREPERF_READ_OBJECT_H

#include <stdbool.h>
#include <stdint.h>

/* The kind says what an offset in the object means. */
enum object_kind {
    OBJECT_FILE,     /* an offset in the file */
    OBJECT_VDSO,     /* an offset in the image */
    OBJECT_MODULE,   /* an offset from where the kernel module was loaded */
    OBJECT_KERNEL,   /* the address itself */
    OBJECT_JIT,      /* the address itself: executable memory with no file behind it */
    OBJECT_FIRMWARE, /* the address itself, as linked; --elf or --symbols names it */
    OBJECT_LINKED,   /* `load_address` plus the distance from the start of a target's program */
    OBJECT_DATA,     /* the address itself: a heap, a stack, or other memory with no file */
};

static inline bool object_kind_is_kernel(enum object_kind kind)
{
    return kind == OBJECT_KERNEL || kind == OBJECT_MODULE;
}

struct build_id {
    uint8_t bytes[31];
    uint8_t size; /* 0 if unknown. Old perf pads a short id to 20 bytes with zeros. */
};

struct object {
    /* As recorded; "[kernel.kallsyms]", "[vdso]", "[firmware]", or "/tmp/perf-PID.map" for JIT. */
    const char *path;
    uint64_t inode, device; /* 0 if unknown */
    uint64_t digest;        /* of a file with no build id, from its bytes; 0 if unknown */
    uint64_t load_address;  /* a module's; for the kernel, where `anchor` was */
    const char *anchor;     /* a kernel symbol such as "_text", or NULL */
    enum object_kind kind;
    uint32_t owner; /* the pid, for JIT code; else 0 */
    struct build_id build_id;

    /* The members from here on do not tell objects apart. */
    uint32_t first_pid;    /* a process that mapped it, whose root may hold the file */
    uint64_t first_time;   /* when it did */
    uint64_t first_offset; /* from where */
};

#endif
