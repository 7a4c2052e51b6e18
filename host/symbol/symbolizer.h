/* Gives names, lines and inlined calls to offsets in a recording's objects. */
#ifndef BAREPERF_SYMBOL_SYMBOLIZER_H
#define BAREPERF_SYMBOL_SYMBOLIZER_H

#include "read/recording.h"

struct symbolizer;
/* A function in the debug information, which its inlined copies in one compile unit share. */
struct source_definition;

struct symbol_options {
    text_list elf_paths;      /* firmware, or programs to be matched by build id or by name */
    const char *listing_path; /* the output of nm */
    const char *sysroot;
    const char *kallsyms_path, *vmlinux_path;
    bool ignores_build_id;
    bool keeps_mangled_names;
    bool is_verbose; /* lists the paths tried */

    /* The symbolizer sets these from the recording. */
    struct archive *archive;
    bool may_download; /* not while recording, which cannot wait */
};

enum symbol_detail {
    WANT_INLINES = 1 << 0,
    WANT_LINES = 1 << 1,
};

struct source_frame {
    const char *function; /* demangled, without parameters */
    const char *symbol;   /* mangled; NULL where the name alone identifies it, as in JIT code */
    const struct source_definition *inlined; /* NULL in the real function */
    const char *file;                        /* NULL without WANT_LINES, or if unknown */
    uint32_t line;
    const struct source_frame *inlined_into; /* NULL in the real function */
};

/* Where a function is written. */
struct source_point {
    const char *file; /* NULL if unknown */
    uint32_t line;
};

enum root_verdict {
    ROOT_UNKNOWN, /* the object's file was not found */
    ROOT_NEVER,
    ROOT_PLAUSIBLE, /* a whole stack may end here: _start, clone, main's caller and the like */
};

struct code_place {
    uint64_t offset; /* in: see enum object_kind. For a return address, one byte earlier. */

    /*
     * The innermost frame, or NULL if the place has no name. Without WANT_INLINES there is one
     * frame: the real function, with the innermost line.
     */
    const struct source_frame *frame;
    bool has_function_start; /* call-frame information may give one where there is no name */
    uint64_t function_start; /* an offset too */
    enum root_verdict root;
};

/*
 * Fails on a file named in `options` that cannot be used, or that is from another build. The
 * recording and the options must outlive the result. A live recording may gain objects later.
 */
struct error *symbolizer_new(const struct recording *recording,
                             const struct symbol_options *options, struct symbolizer **symbolizer);
/* Before any sample is read: adds the code that its jitdump files list to its own recording. */
void symbolizer_add_jit_dumps(struct symbolizer *symbolizer, struct recording *recording);
void symbolizer_free(struct symbolizer *symbolizer);

/*
 * Fills in places of one object, which come in rising order of offset. Results last as long as the
 * symbolizer. Calls for different objects may run at the same time.
 */
void symbolizer_resolve(struct symbolizer *symbolizer, uint32_t object, unsigned detail,
                        struct code_place *places, size_t count);
/* After that, for one who will ask for the object's lines, but has other work to do first. */
void symbolizer_expect_lines(struct symbolizer *symbolizer, uint32_t object);
/*
 * The offset to resolve for a frame that a text left unnamed. False unless the user gave a file
 * that covers it: a text has no build ids, so a file that is found by its path may be another
 * build.
 */
bool symbolizer_place_unnamed(const struct symbolizer *symbolizer, const struct given_frame *frame,
                              uint64_t *offset);
/* For an inlined function, or with no `inlined`, for the real one at an offset. */
struct source_point symbolizer_definition(struct symbolizer *symbolizer, uint32_t object,
                                          const struct source_definition *inlined, uint64_t offset);
/* The file that was compiled into a static function, by the symbol table alone; or NULL. */
const char *symbolizer_unit(struct symbolizer *symbolizer, uint32_t object, uint64_t start);
/* The address of an offset as linked, if its file is at hand; else the offset. */
uint64_t symbolizer_address(struct symbolizer *symbolizer, uint32_t object, uint64_t offset);
/* Why an object has few names or none, with the remedy, as one line; NULL if nothing is wrong. */
const char *symbolizer_problem(struct symbolizer *symbolizer, uint32_t object);
/*
 * For one who stays long, and uses it from one thread. The first stops naming from files that were
 * written to since they were opened, and returns whether there are any. The second lets the files
 * leave resident memory until they are read again.
 */
bool symbolizer_disown_overwritten(struct symbolizer *symbolizer);
void symbolizer_release_pages(struct symbolizer *symbolizer);

const struct symbol_options *symbolizer_options(const struct symbolizer *symbolizer);
/* Whether the user named the object's file. */
bool symbolizer_was_given(const struct symbolizer *symbolizer, uint32_t object);
/* The list of the kernel's symbols that has been used so far, or NULL. */
const char *symbolizer_kallsyms_path(const struct symbolizer *symbolizer);
/* False if the user wants names left as they are. */
bool symbolizer_demangles(const struct symbolizer *symbolizer);
/* Whether a name is mangled; if so, `plain` gets what source_frame.function would hold. */
bool demangle(const char *name, struct out *plain);
/* The same for a C++ name, with its parameters. */
bool demangle_signature(const char *name, struct out *signature);
bool is_rust_symbol(const char *name);

#endif
