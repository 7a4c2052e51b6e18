#include "record/run/shared_memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>

struct error *shared_memory_listen(struct shared_memory_listener *listener)
{
    uint64_t unique;
    if (getrandom(&unique, sizeof unique, 0) != sizeof unique)
        return error_errno("cannot name the socket for the program's records");
    int file = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (file < 0)
        return error_errno("cannot make a socket for the program's records");
    *listener = (struct shared_memory_listener){.file = file};
    snprintf(listener->address, sizeof listener->address, "bareperf-%016" PRIx64, unique);
    struct sockaddr_un name;
    socklen_t length = handover_socket_name(listener->address, &name);
    if (bind(file, (struct sockaddr *)&name, length) != 0 || listen(file, SOMAXCONN) != 0)
        return error_errno("cannot listen for the program's records");
    return NULL;
}

void shared_memory_close(struct shared_memory_listener *listener)
{
    if (*listener->address)
        close(listener->file);
    vec_each(link, &listener->links)
        close(*link);
    vec_free(&listener->links);
    *listener = (struct shared_memory_listener){0};
}

static bool map_sealed(int file, struct shared_memory *memory)
{
    struct stat status;
    int seals = fcntl(file, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(file, &status) != 0)
        return false;
    memory->size = (size_t)status.st_size;
    memory->data = mmap(NULL, memory->size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return memory->data != MAP_FAILED;
}

enum receipt {
    RECEIPT_PENDING,
    RECEIPT_TAKEN,
    RECEIPT_FAILED,
};

static enum receipt receive(int link, struct shared_memory *memory)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(link, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
        (geteuid() != 0 && peer.uid != geteuid()))
        return RECEIPT_FAILED;
    struct handover_message message;
    handover_prepare(&message);
    message.header.msg_controllen = CMSG_LEN(sizeof(int)); /* the padding could hold a second */
    if (recvmsg(link, &message.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0)
        return errno == EAGAIN ? RECEIPT_PENDING : RECEIPT_FAILED;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message.header);
    if (!rights || rights->cmsg_type != SCM_RIGHTS || rights->cmsg_len != CMSG_LEN(sizeof(int)))
        return RECEIPT_FAILED;
    int file;
    memcpy(&file, CMSG_DATA(rights), sizeof file);
    bool is_mapped = map_sealed(file, memory);
    close(file);
    memory->pid = (uint32_t)peer.pid;
    return is_mapped ? RECEIPT_TAKEN : RECEIPT_FAILED;
}

static bool adds_link(struct shared_memory_listener *listener)
{
    int link = *listener->address ? accept4(listener->file, NULL, NULL, SOCK_CLOEXEC) : -1;
    if (link >= 0)
        vec_push(&listener->links, link);
    return link >= 0;
}

bool shared_memory_accept(struct shared_memory_listener *listener, struct shared_memory *memory)
{
    for (size_t i = 0; i < listener->links.count || adds_link(listener);) {
        int *link = &listener->links.items[i];
        enum receipt receipt = receive(*link, memory);
        if (receipt == RECEIPT_PENDING) {
            i++;
            continue;
        }
        close(*link);
        *link = listener->links.items[--listener->links.count];
        if (receipt == RECEIPT_TAKEN)
            return true;
        listener->failures++;
    }
    return false;
}

void shared_memory_release(struct shared_memory *memory)
{
    munmap(memory->data, memory->size);
    *memory = (struct shared_memory){0};
}
