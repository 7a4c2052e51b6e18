/* A function's source and code, on an open screen. */
#ifndef BAREPERF_VIEW_TUI_ANNOTATION_BROWSER_H
#define BAREPERF_VIEW_TUI_ANNOTATION_BROWSER_H

#include "profile/annotation.h"

/* Returns when the user leaves it. */
void browse_annotation(const struct annotation *annotation, bool shows_source);

#endif
