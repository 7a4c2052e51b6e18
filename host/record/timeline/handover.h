/*
 * How a recorded process gives the recorder memory that the two share: see shared_memory.h for the
 * other end. This code runs inside users' programs, so it allocates nothing, takes no lock, never
 * waits, and leaves the table of descriptors as it was.
 *
 * The descriptor in flight keeps the memory, so the recorder gets it even if the process is killed
 * or runs another program first.
 */
#ifndef BAREPERF_RECORD_TIMELINE_HANDOVER_H
#define BAREPERF_RECORD_TIMELINE_HANDOVER_H

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    HANDOVER_ADDRESS_SIZE = 32 /* with its terminator */
};

/* A message of one byte and one descriptor. It points into itself, so it cannot be copied. */
struct handover_message {
    struct msghdr header;
    struct iovec part;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static inline void handover_prepare(struct handover_message *message)
{
    *message = (struct handover_message){.header = {.msg_iov = &message->part,
                                                    .msg_iovlen = 1,
                                                    .msg_control = message->control,
                                                    .msg_controllen = sizeof message->control},
                                         .part = {&message->byte, 1}};
}

/* An abstract name, which leaves no file behind and which every user can reach. */
static inline socklen_t handover_socket_name(const char *address, struct sockaddr_un *name)
{
    size_t length = strnlen(address, HANDOVER_ADDRESS_SIZE - 1);
    *name = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(name->sun_path + 1, address, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

static inline bool handover_send(int link, int file)
{
    struct handover_message message;
    handover_prepare(&message);
    struct cmsghdr rights = {
        .cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(message.control, &rights, sizeof rights);
    memcpy(message.control + CMSG_LEN(0), &file, sizeof file);
    return sendmsg(link, &message.header, MSG_NOSIGNAL) == 1;
}

/* The seal spares the recorder a SIGBUS, and the look at the limit spares the program a SIGXFSZ. */
static inline void *handover_map(int link, int file, size_t size)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < size ||
        ftruncate(file, (off_t)size) != 0 || fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK) != 0)
        return NULL;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED)
        return NULL;
    if (handover_send(link, file))
        return memory;
    munmap(memory, size);
    return NULL;
}

/*
 * `size` bytes of zeros, which the recorder at `address` may see at any time from now on; or NULL.
 * A child of fork() shares them too, so it should unmap them and ask for its own.
 */
static inline void *handover_share(const char *address, size_t size)
{
    void *memory = NULL;
    struct sockaddr_un name;
    socklen_t length = handover_socket_name(address, &name);
    int link = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (link >= 0 && connect(link, (struct sockaddr *)&name, length) == 0) {
        int file = memfd_create("bareperf", MFD_CLOEXEC | MFD_ALLOW_SEALING);
        if (file >= 0) {
            memory = handover_map(link, file, size);
            close(file);
        }
    }
    if (link >= 0)
        close(link);
    return memory;
}

#endif
