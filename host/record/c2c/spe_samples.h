/* Turns an SPE trace into ordinary samples while recording, so the file needs no trace decoder. */
#ifndef BAREPERF_RECORD_C2C_SPE_SAMPLES_H
#define BAREPERF_RECORD_C2C_SPE_SAMPLES_H

#include "record/linux/event.h"

/* The kernel ends a piece of trace when its task leaves the CPU, so all of it is that task's. */
trace_decoder spe_send_samples;

#endif
