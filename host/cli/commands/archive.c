#include "export/archive.h"
#include "base/notice.h"
#include "base/text.h"
#include "cli/analysis.h"

#include <sys/stat.h>
#include <unistd.h>

extern const struct command archive_command;

struct request {
    struct analysis analysis;
    struct archive_job job;
    const char *output_path;
    char *default_path;
};

#define AT(member) FLAG_AT(struct request, member)

static const struct flag flags[] = {
    {'i', "input", "FILE", flag_each_text, AT(analysis.paths), "a recording (perf.data)"},
    {'o', "output", "FILE", flag_text, AT(output_path),
     "the archive, or - for a pipe (the recording's name, with .archive after it)"},
    {0, "with-source", NULL, flag_true, AT(job.packs_sources),
     "also pack the source files of the sampled lines"},
    {0, "source-dir", "DIR", flag_text, AT(job.source_folder), "look for those here first"},
    {0},
};

static struct error *open_recording(struct request *request)
{
    struct analysis *analysis = &request->analysis;
    if (analysis->paths.count > 1)
        return error_usage("an archive holds one recording; give -i once");
    if (request->output_path && text_equals(request->output_path, "-") && isatty(STDOUT_FILENO))
        return error_usage("an archive is binary, so it is not written to a terminal");
    TRY(analysis_open(analysis));
    const struct recording *recording = analysis->sources.items->recording;
    if (recording->archive)
        return error_new("%s is an archive already", recording->name);
    if (!recording->inode || text_equals(analysis->paths.items[0], "-"))
        return error_usage("archive reads the recording twice; save it to a file first");
    if (!request->output_path)
        request->output_path = request->default_path = mem_format("%s.archive", recording->name);
    return analysis_check_output(analysis, request->output_path);
}

static struct error *pack(struct request *request, char **words)
{
    struct analysis *analysis = &request->analysis;
    struct archive_job *job = &request->job;
    TRY(flags_parse(&archive_command, request, words, NULL));
    if (job->source_folder && !job->packs_sources)
        return error_usage("--source-dir is for --with-source");
    TRY(open_recording(request));
    TRY(analysis_load(analysis,
                      (struct profile_options){.with_inlines = true, .with_lines = true}));
    job->profile = &analysis->profile;

    umask(077); /* as for the recording, which may hold stack memory */
    struct out out;
    TRY(out_open(&out, request->output_path));
    struct error *error = export_archive(job, &out);
    if (error) {
        out_abandon(&out);
        return error;
    }
    TRY(out_close(&out));
    notice_note("packed the recording and %zu file%s into %s (%.2f MB)", job->file_count,
                job->file_count == 1 ? "" : "s", request->output_path,
                (double)job->packed_bytes / 1e6);
    return NULL;
}

static struct error *run(char **words, int *status)
{
    (void)status;
    struct request request = {0};
    struct error *error = pack(&request, words);
    analysis_free(&request.analysis);
    free(request.default_path);
    return error;
}

const struct command archive_command = {
    .name = "archive",
    .summary = "Pack a recording and its programs into one file that opens anywhere.",
    .details = "The archive holds the programs, libraries, debug files and lists of symbols that "
               "the recording's stacks go through. Every command takes it as -i FILE.",
    .operands = "[FLAGS]",
    .examples = "bareperf archive -i perf.data -o slow-query.archive\n"
                "bareperf archive -i firmware.data --elf firmware.elf --with-source",
    .flags = FLAG_GROUPS({flags, WHOLE}, {analysis_symbol_flags, AT(analysis)}),
    .run = run,
};
