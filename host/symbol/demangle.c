/* C++ and Rust names, as perf shows them: without parameters, hashes or clone suffixes. */
#include "symbol/symbolizer.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

enum {
    /* Back-references let a short name stand for gigabytes. */
    MAX_PLAIN_SIZE = 64 * 1024
};

struct demangling {
    struct out *plain;
    int cplus_options;
    size_t start;
    jmp_buf too_long;
};

static void take_part(const char *part, size_t size, void *opaque)
{
    struct demangling *work = opaque;
    if (work->plain->size - work->start + size > MAX_PLAIN_SIZE)
        longjmp(work->too_long, 1);
    out_bytes(work->plain, part, size);
}

static bool try_both_languages(const char *name, struct demangling *work)
{
    if (setjmp(work->too_long))
        return false;
    /* Rust's older names are valid C++ too, so Rust goes first. */
    if (rust_demangle_callback(name, DMGL_NO_OPTS, take_part, work))
        return true;
    work->plain->size = work->start;
    return cplus_demangle_v3_callback(name, work->cplus_options, take_part, work);
}

static bool demangle_with(int cplus_options, const char *name, struct out *plain)
{
    if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
        return false;
    const char *suffix = strchrnul(name, '@'); /* a version, or "@plt" */
    char *bare = *suffix ? mem_format("%.*s", (int)(suffix - name), name) : NULL;
    struct demangling work = {.plain = plain, .cplus_options = cplus_options, .start = plain->size};
    bool is_mangled = try_both_languages(bare ? bare : name, &work);
    free(bare);
    if (is_mangled)
        out_text(plain, suffix);
    else
        plain->size = work.start;
    return is_mangled;
}

bool demangle(const char *name, struct out *plain)
{
    return demangle_with(DMGL_NO_OPTS, name, plain);
}

static void drop_part(const char *part, size_t size, void *opaque)
{
    (void)part;
    (void)size;
    (void)opaque;
}

bool is_rust_symbol(const char *name)
{
    /* Only the older names, which have no back-references, take a closer look. */
    return name[0] == '_' &&
           (name[1] == 'R' ||
            (name[1] == 'Z' && rust_demangle_callback(name, DMGL_NO_OPTS, drop_part, NULL)));
}

bool demangle_signature(const char *name, struct out *signature)
{
    return !is_rust_symbol(name) &&
           demangle_with(DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP, name, signature);
}
