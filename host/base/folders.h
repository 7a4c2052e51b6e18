/* Folders on the way to a file. */
#ifndef BAREPERF_BASE_FOLDERS_H
#define BAREPERF_BASE_FOLDERS_H

/* Makes those before the path's last slash, for this user alone. A failure shows at their use. */
void folders_make_parents(const char *path);

#endif
