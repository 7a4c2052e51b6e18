#include "record/output.h"

#include "base/text.h"
#include "base/unfinished.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct error *output_open(struct output *output, const char *name)
{
    *output = (struct output){.name = name ? name : "perf.data", .file = -1};
    struct stat status;
    if (text_equals(output->name, "-")) {
        if (isatty(STDOUT_FILENO))
            return error_usage("a recording is binary, so it is not written to a terminal");
        *output = (struct output){"standard output", STDOUT_FILENO, .is_stream = true};
    } else if (stat(output->name, &status) == 0 && !S_ISREG(status.st_mode)) {
        output->is_stream = true;
        output->file = open(output->name, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    } else {
        output->path = realpath(output->name, NULL); /* a link stays a link */
        output->has_predecessor = output->path != NULL;
        if (!output->path)
            output->path = mem_string(output->name);
        output->temporary_path = mem_format("%s.XXXXXX", output->path);
        output->unfinished = unfinished_add(output->temporary_path);
        output->file = mkostemp(output->temporary_path, O_CLOEXEC);
    }
    return output->file < 0 ? error_errno("cannot write %s", output->name) : NULL;
}

static struct error *set_predecessor_aside(const struct output *output)
{
    struct stat status;
    if (stat(output->path, &status) != 0 || status.st_size == 0)
        return NULL;
    char *old_path = mem_format("%s.old", output->path);
    struct error *error = rename(output->path, old_path) == 0
                              ? NULL
                              : error_errno("cannot rename %s to %s", output->path, old_path);
    free(old_path);
    return error;
}

struct error *output_publish(struct output *output)
{
    if (!output->temporary_path)
        return NULL;
    unfinished_drop(output->unfinished);
    output->unfinished = NULL;
    struct error *error = set_predecessor_aside(output);
    if (!error && rename(output->temporary_path, output->path) != 0)
        error = error_errno("cannot write %s", output->name);
    error = error_within(error, "the recording is left as %s", output->temporary_path);
    free(output->temporary_path);
    output->temporary_path = NULL;
    return error;
}

struct error *output_close(struct output *output)
{
    struct error *error = NULL;
    if (output->file >= 0 && output->temporary_path)
        unlink(output->temporary_path);
    if (output->file >= 0 && output->file != STDOUT_FILENO && close(output->file) != 0)
        error = error_errno("cannot write %s", output->name);
    unfinished_drop(output->unfinished);
    free(output->path);
    free(output->temporary_path);
    return error;
}
