/* Files from the servers that DEBUGINFOD_URLS names. Without it, nothing is loaded or asked. */
#ifndef BAREPERF_SYMBOL_DEBUGINFOD_H
#define BAREPERF_SYMBOL_DEBUGINFOD_H

#include "read/object.h"

enum download_kind {
    DOWNLOAD_DEBUG_FILE,
    DOWNLOAD_PROGRAM,
};

/*
 * The file's path in the client's cache, to free(); or NULL. `subject` is for messages. A server
 * that fails is a warning, after which none is asked again. Safe from many threads.
 */
char *debuginfod_download(enum download_kind kind, const struct build_id *id, const char *subject);

#endif
