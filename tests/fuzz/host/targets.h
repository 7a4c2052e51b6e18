/* The targets for the command's parsers. */
#ifndef BAREPERF_TESTS_FUZZ_HOST_TARGETS_H
#define BAREPERF_TESTS_FUZZ_HOST_TARGETS_H

#include "base/error.h"
#include "fuzz.h"

typedef bool fuzz_function(const uint8_t *data, size_t size);

fuzz_function fuzz_archive, fuzz_jit_dump, fuzz_pprof;
fuzz_function fuzz_perf_data, fuzz_stream, fuzz_classic, fuzz_perf_script, fuzz_folded, fuzz_zephyr,
    fuzz_console;
fuzz_function fuzz_listing, fuzz_line_table, fuzz_call_frames, fuzz_go_table, fuzz_embed;
fuzz_function fuzz_gdb, fuzz_gdb_cores, fuzz_openocd, fuzz_swo, fuzz_event_names,
    fuzz_linux_configuration;

/* The path of a file that holds the bytes until the next call. */
const char *fuzz_file(const uint8_t *data, size_t size);

/* Frees the result of a call. */
static inline bool fuzz_succeeded(struct error *error)
{
    FUZZ_REQUIRE(!error || *error->message);
    bool is_success = !error;
    error_free(error);
    return is_success;
}

#endif
