/* A leak, a peak, churn, a failure and a deep stack, each in a function of its own. */
#ifndef PLANTED_H
#define PLANTED_H

#include <stddef.h>

#ifndef ALLOCATE
#define ALLOCATE malloc
#define RELEASE free
#endif
void *ALLOCATE(size_t size);
void RELEASE(void *block);

/* The image provides this, from its allocator's own figures. */
size_t heap_bytes_in_use(void);

void plant_churn_and_leak(unsigned packets);
void plant_peak(void);
void plant_failure(void);
void plant_deep_stack(void);

/* Sends what the buffer holds, as text. */
void send_recording(void);
/* Prints the allocator's figures as lines of "truth NAME BYTES". */
void print_truth(void);
void print_figure(const char *name, size_t bytes);

#endif
