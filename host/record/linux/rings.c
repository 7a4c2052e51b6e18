#include "record/linux/rings.h"

#include "base/notice.h"
#include "record/linux/access.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    MIN_RING_PAGES = 4,
    MAX_RING_BYTES = 1 << 30,
    /* A side ring is a quarter of a main one, unless that is small. */
    SMALL_RING_BYTES = 512 << 10,
    CACHE_LINE_BYTES = 64,
    PREFETCHED_BYTES = 2048,
    /* How far ahead the sink learns of samples: far enough for a miss of the cache to end. */
    SCOUTED_BYTES = 3072,
};

static size_t page_size(void)
{
    return (size_t)getpagesize();
}

void rings_prepare_attr(struct perf_event_attr *attr)
{
    attr->sample_type &= ~(uint64_t)(PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID);
    attr->sample_type |= COMMON_SAMPLE_FIELDS;
    attr->sample_id_all = true;
    attr->use_clockid = true;
    attr->clockid = CLOCK_MONOTONIC;
}

/*
 * A ring belongs to an idle event of this process. One that belonged to a measured task would
 * report a hang-up for ever once that task had ended.
 */
static struct error *open_ring(struct rings *rings, uint32_t cpu, bool is_side)
{
    size_t size = is_side ? MAX(rings->size / 4, MIN(rings->size, SMALL_RING_BYTES)) : rings->size;
    struct perf_event_attr owner = dummy_attr();
    rings_prepare_attr(&owner);
    owner.watermark = true;
    owner.wakeup_watermark = (uint32_t)(size / 4);
    int file = perf_event_open(&owner, getpid(), (int)cpu, -1);
    if (file < 0)
        return event_open_failure(&(struct linux_event){.attr = owner}, (uint32_t)getpid(), errno);
    vec_push(&rings->rings,
             (struct ring){.file = file, .cpu = cpu, .is_side = is_side, .size = size});

    void *map = mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (map == MAP_FAILED) {
        struct error *error = error_new(
            "too little locked memory for a ring of %zu KB on each CPU; raise 'ulimit -l' or "
            "kernel.perf_event_mlock_kb, or end this user's other recordings",
            rings->size / 1024);
        error->number = ENOMEM;
        return error;
    }
    vec_last(&rings->rings)->control = map;
    if (epoll_ctl(rings->wake_file, EPOLL_CTL_ADD, file, &(struct epoll_event){.events = EPOLLIN}))
        return error_errno("cannot wait for a ring");
    return NULL;
}

static struct error *open_all(struct rings *rings, const id_list *cpus, size_t size, bool has_sides)
{
    int wake_file = epoll_create1(EPOLL_CLOEXEC);
    if (wake_file < 0)
        return error_errno("cannot wait for the rings");
    *rings = (struct rings){.size = size, .wake_file = wake_file, .has_sides = has_sides};
    rings->heap = mem_array(struct ring *, 2 * cpus->count);
    vec_each(cpu, cpus) {
        TRY(open_ring(rings, *cpu, false));
        if (has_sides)
            TRY(open_ring(rings, *cpu, true));
    }
    return NULL;
}

static struct error *open_largest(struct rings *rings, const id_list *cpus, uint64_t wanted_size,
                                  bool has_sides)
{
    size_t smallest = MIN_RING_PAGES * page_size();
    size_t size = smallest;
    while (size < MIN(wanted_size, MAX_RING_BYTES))
        size *= 2;
    for (;; size /= 2) {
        struct error *error = open_all(rings, cpus, size, has_sides);
        if (error)
            rings_close(rings);
        if (!error || error->number != ENOMEM || size == smallest)
            return error;
        error_free(error);
    }
}

struct error *rings_open(struct rings *rings, const id_list *cpus, uint64_t wanted_size)
{
    return open_largest(rings, cpus, wanted_size, false);
}

struct error *rings_open_with_sides(struct rings *rings, const id_list *cpus, uint64_t wanted_size)
{
    return open_largest(rings, cpus, wanted_size, true);
}

void rings_close(struct rings *rings)
{
    vec_each(ring, &rings->rings) {
        if (ring->control)
            munmap(ring->control, page_size() + ring->size);
        close(ring->file);
    }
    if (rings->size)
        close(rings->wake_file);
    vec_free(&rings->rings);
    free(rings->heap);
    out_abandon(&rings->joined);
    *rings = (struct rings){0};
}

static struct error *connect_all(const struct rings *rings, const descriptor_list *descriptors,
                                 bool to_sides)
{
    vec_each(descriptor, descriptors) {
        vec_each(ring, &rings->rings) {
            if (ring->cpu == descriptor->cpu && ring->is_side == to_sides &&
                ioctl(descriptor->file, PERF_EVENT_IOC_SET_OUTPUT, ring->file) != 0)
                return error_errno("cannot connect an event to the ring of CPU %u", ring->cpu);
        }
    }
    return NULL;
}

struct error *rings_connect(const struct rings *rings, const descriptor_list *descriptors)
{
    return connect_all(rings, descriptors, false);
}

struct error *rings_connect_to_sides(const struct rings *rings, const descriptor_list *descriptors)
{
    return connect_all(rings, descriptors, rings->has_sides);
}

void rings_connect_late(const struct rings *rings, const descriptor_list *descriptors,
                        bool to_sides)
{
    struct error *error = connect_all(rings, descriptors, to_sides && rings->has_sides);
    if (error)
        notice_warning("some tasks are not measured: %s", error->message);
    error_free(error);
}

static const char *ring_data(const struct ring *ring)
{
    return (const char *)ring->control + page_size();
}

/* Records are whole words, so no word wraps around. */
static const void *word_at(const struct ring *ring, uint64_t position)
{
    return ring_data(ring) + (position & (ring->size - 1));
}

static void read_next_time(struct ring *ring)
{
    const struct perf_event_header *header = word_at(ring, ring->tail);
    size_t offset =
        header->type == PERF_RECORD_SAMPLE
            ? offsetof(struct sample_head, time)
            : header->size - sizeof(struct record_origin) + offsetof(struct record_origin, time);
    ring->time = *(const uint64_t *)word_at(ring, ring->tail + offset);
}

/*
 * Another CPU wrote the records to come, which are probably as long as this one. Each is read once,
 * so it should not push the sink's tables out of the cache.
 */
static void look_ahead(struct ring *ring, size_t size, struct record_sink *sink)
{
    size_t fetched = MIN(size, PREFETCHED_BYTES);
    uint64_t start = ring->tail + (size == fetched ? 2 * SCOUTED_BYTES : 2 * size);
    for (size_t ahead = 0; ahead < fetched; ahead += CACHE_LINE_BYTES)
        __builtin_prefetch(word_at(ring, start + ahead), 0, 0);
    ring->scout = MAX(ring->scout, ring->tail + size);
    while (sink->expect && ring->scout < MIN(ring->head, ring->tail + SCOUTED_BYTES)) {
        const struct perf_event_header *header = word_at(ring, ring->scout);
        if (header->type == PERF_RECORD_SAMPLE)
            sink->expect(sink, *(const uint64_t *)word_at(
                                   ring, ring->scout + offsetof(struct sample_head, ip)));
        ring->scout += header->size;
    }
}

static void deliver(struct rings *rings, struct ring *ring, struct record_sink *sink)
{
    const struct perf_event_header *record = word_at(ring, ring->tail);
    size_t size = record->size;
    size_t before_end = ring->size - (ring->tail & (ring->size - 1));
    if (size > before_end) {
        rings->joined.size = 0;
        out_bytes(&rings->joined, record, before_end);
        out_bytes(&rings->joined, ring_data(ring), size - before_end);
        record = (const struct perf_event_header *)rings->joined.data;
    }
    look_ahead(ring, size, sink);
    rings->current = ring;
    sink->take(sink, record);
    ring->tail += size;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

/* Restores a heap whose earliest ring is first, after the one at `at` got later. */
static void sink_down(struct ring **heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1]->time < heap[child]->time;
        if (heap[at]->time <= heap[child]->time)
            return;
        struct ring *later = heap[at];
        heap[at] = heap[child];
        heap[child] = later;
    }
}

static uint64_t read_head(const struct ring *ring)
{
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/*
 * The heads cannot be read at one instant, so they are read twice. Whatever caused a record of
 * the first reading, such as a map on another CPU, is within the second.
 */
void rings_drain(struct rings *rings, struct record_sink *sink)
{
    uint64_t bytes_due = 0;
    vec_each(ring, &rings->rings) {
        ring->due = read_head(ring);
        bytes_due += ring->due - ring->tail;
        rings->was_crowded |= ring->due - ring->tail > ring->size / 2;
    }
    size_t count = 0;
    vec_each(ring, &rings->rings) {
        ring->head = read_head(ring);
        if (ring->tail == ring->head)
            continue;
        read_next_time(ring);
        rings->heap[count++] = ring;
    }
    for (size_t at = count / 2; at--;)
        sink_down(rings->heap, count, at);

    while (bytes_due && count) {
        struct ring *ring = rings->heap[0];
        uint64_t start = ring->tail;
        deliver(rings, ring, sink);
        if (start < ring->due)
            bytes_due -= ring->tail - start;
        if (ring->tail == ring->head)
            rings->heap[0] = rings->heap[--count];
        else
            read_next_time(ring);
        sink_down(rings->heap, count, 0);
    }
}
