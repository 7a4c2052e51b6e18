#include "record/board/serial.h"

/* termios2 takes any baud rate, where the C library's termios has only a list. */
#include <asm/termbits.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

static struct error *configure(int file, const char *path, uint64_t baud)
{
    struct termios2 settings;
    if (ioctl(file, TCGETS2, &settings) != 0)
        return error_new("%s is not a serial device; a saved log goes to 'bareperf report -i'",
                         path);
    /* Two readers would each get half of the bytes. Picocom and tio take this lock too. */
    if (flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_new("%s is in use by another program", path);
    settings.c_iflag = settings.c_oflag = settings.c_lflag = 0;
    settings.c_cflag = BOTHER | CS8 | CREAD | CLOCAL;
    settings.c_ispeed = settings.c_ospeed = (speed_t)baud;
    settings.c_cc[VMIN] = 1;
    settings.c_cc[VTIME] = 0;
    if (ioctl(file, TCSETS2, &settings) != 0 || ioctl(file, TCGETS2, &settings) != 0)
        return error_errno("cannot set %s to %" PRIu64 " baud", path, baud);
    /* A driver picks the nearest rate that it has, and a UART bears a few percent. */
    if (MAX(settings.c_ospeed, baud) - MIN(settings.c_ospeed, baud) > baud / 25)
        return error_new("%s cannot run at %" PRIu64 " baud; it offers %u", path, baud,
                         settings.c_ospeed);
    return NULL;
}

static struct error *open_device(const char *path, uint64_t baud, int *file)
{
    if (baud > INT32_MAX)
        return error_usage("--baud: %" PRIu64 " is too high", baud);
    *file = open(path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (*file < 0 && errno == EACCES)
        return error_new("no permission to open %s; join the group that owns it, often dialout",
                         path);
    if (*file < 0)
        return error_errno("cannot open %s", path);
    struct error *error = configure(*file, path, baud);
    if (error)
        close(*file);
    return error;
}

struct error *serial_open(const char *path, uint64_t baud, int *file, struct port_lock **lock)
{
    /* First, since merely opening a port resets some boards. */
    TRY(port_lock_take(path, lock));
    struct error *error = open_device(path, baud, file);
    if (error)
        port_lock_release(*lock);
    return error;
}
