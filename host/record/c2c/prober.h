/*
 * Watches the clock samples as they are recorded, and adds what they cannot show: see
 * access/probe_events.h. Where traps are refused, it does without them.
 */
#ifndef BAREPERF_RECORD_C2C_PROBER_H
#define BAREPERF_RECORD_C2C_PROBER_H

#include "record/run/recorder.h"

/* Like recorder_run(), for the events of clock_events_add(). */
struct error *prober_record(struct recorder_setup setup, bool uses_traps, int *command_status);

#endif
