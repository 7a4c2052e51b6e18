/* Turns locations into frames. */
#include "base/notice.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "base/text.h"
#include "profile/builder.h"

#include <inttypes.h>

/*
 * A collector's location. Those that need the symbolizer have an object; `lookup` is their offset.
 */
struct request {
    uint64_t lookup;
    uint32_t object, flags;
    uint32_t result; /* index in naming.locations */
    uint32_t place;
};

struct batch {
    uint32_t object;
    uint32_t first, count; /* of places */
    bool has_leaves;
};

struct namer {
    struct builder *builder;
    uint32_t source_index;
    const struct source *source;
    unsigned detail;
    VEC(struct request) requests;
    VEC(struct code_place) places;
    VEC(struct batch) batches;
    uint32_t *profile_objects;   /* by the history's id, with one more for unmapped addresses */
    struct id_map name_of_text;  /* by address, since most places share their function's name */
    struct named_location named; /* the one at hand */
    uint32_t last_origin;        /* which the next place mostly shares */
    struct naming naming;
};

static const char *short_name(struct names *names, const struct object *object)
{
    const char *name = object->path[0] == '[' ? object->path : text_base_name(object->path);
    const char *suffix = strstr(name, ".ko");
    if (object->kind == OBJECT_MODULE && suffix)
        return names_format(names, "[%.*s]", (int)(suffix - name), name);
    if (object->kind == OBJECT_JIT)
        return names_format(names, "[JIT] pid %u", object->owner);
    return names_add(names, name);
}

/* Objects of one path and build are one, across recordings too. */
static uint32_t profile_object(struct namer *namer, uint32_t id)
{
    const struct history *history = &namer->source->recording->history;
    uint32_t *known = &namer->profile_objects[id == NO_ID ? history->objects.count : id];
    if (*known)
        return *known - 1;
    struct profile *profile = namer->builder->profile;
    const struct object unmapped = {.path = UNKNOWN_NAME, .kind = OBJECT_DATA};
    const struct object *object = id == NO_ID ? &unmapped : &history->objects.items[id];
    uint32_t path = names_id(&profile->names, object->path, strlen(object->path));
    uint32_t build =
        (uint32_t)hash_bytes(&object->build_id, sizeof object->build_id) ^ (uint32_t)object->digest;
    uint32_t *index = id_map_at(&namer->builder->object_ids, id_pair(path, build));
    if (*index == NO_ID) {
        *index = (uint32_t)profile->objects.count;
        const char *name = short_name(&profile->names, object);
        vec_push(&profile->objects,
                 (struct profile_object){profile->names.texts.items[path], name, object->kind,
                                         id == NO_ID ? NO_ID : namer->source_index, id});
    }
    *known = *index + 1;
    return *index;
}

static const char *interned(struct namer *namer, const char *text)
{
    struct names *names = &namer->builder->profile->names;
    uint32_t *id = id_map_at(&namer->name_of_text, (uintptr_t)text);
    if (*id == NO_ID)
        *id = names_id(names, text, strlen(text));
    return names->texts.items[*id];
}

static struct request request_for(const struct source *source, struct location location)
{
    const struct recording *recording = source->recording;
    if (location.flags & LOCATION_GIVEN && location.offset < recording->given_frames.count) {
        const struct given_frame *given = &recording->given_frames.items[location.offset];
        uint64_t offset = given->offset;
        if (!given->function ||
            (given->is_unnamed && symbolizer_place_unnamed(source->symbolizer, given, &offset)))
            location = (struct location){offset, given->object,
                                         given->is_return_address ? LOCATION_RETURN : 0};
    } else if (location.flags & LOCATION_GIVEN) {
        location = (struct location){.object = NO_ID};
    }
    return (struct request){.lookup = location.offset - (location.flags & LOCATION_RETURN),
                            .object = location.object,
                            .flags = location.flags};
}

static void gather_requests(struct namer *namer, const collector_list *collectors)
{
    vec_each(collector, collectors) {
        vec_reserve(&namer->requests, (*collector)->locations.count);
        vec_each(location, &(*collector)->locations) {
            struct request request = request_for(namer->source, *location);
            request.result = (uint32_t)namer->requests.count;
            vec_push(&namer->requests, request);
        }
    }
    vec_sort_by(&namer->requests, flags);
    vec_sort_by(&namer->requests, lookup);
    vec_sort_by(&namer->requests, object);

    vec_each(request, &namer->requests) {
        if (request->object == NO_ID)
            break;
        bool starts_batch =
            !namer->batches.count || vec_last(&namer->batches)->object != request->object;
        if (starts_batch)
            vec_push(&namer->batches,
                     (struct batch){request->object, (uint32_t)namer->places.count, 0, false});
        if (starts_batch || vec_last(&namer->places)->offset != request->lookup) {
            vec_push(&namer->places, (struct code_place){.offset = request->lookup});
            vec_last(&namer->batches)->count++;
        }
        vec_last(&namer->batches)->has_leaves |= !(request->flags & LOCATION_RETURN);
        request->place = (uint32_t)(namer->places.count - 1);
    }
}

static int largest_first(const void *left, const void *right)
{
    return COMPARE(((const struct batch *)right)->count, ((const struct batch *)left)->count);
}

static struct error *resolve_batch(void *context, size_t index, unsigned worker)
{
    (void)worker;
    struct namer *namer = context;
    const struct batch *batch = &namer->batches.items[index];
    notice_status("naming code: object %zu of %zu", index + 1, namer->batches.count);
    symbolizer_resolve(namer->source->symbolizer, batch->object, namer->detail,
                       namer->places.items + batch->first, batch->count);
    if (batch->has_leaves && namer->builder->options.expects_lines)
        symbolizer_expect_lines(namer->source->symbolizer, batch->object);
    return NULL;
}

static void add_frame(struct namer *namer, struct frame frame)
{
    namer->named.offset = frame.offset;
    namer->named.function_offset = frame.function_offset;
    if (!namer->builder->options.with_offsets) {
        frame.offset = frame.function_offset = 0;
        frame.is_return_address = false;
    }
    uint32_t id = table_intern(&namer->builder->frames, &frame, FRAME_KEY_SIZE);
    vec_push(&namer->naming.frames, id);
}

static uint32_t origin_of(struct namer *namer, const struct frame *frame,
                          const struct source_frame *source, uint32_t recorded_object,
                          uint64_t start)
{
    struct profile *profile = namer->builder->profile;
    if (namer->last_origin < profile->origins.count) {
        const struct origin *last = &profile->origins.items[namer->last_origin];
        if (last->symbol == source->symbol && last->inlined == source->inlined &&
            last->start == start && last->object == frame->object)
            return namer->last_origin;
    }
    /* A kernel or a target's program may lie elsewhere in another recording. */
    const struct object *object = &namer->source->recording->history.objects.items[recorded_object];
    struct origin origin = {
        .name = frame->name,
        .place = source->inlined
                     ? (uintptr_t)source->inlined
                     : start - (object->kind == OBJECT_MODULE ? 0 : object->load_address),
        .object = frame->object,
        .is_inlined = source->inlined != NULL,
        .symbol = source->symbol,
        .inlined = source->inlined,
        .start = start,
        .source = namer->source_index,
        .recorded_object = recorded_object,
    };
    namer->last_origin = table_intern(&profile->origins, &origin, offsetof(struct origin, symbol));
    return namer->last_origin;
}

static void add_source_frames(struct namer *namer, struct frame frame, uint32_t recorded_object,
                              const struct code_place *place)
{
    id_list *frames = &namer->naming.frames;
    size_t first = frames->count;
    for (const struct source_frame *source = place->frame; source; source = source->inlined_into) {
        frame.is_named = source->function != NULL;
        frame.name = interned(namer, source->function ? source->function : UNKNOWN_NAME);
        frame.origin = source->symbol ? origin_of(namer, &frame, source, recorded_object,
                                                  place->function_start)
                                      : NO_ID;
        frame.file = source->file ? interned(namer, source->file) : NULL;
        frame.line = source->file ? source->line : 0;
        frame.is_inlined = source->inlined_into != NULL;
        add_frame(namer, frame);
    }
    for (size_t last = frames->count - 1; first < last; first++, last--) {
        uint32_t inner = frames->items[first];
        frames->items[first] = frames->items[last];
        frames->items[last] = inner;
    }
}

static enum root_verdict add_given_frame(struct namer *namer, const struct given_frame *given)
{
    struct frame frame = {
        .origin = NO_ID,
        .name = interned(namer, given->function),
        .offset = given->offset,
        .function_offset = (uint32_t)given->function_offset,
        .object = profile_object(namer, given->object),
        .is_named = !given->is_unnamed && !text_equals(given->function, UNKNOWN_NAME),
        .is_inlined = given->is_inlined,
    };
    if (given->file && namer->builder->options.with_lines) {
        frame.file = interned(namer, given->file);
        frame.line = given->line;
    }
    frame.is_kernel =
        object_kind_is_kernel(namer->builder->profile->objects.items[frame.object].kind);
    struct out plain = {0};
    if (symbolizer_demangles(namer->source->symbolizer) && demangle(given->function, &plain))
        frame.name = names_add(&namer->builder->profile->names, out_string(&plain));
    out_abandon(&plain);
    add_frame(namer, frame);
    return ROOT_UNKNOWN;
}

static enum root_verdict add_frames(struct namer *namer, const struct request *request)
{
    struct profile *profile = namer->builder->profile;
    if (request->flags & LOCATION_GIVEN)
        return add_given_frame(namer,
                               &namer->source->recording->given_frames.items[request->lookup]);
    struct frame frame = {
        .origin = NO_ID,
        .name = interned(namer, request->flags & LOCATION_CUT        ? CUT_NAME
                                : request->flags & LOCATION_NO_STACK ? NO_STACK_NAME
                                                                     : UNKNOWN_NAME),
        .offset = request->lookup + (request->flags & LOCATION_RETURN),
        .object = profile_object(namer, request->object),
        .is_return_address = request->flags & LOCATION_RETURN,
    };
    const struct profile_object *object = &profile->objects.items[frame.object];
    frame.is_kernel = object_kind_is_kernel(object->kind);
    if (request->object == NO_ID) {
        add_frame(namer, frame);
        bool has_no_maps = request->flags & LOCATION_FOREIGN;
        return has_no_maps ? ROOT_UNKNOWN : ROOT_NEVER;
    }

    const struct code_place *place = &namer->places.items[request->place];
    if (place->has_function_start)
        frame.function_offset = (uint32_t)(frame.offset - place->function_start);
    if (place->has_function_start && !place->frame)
        frame.name =
            names_format(&profile->names, "%s+0x%" PRIx64, object->name, place->function_start);
    if (place->frame)
        add_source_frames(namer, frame, request->object, place);
    else
        add_frame(namer, frame);
    return place->root;
}

static bool are_alike(const struct request *a, const struct request *b)
{
    return a->object == b->object && a->lookup == b->lookup && a->flags == b->flags;
}

struct naming name_locations(struct builder *builder, uint32_t source,
                             const collector_list *collectors, bool with_inlines)
{
    struct namer namer = {
        .builder = builder,
        .source_index = source,
        .source = &builder->profile->sources->items[source],
        .detail =
            (with_inlines ? WANT_INLINES : 0U) | (builder->options.with_lines ? WANT_LINES : 0U),
    };
    gather_requests(&namer, collectors);
    vec_sort(&namer.batches, largest_first);
    error_free(parallel_for(namer.batches.count, resolve_batch, &namer));

    namer.profile_objects = mem_array(uint32_t, namer.source->recording->history.objects.count + 1);
    namer.naming.locations = mem_array(struct named_location, namer.requests.count);
    struct named_location *named = &namer.named;
    vec_each(request, &namer.requests) {
        if (request == namer.requests.items || !are_alike(request, request - 1)) {
            named->first = (uint32_t)namer.naming.frames.count;
            named->root = add_frames(&namer, request);
            named->count = (uint32_t)namer.naming.frames.count - named->first;
            named->is_unmapped = request->object == NO_ID;
        }
        namer.naming.locations[request->result] = *named;
    }

    free(namer.profile_objects);
    id_map_free(&namer.name_of_text);
    vec_free(&namer.requests);
    vec_free(&namer.places);
    vec_free(&namer.batches);
    return namer.naming;
}
