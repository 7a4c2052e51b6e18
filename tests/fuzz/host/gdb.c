/*
 * GDB's and OpenOCD's protocols, and what is read through them. The bytes are all
 * that a server says, over a socket pair that takes the place of the connection.
 */
#include "targets.h"

#include "base/cursor.h"
#include "record/board/link.h"
#include "record/halt/cores.h"

#include <sys/socket.h>
#include <unistd.h>

enum {
    MOST_SAID = 32 * 1024, /* so that it fits in a socket's buffer */
    MOST_VISITS = 3,
};

static int client_end;

struct error *connect_to_pair(const char *address, int *file) __asm__("__wrap_tcp_connect");
ssize_t send_nowhere(int file, const void *bytes, size_t size, int flags) __asm__("__wrap_send");

struct error *connect_to_pair(const char *address, int *file)
{
    (void)address;
    *file = client_end;
    return NULL;
}

ssize_t send_nowhere(int file, const void *bytes, size_t size, int flags)
{
    (void)file, (void)bytes, (void)flags;
    return (ssize_t)size;
}

/* A mutation would otherwise never get past the checksum, so "#??" stands for the right one. */
static void fill_in_checksums(char *text, size_t size)
{
    uint8_t sum = 0;
    for (size_t at = 0; at + 2 < size; at++) {
        if (memcmp(text + at, "#??", 3) == 0) {
            text[at + 1] = "0123456789abcdef"[sum >> 4];
            text[at + 2] = "0123456789abcdef"[sum & 15];
        }
        sum = text[at] == '$' ? 0 : (uint8_t)(sum + text[at]);
    }
}

static void prepare_server(const uint8_t *data, size_t size)
{
    size = MIN(size, MOST_SAID);
    char *said = memcpy(mem_alloc(size, 1), data, size);
    fill_in_checksums(said, size);
    int ends[2];
    FUZZ_REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    FUZZ_REQUIRE(write(ends[0], said, size) == (ssize_t)size && close(ends[0]) == 0);
    free(said);
    client_end = ends[1];
}

static bool read_buffer(const struct link_options *options)
{
    struct link link;
    if (!fuzz_succeeded(link_open(options, &link)))
        return false;
    struct out received = {0};
    for (int i = 0; i < MOST_VISITS && fuzz_succeeded(link_receive(&link, 0, -1, &received)); i++)
        continue;
    fuzz_succeeded(link_close(&link, &received));
    bool has_chunks = received.size > 0;
    out_abandon(&received);
    return has_chunks;
}

bool fuzz_gdb(const uint8_t *data, size_t size)
{
    prepare_server(data, size);
    return read_buffer(&(struct link_options){.gdb = "pair", .buffer_address = 4});
}

bool fuzz_openocd(const uint8_t *data, size_t size)
{
    prepare_server(data, size);
    return read_buffer(&(struct link_options){.openocd = "pair", .buffer_address = 4});
}

bool fuzz_gdb_cores(const uint8_t *data, size_t size)
{
    static const enum arch architectures[] = {ARCH_ARM, ARCH_AARCH64, ARCH_RISCV32};
    bool has_registers = false;
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        prepare_server(data, size);
        struct gdb_client client;
        if (!fuzz_succeeded(gdb_connect("pair", &client)))
            return false;
        struct cores cores;
        bool is_read = fuzz_succeeded(cores_find(&cores, &client, architectures[i]));
        for (uint32_t core = 0; is_read && core < cores_count(&cores); core++)
            is_read = fuzz_succeeded(cores_read(&cores, core, &(struct core_state){0})) &&
                      fuzz_succeeded(cores_read_task_stack(&cores, &(uint64_t){0}));
        has_registers |= is_read;
        cores_free(&cores);
        fuzz_succeeded(gdb_detach(&client));
        gdb_disconnect(&client);
    }
    return has_registers;
}
