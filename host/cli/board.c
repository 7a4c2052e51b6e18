#include "cli/board.h"

#include "cli/measure_flags.h"

#define AT(member) FLAG_AT(struct link_options, member)

const struct flag board_console_flags[] = {
    {0, "serial", "DEVICE", flag_text, AT(serial), "a board on this serial port"},
    {0, "baud", "RATE", flag_positive, AT(baud), "the port's rate, instead of 115200"},
    {0, "tcp", "HOST:PORT", flag_text, AT(tcp),
     "a board whose console or stream is at this TCP port"},
    {0, "patience", "SECONDS", flag_real, AT(patience_s),
     "how late the board's perf command may be, instead of a limit that follows its pace"},
    {0},
};

const struct flag board_debugger_flags[] = {
    {0, "gdb", "HOST:PORT", flag_text, AT(gdb),
     "a board behind this GDB server or serial probe; needs --elf or --buffer"},
    {0, "halt", NULL, flag_true, AT(wants_halts),
     "for --gdb: sample by halting, as is done for firmware without the library"},
    {0, "openocd", "HOST:PORT", flag_text, AT(openocd),
     "a board behind this Tcl port of OpenOCD, which is never halted"},
    {0, "pcsr", NULL, flag_true, AT(wants_pcsr),
     "for --openocd: sample the program counter even if the firmware has the library"},
    {0, "swo", "SOURCE", flag_text, AT(swo),
     "a Cortex-M's SWO trace, from a file, a serial device or HOST:PORT"},
    {0, "swo-clock", "HZ", flag_positive, AT(swo_clock), "the rate of the trace's timestamps"},
    {0, "swo-period", "CYCLES", flag_positive, AT(swo_period),
     "the cycles between the trace's PC samples"},
    {0, "swo-port", "N", flag_text, AT(swo_port),
     "record only the library's stream, from this stimulus port"},
    {0, "buffer", "ADDRESS", flag_number, AT(buffer_address),
     "for --gdb and --openocd: the value of the firmware's bareperf_rings"},
    {0},
};

struct error *board_check(struct measure_options *options, char **operands)
{
    const struct {
        bool is_given;
        const char *flag;
    } linux_flags[] = {
        {options->cpus.count != 0, "-C"},
        {options->omits_children, "--no-inherit"},
        {options->ring_bytes != 0, "-m"},
        {options->stack_bytes != 0, "--stack-size"},
        {options->compression_level != 0, "-z"},
        {options->wants_off_cpu, "--off-cpu"},
        {options->uses_timer, "--timer"},
        {options->choice.names.count != 0, "--name"},
        {options->choice.user != NULL, "-u"},
        {options->choice.cgroup != NULL, "-G"},
        {options->choice.has_children, "--with-children"},
        {options->filters.count != 0, "--filter"},
        {options->delay_ms != 0, "--delay"},
        {options->wants_branches, "-b"},
        {options->is_per_thread, "--per-thread"},
    };
    for (size_t i = 0; i < COUNT_OF(linux_flags); i++) {
        if (linux_flags[i].is_given)
            return error_usage("%s does not work on a board", linux_flags[i].flag);
    }
    options->command = operands && *operands ? operands : NULL;
    return NULL;
}
