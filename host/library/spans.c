/*
 * Spans on Linux. Each thread writes to a ring that it shares with the recorder, so after its first
 * span it needs no system call and no lock. Nothing here allocates from the heap or waits.
 */
#include "bareperf.h"
#include "record/clock.h"
#include "record/timeline/span_ring.h"

#include <pthread.h>
#include <stdlib.h>

#define LOAD(place, order) __atomic_load_n(&(place), __ATOMIC_##order)
#define STORE(place, value, order) __atomic_store_n(&(place), value, __ATOMIC_##order)

/* Passes from a thread that has ended to a new one, so that brief threads need no ring each. */
struct writer {
    struct writer *next;
    bool is_taken;
    struct span_ring *ring; /* NULL if the recorder could not be reached */
    uint32_t recording;     /* that the ring is for */
    uint32_t told_dropped;
    uint32_t untold_tid; /* the thread, until the ring has its id; then 0 */
};

struct span_thread {
    struct writer *writer;
    uint32_t recording; /* that it has joined, or tried to */
    uint32_t dropped_without_ring;
    volatile bool is_writing; /* so a signal's handler must not */
};

static struct span_switch recorder
    __attribute__((section(SPAN_SECTION), used)) = {.protocol = SPAN_PROTOCOL};
/* A pointer, since the loader may copy what a library exports into the program. */
const uint32_t *const bareperf_spans_armed = &recorder.recording;
static struct writer *writers;
static pthread_key_t writer_key;
static bool has_writer_key;
/* Any other model would allocate at a thread's first span, perhaps inside malloc() or a handler. */
static _Thread_local struct span_thread self __attribute__((tls_model("initial-exec")));

static struct writer *take_writer(void)
{
    for (struct writer *writer = LOAD(writers, ACQUIRE); writer; writer = writer->next) {
        if (!LOAD(writer->is_taken, RELAXED) &&
            !__atomic_exchange_n(&writer->is_taken, true, __ATOMIC_ACQUIRE))
            return writer;
    }
    struct writer *writer =
        mmap(NULL, sizeof *writer, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (writer == MAP_FAILED)
        return NULL;
    *writer = (struct writer){.next = LOAD(writers, RELAXED), .is_taken = true};
    while (!__atomic_compare_exchange_n(&writers, &writer->next, writer, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
    return writer;
}

static void leave_writer(void *writer)
{
    self.writer = NULL;
    self.recording = 0;
    STORE(((struct writer *)writer)->is_taken, false, RELEASE);
}

static void drop_ring(struct writer *writer)
{
    struct span_ring *ring = writer->ring;
    writer->ring = NULL;
    writer->told_dropped = 0;
    if (ring)
        munmap(ring, sizeof *ring);
}

static void share_ring(struct writer *writer, uint32_t recording)
{
    drop_ring(writer);
    writer->recording = recording;
    struct span_ring *ring = handover_share(recorder.address, sizeof *ring);
    if (ring) {
        memcpy(ring->protocol, SPAN_PROTOCOL, sizeof ring->protocol);
        ring->pid = (uint32_t)getpid();
    }
    writer->ring = ring;
}

static __attribute__((cold, noinline)) void join(uint32_t recording)
{
    int old_errno = errno, old_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &old_state);
    self.recording = recording;
    if (!self.writer && (self.writer = take_writer()) && has_writer_key)
        pthread_setspecific(writer_key, self.writer);
    struct writer *writer = self.writer;
    if (writer && (writer->recording != recording || !writer->ring))
        share_ring(writer, recording);
    if (writer && writer->ring) {
        writer->untold_tid = (uint32_t)gettid();
        __atomic_add_fetch(&writer->ring->dropped, self.dropped_without_ring, __ATOMIC_RELAXED);
        self.dropped_without_ring = 0;
    }
    pthread_setcancelstate(old_state, NULL);
    errno = old_errno;
}

/* False if the ring has no room. */
static inline bool put(struct span_ring *ring, enum span_entry_kind kind, const uint64_t *words,
                       size_t length)
{
    uint32_t head = ring->head, count = span_words(length);
    if (head + count - LOAD(ring->tail, ACQUIRE) >= SPAN_RING_WORDS)
        return false;
    for (uint32_t i = 0; i < count; i++)
        ring->words[(head + 1 + i) % SPAN_RING_WORDS] = words[i];
    ring->words[head % SPAN_RING_WORDS] =
        record_clock_ns() << SPAN_TIME_SHIFT | length << SPAN_KIND_BITS | kind;
    STORE(ring->head, head + 1 + count, RELEASE);
    return true;
}

/* Tells the recorder what it must know before the next span. False if the ring has no room. */
static __attribute__((cold, noinline)) bool catch_up(struct writer *writer)
{
    struct span_ring *ring = writer->ring;
    uint64_t tid = writer->untold_tid, dropped = LOAD(ring->dropped, RELAXED);
    if (tid && !put(ring, SPAN_ENTRY_THREAD, &tid, sizeof tid))
        return false;
    writer->untold_tid = 0;
    if (dropped != writer->told_dropped && !put(ring, SPAN_ENTRY_LOSS, &dropped, sizeof dropped))
        return false;
    writer->told_dropped = (uint32_t)dropped;
    return true;
}

static void write_span(struct writer *writer, enum span_entry_kind kind, const char *name)
{
    struct span_ring *ring = writer->ring;
    if (LOAD(ring->is_closed, RELAXED)) {
        uint32_t ended = writer->recording;
        __atomic_compare_exchange_n(&recorder.recording, &ended, 0, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
        return;
    }
    uint64_t words[BAREPERF_SPAN_NAME_MAX / sizeof(uint64_t)] = {0};
    _Static_assert(sizeof words == BAREPERF_SPAN_NAME_MAX, "a name is whole words");
    size_t length = strnlen(name, sizeof words);
    memcpy(words, name, length);
    bool is_behind = writer->untold_tid || LOAD(ring->dropped, RELAXED) != writer->told_dropped;
    if ((is_behind && !catch_up(writer)) || !put(ring, kind, words, length))
        __atomic_add_fetch(&ring->dropped, 1, __ATOMIC_RELAXED);
}

static __attribute__((noinline)) void record_span(uint32_t recording, enum span_entry_kind kind,
                                                  const char *name)
{
    if (!name)
        return;
    if (self.is_writing) {
        bool has_ring = self.writer && self.writer->ring;
        __atomic_add_fetch(has_ring ? &self.writer->ring->dropped : &self.dropped_without_ring, 1,
                           __ATOMIC_RELAXED);
        return;
    }
    self.is_writing = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (self.recording != recording)
        join(recording);
    if (self.writer && self.writer->ring)
        write_span(self.writer, kind, name);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self.is_writing = false;
}

void bareperf_span_begin(const char *name)
{
    uint32_t recording = LOAD(recorder.recording, ACQUIRE);
    if (__builtin_expect(recording != 0, 0))
        record_span(recording, SPAN_ENTRY_BEGIN, name);
}

void bareperf_span_end(const char *name)
{
    uint32_t recording = LOAD(recorder.recording, ACQUIRE);
    if (__builtin_expect(recording != 0, 0))
        record_span(recording, SPAN_ENTRY_END, name);
}

/* The rings are the parent's, and of its threads only this one is left. */
static void start_afresh_in_child(void)
{
    for (struct writer *writer = writers; writer; writer = writer->next) {
        drop_ring(writer);
        writer->is_taken = writer == self.writer;
    }
    self.recording = 0;
}

__attribute__((constructor)) static void find_recorder(void)
{
    has_writer_key = pthread_key_create(&writer_key, leave_writer) == 0;
    pthread_atfork(NULL, NULL, start_afresh_in_child);
    const char *address = secure_getenv(SPAN_VARIABLE);
    if (!address || LOAD(recorder.recording, RELAXED))
        return;
    memcpy(recorder.address, address, strnlen(address, sizeof recorder.address - 1));
    STORE(recorder.recording, 1, RELEASE);
}
