/* A vibration monitor: the program that the demo profiles. It knows nothing of the profiler. */
#ifndef MONITOR_H
#define MONITOR_H

/* Reads a block from the sensor, filters it and makes a telemetry line, which is returned.
 * The line lasts until the next call. */
const char *monitor_step(void);

#endif
