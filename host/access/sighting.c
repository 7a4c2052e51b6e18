#include "access/sighting.h"

#include "access/replay.h"

enum {
    USUAL_LINE_SIZE = 64,
    LONGEST_LINE_SIZE = 256,
};

enum {
    X86_64_GENERAL_REGISTERS = 0xffff,
    X86_64_STACK_POINTER = 7,
    AARCH64_STACK_POINTER = 31,
    RED_ZONE = 128,
    USUAL_FRAME_SIZE = 1024,
};

static uint64_t general_registers(enum arch arch)
{
    return arch == ARCH_X86_64 ? X86_64_GENERAL_REGISTERS : UINT32_MAX;
}

bool sample_is_tick(const struct recording *recording, const struct sample *sample)
{
    const struct registers *registers = sample->registers;
    return registers && event_unit_ns(recording->events.items[sample->event].unit) &&
           (sample->fields & HAS_CPU) && sample->mode == MODE_USER &&
           instruction_set_is_known(registers->arch) &&
           !(general_registers(registers->arch) & ~registers->known);
}

uint32_t c2c_line_size(const struct machine *machine)
{
    uint32_t size = machine->cache_line_size;
    bool is_believable = size >= 16 && size <= LONGEST_LINE_SIZE && !(size & (size - 1));
    return is_believable ? size : USUAL_LINE_SIZE;
}

/* Processes share a line only through a shared mapping, wherever each has put it. */
static uint64_t identify_line(const struct recording *recording, const struct sample *sample,
                              uint32_t space, uint64_t address)
{
    const struct history *history = &recording->history;
    const struct mapping *mapping =
        history_mapping(history, space, address, sample->time, &ALL_TIME);
    uint32_t line_size = c2c_line_size(&recording->machine);
    if (!mapping || !mapping->is_shared)
        return line_identity((uint64_t[3]){1, sample->pid, space}, address, line_size);
    const struct object *object = &history->objects.items[mapping->object];
    uint64_t region[3] = {0, object->device, object->inode ? object->inode : mapping->object};
    return line_identity(region, mapping_offset(mapping, address), line_size);
}

/*
 * Locals are many and hardly ever shared, so they count only on the line that the sample waits for.
 */
static void drop_locals(struct sighting *sighting, uint64_t stack_pointer)
{
    uint64_t stalled_line = 0;
    for (size_t i = 0; i < sighting->count; i++) {
        if (sighting->touches[i].is_stall)
            stalled_line = sighting->touches[i].line;
    }
    size_t kept = 0;
    for (size_t i = 0; i < sighting->count; i++) {
        const struct touch *touch = &sighting->touches[i];
        if (touch->line == stalled_line ||
            touch->address - (stack_pointer - RED_ZONE) >= RED_ZONE + USUAL_FRAME_SIZE)
            sighting->touches[kept++] = *touch;
    }
    sighting->count = kept;
}

/* In a short loop, a path comes to the same instruction twice. */
static void add_touch(struct sighting *sighting, const struct touch *touch)
{
    for (size_t i = 0; i < sighting->count; i++) {
        struct touch *earlier = &sighting->touches[i];
        if (earlier->code_address == touch->code_address && earlier->address == touch->address) {
            earlier->is_stall |= touch->is_stall;
            return;
        }
    }
    sighting->touches[sighting->count++] = *touch;
}

static bool uses_thread_pointer(const struct instruction *step)
{
    return (step->has_operand && step->operand.adds_thread_pointer) ||
           (step->assigned != NO_REGISTER && step->value.base == THREAD_POINTER_REGISTER);
}

void sighting_take(struct sighting *sighting, struct code_library *library,
                   const struct sample *sample, uint64_t thread_pointer)
{
    const struct recording *recording = code_library_recording(library);
    const struct registers *registers = sample->registers;
    uint32_t space = history_space(&recording->history, sample->pid, sample->time, &ALL_TIME);
    const struct mapping *code =
        history_mapping(&recording->history, space, registers->pc, sample->time, &ALL_TIME);
    struct path path = {.stalled = NO_STEP};
    if (code)
        path = code_library_path(library, code->object, mapping_offset(code, registers->pc));
    sighting->count = 0;
    sighting->has_code = path.count > 0;
    sighting->lacks_thread_pointer = false;
    sighting->lost_code_address = 0;
    if (!path.count)
        return;

    uint64_t bias = registers->pc - path.steps[path.next].address;
    struct register_file file = {.known = registers->known & general_registers(registers->arch)};
    memcpy(file.value, registers->value, LOAD_BIAS_REGISTER * sizeof *file.value);
    register_file_set(&file, LOAD_BIAS_REGISTER, bias);
    if (thread_pointer)
        register_file_set(&file, THREAD_POINTER_REGISTER, thread_pointer);
    struct replay replay;
    path_replay(&path, &file, &replay);

    for (size_t i = 0; i < path.count; i++) {
        const struct instruction *step = &path.steps[i];
        sighting->lacks_thread_pointer |= !thread_pointer && uses_thread_pointer(step);
        bool is_known = replay.known >> i & 1;
        if (!is_known && i == path.stalled)
            sighting->lost_code_address = step->address + bias;
        if (!is_known && i == path.stalled && path.walks_list && file.value[step->moved]) {
            replay.base[i] = file.value[step->moved];
            replay.address[i] = replay.base[i] + step->operand.offset;
        } else if (!is_known) {
            continue;
        }
        int64_t distance = (int64_t)(replay.address[i] - replay.base[i]);
        add_touch(sighting, &(struct touch){
                                .line = identify_line(recording, sample, space, replay.address[i]),
                                .address = replay.address[i],
                                .code_address = step->address + bias,
                                .base_distance =
                                    distance == (int32_t)distance ? (int32_t)distance : NO_DISTANCE,
                                .size = step->size,
                                .kind = step->access,
                                .is_stall = is_known && i == path.stalled,
                            });
    }
    drop_locals(sighting, registers->value[registers->arch == ARCH_X86_64 ? X86_64_STACK_POINTER
                                                                          : AARCH64_STACK_POINTER]);
}
