/*
 * For formats that can only be parsed from the start: open() parses once, and keeps the samples in
 * a temporary file, from which slices are then read.
 */
#ifndef BAREPERF_READ_CONVERTED_H
#define BAREPERF_READ_CONVERTED_H

#include "read/recording.h"

/* How our own exports mark a stack that lacks its root. */
#define CUT_ROOT "[cut]"

typedef VEC(uint64_t) address_list;

struct converter;
typedef struct error *converter_parser(struct converter *converter, struct recording *recording);

/*
 * A reader's open(): runs `parse`, and then replaces the recording's input. Losses are unknown,
 * unless `parse` finds them counted.
 */
struct error *converted_open(struct recording *recording, converter_parser *parse);
/* A reader's read_slice() and close(). */
struct error *converted_read_slice(const struct recording *recording, size_t slice,
                                   struct sink *sink);
void converted_close(void *reader_state);

/* Keeps the members from `event` to `stack_end`, and the payload. */
void converter_add(struct converter *converter, const struct sample *sample);
/* The frame's index in recording.given_frames. Its function is copied. */
uint32_t converter_frame(struct converter *converter, const struct given_frame *frame);
/*
 * The object of an unnamed frame that the text puts in none: the kernel, or the program that the
 * user may name, if the address is absolute. Else NO_ID.
 */
uint32_t converter_object_at(struct converter *converter, uint64_t address, bool is_absolute);

/* A sample that has none of the optional fields. */
static inline struct sample converter_blank_sample(void)
{
    return (struct sample){.pid = NO_ID, .tid = NO_ID, .cpu = NO_ID, .period = 1};
}

#endif
