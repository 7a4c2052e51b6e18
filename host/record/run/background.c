#include "record/run/background.h"

#include "base/input.h"
#include "base/notice.h"
#include "read/perf/format.h"
#include "record/run/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const char FLAGS[] = "flags";
static const char DATA[] = "data";
static const char READ_OFFSET[] = "read-offset";
/* What the recorder said. It holds a lock on this file, which names it and ends with it. */
static const char LOG[] = "log";

enum {
    /* Set aside beforehand, so that the recorder can still say that the disk is full. */
    LOG_ROOM = 16 << 10
};

/* Bytes of the lock file. A reader may be slow, so while it prints it keeps out only readers. */
enum lock {
    LOCK_OF_STATE,
    LOCK_OF_READERS,
};

static struct error *set_lock(const struct background *background, enum lock lock, short type)
{
    struct flock range = {.l_type = type, .l_start = lock, .l_len = 1};
    return fcntl(background->lock, F_SETLKW, &range) == 0
               ? NULL
               : error_errno("cannot lock the measurement's state");
}

static int open_inside(const struct background *background, const char *name, int flags)
{
    return openat(background->folder, name, flags | O_CLOEXEC | O_NOFOLLOW, 0600);
}

static struct error *open_folder(const char *path, int *folder)
{
    if (mkdir(path, 0700) != 0 && errno != EEXIST)
        return error_errno("cannot make %s", path);
    *folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (*folder < 0 || fstat(*folder, &status) != 0)
        return error_errno("cannot open %s", path);
    if (status.st_uid != geteuid() || (status.st_mode & 077))
        return error_new("%s is not private to you; remove it, or set XDG_RUNTIME_DIR", path);
    return NULL;
}

struct error *background_open(struct background *background)
{
    *background = (struct background){-1, -1};
    /* sudo and su may pass on another user's XDG_RUNTIME_DIR. */
    const char *base = getenv("XDG_RUNTIME_DIR");
    struct stat status;
    if (!base || stat(base, &status) != 0 || status.st_uid != geteuid())
        base = "/tmp";
    char *path = mem_format("%s/bareperf-%u", base, geteuid());
    struct error *error = open_folder(path, &background->folder);
    if (!error) {
        background->lock = open_inside(background, "lock", O_RDWR | O_CREAT);
        /* Unlike flock(), this lock is not inherited by the recorder. */
        error = background->lock < 0 ? error_errno("cannot lock %s", path)
                                     : set_lock(background, LOCK_OF_STATE, F_WRLCK);
    }
    free(path);
    return error;
}

void background_close(struct background *background)
{
    if (background->lock >= 0)
        close(background->lock);
    if (background->folder >= 0)
        close(background->folder);
}

/* Closes the file, which may be -1. */
static void read_rest(int file, struct out *contents)
{
    enum {
        STEP = 4096
    };
    if (file < 0)
        return;
    for (ssize_t size; (size = read(file, out_room(contents, STEP), STEP)) > 0;)
        contents->size += (size_t)size;
    close(file);
}

static struct error *replace_file(const struct background *background, const char *name,
                                  const void *bytes, size_t size)
{
    /* Written in place, so that it needs no new room on a disk that the data has filled. */
    int file = open_inside(background, name, O_WRONLY | O_CREAT);
    int failure = file < 0 ? errno : write_whole(file, bytes, size);
    if (!failure && ftruncate(file, (off_t)size) != 0)
        failure = errno;
    if (file >= 0)
        close(file);
    errno = failure;
    return failure ? error_errno("cannot save the measurement's %s", name) : NULL;
}

void background_load_flags(const struct background *background, struct out *flags)
{
    read_rest(open_inside(background, FLAGS, O_RDONLY), flags);
}

struct error *background_save_flags(const struct background *background, const struct out *flags)
{
    return replace_file(background, FLAGS, flags->data, flags->size);
}

/* 0 if none runs. */
static pid_t running_recorder(const struct background *background)
{
    int log = open_inside(background, LOG, O_RDONLY);
    if (log < 0)
        return 0;
    struct flock holder = {.l_type = F_WRLCK};
    bool is_held = fcntl(log, F_GETLK, &holder) == 0 && holder.l_type != F_UNLCK;
    close(log);
    return is_held ? holder.l_pid : 0;
}

/* A line of the log starts with one of these. */
enum {
    LOGGED_NOTE = 'n',
    LOGGED_WARNING = 'w',
    LOGGED_ERROR = 'e',
    LOGGED_END = '.',
};

static void log_line(char kind, const char *text)
{
    dprintf(STDERR_FILENO, "%c%.*s\n", kind, (int)strcspn(text, "\n"), text);
}

static void log_notice(enum notice_kind kind, const char *text)
{
    if (kind != NOTICE_STATUS)
        log_line(kind == NOTICE_WARNING ? LOGGED_WARNING : LOGGED_NOTE, text);
}

/*
 * Passes on the log's lines, and blanks all but that of the end. Its error, if any, is returned.
 * `has_ended` is set if the recorder finished.
 */
static struct error *relay_log(const struct background *background, bool *has_ended)
{
    struct out log = {0};
    read_rest(open_inside(background, LOG, O_RDONLY), &log);
    struct error *error = NULL;
    out_string(&log);
    for (char *line = log.data; *(line += strspn(line, "\n"));) {
        int length = (int)strcspn(line, "\n");
        if (line[0] == LOGGED_END)
            *has_ended = true;
        else if (line[0] == LOGGED_ERROR)
            error = error_first(error, error_new("%.*s", length - 1, line + 1));
        else
            (line[0] == LOGGED_WARNING ? notice_warning : notice_note)("%.*s", length - 1,
                                                                       line + 1);
        if (line[0] != LOGGED_END)
            memset(line, '\n', (size_t)length);
        line += length;
    }
    int file = open_inside(background, LOG, O_WRONLY);
    if (file >= 0) {
        write_whole(file, log.data, log.size);
        close(file);
    }
    out_abandon(&log);
    return error;
}

/* It keeps none of the caller's descriptors, since whoever reads those waits for their end. */
static bool detach(const struct background *background, bool spools, int *ready)
{
    enum {
        READY = 3
    };
    int nothing = open("/dev/null", O_RDWR);
    int log = open_inside(background, LOG, O_WRONLY | O_APPEND);
    int data = spools ? open_inside(background, DATA, O_WRONLY | O_CREAT | O_APPEND) : nothing;
    if (setsid() < 0 || dup2(nothing, STDIN_FILENO) < 0 || dup2(data, STDOUT_FILENO) < 0 ||
        dup2(log, STDERR_FILENO) < 0 || dup2(*ready, READY) < 0)
        return false;
    *ready = READY;
    closefrom(READY + 1);
    return lockf(STDERR_FILENO, F_TLOCK, 0) == 0;
}

static _Noreturn void run_recorder(const struct background *background,
                                   struct measure_options *options, int ready)
{
    notice_set_handler(log_notice);
    if (!detach(background, !options->output, &ready))
        _exit(1);
    if (!options->output)
        options->output = "-";
    options->is_stopped_by_request = true;
    struct live_source *source;
    struct error *error = recorder_open(&(struct source_setup){.options = options}, &source);
    if (!error) {
        write_whole(ready, "", 1);
        close(ready);
        error = source_run(source, &(int){0});
    }
    if (error)
        log_line(LOGGED_ERROR, error->message);
    log_line(LOGGED_END, "");
    _exit(error != NULL);
}

static uint64_t load_read_offset(const struct background *background)
{
    struct out saved = {0};
    read_rest(open_inside(background, READ_OFFSET, O_RDONLY), &saved);
    struct cursor field = cursor_over(saved.data, saved.size, HOST_IS_BIG_ENDIAN);
    uint64_t offset = cursor_u64(&field);
    out_abandon(&saved);
    return offset;
}

/* Takes the room that `stop` and `read` will need, before the data can fill the disk. */
static struct error *reserve_room(const struct background *background)
{
    struct error *unheard = relay_log(background, &(bool){0});
    if (unheard)
        notice_warning("the last measurement had failed: %s", unheard->message);
    error_free(unheard);

    uint64_t offset = load_read_offset(background);
    TRY(replace_file(background, READ_OFFSET, &offset, sizeof offset));
    int log = open_inside(background, LOG, O_WRONLY | O_CREAT | O_TRUNC);
    bool has_room =
        log >= 0 && (fallocate(log, FALLOC_FL_KEEP_SIZE, 0, LOG_ROOM) == 0 || errno == EOPNOTSUPP);
    struct error *error = has_room ? NULL : error_errno("cannot make the measurement's log");
    if (log >= 0)
        close(log);
    if (error)
        unlinkat(background->folder, LOG, 0);
    return error;
}

struct error *background_start(const struct background *background, struct measure_options *options)
{
    pid_t other = running_recorder(background);
    if (other)
        return error_new(
            "a measurement is already running (process %d); end it with 'bareperf stop'", other);
    TRY(reserve_room(background));
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno("cannot start the recorder");
    pid_t child = fork();
    if (child == 0)
        run_recorder(background, options, ends[1]);
    struct error *error = child < 0 ? error_errno("cannot start the recorder") : NULL;
    close(ends[1]);
    bool has_begun = read(ends[0], &(char){0}, 1) == 1;
    close(ends[0]);
    error = error_first(error, relay_log(background, &(bool){0}));
    if (has_begun)
        return error;
    unlinkat(background->folder, LOG, 0);
    return error ? error : error_new("the recorder ended before it began to sample");
}

struct error *background_stop(const struct background *background)
{
    int log = open_inside(background, LOG, O_RDWR);
    if (log < 0)
        return error_new("no measurement is running; 'bareperf start' begins one");
    pid_t recorder = running_recorder(background);
    struct error *error = NULL;
    if (recorder > 0 && kill(recorder, SIGTERM) != 0 && errno != ESRCH)
        error = error_errno("cannot stop the recorder, process %d", recorder);
    else if (lockf(log, F_LOCK, 0) != 0)
        error = error_errno("cannot wait for the recorder");
    close(log);
    TRY(error);
    bool has_ended = false;
    error = relay_log(background, &has_ended);
    if (!has_ended)
        notice_warning("the recorder was killed before this stop; what it had written is kept");
    unlinkat(background->folder, LOG, 0);
    return error;
}

/* The data goes once all of it is read and no more can come. */
static struct error *save_read_offset(const struct background *background, uint64_t offset)
{
    struct stat data;
    if (running_recorder(background) || fstatat(background->folder, DATA, &data, 0) != 0 ||
        offset < (uint64_t)data.st_size)
        return replace_file(background, READ_OFFSET, &offset, sizeof offset);
    unlinkat(background->folder, DATA, 0);
    unlinkat(background->folder, READ_OFFSET, 0);
    return NULL;
}

struct error *background_read(const struct background *background, uint64_t limit,
                              struct error *(*take)(const uint8_t *bytes, size_t size))
{
    TRY(set_lock(background, LOCK_OF_STATE, F_UNLCK));
    TRY(set_lock(background, LOCK_OF_READERS, F_WRLCK));
    int file = open_inside(background, DATA, O_RDONLY);
    if (file < 0)
        return take(NULL, 0);
    struct bytes data;
    struct error *error = input_map(file, "the measurement's data", &data);
    close(file);
    TRY(error);

    uint64_t offset = load_read_offset(background);
    offset = MIN(offset, data.size);
    size_t size = (size_t)MIN(limit, data.size - offset);
    struct cursor start = cursor_over(data.data + offset, data.size - offset, HOST_IS_BIG_ENDIAN);
    if (offset && size && cursor_u64(&start) != PERF_FILE_MAGIC)
        notice_note("this piece goes on from the last read; to open it, put the first piece and "
                    "those between before it");
    error = take(data.data + offset, size);
    input_close(&data);
    TRY(error);
    TRY(set_lock(background, LOCK_OF_STATE, F_WRLCK));
    return save_read_offset(background, offset + size);
}
