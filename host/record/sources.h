/* Chooses the live source that the flags ask for. */
#ifndef BAREPERF_RECORD_SOURCES_H
#define BAREPERF_RECORD_SOURCES_H

#include "record/board/link.h"
#include "record/source.h"

/*
 * This machine, unless `link` is chosen. Until the source is finished, SIGINT, SIGTERM and SIGHUP
 * end it instead of this process.
 */
struct error *source_open(const struct source_setup *setup, const struct link_options *link,
                          struct live_source **source);

#endif
