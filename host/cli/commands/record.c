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

struct request {
    struct measure_options options;
    struct board_setup board;
};

#define AT(member) FLAG_AT(struct request, member)

static const struct flag flags[] = {
    {0, "elf", "FILE", flag_text, AT(board.link.elf_path),
     "for --gdb: the firmware, whose symbols lead to the buffer"},
    {0, "until-stop", NULL, flag_true, AT(board.ends_at_stop),
     "end when the firmware stops its measurement"},
    {0},
};

static struct error *run(char **words, int *status)
{
    struct request request = {0};
    char **operands;
    struct error *error = flags_parse(&record_command, &request, words, &operands);
    if (!error)
        error = record(&request.options, &request.board, operands, status);
    measure_options_free(&request.options);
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
    .flags = FLAG_GROUPS(MEASURE_RECORD_FLAGS(AT(options)), {board_console_flags, AT(board.link)},
                         {board_debugger_flags, AT(board.link)}, {flags, WHOLE}),
    .run = run,
};
