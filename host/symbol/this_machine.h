/* What the running system can tell about a recording, if the recording is of this system. */
#ifndef BAREPERF_SYMBOL_THIS_MACHINE_H
#define BAREPERF_SYMBOL_THIS_MACHINE_H

#include "read/recording.h"
#include "symbol/elf_file.h"
#include "symbol/listing.h"

/* False only if the recording shows that it was made elsewhere. */
bool may_be_this_machine(const struct machine *machine);
/* True only if the recording shows it, by build id or else by host name and release. */
bool is_this_kernel(const struct recording *recording);

/* The running kernel's symbols. Fails, with the remedy, unless they are the recording's. */
struct error *this_kernel_symbols(const struct recording *recording, struct listing **listing);
/* This process's vDSO, or NULL. */
struct elf_file *this_vdso(void);

/* The recording's kernel, or NULL. */
const struct object *recorded_kernel(const struct recording *recording);
/* The id by which a process knows itself in its container; `pid` if that cannot be told. */
uint32_t innermost_pid(uint32_t pid);

#endif
