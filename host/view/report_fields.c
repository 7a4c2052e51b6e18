#include "view/report_fields.h"

#include "base/text.h"

static const char *heading_of(unsigned field)
{
    static const char *const headings[FIELD_COUNT] = {[FIELD_SELF] = "Self",
                                                      [FIELD_CHILDREN] = "Children",
                                                      [FIELD_SAMPLES] = "Samples",
                                                      [FIELD_PERIOD] = "Period"};
    return field < KEY_COUNT ? sort_key_headings[field] : headings[field];
}

/* It lasts until the next call. */
static const char *cell_text(struct field_printer *printer, const struct row *row, unsigned field)
{
    struct out *cell = &printer->cell;
    cell->size = 0;
    if (!row)
        return heading_of(field);
    if (field < KEY_COUNT)
        return row_text(printer->table, row, (enum sort_key)field, cell);
    struct total total = field == FIELD_CHILDREN ? row->children : row->self;
    if (field == FIELD_SAMPLES || field == FIELD_PERIOD)
        out_decimal(cell, field == FIELD_SAMPLES ? total.samples : total.period, 0);
    else
        out_format(cell, "%.2f%%", percent_of(total.period, printer->table->total.period));
    return out_string(cell);
}

struct field_printer field_printer_new(const struct row_table *table,
                                       const struct report_style *style, bool shows_children,
                                       const id_list *shown)
{
    struct field_printer printer = {table, style->separator, .fields = style->fields};
    struct report_fields *fields = &printer.fields;
    if (!fields->count) {
        if (shows_children)
            report_fields_add(fields, FIELD_CHILDREN);
        report_fields_add(fields, FIELD_SELF);
        report_fields_add(fields, FIELD_SAMPLES);
    }
    for (size_t i = 0; i < style->keys.count; i++)
        report_fields_add(fields, style->keys.items[i]);
    for (size_t i = 0; i < fields->count && !printer.separator; i++) {
        printer.widths[i] = strlen(heading_of(fields->items[i]));
        vec_each(id, shown) {
            size_t width =
                inert_width(cell_text(&printer, &table->rows.items[*id], fields->items[i]));
            printer.widths[i] = MAX(printer.widths[i], width);
        }
    }
    return printer;
}

/* As in perf, a dot stands for the separator within a name, so that `cut` can split the line. */
static void write_separated(struct out *out, const char *text, const char *separator)
{
    struct out plain = {0};
    for (const char *found; (found = strstr(text, separator)); text = found + strlen(separator)) {
        out_bytes(&plain, text, (size_t)(found - text));
        out_char(&plain, '.');
    }
    out_text(&plain, text);
    out_csv_field(out, out_string(&plain), separator);
    out_abandon(&plain);
}

void field_printer_write(struct field_printer *printer, struct out *out, const struct row *row)
{
    const char *separator = printer->separator;
    out_text(out, !row ? "# " : separator ? "" : "  ");
    for (size_t i = 0; i < printer->fields.count; i++) {
        unsigned field = printer->fields.items[i];
        const char *text = cell_text(printer, row, field);
        out_text(out, !i ? "" : separator ? separator : "  ");
        if (separator)
            write_separated(out, text, separator);
        else if (field >= KEY_COUNT)
            out_format(out, "%*s", (int)printer->widths[i], text);
        else if (i + 1 < printer->fields.count)
            out_inert_column(out, text, printer->widths[i]);
        else
            out_inert(out, text);
    }
    out_char(out, '\n');
}
