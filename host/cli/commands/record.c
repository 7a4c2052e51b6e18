#include "cli/board.h"
#include "cli/measure_flags.h"
#include "cli/open_page.h"
#include "record/halt/emulator.h"
#include "record/sources.h"

extern const struct command record_command;

struct request {
    struct measure_options options;
    struct link_options link;
    bool opens_page;
};

static struct error *record(struct request *request, char **operands, int *status)
{
    bool is_on_board = link_is_chosen(&request->link);
    if (request->options.ends_at_stop && !is_on_board)
        return error_usage("--until-stop needs a board on exactly one link");
    if (request->link.wants_qemu && operands && *operands) {
        request->link.emulator = operands;
        operands = NULL;
    }
    TRY((is_on_board ? board_check : measure_check)(&request->options, operands));
    if (request->opens_page)
        TRY(open_page_check(request->options.output));
    struct live_source *source;
    TRY(source_open(&(struct source_setup){.options = &request->options}, &request->link, &source));
    TRY(source_run(source, status));
    const char *elf_path = request->link.elf_path;
    if (!elf_path && request->link.emulator)
        elf_path = emulator_image(request->link.emulator);
    return request->opens_page ? open_page(request->options.output, elf_path) : NULL;
}

static struct error *set_exact_heap(void *target, const char *value)
{
    (void)value;
    struct measure_options *options = target;
    options->wants_heap = options->is_heap_exact = true;
    return NULL;
}

#define AT(member) FLAG_AT(struct request, member)

static const struct flag flags[] = {
    {0, "heap", NULL, flag_true, AT(options.wants_heap),
     "record who allocates and holds memory; with -g, -e or -F, take samples as well"},
    {0, "heap-exact", NULL, set_exact_heap, AT(options),
     "the same, but of every allocation, which is slower and gives no estimates"},
    {0, "elf", "FILE", flag_text, AT(link.elf_path),
     "for a debugger or an emulator: the firmware that runs"},
    {0, "qemu", NULL, flag_true, AT(link.wants_qemu),
     "the command is a QEMU, whose firmware is sampled by halting"},
    {0, "ignore-build-id", NULL, flag_true, AT(link.ignores_build_id),
     "sample by halting even if --elf is not what the target holds"},
    {0, "until-stop", NULL, flag_true, AT(options.ends_at_stop),
     "end when the firmware stops its measurement"},
    {0, "open", NULL, flag_true, AT(opens_page), "then write its page, and open that in a browser"},
    {0},
};

static struct error *run(char **words, int *status)
{
    struct request request = {0};
    char **operands;
    text_list typed = measure_keep_words(record_command.name, words);
    struct error *error = flags_parse(&record_command, &request, words, &operands);
    if (!error)
        error = record(&request, operands, status);
    measure_tell_meant_command(&request.options, &typed);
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
                "bareperf record --heap ./server\n"
                "bareperf record --timeline ./server\n"
                "bareperf record --serial /dev/ttyUSB0 --baud 921600\n"
                "bareperf record --gdb localhost:3333 --elf firmware.elf -g --duration 10\n"
                "bareperf record -g --qemu -- qemu-system-arm -M mps2-an385 -kernel firmware.elf",
    .runs_a_program = true,
    .flags = FLAG_GROUPS(MEASURE_RECORD_FLAGS(AT(options)), {board_console_flags, AT(link)},
                         {board_debugger_flags, AT(link)}, {flags, WHOLE}),
    .run = run,
};
