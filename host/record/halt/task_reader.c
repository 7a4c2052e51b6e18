#include "record/halt/task_reader.h"

#include "base/notice.h"

#include <endian.h>

enum {
    LONGEST_NAME = 32,
    /* A deleted task's block may be given to another, so now and then its name is read again. */
    MOST_TRUSTED_SAMPLES = 8,
    /* The id and the name are read in one go if they are no further apart. */
    LONGEST_SPAN = 512,
    MOST_BLOCKS = 4096,
};

/* These stand for no task of a kernel, so their ids are those that no block can have. */
static const struct running_task WHOLE_FIRMWARE = {0, "firmware", false};
static const struct running_task START_UP = {0xfffffffd, "start-up", false};
static const struct running_task NO_TASK = {0xfffffffb, "idle", true};
static const struct running_task BETWEEN_TASKS = {0xfffffffa, "scheduler", false};

struct known_block {
    uint64_t address; /* the key */
    uint64_t root;
    struct running_task task;
    uint32_t trusted_samples, readings;
    bool is_reused;
};

struct task_reader {
    struct binary *binary;
    struct gdb_client *client;
    const struct kernel *kernel;
    struct variable_path current, name, id, idle, started, starting;
    bool has_started;
    VEC(uint64_t) idle_values; /* by core, as of the start */
    TABLE(struct known_block) blocks;
    struct names names;
};

struct task_reader *task_reader_new(struct binary *binary, struct gdb_client *client)
{
    struct task_reader *reader = mem_new(struct task_reader);
    const struct kernel *kernel = kernel_of(binary);
    *reader = (struct task_reader){.binary = binary, .client = client, .kernel = kernel};
    const char *path = binary_file(binary)->path;
    if (!kernel) {
        kernel = kernel_by_symbols(binary_file(binary));
        if (kernel)
            notice_warning("%s has no debug information on %s's variables, so tasks are not told "
                           "apart; compile the kernel with -g",
                           path, kernel->name);
        return reader;
    }
    reader->current = variable_path_find(binary, kernel->current);
    reader->name = variable_path_behind(&reader->current, kernel->task_name);
    reader->id = variable_path_behind(&reader->current, kernel->task_id);
    reader->idle = variable_path_find(binary, kernel->idle);
    reader->started = variable_path_find(binary, kernel->started);
    reader->starting = variable_path_find(binary, kernel->starting);
    if (reader->name.kind == VALUE_ABSENT)
        notice_note("%s: this build of %s keeps no names of tasks", path, kernel->name);
    return reader;
}

void task_reader_free(struct task_reader *reader)
{
    if (!reader)
        return;
    vec_free(&reader->idle_values);
    table_free(&reader->blocks);
    names_free(&reader->names);
    free(reader);
}

const struct kernel *task_reader_kernel(const struct task_reader *reader)
{
    return reader->kernel;
}

static uint64_t number_in(const uint8_t *bytes, uint64_t size)
{
    uint64_t value = 0;
    memcpy(&value, bytes, MIN(size, sizeof value));
    return le64toh(value);
}

static uint64_t element_address(const struct variable_path *variable, uint64_t core)
{
    return variable->address + (core < variable->count ? core : 0) * variable->stride;
}

/* What the server refuses to read counts as 0. */
static struct error *read_variable(struct task_reader *reader, const struct variable_path *variable,
                                   uint64_t core, uint64_t *value)
{
    uint8_t bytes[sizeof *value];
    bool is_read;
    TRY(gdb_read(reader->client, element_address(variable, core), bytes,
                 MIN(variable->size, sizeof bytes), &is_read));
    *value = is_read ? number_in(bytes, variable->size) : 0;
    return NULL;
}

/* A kernel may point to its first task long before that runs. */
static struct error *look_for_start(struct task_reader *reader)
{
    uint64_t started = UINT64_MAX;
    uint64_t starting = 0;
    if (reader->started.kind)
        TRY(read_variable(reader, &reader->started, 0, &started));
    if (reader->starting.kind)
        TRY(read_variable(reader, &reader->starting, 0, &starting));
    reader->has_started = started > reader->kernel->last_early_stage && !starting;
    reader->idle_values.count = 0;
    for (uint64_t core = 0; reader->has_started && core < MIN(reader->idle.count, UINT8_MAX + 1);
         core++) {
        uint64_t value = element_address(&reader->idle, core);
        if (reader->idle.kind != VALUE_STRUCT)
            TRY(read_variable(reader, &reader->idle, core, &value));
        vec_push(&reader->idle_values, value);
    }
    return NULL;
}

/* A constant is taken from the file, which saves a round trip. */
static struct error *read_text(struct task_reader *reader, uint64_t address,
                               char text[LONGEST_NAME])
{
    vec_each(section, &binary_file(reader->binary)->sections) {
        uint64_t offset = address - section->address;
        if ((section->flags & (SHF_ALLOC | SHF_WRITE)) == SHF_ALLOC &&
            offset < section->bytes.size) {
            memcpy(text, section->bytes.data + offset,
                   MIN(section->bytes.size - offset, LONGEST_NAME));
            return NULL;
        }
    }
    bool is_read;
    TRY(gdb_read(reader->client, address, text, LONGEST_NAME, &is_read));
    if (!is_read)
        *text = '\0';
    return NULL;
}

/* Fills in the members' bytes, and leaves them zero if they cannot be read. */
static struct error *read_members(struct task_reader *reader, uint64_t block,
                                  uint8_t name[LONGEST_NAME], uint8_t id[LONGEST_NAME])
{
    const struct variable_path *members[] = {&reader->name, &reader->id};
    uint8_t *values[] = {name, id};
    uint8_t span[LONGEST_SPAN];
    uint64_t start = 0;
    uint64_t end = 0;
    bool is_read = false;
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        uint64_t at = members[i]->address;
        uint64_t size = MIN(members[i]->size, LONGEST_NAME);
        if (size && (at < start || at + size > end)) {
            const struct variable_path *other = members[!i];
            start = MIN(at, other->address);
            end = MAX(at + size, other->address + MIN(other->size, LONGEST_NAME));
            if (!other->size || end - start > MIN(LONGEST_SPAN, reader->client->most_read)) {
                start = at;
                end = at + size;
            }
            TRY(gdb_read(reader->client, block + start, span, end - start, &is_read));
        }
        if (size && is_read)
            memcpy(values[i], span + (at - start), size);
    }
    return NULL;
}

static struct error *read_block(struct task_reader *reader, uint64_t block,
                                struct running_task *task)
{
    uint8_t name[LONGEST_NAME] = {0};
    uint8_t id[LONGEST_NAME] = {0};
    TRY(read_members(reader, block, name, id));
    if (reader->name.kind == VALUE_POINTER) {
        uint64_t address = number_in(name, reader->name.size);
        memset(name, 0, sizeof name);
        if (address)
            TRY(read_text(reader, address, (char *)name));
    }
    *task = (struct running_task){
        .id = (uint32_t)(reader->id.kind ? number_in(id, reader->id.size) : block),
        .name = names_add_bytes(&reader->names, (const char *)name, sizeof name),
    };
    struct extent variable;
    if (!*task->name && binary_variable(reader->binary, block, &variable) &&
        variable.start == block && variable.name)
        task->name = variable.name;
    vec_each(idle, &reader->idle_values)
        task->is_idle |= *idle == (reader->idle.kind == VALUE_NUMBER ? task->id : block);
    return NULL;
}

static struct error *describe_block(struct task_reader *reader, uint64_t address, uint64_t root,
                                    struct running_task *task)
{
    if (reader->blocks.count == MOST_BLOCKS)
        table_free(&reader->blocks);
    struct known_block key = {.address = address};
    uint32_t index = table_intern(&reader->blocks, &key, sizeof key.address);
    struct known_block *block = &reader->blocks.items[index];
    if (block->trusted_samples && (!root || root == block->root)) {
        block->trusted_samples--;
        *task = block->task;
        return NULL;
    }
    TRY(read_block(reader, address, task));
    block->is_reused |=
        block->readings && (task->name != block->task.name || task->id != block->task.id);
    block->trusted_samples = block->is_reused ? 0 : MIN(block->readings, MOST_TRUSTED_SAMPLES);
    block->readings++;
    block->root = root ? root : block->root;
    block->task = *task;
    return NULL;
}

struct error *task_reader_read(struct task_reader *reader, uint32_t core, uint64_t root,
                               struct running_task *task)
{
    *task = WHOLE_FIRMWARE;
    /* A core that the kernel was not built for runs none of its tasks. */
    if (!reader->kernel || core >= reader->current.count)
        return NULL;
    uint64_t block;
    TRY(read_variable(reader, &reader->current, core, &block));
    /* After a reset too, there is no task. */
    if (!block || !reader->has_started)
        TRY(look_for_start(reader));
    if (block && reader->has_started)
        return describe_block(reader, block, root, task);
    *task = !reader->has_started                 ? START_UP
            : reader->kernel->idles_without_task ? NO_TASK
                                                 : BETWEEN_TASKS;
    return NULL;
}
