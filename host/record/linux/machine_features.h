/* What perf.data says of the machine that made it. */
#ifndef BAREPERF_RECORD_LINUX_MACHINE_FEATURES_H
#define BAREPERF_RECORD_LINUX_MACHINE_FEATURES_H

#include "write/writer.h"

machine_describer describe_this_machine;

#endif
