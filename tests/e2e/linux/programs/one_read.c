/*
 * Behaves as LiteOS-A's own `perf record`: its configuration has size_t for BOOL, and it saves
 * one read of 20,480 bytes. It measures only itself. usage: one_read NODE SECTION
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "split.h"

int main(int word_count, char **words)
{
    static char data[20480];
    struct {
        unsigned type, events[7][2], event_count;
        size_t predivided;
        unsigned tasks[32], task_count, processes[32], process_count, sample_type;
        size_t need_sample;
    } attr = {
        .type = 1, .events = {{0, 1000}}, .event_count = 1, .sample_type = 0x60, .need_sample = 1};
    attr.processes[attr.process_count++] = (unsigned)getpid();
    int device = word_count == 3 ? open(words[1], O_RDWR) : -1;
    if (write(device, &attr, sizeof attr) != 0 ||
        ioctl(device, _IO('T', 1), strtol(words[2], NULL, 10)) != 0)
        return 10;
    wanted_ms = 400;
    work(NULL);
    ioctl(device, _IO('T', 2), 0);
    ssize_t size = read(device, data, sizeof data);
    return size <= 0 || write(STDOUT_FILENO, data, (size_t)size) != size;
}
