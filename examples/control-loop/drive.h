/* A motor drive: the program that the demo profiles. Its control step is now and then late. */
#ifndef DRIVE_H
#define DRIVE_H

#include "kernel.h"

#define CONTROL_STEP "control step"

/* The encoder and the flash memory share a bus. */
extern struct mutex bus_lock;

/* The worst that the control task has seen by its own readings of the board's clock. */
extern struct drive_records {
    uint32_t step, wake_up, wait;
} drive_records;

void drive_spawn_tasks(void);

#endif
