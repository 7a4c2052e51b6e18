#include "record/heap/sideband.h"

#include "base/text.h"
#include "record/linux/snapshot.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

static void send_code(const struct received *received, const struct record_origin *origin,
                      struct record_sink *sink)
{
    const struct heap_code *code = &received->payload.code;
    if (received->message.payload_size < offsetof(struct heap_code, path))
        return;
    struct mmap2_record map = {
        .header = {.type = PERF_RECORD_MMAP2, .misc = PERF_RECORD_MISC_USER},
        .pid = origin->pid,
        .tid = origin->pid,
        .start = received->message.address,
        .size = received->message.size,
        .offset = code->offset,
        .protection = PROT_READ | PROT_EXEC,
        .flags = MAP_PRIVATE,
    };
    struct stat status;
    if (code->build_id.size && code->build_id.size <= sizeof map.build_id) {
        map.header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
        map.build_id_size = code->build_id.size;
        memcpy(map.build_id, code->build_id.bytes, code->build_id.size);
    } else if (stat(code->path, &status) == 0) {
        map.major = major(status.st_dev);
        map.minor = minor(status.st_dev);
        map.inode = status.st_ino;
    }
    struct out record = {0};
    out_bytes(&record, &map, sizeof map);
    out_bytes(&record, code->path, strlen(code->path) + 1);
    record_send(&record, origin, sink);
    out_abandon(&record);
}

void heap_send_sideband(const struct received *received, uint32_t pid, struct record_sink *sink)
{
    const struct heap_message *message = &received->message;
    struct record_origin origin = {.pid = pid, .tid = message->tid, .time = message->time};
    if (message->kind == MESSAGE_CODE) {
        origin.tid = pid;
        send_code(received, &origin, sink);
    } else if (message->kind == MESSAGE_START) {
        snapshot_name(&origin, text_base_name(received->payload.text), true, sink);
    } else {
        snapshot_name(&origin, received->payload.text, false, sink);
    }
}
