/*
 * A description is XML of a fixed, flat form, of which only two kinds of tag matter. So they are
 * searched for, and nothing else is parsed.
 */
#include "record/halt/register_layout.h"

#include "base/text.h"
#include "unwind/abi.h"

#include <ctype.h>

enum {
    LONGEST_DOCUMENT = 1 << 20,
    LONGEST_VALUE = 63,
    MOST_INCLUDES = 16,
    ESCAPE = '}',
    ESCAPE_FLIP = 0x20,
};

struct described_register {
    uint64_t number, bits;
    char name[LONGEST_VALUE + 1];
};

struct description {
    VEC(struct described_register) registers;
    uint64_t next_number;
};

/* Leaves `text` empty if the server has no such document. */
static struct error *fetch_document(struct gdb_client *client, const char *name, struct out *text)
{
    for (bool has_more = true; has_more && text->size < LONGEST_DOCUMENT;) {
        TRY(gdb_ask(client, "qXfer:features:read:%s:%zx,%zx", name, text->size, client->most_read));
        const char *reply = out_string(&client->reply);
        if (*reply != 'm' && *reply != 'l')
            break;
        for (size_t at = 1; at < client->reply.size; at++)
            out_char(text, (char)(reply[at] == ESCAPE ? reply[++at] ^ ESCAPE_FLIP : reply[at]));
        has_more = *reply == 'm' && client->reply.size > 1;
    }
    return NULL;
}

static bool is_tag(const char *tag, const char *name)
{
    return text_starts_with(tag + 1, name) && isspace((unsigned char)tag[1 + strlen(name)]);
}

/* `name` ends with its equals sign. */
static bool read_attribute(const char *tag, const char *name, char value[LONGEST_VALUE + 1])
{
    for (const char *at = tag; *at && *at != '>'; at++) {
        if (!isspace((unsigned char)*at) || !text_starts_with(at + 1, name))
            continue;
        const char *quote = at + 1 + strlen(name);
        size_t length = *quote ? MIN(strcspn(quote + 1, "\"'$#"), LONGEST_VALUE) : 0;
        memcpy(value, quote + 1, length);
        value[length] = '\0';
        return true;
    }
    return false;
}

static void add_register(struct description *description, const char *tag)
{
    struct described_register added = {0};
    char value[LONGEST_VALUE + 1];
    if (!read_attribute(tag, "regnum=", value) || !text_to_number(value, &added.number))
        added.number = description->next_number;
    if (read_attribute(tag, "bitsize=", value) && text_to_number(value, &added.bits) &&
        read_attribute(tag, "name=", added.name))
        vec_push(&description->registers, added);
    description->next_number = added.number + 1;
}

static const struct described_register *named(const struct description *description,
                                              const char *name)
{
    vec_each(described, &description->registers) {
        if (strcasecmp(described->name, name) == 0)
            return described;
    }
    return NULL;
}

/* The next tag after `at`, outside comments; or NULL. */
static const char *next_tag(const char *at)
{
    while (at && (at = strchr(at, '<')) && text_starts_with(at, "<!--"))
        at = strstr(at, "-->");
    return at;
}

/* Hundreds of system registers may follow, and the target is halted meanwhile. */
static bool is_enough(const struct description *description)
{
    return named(description, "pc") && (!named(description, "xpsr") || named(description, "psp"));
}

static struct error *read_included(struct gdb_client *client, const char *name,
                                   struct description *description)
{
    struct out text = {0};
    struct error *error = fetch_document(client, name, &text);
    for (const char *tag = next_tag(out_string(&text)); tag; tag = next_tag(tag + 1)) {
        if (is_tag(tag, "reg"))
            add_register(description, tag);
    }
    out_abandon(&text);
    return error;
}

static struct error *read_description(struct gdb_client *client, struct description *description)
{
    struct out text = {0};
    struct error *error = fetch_document(client, "target.xml", &text);
    unsigned includes = 0;
    for (const char *tag = next_tag(out_string(&text)); tag && !error; tag = next_tag(tag + 1)) {
        char name[LONGEST_VALUE + 1];
        if (is_tag(tag, "reg"))
            add_register(description, tag);
        else if (is_tag(tag, "xi:include") && read_attribute(tag, "href=", name) &&
                 includes++ < MOST_INCLUDES && !is_enough(description))
            error = read_included(client, name, description);
    }
    out_abandon(&text);
    return error;
}

static struct register_place place_of(const struct description *description, const char *name)
{
    const struct described_register *wanted = named(description, name);
    if (!wanted)
        return (struct register_place){0};
    struct register_place place = {true, (uint32_t)wanted->number, 0};
    vec_each(described, &description->registers)
        place.offset += described->number < wanted->number ? (uint32_t)(described->bits / 8) : 0;
    return place;
}

static enum arch arch_of(const struct description *description)
{
    bool is_wide = named(description, "pc")->bits == 64;
    if (named(description, "xpsr"))
        return ARCH_CORTEX_M;
    if (named(description, "cpsr"))
        return is_wide ? ARCH_AARCH64 : ARCH_ARM;
    if (named(description, "ra") || named(description, "x1"))
        return is_wide ? ARCH_RISCV64 : ARCH_RISCV32;
    return ARCH_UNKNOWN;
}

struct error *register_layout_read(struct gdb_client *client, enum arch arch,
                                   struct register_layout *layout)
{
    const struct abi *abi = abi_of(arch);
    uint32_t pc = abi->arch == ARCH_ARM ? ARM_PC : 32;
    *layout = (struct register_layout){.arch = arch, .pc = {true, pc, pc * abi->word_size}};
    struct description description = {0};
    struct error *error =
        client->describes_registers ? read_description(client, &description) : NULL;
    if (named(&description, "pc")) {
        layout->arch = arch_of(&description);
        /* Some servers call a Cortex-M's status register by the other profiles' name. */
        if (layout->arch == ARCH_ARM && named(&description, "psp"))
            layout->arch = ARCH_CORTEX_M;
        layout->pc = place_of(&description, "pc");
        layout->status = place_of(&description, named(&description, "xpsr") ? "xpsr" : "cpsr");
        layout->task_stack = place_of(&description, "psp");
    } else if (description.registers.count) {
        layout->arch = ARCH_UNKNOWN;
    }
    vec_free(&description.registers);
    return error;
}
