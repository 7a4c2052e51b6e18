#include "targets.h"

const struct fuzz_target fuzz_targets[] = {
    {"perf_data", fuzz_perf_data},
    {"stream", fuzz_stream},
    {"classic", fuzz_classic},
    {"perf_script", fuzz_perf_script},
    {"folded", fuzz_folded},
    {"archive", fuzz_archive},
    {"pprof", fuzz_pprof},
    {"jit_dump", fuzz_jit_dump},
    {"zephyr", fuzz_zephyr},
    {"console", fuzz_console},
    {"listing", fuzz_listing},
    {"line_table", fuzz_line_table},
    {"call_frames", fuzz_call_frames},
    {"go_table", fuzz_go_table},
    {"embed", fuzz_embed},
    {"gdb", fuzz_gdb},
    {"gdb_cores", fuzz_gdb_cores},
    {"openocd", fuzz_openocd},
    {"swo", fuzz_swo},
    {"event_names", fuzz_event_names},
    {NULL, NULL},
};

const char *leaks_to_ignore(void) __asm__("__lsan_default_suppressions");

/* It forgets a few tokens when it gives up on a format. */
const char *leaks_to_ignore(void)
{
    return "leak:libtraceevent";
}
