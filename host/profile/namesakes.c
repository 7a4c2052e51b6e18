#include "profile/namesakes.h"

#include "base/sort.h"
#include "base/text.h"
#include "profile/functions.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    BOTH_SIDES = 3,       /* as a mask */
    MOST_PATH_PARTS = 16, /* that are tried one by one, before the whole path */
};

/* In the order in which they are tried. */
enum trait {
    TRAIT_SIGNATURE,
    TRAIT_EVERY_UNIT, /* the unit, if all have one, which saves opening the debug information */
    TRAIT_FILE,
    TRAIT_LINE,
    TRAIT_UNIT,
    TRAIT_ADDRESS,
    TRAIT_COUNT,
};

/* Those that nothing has told apart yet. */
struct group {
    struct namesake *items;
    size_t count;
};

static const struct origin *origin_of(const struct namesake *member)
{
    return &member->profile->origins.items[member->origin];
}

static struct symbolizer *symbolizer_of(const struct namesake *member)
{
    return member->profile->sources->items[origin_of(member)->source].symbolizer;
}

static struct source_point definition_of(const struct namesake *member)
{
    const struct origin *origin = origin_of(member);
    return symbolizer_definition(symbolizer_of(member), origin->recorded_object, origin->inlined,
                                 origin->start);
}

/* Without "." and "..", since each compile unit may reach a header by another way. */
static const char *plain_path(const char *path, struct names *names)
{
    struct out plain = {0};
    for (size_t length; *path; path += length) {
        length = strcspn(path, "/");
        length += path[length] == '/';
        if (text_starts_with(path, "../") && plain.size > 1) {
            for (plain.size--; plain.size && plain.data[plain.size - 1] != '/';)
                plain.size--;
        } else if (!text_starts_with(path, "../") && !text_starts_with(path, "./") &&
                   (*path != '/' || !plain.size)) {
            out_bytes(&plain, path, length);
        }
    }
    const char *interned = names_add(names, out_string(&plain));
    out_abandon(&plain);
    return interned;
}

static const char *last_parts(const char *path, unsigned count)
{
    const char *start = path + strlen(path);
    while (start > path && (start[-1] != '/' || --count))
        start--;
    return start;
}

static const char *signature_of(const struct namesake *member, struct names *names)
{
    const char *symbol = origin_of(member)->symbol;
    if (!text_starts_with(symbol, "_Z") || !symbolizer_demangles(symbolizer_of(member)))
        return NULL;
    char *stem = mem_format("%.*s", (int)function_stem_length(symbol), symbol);
    struct out text = {0};
    const char *signature =
        demangle_signature(stem, &text) ? names_add(names, out_string(&text)) : NULL;
    out_abandon(&text);
    free(stem);
    return signature;
}

/* Whether it is a piece or a clone that goes under its function's name, as "_Z4workv.cold" does. */
static bool is_part(const struct namesake *member)
{
    const char *symbol = origin_of(member)->symbol;
    return symbol[function_stem_length(symbol)] &&
           !member->name[function_stem_length(member->name)];
}

/* NULL if unknown, which is taken to match anything. */
static const char *read_trait(const struct namesake *member, enum trait trait, struct names *names)
{
    const struct origin *origin = origin_of(member);
    if (trait == TRAIT_SIGNATURE)
        return signature_of(member, names);
    if (trait == TRAIT_FILE || trait == TRAIT_LINE) {
        struct source_point point = definition_of(member);
        if (!point.file)
            return NULL;
        return trait == TRAIT_FILE
                   ? plain_path(point.file, names)
                   : names_format(names, "%s:%u",
                                  member->file ? member->file : text_base_name(point.file),
                                  point.line);
    }
    if (origin->is_inlined ||
        (trait == TRAIT_ADDRESS ? is_part(member) : is_rust_symbol(origin->symbol)))
        return NULL;
    struct symbolizer *symbolizer = symbolizer_of(member);
    if (trait == TRAIT_ADDRESS)
        return names_format(names, "0x%" PRIx64,
                            symbolizer_address(symbolizer, origin->recorded_object, origin->start));
    const char *unit = symbolizer_unit(symbolizer, origin->recorded_object, origin->start);
    return unit ? names_add(names, text_base_name(unit)) : NULL;
}

/* A static function's inlined copies have no mangled name, so they take their real copy's. */
static void share_signatures(struct group group, struct names *names)
{
    size_t known = 0;
    vec_each(member, &group)
        known += member->trait != NULL;
    if (!known || known == group.count)
        return;
    struct id_map by_line = {0};
    vec_each(member, &group) {
        const char *line = member->trait ? read_trait(member, TRAIT_LINE, names) : NULL;
        if (line)
            *id_map_at(&by_line, (uintptr_t)line) = (uint32_t)(member - group.items);
    }
    vec_each(member, &group) {
        const char *line = member->trait ? NULL : read_trait(member, TRAIT_LINE, names);
        uint32_t giver = line ? id_map_get(&by_line, (uintptr_t)line) : NO_ID;
        if (giver != NO_ID)
            member->trait = group.items[giver].trait;
    }
    id_map_free(&by_line);
}

/* C++ has one function for each mangled name, unless the name is marked as a file's own. */
static bool is_one_by_language(const char *symbol)
{
    if (!text_starts_with(symbol, "_Z") || is_rust_symbol(symbol) || strstr(symbol, "_GLOBAL__N") ||
        strchr(symbol, '$'))
        return false;
    for (const char *mark = symbol; (mark = strchr(mark, 'L'));) {
        if (isdigit((uint8_t) * ++mark))
            return false;
    }
    return true;
}

static bool has_file_local_member(struct group group)
{
    vec_each(member, &group) {
        if (!is_one_by_language(origin_of(member)->symbol))
            return true;
    }
    return false;
}

static bool are_of_one_build(const struct namesake *a, const struct namesake *b)
{
    if (a->side == b->side && origin_of(a)->object == origin_of(b)->object)
        return true;
    const struct build_id *ids[2];
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        const struct namesake *member = i ? b : a;
        const struct origin *origin = origin_of(member);
        const struct recording *recording =
            member->profile->sources->items[origin->source].recording;
        ids[i] = &recording->history.objects.items[origin->recorded_object].build_id;
    }
    return ids[0]->size && memcmp(ids[0], ids[1], sizeof *ids[0]) == 0;
}

static bool can_compare(struct group group, enum trait trait)
{
    bool has_inlined = false;
    bool is_one_build = true;
    vec_each(member, &group) {
        has_inlined |= origin_of(member)->is_inlined != 0;
        is_one_build &= are_of_one_build(group.items, member);
    }
    if (trait == TRAIT_EVERY_UNIT)
        return !has_inlined;
    /* Lines and addresses move from one build to the next. */
    if ((trait == TRAIT_LINE || trait == TRAIT_ADDRESS) && !is_one_build)
        return false;
    /* Rust's namesakes are mostly instances of one generic, and its units are slow to read. */
    bool needs_debug_information = trait == TRAIT_FILE || trait == TRAIT_LINE;
    return !needs_debug_information || has_inlined ||
           !is_rust_symbol(origin_of(group.items)->symbol);
}

/* Returns whether they are worth comparing. */
static bool read_traits(struct group group, enum trait trait, struct names *names)
{
    if (!can_compare(group, trait))
        return false;
    vec_each(member, &group) {
        member->trait = read_trait(member, trait, names);
        if (!member->trait && trait == TRAIT_EVERY_UNIT)
            return false;
    }
    return true;
}

/* Whether one object has two members; with `by_trait`, two whose traits are known and differ. */
static bool clashes(struct group group, bool by_trait)
{
    struct id_map first_of_object = {0};
    bool is_found = false;
    for (uint32_t i = 0; i < group.count && !is_found; i++) {
        const struct namesake *member = &group.items[i];
        if (by_trait && !member->trait)
            continue;
        uint32_t *first =
            id_map_at(&first_of_object, id_pair(member->side, origin_of(member)->object));
        if (*first == NO_ID)
            *first = i;
        else
            is_found = !by_trait || group.items[*first].trait != member->trait;
    }
    id_map_free(&first_of_object);
    return is_found;
}

static int by_trait(const void *left, const void *right)
{
    return COMPARE((uintptr_t)((const struct namesake *)left)->trait,
                   (uintptr_t)((const struct namesake *)right)->trait);
}

/* In a sorted group: the members from `first` on that share its trait. */
static struct group run_at(struct group group, size_t first)
{
    struct group run = {group.items + first, 1};
    while (first + run.count < group.count && run.items[run.count].trait == run.items->trait)
        run.count++;
    return run;
}

static unsigned sides_of(struct group run)
{
    unsigned sides = 0;
    vec_each(member, &run)
        sides |= 1U << member->side;
    return sides;
}

/*
 * If each side has a trait that the other lacks, a file may have moved or a parameter changed.
 * Those stay together, so that the function does not show as gone and new.
 */
static void forget_unmatched_traits(struct group group)
{
    unsigned unmatched = 0;
    struct group run;
    for (size_t at = 0; at < group.count; at += run.count) {
        run = run_at(group, at);
        unmatched |= sides_of(run) == BOTH_SIDES ? 0 : sides_of(run);
    }
    for (size_t at = 0; unmatched == BOTH_SIDES && at < group.count; at += run.count) {
        run = run_at(group, at);
        if (sides_of(run) == BOTH_SIDES)
            continue;
        vec_each(member, &run)
            member->trait = NULL;
    }
}

static void note_trait(struct group run, enum trait trait)
{
    vec_each(member, &run) {
        const char **notes[TRAIT_COUNT] = {&member->signature, &member->unit, &member->file,
                                           &member->line,      &member->unit, &member->address};
        *notes[trait] = member->trait;
    }
}

/* Files are compared by the last `parts` of their paths, and then by one more. */
static void split(struct group group, enum trait trait, unsigned parts, struct names *names)
{
    if (trait == TRAIT_COUNT || group.count < 2 || !clashes(group, false) ||
        (trait > TRAIT_SIGNATURE && !has_file_local_member(group)))
        return;
    if (!read_traits(group, trait, names) || !clashes(group, true)) {
        split(group, trait + 1, 1, names);
        return;
    }
    if (trait == TRAIT_SIGNATURE)
        share_signatures(group, names);
    vec_each(member, &group) {
        if (trait == TRAIT_FILE && member->trait && parts <= MOST_PATH_PARTS)
            member->trait = names_add(names, last_parts(member->trait, parts));
    }
    vec_sort(&group, by_trait);
    forget_unmatched_traits(group);
    vec_sort(&group, by_trait);
    struct group run;
    for (size_t at = 0; at < group.count; at += run.count) {
        run = run_at(group, at);
        bool is_known = run.items->trait != NULL;
        if (is_known)
            note_trait(run, trait);
        split(run, is_known && trait == TRAIT_FILE ? trait : trait + 1,
              trait == TRAIT_FILE ? parts + 1 : 1, names);
    }
}

void namesakes_tell_apart(namesake_list *list, struct names *names)
{
    vec_sort_by(list, realm);
    vec_sort_by(list, name);
    for (size_t first = 0, end = 0; first < list->count; first = end) {
        struct namesake *head = &list->items[first];
        while (end < list->count && list->items[end].name == head->name &&
               list->items[end].realm == head->realm)
            end++;
        split((struct group){head, end - first}, TRAIT_SIGNATURE, 1, names);
    }
}

const char *namesake_label(const struct namesake *namesake, struct names *names)
{
    const char *label = namesake->signature ? namesake->signature : namesake->name;
    const char *source = namesake->line ? namesake->line : namesake->file;
    bool repeats_file =
        source && namesake->unit && text_starts_with(text_base_name(source), namesake->unit);
    const char *places[] = {source, repeats_file ? NULL : namesake->unit, namesake->address};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (places[i])
            label = names_format(names, "%s [%s]", label, places[i]);
    }
    return label;
}

/* Whether `text` is a path or has one at its end, as "src/net/util.c" has "net/util.c". */
static bool ends_in_path(const char *text, const char *path)
{
    return text && text_ends_with(text, path) &&
           (!text[strlen(path)] || text[strlen(text) - strlen(path) - 1] == '/');
}

static bool is_at(struct namesake *member, const char *place, struct names *names)
{
    if (ends_in_path(read_trait(member, TRAIT_ADDRESS, names), place) ||
        ends_in_path(read_trait(member, TRAIT_UNIT, names), place))
        return true;
    member->file = read_trait(member, TRAIT_FILE, names);
    return ends_in_path(member->file, place) ||
           ends_in_path(read_trait(member, TRAIT_LINE, names), place);
}

const char *namesake_skip_label(struct namesake namesake, const char *text)
{
    struct names names = {0};
    const char *head =
        text[strlen(namesake.name)] == '(' ? signature_of(&namesake, &names) : namesake.name;
    const char *rest = head && text_starts_with(text, head) ? text + strlen(head) : NULL;
    while (rest && text_starts_with(rest, " [")) {
        size_t length = strcspn(rest + 2, "]");
        bool fits =
            rest[2 + length] && is_at(&namesake, names_add_bytes(&names, rest + 2, length), &names);
        rest = fits ? rest + length + 3 : NULL;
    }
    names_free(&names);
    return rest;
}
