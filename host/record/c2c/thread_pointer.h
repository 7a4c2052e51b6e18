/* Finds a running x86-64 thread's FS base, which no sample holds, without stopping the thread. */
#ifndef BAREPERF_RECORD_C2C_THREAD_POINTER_H
#define BAREPERF_RECORD_C2C_THREAD_POINTER_H

#include <stdint.h>

/* 0 unless the thread belongs to glibc, and this process may read its memory. */
uint64_t thread_pointer_of(uint32_t tid);

#endif
