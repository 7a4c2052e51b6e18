#include "base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct error *input_map(int file, const char *name, struct bytes *input)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return error_errno("cannot read %s", name);
    *input = (struct bytes){(const uint8_t *)"", 0};
    if (status.st_size == 0)
        return NULL;
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data == MAP_FAILED)
        return error_errno("cannot map %s", name);
    *input = (struct bytes){data, (size_t)status.st_size};
    return NULL;
}

struct error *spool_open(struct out *spool)
{
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = "/tmp";
    char *path = mem_format("%s/bareperf-XXXXXX", folder);
    int file = mkostemp(path, O_CLOEXEC);
    struct error *error = NULL;
    if (file < 0) {
        error = error_errno("cannot make a temporary file in %s (set TMPDIR)", folder);
    } else {
        unlink(path);
        out_attach(spool, file, path);
        spool->owns_file = true;
    }
    free(path);
    return error;
}

struct error *spool_to_input(struct out *spool, struct bytes *input)
{
    out_flush(spool);
    struct error *error = spool->failure ? NULL : input_map(spool->file, spool->path, input);
    return error_first(error, out_close(spool));
}

/* False, with errno, if reading fails. */
static bool copy_to_end(int file, struct out *out)
{
    enum {
        STEP = 64 * 1024
    };
    while (!out->failure) {
        ssize_t size = read(file, out_room(out, STEP), STEP);
        if (size > 0)
            out->size += (size_t)size;
        else if (size == 0)
            break;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

static struct error *map_or_spool(int file, const char *name, struct bytes *input)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return error_errno("cannot read %s", name);
    if (S_ISREG(status.st_mode) && status.st_size > 0)
        return input_map(file, name, input);
    /* It may never end. */
    if (S_ISCHR(status.st_mode))
        return error_new("%s is a terminal or a device, not a file or a pipe", name);

    struct out spool = {0};
    TRY(spool_open(&spool));
    if (copy_to_end(file, &spool))
        return spool_to_input(&spool, input);
    struct error *error = error_errno("cannot read %s", name);
    out_abandon(&spool);
    return error;
}

struct error *input_open(const char *path, struct bytes *input)
{
    if (strcmp(path, "-") == 0)
        return map_or_spool(STDIN_FILENO, "standard input", input);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (file < 0)
        return error_errno("cannot open %s", path);
    struct error *error = map_or_spool(file, path, input);
    close(file);
    return error;
}

void input_close(struct bytes *input)
{
    if (input->size)
        munmap((void *)input->data, input->size);
    *input = (struct bytes){0};
}

void input_release(struct bytes input, size_t offset, size_t size)
{
    size_t page = (size_t)getpagesize();
    size_t start = offset / page * page;
    size_t end = MIN(offset + size, input.size) / page * page;
    if (start < end)
        madvise((void *)(input.data + start), end - start, MADV_DONTNEED);
}

static bool has_shrunk;

static void supply_zeros(int signal_number, siginfo_t *fault, void *context)
{
    (void)context;
    int saved_errno = errno;
    size_t page = (size_t)getpagesize();
    char *start = (char *)fault->si_addr - (uintptr_t)fault->si_addr % page;
    if (fault->si_code != BUS_ADRERR ||
        mmap(start, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
            MAP_FAILED) {
        signal(signal_number, SIG_DFL);
        raise(signal_number);
    }
    __atomic_store_n(&has_shrunk, true, __ATOMIC_RELAXED);
    errno = saved_errno;
}

void input_outlive_shrinking(void)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = supply_zeros, .sa_flags = SA_SIGINFO},
              NULL);
}

bool input_has_shrunk(void)
{
    return __atomic_exchange_n(&has_shrunk, false, __ATOMIC_RELAXED);
}

char *file_read_text(const char *path, size_t *size_or_null)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (file < 0)
        return NULL;
    struct out text = {0};
    int failure = copy_to_end(file, &text) ? 0 : errno;
    close(file);
    if (failure) {
        out_abandon(&text);
        errno = failure;
        return NULL;
    }
    if (size_or_null)
        *size_or_null = text.size;
    out_char(&text, '\0');
    return mem_resize(text.data, text.size, 1);
}
