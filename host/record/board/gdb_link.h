/* Empties the target's buffer through a GDB server, halting the target for each visit. */
#ifndef BAREPERF_RECORD_BOARD_GDB_LINK_H
#define BAREPERF_RECORD_BOARD_GDB_LINK_H

#include "record/board/link.h"

/* Each does for a debugger what link.h describes. */
struct error *gdb_link_open(const struct link_options *options, struct gdb_link **link);
struct error *gdb_link_receive(struct gdb_link *link, int timeout_ms, int wake_file,
                               struct out *received);
bool gdb_link_saw_stop(const struct gdb_link *link);
struct error *gdb_link_close(struct gdb_link *link, struct out *received);

#endif
