#include "base/text.h"
#include "cli/command.h"
#include "cli/terminal.h"

#include <unistd.h>

static struct error *run(char **words, int *status)
{
    if (!*words || !(text_equals(*words, "--version") || text_equals(*words, "version")))
        return command_run(&bareperf_command, words, status);
    struct out out;
    out_attach(&out, STDOUT_FILENO, "standard output");
    out_text(&out, "bareperf " BAREPERF_VERSION "\n");
    return out_close(&out);
}

int main(int count, char **words)
{
    mem_keep_freed();
    terminal_start();
    int status = 0;
    int failure = terminal_report(run(words + (count > 0), &status));
    return status ? status : failure;
}
