#include "base/text.h"
#include "cli/flags.h"
#include "record/run/background.h"

extern const struct command read_command;

/* As LiteOS-A prints them: four to a line, each after a space, and one more newline. */
static struct error *print_hex(const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    struct out out;
    TRY(out_open(&out, NULL));
    for (size_t i = 0; i < size; i++) {
        char text[] = {' ', digits[bytes[i] >> 4], digits[bytes[i] & 0xf], '\n'};
        out_bytes(&out, text, i % 4 == 3 ? 4 : 3);
    }
    out_repeat(&out, '\n', size > 0);
    return out_close(&out);
}

static struct error *write_raw(const uint8_t *bytes, size_t size)
{
    struct out out;
    TRY(out_open(&out, NULL));
    out.failure = write_whole(out.file, bytes, size);
    return out_close(&out);
}

static const struct flag flags[] = {
    {0, "raw", NULL, flag_true, WHOLE, "write the bytes themselves, not hex"},
    {0},
};

static struct error *run(char **words, int *status)
{
    (void)status;
    bool is_raw = false;
    char **operands;
    TRY(flags_parse(&read_command, &is_raw, words, &operands));
    uint64_t limit = UINT64_MAX;
    if (operands[0] && (!text_to_number(operands[0], &limit) || operands[1]))
        return error_usage("read takes one number, the most bytes to print");

    struct background background;
    struct error *error = background_open(&background);
    if (!error)
        error = background_read(&background, limit, is_raw ? write_raw : print_hex);
    background_close(&background);
    return error;
}

const struct command read_command = {
    .name = "read",
    .summary = "Print, as hex, what start has recorded and nobody has read.",
    .operands = "[--raw] [BYTES]",
    .examples = "bareperf read 4096\n"
                "bareperf read | bareperf report -i -",
    .flags = FLAG_GROUPS({flags, WHOLE}),
    .run = run,
};
