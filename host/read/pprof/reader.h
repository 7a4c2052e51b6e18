/* pprof's profile.proto, from Go, from our own export, and from other profilers. */
#ifndef BAREPERF_READ_PPROF_READER_H
#define BAREPERF_READ_PPROF_READER_H

#include "read/reader.h"

extern const struct reader pprof_reader;

#endif
