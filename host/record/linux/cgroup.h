/* Control groups, found by their paths or by the names of systemd's units. */
#ifndef BAREPERF_RECORD_LINUX_CGROUP_H
#define BAREPERF_RECORD_LINUX_CGROUP_H

#include "base/error.h"
#include "base/vec.h"

/*
 * `name` is a folder, a path from a hierarchy's root, or the last part of just one such path, in
 * which ".service" may be left out. Free `*folder`.
 */
struct error *cgroup_find(const char *name, char **folder);
/* Appends the processes of the cgroup and of those under it. */
void cgroup_list_processes(const char *folder, id_list *pids);

#endif
