/* Running processes, chosen by ancestry, name, user or cgroup. The chooser is never among them. */
#ifndef BAREPERF_RECORD_LINUX_SELECTION_H
#define BAREPERF_RECORD_LINUX_SELECTION_H

#include "base/error.h"
#include "record/options.h"

struct selection;

/* From the options' pids, choice and omits_children. The options must outlive the result. */
struct error *selection_new(const struct measure_options *options, struct selection **result);
void selection_free(struct selection *selection);

/*
 * Replaces `pids` with the processes that are chosen now. One that was chosen stays so, and the
 * children that it has made since the first call join it, as they would by inheriting its events.
 */
void selection_list(struct selection *selection, id_list *pids);
/* The folder of its cgroup, or NULL. */
const char *selection_cgroup(const struct selection *selection);
/* Says what was looked for. */
NEVER_NULL struct error *selection_explain_emptiness(const struct selection *selection);

#endif
