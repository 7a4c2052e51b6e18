/*
 * The Callgrind format. Readers sum a function's incoming calls for its inclusive cost, so a call
 * carries a sample only where the callee is not already on the stack, and tasks call the roots.
 */
#include "base/text.h"
#include "export/export.h"
#include "profile/functions.h"

#include <ctype.h>

struct function {
    const char *name, *object, *file;
    size_t last_visit;
};

/* Spent at one line of a function: in it, or else in a call. */
struct cost {
    uint32_t function, line;
    uint32_t callee; /* or NO_ID */
    struct total total;
};

/* Each kind of name is written once, and then stands as a number. */
enum name_kind {
    NAME_OBJECT,
    NAME_FILE,
    NAME_FUNCTION,
    NAME_KIND_COUNT,
};

struct writer {
    const struct export_job *job;
    struct out *out;
    struct function_index index;
    TABLE(struct function) functions; /* those of the index, then the tasks */
    TABLE(struct cost) costs;
    struct names written[NAME_KIND_COUNT];
};

static uint32_t add_function(struct writer *writer, const char *name, const char *object)
{
    struct function function = {.name = name, .object = object};
    return table_intern(&writer->functions, &function, offsetof(struct function, file));
}

static void add_cost(struct writer *writer, struct cost place, struct total total)
{
    uint32_t id = table_intern(&writer->costs, &place, offsetof(struct cost, callee) + 4);
    total_add(&writer->costs.items[id].total, total);
}

/* `visit` differs for each tally, and is not 0. */
static void add_tally(struct writer *writer, const struct tally *tally, const char *task,
                      size_t visit, id_list *frames)
{
    const struct profile *profile = writer->job->profile;
    struct cost place = {.function = add_function(writer, task, "[task]")};
    profile_stack_frames(profile, tally->stack, frames);
    for (size_t i = frames->count; i-- > 0;) {
        const struct frame *frame = &profile->frames.items[frames->items[i]];
        if (frame->is_inlined)
            continue;
        place.callee = writer->index.of_frame[frames->items[i]];
        struct function *callee = &writer->functions.items[place.callee];
        add_cost(writer, place, callee->last_visit == visit ? (struct total){0} : tally->total);
        callee->last_visit = visit;
        callee->file = callee->file ? callee->file : frame->file;
        place.function = place.callee;
        place.line = frame->file == callee->file ? frame->line : 0;
    }
    place.callee = NO_ID;
    add_cost(writer, place, tally->total);
}

static void write_name(struct writer *writer, const char *label, enum name_kind kind,
                       const char *name)
{
    size_t known = writer->written[kind].texts.count;
    uint32_t id = names_id(&writer->written[kind], name, strlen(name));
    out_format(writer->out, "%s=(%u)", label, id + 1);
    if (id == known) {
        out_char(writer->out, ' ');
        out_inert(writer->out, name[strspn(name, " ")] ? name : UNKNOWN_NAME);
    }
    out_char(writer->out, '\n');
}

static void write_function(struct writer *writer, uint32_t id, bool is_callee)
{
    const struct function *function = &writer->functions.items[id];
    bool is_task = id >= writer->index.first_frame.count;
    /*
     * Some readers tell functions apart by file alone, so the object stands in for a missing one.
     */
    const char *file = function->file ? function->file : function->object;
    write_name(writer, is_callee ? "cob" : "ob", NAME_OBJECT, function->object);
    write_name(writer, is_callee ? "cfi" : "fl", NAME_FILE,
               function->file || is_task ? file : text_base_name(file));
    write_name(writer, is_callee ? "cfn" : "fn", NAME_FUNCTION, function->name);
}

static void write_total(struct out *out, struct total total)
{
    out_format(out, " %ju %ju\n", (uintmax_t)total.period, (uintmax_t)total.samples);
}

static void write_header(const struct export_job *job, struct out *out)
{
    const struct profile_event *event = &job->profile->events.items[job->event];
    out_text(out, "# callgrind format\nversion: 1\ncreator: bareperf " BAREPERF_VERSION "\ncmd: ");
    out_inert(out, job->title);
    out_text(out, "\npositions: line\nevents: ");
    out_repeat(out, 'E', !isalpha((uint8_t)event->about.name[0]));
    for (const char *letter = event->about.name; *letter; letter++)
        out_repeat(out, *letter, isalnum((uint8_t)*letter) != 0);
    out_text(out, " Samples\nsummary:");
    write_total(out, event->total);
}

static int compare_costs(const void *left, const void *right)
{
    const struct cost *a = left;
    const struct cost *b = right;
    int order = COMPARE(id_pair(a->function, a->line), id_pair(b->function, b->line));
    return order ? order : COMPARE(a->callee, b->callee);
}

static void write_costs(struct writer *writer)
{
    vec_sort(&writer->costs, compare_costs);
    uint32_t function = NO_ID;
    vec_each(cost, &writer->costs) {
        if (cost->function != function) {
            function = cost->function;
            out_char(writer->out, '\n');
            write_function(writer, function, false);
        }
        if (cost->callee != NO_ID) {
            write_function(writer, cost->callee, true);
            /* Sampling does not count calls, and readers ignore a call that never happened. */
            out_format(writer->out, "calls=%ju 0\n", (uintmax_t)MAX(cost->total.samples, 1));
        }
        out_decimal(writer->out, cost->line, 0);
        write_total(writer->out, cost->total);
    }
}

struct error *export_callgrind(const struct export_job *job, struct out *out)
{
    const struct profile *profile = job->profile;
    struct writer writer = {.job = job, .out = out, .index = function_index_build(profile)};
    vec_each(first, &writer.index.first_frame) {
        const struct frame *frame = &profile->frames.items[*first];
        add_function(&writer, frame->function, profile->objects.items[frame->object].path);
    }
    id_list frames = {0};
    for (size_t i = 0; i < profile->tallies.count; i++) {
        const struct context *context = export_context(job, profile->tallies.items[i].context);
        if (context)
            add_tally(&writer, &profile->tallies.items[i], context->task, i + 1, &frames);
    }
    write_header(job, out);
    write_costs(&writer);

    vec_free(&frames);
    function_index_free(&writer.index);
    table_free(&writer.functions);
    table_free(&writer.costs);
    for (size_t kind = 0; kind < NAME_KIND_COUNT; kind++)
        names_free(&writer.written[kind]);
    return NULL;
}
