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

/* The page takes the place of %s in one of the command's words, or else comes after them. */
static char **words_for(const char *command, const char *page)
{
    VEC(char *) words = {0};
    bool is_program = access(command, X_OK) == 0; /* its path may have spaces */
    char *text = mem_string(command);
    for (char *rest = text; rest;) {
        const char *word = strsep(&rest, is_program ? "" : " ");
        const char *place = strstr(word, "%s");
        if (place)
            vec_push(&words, mem_format("%.*s%s%s", (int)(place - word), word, page, place + 2));
        else if (*word)
            vec_push(&words, mem_string(word));
    }
    if (!strstr(command, "%s"))
        vec_push(&words, mem_string(page));
    vec_push(&words, NULL);
    free(text);
    return words.items;
}

/* Gives NULL, or why the command did not open the page. */
static const char *try_browser(const char *command, const char *page)
{
    if (!command[strspn(command, " ")])
        return "no program is named";
    char **words = words_for(command, page);
    pid_t pid;
    int status = 0;
    int failure = posix_spawnp(&pid, words[0], NULL, NULL, words, environ);
    for (char **word = words; *word; word++)
        free(*word);
    free(words);
    if (failure)
        return strerror(failure);
    return waitpid(pid, &status, 0) < 0 || status ? "it failed" : NULL;
}

/* As for man and xdg-open, BROWSER lists commands to try in turn, with colons between them. */
static void start_browser(const char *page)
{
    const char *chosen = getenv("BROWSER");
    chosen = chosen && *chosen ? chosen : "xdg-open";
    char *commands = mem_string(chosen);
    char *rest = commands;
    const char *cause;
    do
        cause = try_browser(strsep(&rest, ":"), page);
    while (cause && rest);
    if (cause)
        notice_warning("%s did not open the page: %s; open %s in a browser, or name one in BROWSER",
                       chosen, cause, page);
    free(commands);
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
