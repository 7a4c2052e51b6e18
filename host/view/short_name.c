#include "view/short_name.h"

#include "base/text.h"

/* The length of what must be passed whole, since its brackets open and close nothing. */
static size_t token_length(const char *text)
{
    static const char word[] = "operator";
    if (text_starts_with(text, "->") || text_starts_with(text, "()"))
        return 2;
    if (text_starts_with(text, word))
        return strlen(word) + strspn(text + strlen(word), "<>=-");
    return 1;
}

/* Leaves brackets empty, except those that start a name, as in Rust's <T as Trait>::f or Go's (*T).
 */
static void write_outline(struct out *out, const char *name)
{
    unsigned depth = 0;
    for (const char *next = name; *next;) {
        size_t length = token_length(next);
        bool opens = length == 1 && (*next == '<' || *next == '(');
        bool starts_name = next == name || strchr(".:", next[-1]);
        if (depth && (*next == '>' || *next == ')'))
            depth--;
        if (!depth)
            out_bytes(out, next, length);
        if (opens && (depth || !starts_name))
            depth++;
        next += length;
    }
}

void out_short_name(struct out *out, const char *name, size_t width)
{
    struct out outline = {0};
    if (inert_width(name) > width) {
        write_outline(&outline, name);
        name = out_string(&outline);
    }
    for (const char *scope; inert_width(name) > width && (scope = strstr(name, "::")) && scope[2];)
        name = scope + 2;
    out_inert_column(out, name, MIN(inert_width(name), width));
    out_abandon(&outline);
}
