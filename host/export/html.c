#include "base/notice.h"
#include "export/export.h"
#include "profile/timing/timing.h"
#include "view/html/page.h"

/* The page is worth having without its contended lines, so a failure is only a warning. */
static bool find_contention(const struct source *source, struct c2c_report *report)
{
    if (c2c_method_of(source->recording) == METHOD_NONE)
        return false;
    struct error *error = c2c_report_build(report, source, &C2C_DEFAULT_OPTIONS);
    if (!error)
        return true;
    notice_warning("the page has no contended cache lines: %s", error->message);
    error_free(error);
    c2c_report_free(report);
    return false;
}

static void write_page(const struct export_job *job, const struct timing *timing, struct out *out)
{
    const source_list *sources = job->profile->sources;
    struct c2c_report contention;
    bool has_contention = sources->count == 1 && find_contention(sources->items, &contention);
    html_write_page(&(struct html_page){.profile = job->profile,
                                        .timing = timing,
                                        .filter = job->filter,
                                        .event = job->event,
                                        .weighs_samples = job->weighs_samples,
                                        .title = job->title,
                                        .warnings = job->warnings,
                                        .contention = has_contention ? &contention : NULL,
                                        .options = job->page},
                    out);
    if (has_contention)
        c2c_report_free(&contention);
}

struct error *export_html(const struct export_job *job, struct out *out)
{
    struct timing timing;
    struct error *error = timing_build(&timing, job->profile->sources,
                                       &(struct timing_options){.filter = *job->filter,
                                                                .worst_count = USUAL_WORST_COUNT,
                                                                .with_inlines = job->with_inlines,
                                                                .keeps_episodes = true});
    if (!error)
        write_page(job, &timing, out);
    timing_free(&timing);
    return error;
}
