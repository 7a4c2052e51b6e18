/* A command's --help. */
#ifndef BAREPERF_CLI_HELP_H
#define BAREPERF_CLI_HELP_H

#include "cli/flags.h"

struct error *help_print(const struct command *command, const flag_list *flags, int file);
_Noreturn void help_print_and_exit(const struct command *command, const flag_list *flags);

/* As "-o, --output FILE". */
void help_write_spelling(struct out *out, const struct flag *flag);
/* Copies the lines of a command's `details` or `examples`; NULL has none. Free the list. */
text_list help_lines(const char *text, struct arena *texts);

#endif
