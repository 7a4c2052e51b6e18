/* Writes perf.data, in its file form or its pipe form. */
#ifndef BAREPERF_WRITE_WRITER_H
#define BAREPERF_WRITE_WRITER_H

#include "base/vec.h"
#include "write/records.h"

struct written_event {
    const char *name;
    const char *tracepoint; /* as in struct linux_event */
    struct perf_event_attr attr;
    VEC(uint64_t) ids; /* what its records carry */
};

typedef VEC(struct written_event) written_event_list;

void written_events_free(written_event_list *events);

/* Appends the body of one enum perf_feature; nothing, if there is nothing to say. */
typedef void machine_describer(unsigned feature, const written_event_list *events,
                               struct out *body);

struct writer_setup {
    const written_event_list *events; /* must outlive the writer */
    /* Stays the caller's. With -1, the pipe form collects in the writer's `pending`. */
    int file;
    bool is_pipe_form;
    char *const *command_line;  /* ends with NULL; may be NULL */
    unsigned compression_level; /* only declared: the caller compresses */
    uint32_t section;
    machine_describer *describe_machine; /* or NULL */
    const char *foreign_arch;            /* without that, all that is known of the machine */
    uint32_t meant_pid;                  /* as in struct recording */
};

struct writer {
    struct record_sink sink;
    struct out pending; /* bytes not yet written; with no file, the caller takes them from here */
    uint64_t size;      /* bytes written */
    int failure;        /* errno of the write that failed, after which records are dropped */

    struct writer_setup setup;
    off_t origin;         /* where in the file the recording starts; negative for a pipe */
    uint64_t data_offset; /* from there to its first record of the kernel's */
    struct out build_ids;
    bool has_new_records;
};

/* Puts all that comes before the records in `pending`. */
void writer_begin(struct writer *writer, const struct writer_setup *setup);
/*
 * Ends a round of records and writes them. From then on they can be read, even if this process is
 * killed or the disk fills up.
 */
void writer_flush(struct writer *writer);
/* For the file form's table. Since Linux 5.12, maps carry their own build ids too. */
void writer_add_build_id(struct writer *writer, const char *path, bool is_kernel, const uint8_t *id,
                         size_t size);
/* Flushes, and ends the file form with its description of the machine. */
void writer_finish(struct writer *writer);
void writer_free(struct writer *writer);

#endif
