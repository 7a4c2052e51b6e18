#include "library/device_protocol.h"

#include "bareperf_device.h"
#include "base/notice.h"
#include "library/serving.h"
#include "los_perf.h"

#include <string.h>

/* PerfConfigAttr as LiteOS-A's own client declares it, with size_t for BOOL. */
struct client_attr {
    uint32_t type;
    uint32_t events[PERF_MAX_EVENT][2];
    uint32_t event_count;
    size_t predivided;
    uint32_t filters[2][PERF_MAX_FILTER_TSKS + 1];
    uint32_t sample_type;
    size_t need_sample;
};

static uint64_t last_reader;
static bool is_read_in_part; /* so what is unread lacks its beginning */

static PerfConfigAttr attr_from_client(const void *bytes)
{
    struct client_attr client;
    memcpy(&client, bytes, sizeof client);
    PerfConfigAttr attr = {.sampleType = client.sample_type, .needSample = client.need_sample != 0};
    memcpy(&attr, &client, offsetof(PerfEventConfig, predivided));
    attr.eventsCfg.predivided = client.predivided != 0;
    memcpy((char *)&attr + offsetof(PerfConfigAttr, taskIds), client.filters,
           sizeof client.filters);
    return attr;
}

int device_configure(uint64_t client, const void *bytes, size_t size)
{
    PerfConfigAttr attr;
    if (size == sizeof attr) {
        memcpy(&attr, bytes, size);
    } else if (size == sizeof(struct client_attr)) {
        attr = attr_from_client(bytes);
    } else {
        notice_note("refused a configuration of %zu bytes: PerfConfigAttr has %zu, or %zu with "
                    "size_t for BOOL",
                    size, sizeof attr, sizeof(struct client_attr));
        return BAREPERF_DEVICE_REFUSED;
    }
    if (LOS_PerfConfig(&attr) != LOS_OK)
        return BAREPERF_DEVICE_REFUSED;

    /* A new client could do nothing with the rest of another's recording. */
    if (attr.needSample && is_read_in_part && client != last_reader) {
        notice_note("dropped the %zu bytes that an earlier client left", library_unread_size());
        LOS_PerfInit(NULL, 0);
        is_read_in_part = false;
    }
    return 0;
}

int device_control(unsigned request, uintptr_t argument)
{
    int result = bareperf_device_ioctl(request, argument);
    if (result < 0)
        notice_note("refused ioctl %#x: the requests are %#x to start and %#x to stop", request,
                    BAREPERF_DEVICE_START, BAREPERF_DEVICE_STOP);
    return result;
}

int device_read(uint64_t client, void *buffer, size_t size)
{
    long result = bareperf_device_read(buffer, size, NULL);
    /* A later refusal is just how a client that reads in a loop learns of the end. */
    if (result < 0 && client != last_reader)
        notice_note("refused a read: there is nothing to read; only sampling makes a recording");
    last_reader = client;
    is_read_in_part = result > 0 && library_unread_size();
    return (int)result;
}

void device_close(uint64_t client)
{
    if (is_read_in_part && client == last_reader)
        notice_note("the client left %zu bytes unread; LiteOS-A's perf saves only as many as its "
                    "LOSCFG_PERF_BUFFER_SIZE",
                    library_unread_size());
}
