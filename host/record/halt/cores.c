#include "record/halt/cores.h"

#include "base/text.h"
#include "read/recording.h"
#include "unwind/abi.h"

#include <endian.h>

enum {
    MOST_CORES = 256,
};

static struct error *list_threads(struct cores *cores)
{
    struct gdb_client *client = cores->client;
    TRY(gdb_ask(client, "qfThreadInfo"));
    while (*out_string(&client->reply) == 'm' && cores->thread_ids.count < MOST_CORES) {
        const char *id = client->reply.data;
        do {
            int length = (int)strspn(++id, "0123456789abcdefABCDEFp.");
            vec_push(&cores->thread_ids, mem_format("%.*s", length, id));
            id += length;
        } while (*id == ',' && cores->thread_ids.count < MOST_CORES);
        TRY(gdb_ask(client, "qsThreadInfo"));
    }
    return NULL;
}

/*
 * A server that knows the kernel lists its tasks as threads, and describes each. QEMU and probe-rs
 * always list cores. So does OpenOCD's "hwthread", which describes them as "..., state: ...".
 */
static struct error *are_threads_cores(struct cores *cores, bool *are_cores)
{
    struct gdb_client *client = cores->client;
    *are_cores = cores->thread_ids.count > 1;
    if (!*are_cores || client->is_qemu || client->is_gdbstub)
        return NULL;
    TRY(gdb_ask(client, "qThreadExtraInfo,%s", cores->thread_ids.items[0]));
    char text[128] = "";
    size_t size = MIN(client->reply.size / 2, sizeof text - 1);
    *are_cores =
        !size || (gdb_decode_hex(client->reply.data, size, text) && strstr(text, ", state: "));
    return NULL;
}

static void forget_threads(struct cores *cores)
{
    vec_each(id, &cores->thread_ids)
        free(*id);
    vec_free(&cores->thread_ids);
}

struct error *cores_find(struct cores *cores, struct gdb_client *client, enum arch arch)
{
    *cores = (struct cores){.client = client};
    TRY(register_layout_read(client, arch, &cores->layout));
    cores->arch = cores->layout.arch;
    if (abi_of(cores->arch) != abi_of(arch))
        return error_new("the firmware is code for %s, but the server's core is %s",
                         arch_name(arch),
                         cores->arch == ARCH_UNKNOWN ? "another" : arch_name(cores->arch));
    TRY(list_threads(cores));
    bool are_cores;
    TRY(are_threads_cores(cores, &are_cores));
    if (!are_cores)
        forget_threads(cores);
    return NULL;
}

void cores_free(struct cores *cores)
{
    forget_threads(cores);
}

/* False if the reply is too short, or has "xx" there. `at` and `size` count bytes. */
static bool take_value(const struct out *reply, size_t at, size_t size, uint64_t *value)
{
    uint64_t bytes = 0;
    bool is_given =
        2 * (at + size) <= reply->size && gdb_decode_hex(reply->data + 2 * at, size, &bytes);
    *value = is_given ? le64toh(bytes) : 0;
    return is_given;
}

static struct error *read_one(struct cores *cores, const struct register_place *place,
                              uint64_t *value)
{
    *value = 0;
    if (!place->is_known)
        return NULL;
    TRY(gdb_ask(cores->client, "p%x", place->number));
    take_value(&cores->client->reply, 0, sizeof(uint32_t), value);
    return NULL;
}

struct error *cores_read(struct cores *cores, uint32_t core, struct core_state *state)
{
    struct gdb_client *client = cores->client;
    const struct register_layout *layout = &cores->layout;
    if (cores->thread_ids.count) {
        TRY(gdb_ask(client, "Hg%s", cores->thread_ids.items[core]));
        if (!text_equals(out_string(&client->reply), "OK"))
            return error_new("the server has lost core %u", core);
    }
    TRY(gdb_ask(client, "g"));
    const struct abi *abi = abi_of(cores->arch);
    struct registers *registers = &state->registers;
    *state = (struct core_state){.registers = {.arch = cores->arch, .mode = MODE_KERNEL}};
    if (!take_value(&client->reply, layout->pc.offset, abi->word_size, &registers->pc))
        return error_new("the server cannot read the core's registers; it may be held in reset, "
                         "or have no power");
    /* On all of these architectures, the packet starts with the registers in DWARF's order. */
    for (size_t number = 0; number < MIN(layout->pc.offset / abi->word_size, REGISTER_COUNT);
         number++) {
        if (take_value(&client->reply, number * abi->word_size, abi->word_size,
                       &registers->value[number]))
            registers->known |= register_bit((unsigned)number);
    }
    if (abi->arch != ARCH_ARM)
        return NULL;
    registers->pc &= ~1ULL;
    uint64_t status;
    /* Without a description, a server sends it after the PC or after a long-gone FPU's registers.
     */
    size_t offset = layout->status.is_known ? layout->status.offset
                    : client->reply.size / 2 == LEGACY_ARM_STATUS_OFFSET + 4
                        ? LEGACY_ARM_STATUS_OFFSET
                        : layout->pc.offset + 4;
    if (!take_value(&client->reply, offset, sizeof(uint32_t), &status))
        TRY(read_one(cores, &layout->status, &status));
    state->status = (uint32_t)status;
    return NULL;
}

struct error *cores_read_task_stack(struct cores *cores, uint64_t *address)
{
    return read_one(cores, &cores->layout.task_stack, address);
}
