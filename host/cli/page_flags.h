/* The flags of a command that writes a page, for the command line that the page shows. */
#ifndef BAREPERF_CLI_PAGE_FLAGS_H
#define BAREPERF_CLI_PAGE_FLAGS_H

#include "cli/command.h"
#include "view/html/page.h"

/*
 * Those among `words` but the `omitted`, which is a list of long names that ends with NULL. Call it
 * before flags_parse(), and free the result.
 */
html_flags page_flags(const struct command *command, char *const *words,
                      const char *const *omitted);

#endif
