#include "cli/board.h"
#include "cli/measure_flags.h"
#include "record/board/board.h"
#include "record/run/recorder.h"

extern const struct command record_command;

static struct error *record(struct measure_options *options, const struct board_setup *board,
                            char **operands, int *status)
{
    if (link_is_chosen(&board->link) || board->link.elf_path || board->ends_at_stop) {
        TRY(board_check(options, operands));
        return board_record(board, options, status);
    }
    TRY(measure_check(options, operands));
    return recorder_run(&(struct recorder_setup){.options = options}, status);
}

static struct error *run(char **words, int *status)
{
    struct measure_options options = {0};
    struct board_setup board = {0};
    flag_list flags = {0};
    measure_add_record_flags(&options, &flags);
    board_add_console_flags(&board.link, &flags);
    board_add_debugger_flags(&board.link, &flags);
    flags_add(&flags,
              {0, "elf", "FILE", flag_text, &board.link.elf_path,
               "for --gdb: the firmware, whose symbols lead to the buffer"},
              {0, "until-stop", NULL, flag_true, &board.ends_at_stop,
               "end when the firmware stops its measurement"});
    char **operands;
    struct error *error = flags_parse(&record_command, &flags, words, &operands);
    if (!error)
        error = record(&options, &board, operands, status);
    measure_options_free(&options);
    return error;
}

const struct command record_command = {
    .name = "record",
    .summary = "Sample a command, running tasks or a board into a file.",
    .details = "On Linux, the command is followed into all its threads and children, and the event "
               "is cycles, or cpu-clock on a machine without counters. With -P, -t or -a, a "
               "command only sets how long to record. Ctrl-C ends the recording and keeps it.\n"
               "The exit status is the command's. An earlier recording is kept, with .old after "
               "its name.",
    .operands = "[FLAGS] [--] [COMMAND...]",
    .examples = "bareperf record -g ./server --port 8080\n"
                "bareperf record -g -P 1234 --duration 10\n"
                "bareperf record --off-cpu make\n"
                "bareperf record --serial /dev/ttyUSB0 --baud 921600\n"
                "bareperf record --gdb localhost:3333 --elf firmware.elf --duration 10",
    .runs_a_program = true,
    .run = run,
};
