#include "record/timeline/span_reader.h"

#include "record/clock.h"
#include "record/linux/kernel_files.h"
#include "record/timeline/span_ring.h"

#include <signal.h>

/* How often the rings of processes that have ended are let go. */
#define CENSUS_NS (100 * NS_PER_MS)

static struct span_ring *ring_of(const struct span_source *source)
{
    return source->memory.data;
}

/* A thread in a container knows only its id in there, which is the last of those in /proc. */
static uint32_t outer_tid(uint32_t pid, uint64_t inner_tid)
{
    id_list tids = {0};
    kernel_numbered_entries(&tids, "/proc/%u/task", pid);
    uint32_t found = NO_ID;
    for (size_t i = tids.count; i-- > 0 && found == NO_ID;) {
        char *status = kernel_text("/proc/%u/task/%u/status", pid, tids.items[i]);
        const char *ids = kernel_field(status, "NSpid");
        const char *last = ids ? memrchr(ids, '\t', strcspn(ids, "\n")) : NULL;
        if (last && strtoull(last, NULL, 10) == inner_tid)
            found = tids.items[i];
        free(status);
    }
    vec_free(&tids);
    return found;
}

/* A container's monotonic clock may be set apart from the machine's, which stamps the switches. */
static uint64_t clock_lead_of(uint32_t pid)
{
    char *offsets = kernel_text("/proc/%u/timens_offsets", pid);
    char *numbers = offsets ? strchr(offsets, ' ') : NULL; /* after "monotonic" */
    uint64_t seconds = numbers ? (uint64_t)strtoll(numbers, &numbers, 10) : 0;
    uint64_t lead = seconds * NS_PER_SECOND + (numbers ? strtoull(numbers, NULL, 10) : 0);
    free(offsets);
    return lead;
}

static void take_thread(struct span_reader *reader, struct span_source *source, uint64_t tid)
{
    uint32_t pid = source->memory.pid;
    source->tid = ring_of(source)->pid == pid   ? (uint32_t)tid
                  : ring_of(source)->pid == tid ? pid
                                                : outer_tid(pid, tid);
    if (source->tid != NO_ID && !timeline_task(reader->tasks, source->tid)->is_measured)
        source->tid = 0;
}

static void add_entry(struct span_reader *reader, const struct span_source *source,
                      enum timeline_tag tag, uint64_t time, uint64_t a, uint64_t b)
{
    entries_add(reader->entries, (struct task_id){source->memory.pid, source->tid}, tag, time, a,
                b);
}

static void tell_loss(struct span_reader *reader, struct span_source *source, uint32_t count,
                      uint64_t time)
{
    if (!count || !source->tid)
        return;
    reader->lost += count;
    uint64_t since = source->last_time ? MIN(source->last_time, time) : time;
    if (source->tid != NO_ID)
        add_entry(reader, source, TIMELINE_SPAN_LOSS, since, time - since, count);
}

static void tell_dropped(struct span_reader *reader, struct span_source *source, uint32_t dropped,
                         uint64_t time)
{
    tell_loss(reader, source, dropped - source->told_dropped, time);
    source->told_dropped = dropped;
}

static void take_entry(struct span_reader *reader, struct span_source *source,
                       enum span_entry_kind kind, uint64_t time, const uint64_t *words,
                       size_t length)
{
    if (kind == SPAN_ENTRY_THREAD) {
        take_thread(reader, source, words[0]);
    } else if (kind == SPAN_ENTRY_LOSS) {
        tell_dropped(reader, source, (uint32_t)words[0], time);
    } else if (source->tid == NO_ID) {
        reader->lost++;
    } else if (source->tid) {
        reader->kept++;
        add_entry(reader, source,
                  kind == SPAN_ENTRY_BEGIN ? TIMELINE_SPAN_BEGIN : TIMELINE_SPAN_END, time,
                  entries_name(reader->entries, (const char *)words, length), 0);
    }
    source->last_time = time;
}

/* A program's stray write can leave anything in the ring, so nothing in it is trusted. */
static void drain(struct span_reader *reader, struct span_source *source, uint64_t until)
{
    struct span_ring *ring = ring_of(source);
    uint32_t head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
    if (head == source->tail)
        return;
    bool is_readable = memcmp(ring->protocol, SPAN_PROTOCOL, sizeof ring->protocol) == 0;
    while (source->tail != head) {
        uint64_t header = ring->words[source->tail % SPAN_RING_WORDS];
        size_t length = header >> SPAN_KIND_BITS & ((1U << SPAN_LENGTH_BITS) - 1);
        uint32_t count = span_words(length), left = head - source->tail;
        if (!is_readable || left > SPAN_RING_WORDS || count >= left) {
            tell_loss(reader, source, 1, until); /* at least */
            source->tail = head;
            break;
        }
        int64_t age = (int64_t)(((until + source->clock_lead) << SPAN_TIME_SHIFT) -
                                (header >> SPAN_TIME_SHIFT << SPAN_TIME_SHIFT)) /
                      (1 << SPAN_TIME_SHIFT);
        if (age < 0 && until - (uint64_t)age <= record_clock_ns())
            break;
        uint64_t words[SPAN_MOST_WORDS] = {0};
        for (uint32_t i = 0; i < count; i++)
            words[i] = ring->words[(source->tail + 1 + i) % SPAN_RING_WORDS];
        source->tail += 1 + count;
        /* Another clock stamped it, if it is from the future or from before its predecessor. */
        if (age < 0 || (uint64_t)age > until - source->last_time)
            tell_loss(reader, source, 1, until);
        else
            take_entry(reader, source, header & ((1U << SPAN_KIND_BITS) - 1), until - (uint64_t)age,
                       words, length);
    }
    __atomic_store_n(&ring->tail, source->tail, __ATOMIC_RELEASE);
}

static void close_source(struct span_reader *reader, struct span_source *source, uint64_t time)
{
    struct span_ring *ring = ring_of(source);
    /* Read first, so that what is dropped after the end does not count. */
    uint32_t dropped = __atomic_load_n(&ring->dropped, __ATOMIC_RELAXED);
    __atomic_store_n(&ring->is_closed, true, __ATOMIC_RELAXED);
    drain(reader, source, time);
    if ((int32_t)(dropped - source->told_dropped) > 0)
        tell_dropped(reader, source, dropped, time);
    shared_memory_release(&source->memory);
}

static void accept_rings(struct span_reader *reader)
{
    for (struct shared_memory memory; shared_memory_accept(&reader->listener, &memory);) {
        if (memory.size == sizeof(struct span_ring)) {
            vec_push(&reader->sources,
                     (struct span_source){
                         .memory = memory, .tid = NO_ID, .clock_lead = clock_lead_of(memory.pid)});
        } else {
            shared_memory_release(&memory);
            reader->refused_rings++;
        }
    }
}

static bool has_ended(const struct span_source *source)
{
    return kill((pid_t)source->memory.pid, 0) != 0 && errno == ESRCH;
}

void span_reader_drain(struct span_reader *reader, uint64_t time)
{
    accept_rings(reader);
    bool takes_census = time >= reader->next_census;
    if (takes_census)
        reader->next_census = time + CENSUS_NS;
    vec_each(source, &reader->sources) {
        drain(reader, source, time);
        if (takes_census && has_ended(source) && source->tail == ring_of(source)->head)
            close_source(reader, source, time);
    }
    vec_keep(source, &reader->sources, source->memory.data);
}

void span_reader_close(struct span_reader *reader, uint64_t time)
{
    accept_rings(reader);
    vec_each(source, &reader->sources)
        close_source(reader, source, time);
    vec_free(&reader->sources);
    reader->refused_rings += reader->listener.failures;
    shared_memory_close(&reader->listener);
}
