#include "cli/open_page.h"

#include "base/notice.h"
#include "base/text.h"
#include "cli/command.h"

#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

extern const struct command export_command;

struct error *open_page_check(const char *recording_path)
{
    struct stat status;
    if (recording_path && (text_equals(recording_path, "-") ||
                           (stat(recording_path, &status) == 0 && !S_ISREG(status.st_mode))))
        return error_usage("--open reads the recording back, so -o must name a file");
    return NULL;
}

static void start_browser(char *page)
{
    const char *chosen = getenv("BROWSER");
    char *browser = mem_string(chosen && *chosen ? chosen : "xdg-open");
    pid_t pid;
    int status = 0;
    int failure = posix_spawnp(&pid, browser, NULL, NULL, (char *[]){browser, page, NULL}, environ);
    if (failure || waitpid(pid, &status, 0) < 0 || status)
        notice_warning("%s did not open the page%s%s; open %s in a browser, or name one in BROWSER",
                       browser, failure ? ": " : "", failure ? strerror(failure) : "", page);
    free(browser);
}

static struct error *export_page(const char *recording_path, const char *elf_path, const char *page)
{
    char *words[] = {mem_string("--format=html"), mem_format("--input=%s", recording_path),
                     mem_format("--output=%s", page),
                     elf_path ? mem_format("--elf=%s", elf_path) : NULL, NULL};
    char *owned[COUNT_OF(words)]; /* the parser may reorder the words */
    memcpy(owned, words, sizeof words);
    int status = 0;
    struct error *error = command_run(&export_command, words, &status);
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
    return error;
}

struct error *open_page(const char *recording_path, const char *elf_path)
{
    recording_path = recording_path ? recording_path : "perf.data";
    /* A browser would take a bare name for a host's, or for a flag. */
    char *page = mem_format("%s%s.html", *recording_path == '/' ? "" : "./", recording_path);
    struct error *error = export_page(recording_path, elf_path, page);
    if (!error) {
        notice_note("wrote the page to %s", page);
        start_browser(page);
    }
    free(page);
    return error;
}
