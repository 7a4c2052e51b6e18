#include "symbol/debuginfod.h"

#include "base/late_library.h"
#include "base/notice.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define DEBUGINFOD_FUNCTIONS(each)                                                                 \
    each(debuginfod_begin) each(debuginfod_set_progressfn) each(debuginfod_find_debuginfo)         \
        each(debuginfod_find_executable)

enum {
    PERF_ID_BYTES = 20
};

/* The library is loaded on first use, since it brings in libcurl and thirty others. */
static struct {
    pthread_mutex_t lock;
    struct {
        DEBUGINFOD_FUNCTIONS(LATE_FUNCTION)
    } library;
    debuginfod_client *client;
    bool has_failed;
    const char *subject; /* of the download at hand */
} servers = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int show_progress(debuginfod_client *client, long done, long total)
{
    (void)client;
    if (done > 0 && total >= done)
        notice_status("downloading files for %s: %.1f of %.1f MB", servers.subject,
                      (double)done / 1e6, (double)total / 1e6);
    else
        notice_status("asking debuginfod about %s", servers.subject);
    return 0;
}

static bool start_client(void)
{
    struct error *error =
        LATE_LIBRARY_LOAD(DEBUGINFOD_SONAME, DEBUGINFOD_FUNCTIONS, &servers.library);
    if (!error && (servers.client = servers.library.debuginfod_begin()))
        servers.library.debuginfod_set_progressfn(servers.client, show_progress);
    else
        notice_warning("DEBUGINFOD_URLS is set, but nothing is downloaded without libdebuginfod "
                       "(on Debian, libdebuginfod1)");
    error_free(error);
    return servers.client;
}

/* perf pads an id of 8 or 16 bytes to 20 with zeros, which a server would not know. */
static int true_size(const struct build_id *id)
{
    static const uint8_t zeros[PERF_ID_BYTES];
    for (size_t size = 8; id->size == PERF_ID_BYTES && size < PERF_ID_BYTES; size += 8) {
        if (memcmp(id->bytes + size, zeros, PERF_ID_BYTES - size) == 0)
            return (int)size;
    }
    return id->size;
}

static char *ask(enum download_kind kind, const struct build_id *id, const char *subject)
{
    servers.subject = subject;
    char *path = NULL;
    int file = (kind == DOWNLOAD_PROGRAM ? servers.library.debuginfod_find_executable
                                         : servers.library.debuginfod_find_debuginfo)(
        servers.client, id->bytes, true_size(id), &path);
    notice_clear_status();
    if (file >= 0) {
        close(file);
        return path;
    }
    if (file != -ENOENT) {
        notice_warning("debuginfod failed for %s (%s), so nothing more is downloaded; check "
                       "DEBUGINFOD_URLS, or unset it",
                       subject, strerror(-file));
        servers.has_failed = true;
    }
    return NULL;
}

char *debuginfod_download(enum download_kind kind, const struct build_id *id, const char *subject)
{
    const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!urls || !urls[strspn(urls, " ")] || !id->size)
        return NULL;
    pthread_mutex_lock(&servers.lock);
    if (!servers.client && !servers.has_failed)
        servers.has_failed = !start_client();
    char *path = servers.has_failed ? NULL : ask(kind, id, subject);
    pthread_mutex_unlock(&servers.lock);
    return path;
}
