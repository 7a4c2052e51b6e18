/* Standard output and the heap, for newlib and for picolibc. */
#include "board.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

void _exit(int status)
{
    board_exit(status);
}

#ifdef __PICOLIBC__ /* which finds the heap through the linker script */

static int put(char byte, FILE *stream)
{
    (void)stream;
    board_write(&byte, 1);
    return (unsigned char)byte;
}

static FILE console = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);
FILE *const stdout = &console;
FILE *const stderr = &console;

#else

extern char __heap_start[], __heap_end[];

int _write(int file, const void *bytes, size_t size);
void *_sbrk(ptrdiff_t increment);
int _fstat(int file, struct stat *status);
int _isatty(int file);

int _write(int file, const void *bytes, size_t size)
{
    (void)file;
    board_write(bytes, size);
    return (int)size;
}

void *_sbrk(ptrdiff_t increment)
{
    static char *end = __heap_start;

    if (increment > (ptrdiff_t)((uintptr_t)__heap_end - (uintptr_t)end)) {
        errno = ENOMEM;
        return (void *)-1;
    }
    end += increment;
    return end - increment;
}

/* Being a terminal makes standard output line-buffered. */
int _fstat(int file, struct stat *status)
{
    (void)file;
    *status = (struct stat){.st_mode = S_IFCHR};
    return 0;
}

int _isatty(int file)
{
    return file <= STDERR_FILENO;
}

#endif
