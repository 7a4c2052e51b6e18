#include "base/input.h"
#include "base/text.h"
#include "cli/analysis.h"
#include "symbol/build_id.h"
#include "symbol/elf_file.h"

#include <sys/stat.h>

extern const struct command buildid_list_command;

struct request {
    struct analysis analysis;
    bool wants_hits, wants_kernel;
};

#define AT(member) FLAG_AT(struct request, member)

static const struct flag flags[] = {
    {'i', "input", "FILE", flag_each_text, AT(analysis.paths),
     "a recording (perf.data), or an ELF file"},
    {'H', "with-hits", NULL, flag_true, AT(wants_hits), "only the files in which samples fell"},
    {'k', "kernel", NULL, flag_true, AT(wants_kernel), "the running kernel's instead"},
    {'f', "force", NULL, flag_ignored, NOWHERE, NULL},
    {0},
};

static struct error *write_own_id(struct out *out, const struct build_id *id, const char *owner)
{
    if (!id->size)
        return error_new("%s has no build id", owner);
    out_format(out, "%s\n", build_id_text(id).hex);
    return NULL;
}

static struct error *write_kernel(struct out *out)
{
    size_t size;
    char *notes = file_read_text("/sys/kernel/notes", &size);
    if (!notes)
        return error_errno("cannot read /sys/kernel/notes");
    struct build_id id = build_id_in_notes(cursor_over(notes, size, HOST_IS_BIG_ENDIAN));
    free(notes);
    return write_own_id(out, &id, "the running kernel");
}

/* One file may be several objects, as it is when two containers map it. */
static void write_object(struct out *out, const struct object *object, struct names *written)
{
    if (!object->build_id.size)
        return;
    char *line = mem_format("%s %s", build_id_text(&object->build_id).hex, object->path);
    size_t known = written->texts.count;
    names_add(written, line);
    if (written->texts.count > known) {
        out_inert(out, line);
        out_char(out, '\n');
    }
    free(line);
}

static struct error *write_recorded(struct out *out, struct request *request)
{
    struct analysis *analysis = &request->analysis;
    const struct profile *profile = &analysis->profile;
    TRY(analysis_open(analysis));
    struct names written = {0};
    if (!request->wants_hits) {
        vec_each(source, &analysis->sources) {
            vec_each(object, &source->recording->history.objects)
                write_object(out, object, &written);
        }
    } else {
        TRY(profile_build(&analysis->profile, &analysis->sources,
                          &(struct profile_options){.leaves_only = true}));
        vec_each(tally, &profile->tallies) {
            const struct profile_object *hit =
                &profile->objects.items[profile_leaf(profile, tally->stack)->object];
            if (hit->source == NO_ID)
                continue;
            const struct history *history =
                &analysis->sources.items[hit->source].recording->history;
            write_object(out, &history->objects.items[hit->id], &written);
        }
    }
    names_free(&written);
    return NULL;
}

static struct error *write_ids(struct out *out, struct request *request)
{
    if (request->wants_kernel)
        return write_kernel(out);
    const text_list *paths = &request->analysis.paths;
    struct elf_file *file = NULL;
    struct stat about;
    if (paths->count == 1 && stat(paths->items[0], &about) == 0 && S_ISREG(about.st_mode))
        error_free(elf_file_open(paths->items[0], &file));
    if (!file)
        return write_recorded(out, request);
    struct build_id id = file->has_build_note ? file->build_id : (struct build_id){0};
    elf_file_close(file);
    return write_own_id(out, &id, paths->items[0]);
}

static struct error *list(struct request *request, char **words)
{
    TRY(flags_parse(&buildid_list_command, request, words, NULL));
    struct out out;
    TRY(out_open(&out, NULL));
    struct error *error = write_ids(&out, request);
    return error_first(error, out_close(&out));
}

static struct error *run(char **words, int *status)
{
    (void)status;
    struct request request = {0};
    struct error *error = list(&request, words);
    analysis_free(&request.analysis);
    return error;
}

const struct command buildid_list_command = {
    .name = "buildid-list",
    .summary = "List the build ids of a recording's programs and libraries.",
    .operands = "[FLAGS]",
    .examples = "bareperf buildid-list -i perf.data --with-hits\n"
                "bareperf buildid-list -i ./server",
    .flags = FLAG_GROUPS({flags, WHOLE}),
    .run = run,
};
