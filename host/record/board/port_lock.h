/* The lock files in /var/lock, by which minicom, cu and others keep off each other's ports. */
#ifndef BAREPERF_RECORD_BOARD_PORT_LOCK_H
#define BAREPERF_RECORD_BOARD_PORT_LOCK_H

#include "base/error.h"

struct port_lock;

/* Fails if a live process holds the device. `*lock` is NULL if no lock file can be made. */
struct error *port_lock_take(const char *device, struct port_lock **lock);
/* It takes NULL too. */
void port_lock_release(struct port_lock *lock);

#endif
