/* What reaches the target library from outside: a line of the shell, and writes to its device. */
#include "fuzz.h"

#include "bareperf_device.h"
#include "bareperf_port.h"
#include "bareperf_shell.h"
#include "port.h"

#include <string.h>

enum {
    MOST_NAPS = 3 /* then Ctrl-C is typed */
};

static unsigned naps;

/* Whatever was typed, the command echoes no control characters. */
static void check_line(const char *line)
{
    FUZZ_REQUIRE(*line && line[strlen(line) - 1] == '\n');
    for (; line[1]; line++)
        FUZZ_REQUIRE((unsigned char)*line >= ' ' || *line == '\t');
}

static void nap(uint32_t ms)
{
    naps++;
    port_run_for(ms);
}

static bool is_interrupted(void)
{
    return naps >= MOST_NAPS;
}

static const char *start_program(int count, const char *const *words)
{
    return strlen(words[count - 1]) % 4 ? NULL : "no such file";
}

static bool has_program_ended(bool waits, int *status)
{
    *status = 0;
    return waits || is_interrupted();
}

/* No file is touched. */
static const char *open_file(const char *path)
{
    return strlen(path) % 4 ? NULL : "read-only";
}

static const char *write_file(const void *bytes, size_t size)
{
    return ((const char *)bytes)[size - 1] % 8 ? NULL : "the disk is full";
}

static const char *close_file(bool keeps)
{
    (void)keeps;
    return NULL;
}

static void reset_library(void)
{
    (void)bareperf_stop();
    FUZZ_REQUIRE(LOS_PerfInit(NULL, 0) == LOS_OK);
    (void)LOS_PerfConfig(&(PerfConfigAttr){0}); /* refused, which leaves none in force */
}

/* Each line is one command. */
static bool fuzz_command_line(const uint8_t *data, size_t size)
{
    static const struct bareperf_shell_programs programs = {start_program, has_program_ended};
    static const struct bareperf_shell_files files = {NULL, open_file, write_file, close_file};
    struct bareperf_shell shell = {check_line, nap, is_interrupted, &programs, &files};
    bool is_done = false;
    reset_library();
    for (size_t at = 0, length; at < size; at += length + 1) {
        const uint8_t *end = memchr(data + at, '\n', size - at);
        length = end ? (size_t)(end - data) - at : size - at;
        char *line = strndup((const char *)data + at, length);
        FUZZ_REQUIRE(line);
        naps = 0;
        is_done = bareperf_command_line(&shell, line) == 0;
        free(line);
        port_run_for(1);
    }
    return is_done;
}

/* A configuration, then a byte for each operation on the device. */
static bool fuzz_device(const uint8_t *data, size_t size)
{
    reset_library();
    size_t written = size < sizeof(PerfConfigAttr) ? size : sizeof(PerfConfigAttr);
    bool is_configured = bareperf_device_write(data, written, NULL) == 0;
    for (const uint8_t *step = data + written; step < data + size && step < data + 400; step++) {
        size_t operand = *step / 4U;
        char *buffer = malloc(operand * 8 + 1);
        if (*step % 4 == 0)
            port_run_for((uint32_t)operand);
        else if (*step % 4 == 3)
            FUZZ_REQUIRE(bareperf_device_read(buffer, operand * 8 + 1, NULL) <=
                         (long)operand * 8 + 1);
        else
            (void)bareperf_device_ioctl(BAREPERF_DEVICE_START + *step % 4U - 1, operand);
        free(buffer);
    }
    return is_configured;
}

const struct fuzz_target fuzz_targets[] = {
    {"command_line", fuzz_command_line},
    {"device", fuzz_device},
    {NULL, NULL},
};
