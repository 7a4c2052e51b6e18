#include "view/c2c/words.h"

#include "base/text.h"

#include <inttypes.h>

const char *verdict_words(const struct c2c_line *line)
{
    static const char *const verdicts[] = {[VERDICT_FALSE_SHARING] = "false sharing",
                                           [VERDICT_TRUE_SHARING] = "true sharing",
                                           [VERDICT_MIXED] = "false and true sharing"};
    return !line->cost          ? "no contention seen"
           : line->is_one_sided ? "sharing of unknown kind"
                                : verdicts[line->verdict];
}

const char *line_owner(const struct c2c_line *line)
{
    if (line->name.is_element && line->name.pointer)
        return line->name.pointer;
    return line->name.variable ? line->name.variable : line->name.type ? line->name.type : "";
}

void write_id_ranges(struct out *out, const id_list *ids)
{
    for (size_t first = 0, last = 0; first < ids->count; first = ++last) {
        while (last + 1 < ids->count && ids->items[last + 1] == ids->items[last] + 1)
            last++;
        out_format(out, "%s%u", first ? "," : "", ids->items[first]);
        if (last > first)
            out_format(out, "-%u", ids->items[last]);
    }
}

void write_site_symbol(struct out *out, const struct code_site *site)
{
    if (site->function)
        out_text(out, site->function);
    else
        out_format(out, "0x%" PRIx64, site->offset);
}

void write_site_source(struct out *out, const struct code_site *site)
{
    if (site->file)
        out_format(out, "%s:%u", text_base_name(site->file), site->source_line);
}
