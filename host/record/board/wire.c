#include "record/board/wire.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 * 1024,
    SEND_TIMEOUT_MS = 5000,
};

static struct error *link_ended(int file, int cause)
{
    int type;
    bool is_socket = getsockopt(file, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0;
    if (is_socket && (cause == 0 || cause == EPIPE || cause == ECONNRESET))
        return error_new("the other end closed the connection");
    if (cause == 0 || cause == EIO || cause == ENXIO || cause == ENODEV)
        return error_new("the device was unplugged or closed");
    errno = cause;
    return error_errno("the link failed");
}

struct error *wire_receive(int file, int timeout_ms, int wake_file, struct out *received)
{
    struct pollfd waits[] = {{file, POLLIN, 0}, {wake_file, POLLIN, 0}};
    /* Or a server that holds back small packets would wait 40 ms for each acknowledgement. */
    setsockopt(file, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    if (poll(waits, COUNT_OF(waits), timeout_ms) <= 0 || !waits[0].revents)
        return NULL;
    ssize_t size = read(file, out_room(received, READ_SIZE), READ_SIZE);
    if (size > 0)
        received->size += (size_t)size;
    else if (size == 0 || (errno != EAGAIN && errno != EINTR))
        return link_ended(file, size ? errno : 0);
    return NULL;
}

struct error *wire_send(int file, const void *bytes, size_t size)
{
    for (const char *next = bytes; size;) {
        ssize_t sent = send(file, next, size, MSG_NOSIGNAL);
        if (sent < 0 && errno == ENOTSOCK)
            sent = write(file, next, size);
        if (sent >= 0) {
            next += sent;
            size -= (size_t)sent;
        } else if (errno != EAGAIN && errno != EINTR) {
            return link_ended(file, errno);
        } else if (poll(&(struct pollfd){file, POLLOUT, 0}, 1, SEND_TIMEOUT_MS) == 0) {
            return error_new("the other end takes no more bytes");
        }
    }
    return NULL;
}
