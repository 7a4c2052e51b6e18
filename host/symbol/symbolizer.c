#include "symbol/symbolizer.h"

#include "base/text.h"
#include "symbol/file_search.h"
#include "symbol/given_files.h"
#include "symbol/jit_objects.h"
#include "symbol/jit_search.h"
#include "symbol/packed_files.h"
#include "symbol/roots.h"
#include "symbol/this_machine.h"

#include <pthread.h>
#include <unistd.h>

/* What has been found out about one object. */
struct subject {
    struct object object;
    pthread_mutex_t lock;

    bool has_searched;
    struct binary *binary;
    struct error *no_binary;
    bool is_overwritten; /* so the binary names nothing */

    /* Where names come from, if not from the binary. */
    const struct listing *listing;
    uint64_t listing_shift;       /* an address in the listing less the offset */
    struct listing *kept_listing; /* from the recording itself */
    struct listing *jit_map;
    off_t jit_map_size;

    size_t named_count, unnamed_count, outside_count; /* of the places asked about */
    struct names names;
    struct id_map plain_names; /* by the address of a mangled one: an id in `names` */
    struct arena frames;
    source_levels levels;
    struct out scratch;
};

struct symbolizer {
    const struct recording *recording;
    struct symbol_options options;
    struct given_files given;
    struct listing *listing; /* --symbols */

    pthread_mutex_t subjects_lock;
    VEC(struct subject *) subjects; /* by object; NULL until asked about */

    pthread_mutex_t kernel_lock;
    struct listing *kallsyms;
    struct error *no_kallsyms;
};

static bool takes_listing(const struct object *object)
{
    return object->kind == OBJECT_FIRMWARE || object->kind == OBJECT_KERNEL ||
           object->kind == OBJECT_LINKED;
}

/* Unless the user has named another, a listing from the archive counts as named, by `path`. */
static struct error *read_listing(const struct symbolizer *symbolizer, const char **path,
                                  const char *member, enum listing_kind kind,
                                  struct listing **listing)
{
    enum arch arch = symbolizer->recording->machine.arch;
    if (*path)
        return listing_read(*path, kind, arch, listing);
    struct bytes input;
    if (!archive_input(symbolizer->options.archive, member, &input))
        return NULL;
    *path = "the archive's listing";
    return listing_from_input(*path, input, kind, arch, listing);
}

static struct error *read_given_listings(struct symbolizer *symbolizer)
{
    struct symbol_options *options = &symbolizer->options;
    struct stat status;
    if (options->sysroot && stat(options->sysroot, &status) != 0)
        return error_errno("--sysroot %s", options->sysroot);
    TRY(read_listing(symbolizer, &options->kallsyms_path, PACKED_KALLSYMS, LISTING_KERNEL,
                     &symbolizer->kallsyms));
    return read_listing(symbolizer, &options->listing_path, PACKED_LISTING, LISTING_NM,
                        &symbolizer->listing);
}

struct error *symbolizer_new(const struct recording *recording,
                             const struct symbol_options *options, struct symbolizer **symbolizer)
{
    struct symbolizer *made = mem_new(struct symbolizer);
    made->recording = recording;
    made->options = *options;
    made->options.archive = recording->archive;
    made->options.may_download = recording->reader;
    pthread_mutex_init(&made->subjects_lock, NULL);
    pthread_mutex_init(&made->kernel_lock, NULL);
    struct error *error = given_files_open(&made->given, recording, &made->options);
    if (!error)
        error = read_given_listings(made);
    if (error)
        symbolizer_free(made);
    else
        *symbolizer = made;
    return error;
}

static void subject_free(struct subject *subject)
{
    if (!subject)
        return;
    binary_free(subject->binary);
    error_free(subject->no_binary);
    listing_free(subject->kept_listing);
    listing_free(subject->jit_map);
    names_free(&subject->names);
    id_map_free(&subject->plain_names);
    arena_free(&subject->frames);
    vec_free(&subject->levels);
    free(subject->scratch.data);
    pthread_mutex_destroy(&subject->lock);
    free(subject);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    vec_each(subject, &symbolizer->subjects)
        subject_free(*subject);
    vec_free(&symbolizer->subjects);
    given_files_close(&symbolizer->given);
    listing_free(symbolizer->listing);
    listing_free(symbolizer->kallsyms);
    error_free(symbolizer->no_kallsyms);
    pthread_mutex_destroy(&symbolizer->subjects_lock);
    pthread_mutex_destroy(&symbolizer->kernel_lock);
    free(symbolizer);
}

static struct subject *lock_subject(struct symbolizer *symbolizer, uint32_t object)
{
    pthread_mutex_lock(&symbolizer->subjects_lock);
    while (symbolizer->subjects.count <= object)
        vec_push(&symbolizer->subjects, NULL);
    struct subject *subject = symbolizer->subjects.items[object];
    if (!subject) {
        subject = symbolizer->subjects.items[object] = mem_new(struct subject);
        subject->object = symbolizer->recording->history.objects.items[object];
        pthread_mutex_init(&subject->lock, NULL);
    }
    pthread_mutex_unlock(&symbolizer->subjects_lock);
    pthread_mutex_lock(&subject->lock);
    return subject;
}

void symbolizer_add_jit_dumps(struct symbolizer *symbolizer, struct recording *recording)
{
    for (uint32_t id = 0; id < recording->history.objects.count; id++) {
        uint32_t added = NO_ID;
        struct binary *binary = jit_object_add(recording, &symbolizer->options, id, &added);
        if (!binary)
            continue;
        struct subject *subject = lock_subject(symbolizer, added);
        binary_free(subject->binary);
        subject->binary = binary;
        subject->has_searched = true;
        pthread_mutex_unlock(&subject->lock);
    }
}

static struct error *open_file(struct symbolizer *symbolizer, const struct object *object,
                               struct elf_file **file)
{
    if (object->kind == OBJECT_JIT || object->kind == OBJECT_DATA)
        return error_new("this memory has no file behind it");
    const struct elf_file *given = NULL;
    TRY(given_files_find(&symbolizer->given, object, &given));
    if (given && given->is_nameless) {
        *file = packed_elf_file(symbolizer->options.archive, PACKED_GIVEN, object);
        return *file ? NULL : error_new("%s cannot be unpacked", given->path);
    }
    if (given && !given->is_debug_only)
        return elf_file_open(given->path, file);
    /* A debug file holds no code, so the program itself is better, if it can be found. */
    struct error *error =
        search_object_file(symbolizer->recording, &symbolizer->options, object, file);
    if (!error || !given)
        return error;
    error_free(error);
    return elf_file_open(given->path, file);
}

static struct binary *find_binary(struct symbolizer *symbolizer, struct subject *subject)
{
    if (!subject->has_searched) {
        subject->has_searched = true;
        struct elf_file *file = NULL;
        subject->no_binary = open_file(symbolizer, &subject->object, &file);
        if (file)
            subject->binary = binary_new(file, &subject->object, &symbolizer->options);
    }
    return subject->binary;
}

struct binary *symbolizer_binary(struct symbolizer *symbolizer, uint32_t object,
                                 const char **why_or_null)
{
    struct subject *subject = lock_subject(symbolizer, object);
    struct binary *binary = find_binary(symbolizer, subject);
    if (!binary && why_or_null)
        *why_or_null = subject->no_binary->message;
    pthread_mutex_unlock(&subject->lock);
    return binary;
}

bool symbolizer_disown_overwritten(struct symbolizer *symbolizer)
{
    bool has_any = false;
    vec_each(slot, &symbolizer->subjects) {
        struct subject *subject = *slot;
        if (subject && subject->binary && elf_file_was_overwritten(binary_file(subject->binary)))
            subject->is_overwritten = has_any = true;
    }
    return has_any;
}

void symbolizer_release_pages(struct symbolizer *symbolizer)
{
    vec_each(slot, &symbolizer->subjects) {
        if (*slot && (*slot)->binary)
            binary_release_pages((*slot)->binary);
    }
}

static const struct listing *kernel_listing(struct symbolizer *symbolizer)
{
    pthread_mutex_lock(&symbolizer->kernel_lock);
    if (!symbolizer->kallsyms && !symbolizer->no_kallsyms)
        symbolizer->no_kallsyms = this_kernel_symbols(symbolizer->recording, &symbolizer->kallsyms);
    pthread_mutex_unlock(&symbolizer->kernel_lock);
    return symbolizer->kallsyms;
}

/* How far the kernel of a listing lay from the recorded one. */
static uint64_t shift_to(const struct listing *listing, const struct object *kernel)
{
    const struct symbol *anchor = kernel && kernel->anchor && kernel->load_address
                                      ? symbol_table_named(&listing->symbols, kernel->anchor)
                                      : NULL;
    return anchor ? anchor->start - kernel->load_address : 0;
}

/* A live program adds to its map, so a later call may find more. */
static void refresh_jit_map(struct symbolizer *symbolizer, struct subject *subject)
{
    if (subject->jit_map && symbolizer->options.archive)
        return;
    int map = search_jit_map(symbolizer->recording, &symbolizer->options, &subject->object);
    if (map < 0)
        return;
    struct stat status;
    if (fstat(map, &status) == 0 && status.st_size > subject->jit_map_size) {
        size_t size = (size_t)MIN(status.st_size, MAX_JIT_MAP_BYTES);
        char *text = mem_resize(NULL, size, 1);
        ssize_t got = read(map, text, size);
        listing_free(subject->jit_map);
        subject->jit_map =
            listing_parse(text, got > 0 ? (size_t)got : 0, LISTING_JIT, ARCH_UNKNOWN);
        subject->jit_map_size = status.st_size;
        subject->listing = subject->jit_map;
    }
    close(map);
}

/* Returns whether the recording lists the object's symbols itself. */
static bool use_kept_listing(const struct recording *recording, struct subject *subject)
{
    const struct object *object = &subject->object;
    vec_each(kept, &recording->listings) {
        if (!kept->text.size || !text_equals(kept->path, object->path))
            continue;
        char *text = memcpy(mem_resize(NULL, kept->text.size, 1), kept->text.data, kept->text.size);
        subject->listing = subject->kept_listing = listing_parse(
            text, kept->text.size, kept->is_kallsyms ? LISTING_KERNEL : LISTING_JIT, ARCH_UNKNOWN);
        if (object->kind == OBJECT_MODULE && !kept->has_first_offset)
            subject->listing_shift = object->load_address;
        else if (object->kind != OBJECT_JIT)
            subject->listing_shift =
                kept->first_address -
                (kept->has_first_offset ? kept->first_offset : object->first_offset);
        return true;
    }
    return false;
}

static bool user_gave_names(const struct symbolizer *symbolizer, const struct object *object,
                            const struct elf_file **file)
{
    error_free(given_files_find(&symbolizer->given, object, file));
    return *file || (symbolizer->listing && takes_listing(object)) ||
           (symbolizer->options.kallsyms_path && object_kind_is_kernel(object->kind));
}

bool symbolizer_place_unnamed(const struct symbolizer *symbolizer, const struct given_frame *frame,
                              uint64_t *offset)
{
    if (frame->object == NO_ID)
        return false;
    const struct object *object = &symbolizer->recording->history.objects.items[frame->object];
    const struct elf_file *file = NULL;
    *offset = frame->offset;
    if (object->kind == OBJECT_MODULE || !user_gave_names(symbolizer, object, &file))
        return false;
    /* In stacks, perf prints offsets in the file, and its older versions print addresses. */
    uint64_t address;
    return object->kind != OBJECT_FILE ||
           (!frame->is_loaded_address && elf_file_address(file, frame->offset, &address)) ||
           elf_file_offset(file, frame->offset, offset);
}

static void choose_source_of_names(struct symbolizer *symbolizer, struct subject *subject)
{
    const struct object *object = &subject->object;
    if (object->kind == OBJECT_JIT && subject->binary)
        return;
    if (object->kind == OBJECT_JIT)
        refresh_jit_map(symbolizer, subject);
    if (subject->listing)
        return;

    const struct elf_file *given = NULL;
    if (!user_gave_names(symbolizer, object, &given) &&
        use_kept_listing(symbolizer->recording, subject))
        return;
    const struct listing *listing = NULL;
    if (symbolizer->listing && takes_listing(object) &&
        !(given && elf_file_section(given, ".symtab")))
        listing = symbolizer->listing;
    else if (!given && object_kind_is_kernel(object->kind))
        listing = kernel_listing(symbolizer);

    if (listing && object->anchor) {
        subject->listing_shift = shift_to(listing, object);
    } else if (listing && object->kind == OBJECT_LINKED) {
        /* A position-independent program lists addresses from 0, wherever it ran. */
        if (listing->symbols.count && vec_last(&listing->symbols)->start < object->load_address)
            subject->listing_shift = 0 - object->load_address;
    } else if (listing && object_kind_is_kernel(object->kind)) {
        subject->listing_shift = object->load_address;
        /* In another boot, all but the kernel's own code lay elsewhere. */
        if (shift_to(listing, recorded_kernel(symbolizer->recording)))
            listing = NULL;
    }
    subject->listing = listing;
    if (!listing)
        find_binary(symbolizer, subject);
}

/* Whether "[snd_pcm]" names the module at ".../snd-pcm.ko.xz", or the one called "[snd_pcm]". */
static bool is_module_named(const struct object *module, const char *tag)
{
    const char *name = text_base_name(module->path);
    name += name[0] == '[';
    for (tag++; *tag && *tag != ']'; tag++, name++) {
        if (*tag != *name && !(*tag == '_' && *name == '-'))
            return false;
    }
    return !*name || *name == '.' || *name == ']';
}

/* The extent is in offsets. */
static bool find_listed(const struct subject *subject, uint64_t offset, struct extent *function)
{
    const struct symbol *symbol = listing_find(subject->listing, offset + subject->listing_shift);
    if (symbol && subject->object.kind == OBJECT_MODULE && !subject->kept_listing) {
        const char *tag = listing_module_of(symbol);
        if (!tag || !is_module_named(&subject->object, tag) ||
            symbol->start < subject->listing_shift)
            return false;
    }
    if (symbol)
        *function = (struct extent){symbol->start - subject->listing_shift, offset + 1,
                                    .name = symbol->name};
    return symbol;
}

const struct symbol_options *symbolizer_options(const struct symbolizer *symbolizer)
{
    return &symbolizer->options;
}

bool symbolizer_was_given(const struct symbolizer *symbolizer, uint32_t object)
{
    const struct elf_file *file = NULL;
    user_gave_names(symbolizer, &symbolizer->recording->history.objects.items[object], &file);
    return file;
}

const char *symbolizer_kallsyms_path(const struct symbolizer *symbolizer)
{
    if (symbolizer->options.kallsyms_path || !symbolizer->kallsyms)
        return symbolizer->options.kallsyms_path;
    return "/proc/kallsyms";
}

bool symbolizer_demangles(const struct symbolizer *symbolizer)
{
    return !symbolizer->options.keeps_mangled_names;
}

static const char *shown_name(const struct symbolizer *symbolizer, struct subject *subject,
                              const char *name)
{
    /* A JIT map may be read again. */
    if (subject->jit_map)
        name = names_add(&subject->names, name);
    uint32_t id = id_map_get(&subject->plain_names, (uintptr_t)name);
    if (id == NO_ID) {
        subject->scratch.size = 0;
        if (!symbolizer_demangles(symbolizer) || !demangle(name, &subject->scratch))
            return name;
        id = names_id(&subject->names, subject->scratch.data, subject->scratch.size);
        *id_map_at(&subject->plain_names, (uintptr_t)name) = id;
    }
    return subject->names.texts.items[id];
}

/* The function of the place before, which the next place often shares. */
struct last_function {
    const char *name;
    struct source_frame *plain; /* with no line */
    enum root_verdict root;
    uint64_t address; /* that `extent` was found for */
    struct extent extent;
};

static bool find_function(struct binary *binary, uint64_t address, struct last_function *last,
                          struct extent *function)
{
    if (address >= last->address && address < last->extent.same_until) {
        *function = last->extent;
        return true;
    }
    if (!binary_function(binary, address, function))
        return false;
    last->address = address;
    last->extent = *function;
    return true;
}

static const struct source_frame *frames_of(const struct symbolizer *symbolizer,
                                            struct subject *subject,
                                            const struct source_frame *plain)
{
    const source_levels *levels = &subject->levels;
    if (levels->count == 1 && !levels->items[0].file)
        return plain;
    struct source_frame *frames = arena_alloc(&subject->frames, levels->count * sizeof *frames);
    for (size_t i = 0; i < levels->count; i++) {
        const struct source_level *level = &levels->items[i];
        bool is_real = i + 1 == levels->count;
        frames[i] = (struct source_frame){
            .function =
                is_real ? plain->function : shown_name(symbolizer, subject, level->function),
            .symbol = is_real || !plain->symbol ? plain->symbol : level->function,
            .inlined = level->inlined,
            .file = level->file,
            .line = level->line,
            .inlined_into = is_real ? NULL : &frames[i + 1],
        };
    }
    return frames;
}

static void resolve_place(const struct symbolizer *symbolizer, struct subject *subject,
                          unsigned detail, struct code_place *place, struct last_function *last)
{
    *place = (struct code_place){.offset = place->offset};
    struct binary *binary = subject->listing || subject->is_overwritten ? NULL : subject->binary;
    struct extent function = {0};
    uint64_t address = place->offset;
    bool is_found = false;
    if (subject->listing)
        is_found = find_listed(subject, place->offset, &function);
    else if (binary && binary_address(binary, place->offset, &address))
        is_found = find_function(binary, address, last, &function);
    place->has_function_start = is_found;
    place->function_start = is_found ? place->offset - (address - function.start) : 0;

    if (!is_found || !function.name || !*function.name) {
        subject->unnamed_count++;
        subject->outside_count += binary && !elf_file_is_code(binary_file(binary), address);
        place->root = judge_root(&subject->object, binary, address, is_found ? &function : NULL);
        return;
    }
    subject->named_count++;
    if (!last->plain || function.name != last->name) {
        last->name = function.name;
        last->plain = arena_new(&subject->frames, struct source_frame);
        last->plain->function = shown_name(symbolizer, subject, function.name);
        last->plain->symbol = subject->jit_map || (binary && subject->object.kind == OBJECT_JIT) ||
                                      function.is_stub || function.is_go
                                  ? NULL
                                  : function.name;
        last->root = judge_root(&subject->object, binary, address, &function);
    }
    place->root = last->root;
    place->frame = last->plain;
    bool has_source = binary || (subject->object.kind == OBJECT_KERNEL && subject->binary &&
                                 binary_address(subject->binary, place->offset, &address));
    if (has_source && detail) {
        binary_source(subject->binary, address, detail, &subject->levels);
        place->frame = frames_of(symbolizer, subject, last->plain);
    }
}

void symbolizer_resolve(struct symbolizer *symbolizer, uint32_t object, unsigned detail,
                        struct code_place *places, size_t count)
{
    struct subject *subject = lock_subject(symbolizer, object);
    choose_source_of_names(symbolizer, subject);
    /* kallsyms has no lines, but an installed image of the same kernel may. */
    if (subject->object.kind == OBJECT_KERNEL && (detail & WANT_LINES))
        find_binary(symbolizer, subject);
    struct last_function last = {0};
    for (size_t i = 0; i < count; i++)
        resolve_place(symbolizer, subject, detail, &places[i], &last);
    pthread_mutex_unlock(&subject->lock);
}

void symbolizer_expect_lines(struct symbolizer *symbolizer, uint32_t object)
{
    struct subject *subject = lock_subject(symbolizer, object);
    if (subject->binary && !subject->listing && subject->named_count)
        binary_open_sources_early(subject->binary);
    pthread_mutex_unlock(&subject->lock);
}

/* Opens nothing: the binary that named the offset, if one did, and its address there. */
static struct binary *naming_binary(struct symbolizer *symbolizer, uint32_t object, uint64_t offset,
                                    uint64_t *address)
{
    struct subject *subject = lock_subject(symbolizer, object);
    /* Beside kallsyms, the kernel's image may have given inlined calls. */
    struct binary *binary =
        !subject->listing || subject->object.kind == OBJECT_KERNEL ? subject->binary : NULL;
    pthread_mutex_unlock(&subject->lock);
    return binary && binary_address(binary, offset, address) ? binary : NULL;
}

struct source_point symbolizer_definition(struct symbolizer *symbolizer, uint32_t object,
                                          const struct source_definition *inlined, uint64_t offset)
{
    uint64_t address;
    struct binary *binary = naming_binary(symbolizer, object, offset, &address);
    return binary ? binary_definition(binary, inlined, address) : (struct source_point){0};
}

const char *symbolizer_unit(struct symbolizer *symbolizer, uint32_t object, uint64_t start)
{
    uint64_t address;
    struct binary *binary = naming_binary(symbolizer, object, start, &address);
    return binary ? binary_unit(binary, address) : NULL;
}

uint64_t symbolizer_address(struct symbolizer *symbolizer, uint32_t object, uint64_t offset)
{
    uint64_t address;
    return naming_binary(symbolizer, object, offset, &address) ? address : offset;
}

static const char *problem_of(struct symbolizer *symbolizer, struct subject *subject)
{
    const struct object *object = &subject->object;
    bool is_mostly_unnamed = subject->unnamed_count > subject->named_count;
    if (object->kind == OBJECT_DATA)
        return NULL;
    if (object->kind == OBJECT_JIT && !subject->listing && !subject->binary)
        return "no map of its JIT code was found";
    if (subject->listing && subject->listing == symbolizer->listing && is_mostly_unnamed)
        return names_format(&subject->names,
                            "%s names few of its addresses; check that it lists "
                            "the whole of the build that was recorded",
                            symbolizer->options.listing_path);
    if (subject->listing)
        return NULL;
    if (subject->is_overwritten)
        return "its file was overwritten";
    if (!subject->binary) {
        bool is_kernel = object_kind_is_kernel(object->kind);
        return (is_kernel && symbolizer->no_kallsyms ? symbolizer->no_kallsyms : subject->no_binary)
            ->message;
    }

    const struct elf_file *file = binary_file(subject->binary);
    if (object->kind == OBJECT_FIRMWARE && subject->outside_count > subject->named_count)
        return names_format(&subject->names,
                            "most addresses lie outside the code of %s; check that "
                            "it is the build that was recorded",
                            file->path);
    if (subject->unnamed_count && object->kind != OBJECT_VDSO &&
        binary_is_stripped(subject->binary))
        return names_format(&subject->names,
                            "%s is stripped; install its debug symbols, or name an "
                            "unstripped copy with --elf",
                            file->path);
    return NULL;
}

const char *symbolizer_problem(struct symbolizer *symbolizer, uint32_t object)
{
    struct subject *subject = lock_subject(symbolizer, object);
    choose_source_of_names(symbolizer, subject);
    const char *problem = problem_of(symbolizer, subject);
    pthread_mutex_unlock(&subject->lock);
    return problem;
}
