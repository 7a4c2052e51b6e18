/* What to measure on Linux: the value of -e, or the device's configuration. No event is opened. */
#include "targets.h"

#include "record/linux/event.h"

#include <string.h>

struct error *made_up_tracefs(const char **root) __asm__("__wrap_tracefs_root");

/* One folder of seeds.py's making stands in for the kernel's PMUs and tracepoints. */
struct error *made_up_tracefs(const char **root)
{
    *root = getenv("FUZZ_KERNEL");
    return NULL;
}

static bool parse_list(const uint8_t *data, size_t size)
{
    char *list = memcpy(mem_alloc(size + 1, 1), data, size);
    event_list events = {0};
    bool is_understood = true;
    for (char *item = list; is_understood && *item;) {
        size_t length = events_item_length(item);
        FUZZ_REQUIRE(length <= strlen(item));
        bool is_last = !item[length];
        item[length] = '\0';
        is_understood = fuzz_succeeded(events_parse(&events, item, getenv("FUZZ_KERNEL")));
        item += length + !is_last;
    }
    events_prescale(&events);
    events_free(&events);
    free(list);
    return is_understood;
}

bool fuzz_event_names(const uint8_t *data, size_t size)
{
    return fuzz_linux_configuration(data, size) || parse_list(data, size);
}
