/* Rows with the columns or the separator that the user chose. Nothing in them is cut or coloured.
 */
#ifndef BAREPERF_VIEW_REPORT_FIELDS_H
#define BAREPERF_VIEW_REPORT_FIELDS_H

#include "view/report.h"

struct field_printer {
    const struct row_table *table;
    const char *separator; /* or NULL */
    struct report_fields fields;
    size_t widths[FIELD_COUNT]; /* by position */
    struct out cell;
};

/* `shown` are the indexes of the rows to come. End with out_abandon() of its `cell`. */
struct field_printer field_printer_new(const struct row_table *table,
                                       const struct report_style *style, bool shows_children,
                                       const id_list *shown);
/* With no row, it writes the headings. */
void field_printer_write(struct field_printer *printer, struct out *out, const struct row *row);

#endif
