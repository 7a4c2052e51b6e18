/* How every JSON output names a function. */
#ifndef BAREPERF_VIEW_FUNCTION_JSON_H
#define BAREPERF_VIEW_FUNCTION_JSON_H

#include "base/json.h"
#include "base/text.h"

/* "symbol" is always the bare name. "label" is there only where that is not enough. */
static inline void json_function(struct json *json, const char *name, const char *label)
{
    json_string(json, "symbol", name);
    if (!text_equals(name, label))
        json_string(json, "label", label);
}

#endif
