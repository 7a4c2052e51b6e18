#include "base/unfinished.h"

#include "base/memory.h"

#include <signal.h>
#include <unistd.h>

struct unfinished {
    struct unfinished *_Atomic next;
    const char *path;
    pid_t owner; /* a forked child leaves its parent's files alone */
};

static struct unfinished *_Atomic files;

void unfinished_remove_all(void)
{
    for (const struct unfinished *file = files; file; file = file->next) {
        if (file->owner == getpid())
            unlink(file->path);
    }
}

static void on_signal(int number)
{
    unfinished_remove_all();
    signal(number, SIG_DFL);
    raise(number);
}

/* A signal that is ignored, or that has another handler, stays so. */
static void replace_handlers(void (*old)(int), void (*new)(int))
{
    static const int signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGPIPE, SIGALRM,
                                  SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler == old)
            signal(signals[i], new);
    }
}

struct unfinished *unfinished_add(const char *path)
{
    struct unfinished *file = mem_new(struct unfinished);
    file->next = files;
    file->path = path;
    file->owner = getpid();
    files = file;
    replace_handlers(SIG_DFL, on_signal);
    return file;
}

void unfinished_drop(struct unfinished *file)
{
    if (!file)
        return;
    struct unfinished *_Atomic *link = &files;
    while (*link != file)
        link = &(*link)->next;
    *link = file->next;
    if (!files)
        replace_handlers(on_signal, SIG_DFL);
    free(file);
}
