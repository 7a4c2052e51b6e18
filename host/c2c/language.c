#include "c2c/language.h"

#include "base/text.h"

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !text_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

enum language language_of_frame(const struct source_frame *frame)
{
    while (frame->inlined_into)
        frame = frame->inlined_into;
    const char *file = frame->file ? frame->file : "", *symbol = frame->symbol ? frame->symbol : "";
    if (text_ends_with(file, ".go"))
        return LANGUAGE_GO;
    if (text_ends_with(file, ".rs") || is_rust_symbol(symbol))
        return LANGUAGE_RUST;
    if (text_ends_with(file, ".c"))
        return LANGUAGE_C;
    bool is_cpp = text_starts_with(symbol, "_Z") || text_ends_with(file, ".cpp") ||
                  text_ends_with(file, ".cc") || text_ends_with(file, ".cxx");
    return is_cpp ? LANGUAGE_CPP : LANGUAGE_UNKNOWN;
}

static bool is_runtime_file(const char *path)
{
    static const char *const folders[] = {"/usr/include/", "/usr/lib/",   "/usr/local/include/",
                                          "/rustc/",       "/rust/deps/", NULL};
    return starts_with_any(path, folders) || strstr(path, "/include/c++/") ||
           strstr(path, "/lib/rustlib/");
}

/* Go may be installed anywhere, and the C library may be linked in, so these go by name. */
bool is_runtime_frame(const struct source_frame *frame)
{
    static const char *const prefixes[] = {"runtime.",   "runtime/", "sync.",      "sync/",
                                           "internal/",  "pthread_", "__pthread_", "___pthread_",
                                           "__aarch64_", NULL};
    return (frame->file && is_runtime_file(frame->file)) ||
           (frame->function && starts_with_any(frame->function, prefixes));
}

bool is_runtime_object(const char *base_name)
{
    static const char *const names[] = {"libc.so",   "libc-2.", "ld-musl-", "libpthread",
                                        "libstdc++", "libc++",  "libgcc_s", "libatomic",
                                        "libgomp",   NULL};
    return starts_with_any(base_name, names);
}
