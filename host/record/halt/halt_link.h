/* Links that sample firmware by halting it, and so need nothing of it. */
#ifndef BAREPERF_RECORD_HALT_HALT_LINK_H
#define BAREPERF_RECORD_HALT_HALT_LINK_H

#include "record/board/link.h"

/* Through the GDB server that the options name, and through a QEMU that is started for it. */
extern const struct link_type halt_link, qemu_link;

#endif
