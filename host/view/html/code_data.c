/*
 * The instructions and source lines of each function that has samples of its own. The hottest
 * functions are listed whole; of the rest, only the addresses and lines that were sampled.
 */
#include "base/sort.h"
#include "profile/annotation.h"
#include "profile/source_file.h"
#include "view/html/writer.h"

#include <inttypes.h>

enum {
    /* Disassembling takes most of an export's time, so more of it comes only on request. */
    USUAL_INSTRUCTIONS = 20000,
    INSTRUCTIONS_WITH_SOURCE = 300000,
    CONTEXT_LINES = 3, /* of source, around each line that has code */
};

struct listed_site {
    uint64_t offset;
    uint32_t id;
};

/* The sites of one function in one object. */
struct listing {
    uint32_t function, object; /* the key ends here */
    const struct frame *frame;
    double share; /* summed over the events */
    VEC(struct listed_site) sites;
};

struct used_file {
    const char *path; /* the key ends here */
    time_t built;
    struct archive *archive;
    id_list lines;
};

struct code_writer {
    struct page_writer *writer;
    const struct overview *overview;
    TABLE(struct listing) listings;
    TABLE(struct used_file) files;
    struct names paths;
    struct packed listing_rows, instruction_rows;
    uint32_t *instruction_of_site;
    size_t instruction_budget;
};

static uint32_t real_function(const struct overview *overview, const struct spot *site)
{
    const struct flame_node *nodes = overview->flame.nodes.items;
    const struct flame_node *node =
        &nodes[overview->node_order[overview_node(overview, site->context, site->stack)]];
    while (node->is_inlined && node->depth > 1)
        node = &nodes[node->parent];
    return node->function;
}

static int hottest_first(const void *left, const void *right)
{
    const struct listing *a = left;
    const struct listing *b = right;
    int order = COMPARE(b->share, a->share);
    return order ? order : COMPARE(a->sites.items[0].id, b->sites.items[0].id);
}

static void gather_listings(struct code_writer *self)
{
    const struct profile *profile = self->overview->profile;
    for (uint32_t id = 0; id < self->overview->sites.count; id++) {
        const struct spot *site = &self->overview->sites.items[id];
        const struct frame *frame = profile_leaf(profile, profile_real_stack(profile, site->stack));
        struct listing wanted = {real_function(self->overview, site), frame->object,
                                 .frame = frame};
        uint32_t index = table_intern(&self->listings, &wanted, offsetof(struct listing, frame));
        uint32_t event = profile->contexts.items[site->context].event;
        self->listings.items[index].share +=
            percent_of(site->total.period, profile->events.items[event].total.period);
        vec_push(&self->listings.items[index].sites, (struct listed_site){site->offset, id});
    }
    table_drop_index(&self->listings);
    vec_sort(&self->listings, hottest_first);
}

static uint32_t use_line(struct code_writer *self, const struct annotation *annotation,
                         const struct annotated_line *line)
{
    struct used_file wanted = {names_add(&self->paths, line->file), annotation->built,
                               .archive = annotation->archive};
    uint32_t file = table_intern(&self->files, &wanted, offsetof(struct used_file, built));
    id_list *lines = &self->files.items[file].lines;
    if (!lines->count || *vec_last(lines) != line->number)
        vec_push(lines, (uint32_t)line->number);
    return file;
}

static void add_instruction(struct code_writer *self, const struct annotation *annotation,
                            const struct annotated_instruction *instruction)
{
    const struct annotated_line *line =
        instruction->line == NO_ID ? NULL : &annotation->lines.items[instruction->line];
    packed_add_row(&self->instruction_rows,
                   instruction->address - annotation->instructions.items[0].address,
                   page_text_id(self->writer, instruction->text),
                   page_text_id(self->writer, instruction->callee),
                   page_text_id(self->writer, instruction->inlined_from),
                   packed_optional(line ? use_line(self, annotation, line) : NO_ID),
                   line ? line->number : 0, instruction->is_target);
}

static void add_listing(struct code_writer *self, const struct listing *listing,
                        const struct annotation *annotation, bool is_whole)
{
    uint32_t first = (uint32_t)self->instruction_rows.row_count;
    vec_each(instruction, &annotation->instructions)
        add_instruction(self, annotation, instruction);
    for (size_t i = 0; i < listing->sites.count; i++)
        self->instruction_of_site[listing->sites.items[i].id] =
            first + annotation->instruction_of_spot.items[i];

    char *address = mem_format("0x%" PRIx64, annotation->instructions.items[0].address);
    char *note = mem_format(
        "%s%s%s",
        is_whole ? "" : "Only the hottest functions have their code here; annotate has this one's",
        !is_whole && annotation->notes.count ? "; " : "",
        annotation->notes.count ? annotation->notes.items[0] : "");
    packed_add_row(&self->listing_rows, listing->function, first,
                   page_text_id(self->writer, address), page_text_id(self->writer, note));
    free(address);
    free(note);
}

static void annotate(struct code_writer *self, struct listing *listing)
{
    vec_merge_sort_by(&listing->sites, offset);
    spot_list spots = {0};
    vec_each(site, &listing->sites)
        vec_push(&spots, self->overview->sites.items[site->id]);
    bool is_whole = self->instruction_rows.row_count < self->instruction_budget;
    struct annotation annotation;
    annotation_of_spots(&annotation, self->overview->profile, listing->frame, &spots, SYNTAX_ATT,
                        is_whole);
    add_listing(self, listing, &annotation, is_whole);
    annotation_free(&annotation);
    vec_free(&spots);
}

/* Only the lines near listed code go into the page. */
static void write_source(struct page_writer *writer, const struct used_file *used,
                         const char *folder)
{
    struct source_file file;
    struct error *error = source_file_read(&file, used->path, folder, used->archive);
    if (error) {
        char *note = mem_format("%s: --source-dir says where the sources are", error->message);
        page_write_text(writer, "note", note);
        free(note);
        error_free(error);
        return;
    }
    if (used->built && file.changed > used->built)
        page_write_text(writer, "note", "changed since the build, so lines may not match");
    bool *is_wanted = mem_array(bool, file.lines.count + 1);
    vec_each(line, &used->lines) {
        size_t last = MIN((size_t)*line + CONTEXT_LINES, file.lines.count);
        for (size_t near = MAX(*line, CONTEXT_LINES + 1) - CONTEXT_LINES; near <= last; near++)
            is_wanted[near] = true;
    }
    json_begin_array(&writer->json, "lines");
    for (size_t number = 1; number <= file.lines.count; number++) {
        if (!is_wanted[number])
            continue;
        json_begin_array(&writer->json, NULL);
        json_unsigned(&writer->json, NULL, number);
        page_write_text(writer, NULL, file.lines.items[number - 1]);
        json_end_array(&writer->json);
    }
    json_end_array(&writer->json);
    free(is_wanted);
    source_file_free(&file);
}

static void write_files(struct code_writer *self, const struct html_options *options)
{
    struct json *json = &self->writer->json;
    json_begin_array(json, "source_files");
    vec_each(file, &self->files) {
        json_break_line(json);
        json_begin_object(json, NULL);
        page_write_text(self->writer, "path", file->path);
        if (options->with_source)
            write_source(self->writer, file, options->source_folder);
        json_end_object(json);
        vec_free(&file->lines);
    }
    json_end_array(json);
}

uint32_t *page_write_code(struct page_writer *writer, const struct overview *overview,
                          const struct html_options *options)
{
    struct code_writer self = {
        .writer = writer,
        .overview = overview,
        .instruction_budget = options->with_source ? INSTRUCTIONS_WITH_SOURCE : USUAL_INSTRUCTIONS,
        .listing_rows.names = {"function", "first", "address", "note"},
        .instruction_rows.names = {"offset", "text", "callee", "inlined", "file", "line",
                                   "isTarget"},
        .instruction_of_site = mem_array(uint32_t, overview->sites.count),
    };
    gather_listings(&self);
    vec_each(listing, &self.listings) {
        annotate(&self, listing);
        vec_free(&listing->sites);
    }
    packed_finish(&self.listing_rows, &writer->json, "listings");
    packed_finish(&self.instruction_rows, &writer->json, "instructions");
    write_files(&self, options);
    table_free(&self.listings);
    table_free(&self.files);
    names_free(&self.paths);
    return self.instruction_of_site;
}
