/* `record --open`: the page of a recording that has just been made, in a web browser. */
#ifndef BAREPERF_CLI_OPEN_PAGE_H
#define BAREPERF_CLI_OPEN_PAGE_H

#include "base/error.h"

/* Before recording. Either path may be NULL, here and below. */
struct error *open_page_check(const char *recording_path);
/* Writes the page beside the recording. A browser that does not start is only a warning. */
struct error *open_page(const char *recording_path, const char *elf_path);

#endif
