#include "cli/board.h"

#include "cli/measure_flags.h"

void board_add_console_flags(struct link_options *link, flag_list *flags)
{
    flags_add(flags,
              {0, "serial", "DEVICE", flag_text, &link->serial, "a board on this serial port"},
              {0, "baud", "RATE", flag_positive, &link->baud, "the port's rate, instead of 115200"},
              {0, "tcp", "HOST:PORT", flag_text, &link->tcp,
               "a board whose console or stream is at this TCP port"});
}

void board_add_debugger_flags(struct link_options *link, flag_list *flags)
{
    flags_add(flags,
              {0, "gdb", "HOST:PORT", flag_text, &link->gdb,
               "a board whose buffer this GDB server can read; needs --elf or --buffer"},
              {0, "buffer", "ADDRESS", flag_number, &link->buffer_address,
               "for --gdb: the value of the firmware's bareperf_rings"});
}

struct error *board_check(struct measure_options *options, char **operands)
{
    const struct {
        bool is_given;
        const char *flag;
    } linux_flags[] = {
        {options->cpus.count != 0, "-C"},        {options->omits_children, "--no-inherit"},
        {options->ring_bytes != 0, "-m"},        {options->stack_bytes != 0, "--stack-size"},
        {options->compression_level != 0, "-z"}, {options->wants_off_cpu, "--off-cpu"},
        {options->uses_timer, "--timer"},
    };
    for (size_t i = 0; i < COUNT_OF(linux_flags); i++) {
        if (linux_flags[i].is_given)
            return error_usage("%s does not work on a board", linux_flags[i].flag);
    }
    options->command = operands && *operands ? operands : NULL;
    return NULL;
}
