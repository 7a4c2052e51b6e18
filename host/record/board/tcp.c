#include "record/board/tcp.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    CONNECT_TIMEOUT_S = 10,
    /* A pulled cable says nothing, so it is found by probes: after about 20 s with these. */
    PROBE_INTERVAL_S = 5,
    PROBE_COUNT = 3,
};

static void set_option(int file, int level, int name, int value)
{
    setsockopt(file, level, name, &value, sizeof value);
}

/* The descriptor, or -1 and errno. */
static int connect_to(const struct addrinfo *place)
{
    int file = socket(place->ai_family, place->ai_socktype | SOCK_CLOEXEC, place->ai_protocol);
    if (file < 0)
        return -1;
    struct timeval timeout = {.tv_sec = CONNECT_TIMEOUT_S};
    setsockopt(file, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    if (connect(file, place->ai_addr, place->ai_addrlen) != 0) {
        int cause = errno == EINPROGRESS ? ETIMEDOUT : errno;
        close(file);
        errno = cause;
        return -1;
    }
    fcntl(file, F_SETFL, O_NONBLOCK);
    set_option(file, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(file, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(file, IPPROTO_TCP, TCP_KEEPIDLE, PROBE_INTERVAL_S);
    set_option(file, IPPROTO_TCP, TCP_KEEPINTVL, PROBE_INTERVAL_S);
    set_option(file, IPPROTO_TCP, TCP_KEEPCNT, PROBE_COUNT);
    return file;
}

struct error *tcp_connect(const char *address, int *file)
{
    const char *colon = strrchr(address, ':');
    uint64_t port;
    if (!colon || colon[1] == '0' || !text_to_number(colon + 1, &port) || port > UINT16_MAX)
        return error_usage("'%s' is not HOST:PORT, as in localhost:3333", address);
    int is_bracketed = *address == '[' && colon[-1] == ']';
    char *host =
        mem_format("%.*s", (int)(colon - address) - 2 * is_bracketed, address + is_bracketed);
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *places;
    int failure = getaddrinfo(*host ? host : NULL, colon + 1, &wanted, &places);
    free(host);
    if (failure)
        return error_new("cannot find %s: %s", address, gai_strerror(failure));
    *file = -1;
    for (const struct addrinfo *place = places; place && *file < 0; place = place->ai_next)
        *file = connect_to(place);
    struct error *error = *file < 0 ? error_errno("cannot connect to %s", address) : NULL;
    freeaddrinfo(places);
    return error;
}
