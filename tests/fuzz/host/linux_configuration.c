/* Apart from event_names.c, since los_perf.h and <linux/perf_event.h> have names in common. */
#include "targets.h"

#include "library/request.h"

#include <string.h>

bool fuzz_linux_configuration(const uint8_t *data, size_t size)
{
    PerfConfigAttr attr;
    if (size != sizeof attr)
        return false;
    struct monitor_request request = {0};
    bool is_accepted = fuzz_succeeded(request_from_attr(memcpy(&attr, data, size), &request));
    FUZZ_REQUIRE(!is_accepted || request.periods.count == attr.eventsCfg.eventsNr);
    monitor_request_free(&request);
    return is_accepted;
}
