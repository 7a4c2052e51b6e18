/* For the served device, whose callers are other processes. */
#ifndef BAREPERF_LIBRARY_DEFAULT_SCOPE_H
#define BAREPERF_LIBRARY_DEFAULT_SCOPE_H

#include <stdint.h>

#define SCOPE_THIS_PROCESS 0U
#define SCOPE_WHOLE_SYSTEM UINT32_MAX

/* What later configurations measure if they have no filter: a process id, or one of the above. */
void library_set_default_scope(uint32_t scope);

#endif
