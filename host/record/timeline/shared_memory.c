#include "record/timeline/shared_memory.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>

/* -1 and errno on failure. */
static int bound_socket(const char *address)
{
    struct sockaddr_un name;
    socklen_t length = handover_socket_name(address, &name);
    int file = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (file < 0 || bind(file, (struct sockaddr *)&name, length) == 0)
        return file;
    int failure = errno;
    close(file);
    errno = failure;
    return -1;
}

static struct error *add_socket(struct shared_memory_listener *listener)
{
    int file = bound_socket(listener->address);
    if (file >= 0)
        vec_push(&listener->sockets, file);
    if (file < 0 || listen(file, SOMAXCONN) != 0)
        return error_errno("cannot listen on a Unix socket for the program's spans");
    return NULL;
}

struct error *shared_memory_listen(struct shared_memory_listener *listener)
{
    uint64_t unique;
    if (getrandom(&unique, sizeof unique, 0) != sizeof unique)
        return error_errno("cannot name a socket for the program's spans");
    snprintf(listener->address, sizeof listener->address, "bareperf-%016" PRIx64, unique);
    return add_socket(listener);
}

struct visit {
    struct shared_memory_listener *listener;
    int space;
    struct error *error;
};

static void *listen_in_namespace(void *argument)
{
    struct visit *visit = argument;
    if (setns(visit->space, CLONE_NEWNET) != 0)
        visit->error = error_new("it is in another network namespace, which only root can enter");
    else if (!shared_memory_is_heard(visit->listener->address))
        visit->error = add_socket(visit->listener);
    return NULL;
}

struct error *shared_memory_listen_beside(struct shared_memory_listener *listener, uint32_t pid,
                                          bool *is_new)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/ns/net", pid);
    struct stat ours, theirs;
    *is_new = false;
    if (stat("/proc/self/ns/net", &ours) != 0 || stat(path, &theirs) != 0 ||
        ours.st_ino == theirs.st_ino)
        return NULL;
    struct visit visit = {listener, open(path, O_RDONLY | O_CLOEXEC), NULL};
    if (visit.space < 0)
        return error_errno("cannot open %s", path);
    /* A thread goes there in our place, so that there is no way back to fail. */
    size_t old_count = listener->sockets.count;
    pthread_t visitor;
    errno = pthread_create(&visitor, NULL, listen_in_namespace, &visit);
    if (errno)
        visit.error = error_errno("cannot enter its network namespace");
    else
        pthread_join(visitor, NULL);
    close(visit.space);
    *is_new = listener->sockets.count > old_count;
    return visit.error;
}

bool shared_memory_is_heard(const char *address)
{
    int file = bound_socket(address);
    if (file >= 0)
        close(file);
    return file < 0 && errno == EADDRINUSE;
}

void shared_memory_close(struct shared_memory_listener *listener)
{
    vec_each(file, &listener->sockets)
        close(*file);
    vec_free(&listener->sockets);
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
    vec_each(file, &listener->sockets) {
        int link = accept4(*file, NULL, NULL, SOCK_CLOEXEC);
        if (link >= 0) {
            vec_push(&listener->links, link);
            return true;
        }
    }
    return false;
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
