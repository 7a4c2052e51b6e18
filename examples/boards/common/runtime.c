/* From reset to main(), and from its end to QEMU's. */
#include "runtime.h"

#include <string.h>

#define SYS_GET_CMDLINE 0x15
#define SYS_EXIT_EXTENDED 0x20
#define APPLICATION_EXIT 0x20026
#define FAULT_STATUS 70
#define MAX_ARGUMENTS 24

extern char board_bss_start[], board_bss_end[];
int main(int argc, char **argv);

static char *arguments[MAX_ARGUMENTS + 1];

static int read_arguments(void)
{
    static char line[512];
    uintptr_t request[] = {(uintptr_t)line, sizeof(line)};
    int count = 0;

    if (board_semihost(SYS_GET_CMDLINE, request) != 0)
        return 0;
    for (char *at = line; *at != '\0' && count < MAX_ARGUMENTS;) {
        arguments[count++] = at;
        at += strcspn(at, " ");
        if (*at != '\0')
            *at++ = '\0';
    }
    return count;
}

void board_start(void)
{
    memset(board_bss_start, 0, (uintptr_t)board_bss_end - (uintptr_t)board_bss_start);
    board_init();
    board_exit(main(read_arguments(), arguments));
}

void board_exit(int status)
{
    uintptr_t request[] = {APPLICATION_EXIT, (uintptr_t)status};

    for (;;)
        board_semihost(SYS_EXIT_EXTENDED, request);
}

/* Without stdio, whose state may be the cause of the fault. */
static void write_field(const char *label, uintptr_t value)
{
    board_write(label, strlen(label));
    for (int shift = 8 * sizeof(value) - 4; shift >= 0; shift -= 4)
        board_write(&"0123456789abcdef"[(value >> shift) & 0xf], 1);
}

void board_fault(uintptr_t cause, uintptr_t pc)
{
    write_field("\nfault: cause 0x", cause);
    write_field(" at 0x", pc);
    board_write("\n", 1);
    board_exit(FAULT_STATUS);
}

#if BOARD_MAX_CPUS == 1
unsigned board_cpu(void)
{
    return 0;
}

bool board_start_cpu(unsigned cpu, void (*entry)(void))
{
    (void)cpu;
    (void)entry;
    return false;
}
#endif
