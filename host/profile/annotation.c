#include "profile/annotation.h"

#include "base/sort.h"
#include "base/text.h"
#include "profile/source_file.h"
#include "symbol/binary.h"
#include "symbol/disassembly/disassembler.h"
#include "symbol/plt.h"
#include "symbol/symbol_table.h"

#include <inttypes.h>

enum {
    LARGEST_FUNCTION = 4 << 20
};

struct jump {
    uint64_t target;
    uint32_t instruction;
};

struct annotator {
    struct annotation *result;
    struct symbolizer *symbolizer;
    uint32_t object; /* in the recording */
    struct binary *binary;
    enum x86_syntax syntax;
    bool with_code;
    bool is_jit;           /* so what another address held depends on the time */
    const spot_list *hits; /* by offset */
    VEC(struct jump) jumps;
};

static void add_note(struct annotation *annotation, const char *what, const char *why)
{
    vec_push(&annotation->notes, names_format(&annotation->names, "%s: %s", what, why));
}

static spot_list gather_hits(const struct row_table *table, const struct frame *wanted)
{
    spot_list hits = {0};
    const struct profile *profile = table->profile;
    bool *admitted = filter_admitted_stacks(&table->query.filter, profile);
    vec_each(spot, &profile->spots) {
        const struct frame *frame = profile_leaf(profile, profile_real_stack(profile, spot->stack));
        const struct context *context = &profile->contexts.items[spot->context];
        if (frame->function != wanted->function || frame->object != wanted->object ||
            context->event != table->query.event || (admitted && !admitted[spot->stack]) ||
            !filter_admits_context(&table->query.filter, context))
            continue;
        vec_push(&hits, *spot);
    }
    free(admitted);
    vec_sort_by(&hits, offset);
    return hits;
}

static struct annotated_instruction *add_instruction(struct annotation *annotation,
                                                     uint64_t address)
{
    vec_push(&annotation->instructions,
             (struct annotated_instruction){.address = address, .line = NO_ID, .target = NO_ID});
    return vec_last(&annotation->instructions);
}

static void add_hit(struct annotation *annotation, size_t instruction, const struct spot *hit)
{
    total_add(&annotation->instructions.items[instruction].total, hit->total);
    vec_push(&annotation->instruction_of_spot, (uint32_t)instruction);
}

static void list_hits_alone(struct annotator *self)
{
    struct annotated_instruction *last = NULL;
    self->result->instructions.count = self->result->instruction_of_spot.count = 0;
    vec_each(hit, self->hits) {
        uint64_t address;
        if (!self->binary || !binary_address(self->binary, hit->offset, &address))
            address = hit->offset;
        if (!last || last->address != address)
            last = add_instruction(self->result, address);
        add_hit(self->result, self->result->instructions.count - 1, hit);
    }
}

/* As objdump does: "# 4018 <table+0x8>". A slot that the loader fills goes by what it will hold. */
static void write_data_comment(struct annotator *self, uint64_t address, struct out *text)
{
    out_format(text, " # %" PRIx64, address);
    if (self->is_jit)
        return;
    struct extent holder;
    if (!binary_variable(self->binary, address, &holder) &&
        !binary_function(self->binary, address, &holder))
        holder =
            (struct extent){address, .name = plt_slot_symbol(binary_file(self->binary), address)};
    if (!holder.name)
        return;
    struct out plain = {0};
    bool is_mangled = symbolizer_demangles(self->symbolizer) && demangle(holder.name, &plain);
    out_format(text, " <%s", is_mangled ? out_string(&plain) : holder.name);
    out_abandon(&plain);
    if (address != holder.start)
        out_format(text, "+0x%" PRIx64, address - holder.start);
    out_text(text, ">");
}

static struct error *disassemble(struct annotator *self, struct disassembler *disassembler,
                                 struct extent extent)
{
    struct bytes code = elf_file_loaded(binary_file(self->binary), extent.start);
    if (code.size < extent.end - extent.start)
        return error_new("%s does not hold its code", binary_file(self->binary)->path);
    if (extent.end - extent.start > LARGEST_FUNCTION)
        return error_new("it is larger than %d MB", LARGEST_FUNCTION >> 20);
    struct out text = {0};
    for (uint64_t address = extent.start; address < extent.end; text.size = 0) {
        struct bytes rest = {code.data + (address - extent.start), extent.end - address};
        enum code_kind kind = binary_code_kind(self->binary, address);
        bool is_word = address % 4 == 0 && binary_code_kind(self->binary, address + 2) == kind;
        struct decoded decoded =
            kind == CODE_DATA
                ? disassembler_decode_data(rest, is_word ? 4 : 2, &text)
                : disassembler_decode(disassembler, rest, address, kind == CODE_THUMB, &text);
        if (decoded.has_data)
            write_data_comment(self, decoded.data, &text);
        if (decoded.has_target)
            vec_push(&self->jumps,
                     (struct jump){decoded.target, (uint32_t)self->result->instructions.count});
        add_instruction(self->result, address)->text =
            arena_copy(&self->result->names.arena, text.data, text.size);
        address += decoded.size;
    }
    out_abandon(&text);
    return NULL;
}

/* A C++ function's cold part and its clones go by its name, so there may be several extents. */
static struct error *disassemble_hits(struct annotator *self, struct disassembler *disassembler)
{
    struct extent extent = {0};
    vec_each(hit, self->hits) {
        uint64_t address;
        uint64_t start;
        if (!binary_address(self->binary, hit->offset, &address) ||
            !binary_address(self->binary, hit->function_start, &start) || address < extent.start)
            return error_new("its addresses are not in %s", binary_file(self->binary)->path);
        if (address >= extent.end) {
            uint64_t earlier_end = extent.end;
            if (!binary_function(self->binary, address, &extent) || extent.start != start)
                return error_new("no symbol says where it starts and ends");
            extent.start = MAX(extent.start, earlier_end);
            TRY(disassemble(self, disassembler, extent));
        }
        add_hit(self->result, vec_rank(&self->result->instructions, address) - 1, hit);
    }
    return NULL;
}

/* Only where samples fell, and without text. */
static struct error *list_addresses(struct annotator *self)
{
    list_hits_alone(self);
    vec_each(instruction, &self->result->instructions) {
        if (!binary_address(self->binary, instruction->address, &instruction->address))
            return error_new("its addresses are not in %s", binary_file(self->binary)->path);
    }
    return NULL;
}

static struct error *add_code(struct annotator *self)
{
    const char *why = "its addresses are in no map that the recording lists";
    if (self->symbolizer)
        self->binary = symbolizer_binary(self->symbolizer, self->object, &why);
    if (!self->binary)
        return error_new("%s", why ? why : "there is no file that holds it");
    if (!self->with_code)
        return list_addresses(self);
    const struct elf_file *file = binary_file(self->binary);
    if (file->is_big_endian && file->arch == ARCH_ARM)
        return error_new("big-endian ARM code is not supported");
    struct disassembler *disassembler;
    TRY(disassembler_new(file->arch, self->syntax, &disassembler));
    struct error *error = disassemble_hits(self, disassembler);
    disassembler_free(disassembler);
    return error;
}

static void follow_jumps(struct annotator *self)
{
    struct annotated_instruction *instructions = self->result->instructions.items;
    vec_each(jump, &self->jumps) {
        size_t rank = vec_rank(&self->result->instructions, jump->target);
        struct code_place place = {0};
        if (rank && instructions[rank - 1].address == jump->target) {
            instructions[jump->instruction].target = (uint32_t)rank - 1;
            instructions[rank - 1].is_target = true;
        } else if (!self->is_jit && binary_offset(self->binary, jump->target, &place.offset)) {
            symbolizer_resolve(self->symbolizer, self->object, 0, &place, 1);
            instructions[jump->instruction].callee = place.frame ? place.frame->function : NULL;
        }
    }
}

static void find_lines(struct annotator *self)
{
    struct annotation *result = self->result;
    size_t count = result->instructions.count;
    struct code_place *places = mem_array(struct code_place, count);
    for (size_t i = 0; i < count; i++)
        binary_offset(self->binary, result->instructions.items[i].address, &places[i].offset);
    symbolizer_resolve(self->symbolizer, self->object, WANT_LINES | WANT_INLINES, places, count);
    const char *last_file = NULL;
    struct annotated_line line = {0};
    for (size_t i = 0; i < count; i++) {
        struct annotated_instruction *instruction = &result->instructions.items[i];
        const struct source_frame *frame = places[i].frame;
        if (!frame || !frame->file || !frame->line)
            continue;
        if (frame->file != last_file)
            line.file = names_add(&result->names, last_file = frame->file);
        line.number = frame->line;
        instruction->line =
            table_intern(&result->lines, &line, offsetof(struct annotated_line, text));
        instruction->inlined_from = frame->inlined_into ? frame->function : NULL;
        total_add(&result->lines.items[instruction->line].total, instruction->total);
    }
    free(places);
    if (!result->lines.count)
        add_note(result, "no source lines", "build with -g, or install the debug symbols");
}

static void read_lines_of(struct annotation *result, const char *path, const char *source_folder)
{
    struct source_file file;
    struct error *error = source_file_read(&file, path, source_folder, result->archive);
    if (error) {
        add_note(result, error->message, "--source-dir says where the sources are");
        error_free(error);
        return;
    }
    if (result->built && file.changed > result->built)
        add_note(result, text_base_name(path), "changed since the build, so lines may not match");
    vec_each(line, &result->lines) {
        if (line->file == path && line->number <= file.lines.count)
            line->text = names_add(&result->names, file.lines.items[line->number - 1]);
    }
    source_file_free(&file);
}

static void read_sources(struct annotation *result, const char *source_folder)
{
    struct names files = {0};
    vec_each(line, &result->lines) {
        size_t known = files.texts.count;
        if (names_id(&files, line->file, strlen(line->file)) == known)
            read_lines_of(result, line->file, source_folder);
    }
    names_free(&files);
}

void annotation_of_spots(struct annotation *annotation, const struct profile *profile,
                         const struct frame *frame, const spot_list *spots, enum x86_syntax syntax,
                         bool with_code)
{
    const struct profile_object *object = &profile->objects.items[frame->object];
    *annotation = (struct annotation){
        .name = frame->name, .function = frame->function, .object = object->name};
    if (!spots->count)
        return;
    vec_each(spot, spots)
        total_add(&annotation->total, spot->total);
    struct annotator self = {.result = annotation,
                             .object = object->id,
                             .is_jit = object->kind == OBJECT_JIT,
                             .syntax = syntax,
                             .with_code = with_code,
                             .hits = spots};
    if (object->source != NO_ID)
        self.symbolizer = profile->sources->items[object->source].symbolizer;
    struct error *error = add_code(&self);
    if (error) {
        add_note(annotation, "no disassembly", error->message);
        error_free(error);
        list_hits_alone(&self);
    } else {
        follow_jumps(&self);
    }
    if (self.binary) {
        annotation->built = binary_file(self.binary)->status.st_mtime;
        annotation->archive = symbolizer_options(self.symbolizer)->archive;
        find_lines(&self);
    }
    vec_free(&self.jumps);
}

void annotation_build(struct annotation *annotation, const struct row_table *table,
                      const struct frame *frame, const char *source_folder, enum x86_syntax syntax)
{
    spot_list hits = gather_hits(table, frame);
    annotation_of_spots(annotation, table->profile, frame, &hits, syntax, true);
    annotation->event = table->profile->events.items[table->query.event].about;
    annotation->event_total = table->total;
    read_sources(annotation, source_folder);
    vec_free(&hits);
}

void annotation_free(struct annotation *annotation)
{
    vec_free(&annotation->instructions);
    table_free(&annotation->lines);
    vec_free(&annotation->notes);
    vec_free(&annotation->instruction_of_spot);
    names_free(&annotation->names);
}
