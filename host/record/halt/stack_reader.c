#include "record/halt/stack_reader.h"

#include <endian.h>

enum {
    /* Reading a device's register can change it, so a wild address must not be followed. */
    LARGEST_STACK = 1 << 20,
    /* Likewise: how far a heap, and so a task's stack, is taken to reach beyond the variables. */
    LARGEST_HEAP = 16 << 20,
    /* What lies just under a stack pointer has been popped. */
    POPPED_BYTES = 256,
    /* An unwinder reads a frame's return address first, and then the registers saved below. */
    SAVED_WORDS = 16,
    /* In a stack that is new, or above its known part. Memory ends at a multiple of this. */
    BLIND_FETCH = 1024,
    /* A stack pointer this far under a known stack is taken to be in it. */
    GROWTH = 4096,
    MOST_KNOWN_STACKS = 1024,
};

/* The stack whose pointer is nearest under the address, or -1. */
static int stack_of(const struct stack_reader *reader, uint64_t address)
{
    int nearest = -1;
    uint64_t distance = LARGEST_STACK;
    for (int i = 0; i < MOST_STACKS; i++) {
        if (reader->pointers[i] && address - reader->pointers[i] < distance) {
            distance = address - reader->pointers[i];
            nearest = i;
        }
    }
    return nearest;
}

static bool is_in_ram(const struct elf_file *file, uint64_t address)
{
    vec_each(section, &file->sections) {
        if (section->flags & SHF_ALLOC && section->flags & SHF_WRITE &&
            address - section->address < section->size + LARGEST_HEAP)
            return true;
    }
    return false;
}

/* For where a handler's frames lead to the interrupted task's. Returns the stack, or -1. */
static int add_stack(struct stack_reader *reader, uint64_t pointer, uint64_t address)
{
    int unused = -1;
    for (int i = 0; i < MOST_STACKS; i++) {
        if (!reader->pointers[i])
            unused = i;
        else if (reader->pointers[i] - address <= POPPED_BYTES)
            return -1;
    }
    if (unused < 0 || !is_in_ram(reader->file, pointer))
        return -1;
    reader->pointers[unused] = pointer;
    return unused;
}

static uint64_t likely_end(const struct stack_reader *reader, uint64_t address)
{
    uint64_t end = 0;
    vec_each(stack, &reader->known_stacks) {
        if (address < stack->end && address + GROWTH > stack->start && (!end || stack->end < end))
            end = stack->end;
    }
    return end ? end : (address | (BLIND_FETCH - 1)) + 1;
}

static bool fetch(struct stack_reader *reader, uint64_t address, size_t size)
{
    bool is_read = false;
    if (!reader->error)
        reader->error =
            gdb_read(reader->client, address, out_room(&reader->bytes, size), size, &is_read);
    if (is_read) {
        vec_push(&reader->fetched, (struct fetched_bytes){address, reader->bytes.size, size});
        reader->bytes.size += size;
    }
    return is_read;
}

static const struct fetched_bytes *holder_of(const struct stack_reader *reader, uint64_t address,
                                             unsigned size)
{
    vec_each(fetched, &reader->fetched) {
        if (fetched->size >= size && address - fetched->address <= fetched->size - size)
            return fetched;
    }
    return NULL;
}

static bool read_word(struct word_source *source, uint64_t address, unsigned size, uint64_t *value)
{
    struct stack_reader *reader = (struct stack_reader *)source;
    int stack = stack_of(reader, address);
    if (stack < 0)
        stack = add_stack(reader, address - SAVED_WORDS * (uint64_t)size, address);
    if (stack < 0 || address % size)
        return false;
    if (!holder_of(reader, address, size)) {
        size_t below = MIN(address - reader->pointers[stack], SAVED_WORDS * (size_t)size);
        below = MIN(below, reader->client->most_read / 2) / size * size;
        size_t wanted = MAX(likely_end(reader, address) - address, size) + below;
        if (!fetch(reader, address - below, MIN(wanted, reader->client->most_read)))
            fetch(reader, address, size);
    }
    const struct fetched_bytes *holder = holder_of(reader, address, size);
    if (!holder)
        return false;
    uint64_t word = 0;
    memcpy(&word, reader->bytes.data + holder->offset + (address - holder->address), size);
    *value = le64toh(word);
    reader->used_ends[stack] = MAX(reader->used_ends[stack], address + size);
    return true;
}

void stack_reader_begin(struct stack_reader *reader, uint64_t sp, uint64_t task_sp)
{
    reader->source.read = read_word;
    memset(reader->pointers, 0, sizeof reader->pointers);
    reader->pointers[0] = sp;
    reader->pointers[1] = task_sp;
    memset(reader->used_ends, 0, sizeof reader->used_ends);
    reader->fetched.count = reader->bytes.size = 0;
}

/* Ranges that overlap are of one stack. */
static void learn(struct stack_reader *reader, struct address_range used)
{
    vec_each(stack, &reader->known_stacks) {
        if (stack->start < used.end && used.start < stack->end)
            used = (struct address_range){MIN(used.start, stack->start), MAX(used.end, stack->end)};
    }
    vec_keep(stack, &reader->known_stacks, stack->start >= used.end || used.start >= stack->end);
    if (reader->known_stacks.count == MOST_KNOWN_STACKS)
        reader->known_stacks.count = 0;
    vec_push(&reader->known_stacks, used);
}

struct error *stack_reader_end(struct stack_reader *reader)
{
    for (int i = 0; i < MOST_STACKS; i++) {
        if (reader->used_ends[i])
            learn(reader, (struct address_range){reader->pointers[i], reader->used_ends[i]});
    }
    struct error *error = reader->error;
    reader->error = NULL;
    return error;
}

void stack_reader_free(struct stack_reader *reader)
{
    vec_free(&reader->known_stacks);
    vec_free(&reader->fetched);
    out_abandon(&reader->bytes);
}
