/*
 * Firmware with a console on the UART, for any of the stand-in kernels. It obeys the lines on its
 * command line, which "+" separates, and ends. With none, it starts `split` and reads the UART.
 *
 *   perf ...   the command      split    two busy tasks      events   known software events
 *   selftest   the port's check                              exit
 *   baud N     paces the UART, which is polled               read     goes on with the UART's lines
 *   peer       the console takes turns with the busy tasks
 *   hog MS     the busy tasks outrank the console for MS ms, from 100 ms into each command
 */
#include "bareperf_selftest.h"
#include "bareperf_shell.h"
#include "board.h"
#include "system.h"
#include "workloads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UART_DATA (*(volatile uint32_t *)BOARD_UART)
#define UART_STATE (*(volatile uint32_t *)(BOARD_UART + 0x04))
#define UART_CONTROL (*(volatile uint32_t *)(BOARD_UART + 0x08))
#define UART_RECEIVE 2U
#define CTRL_C 3

#define BITS_PER_BYTE 10U

static char script[512];
static uint32_t ticks_per_byte, hog_ms;
static bool reads_uart;

static int next_key(void)
{
    return (UART_STATE & UART_RECEIVE) != 0 ? (int)(UART_DATA & 0xFF) : -1;
}

/* QEMU's UART takes no time. Like a real one, this holds a byte while it sends another. */
static void print(const char *text)
{
    static uint32_t sent_at;

    for (; *text != '\0'; text++) {
        while ((uint32_t)board_clock() - sent_at < ticks_per_byte) {
            for (int turn = 0; turn < 20; turn++) {
                __asm__ volatile("nop"); /* QEMU reads a clock slowly */
            }
        }
        uint32_t late = (uint32_t)board_clock() - sent_at - ticks_per_byte;
        sent_at += ticks_per_byte + (late > ticks_per_byte ? late - ticks_per_byte : 0);
        board_write(text, 1);
    }
}

static bool interrupted(void)
{
    return next_key() == CTRL_C;
}

/* The link leads the port's call through here, so the ports run as they are shipped. */
void __real_bareperf_timer_interrupt(const struct bareperf_regs *regs, uint32_t late);
void __wrap_bareperf_timer_interrupt(const struct bareperf_regs *regs, uint32_t late);
void __wrap_bareperf_timer_interrupt(const struct bareperf_regs *regs, uint32_t late)
{
    bareperf_selftest_regs(regs);
    __real_bareperf_timer_interrupt(regs, late);
}

static void obey(char *line)
{
    static const struct bareperf_shell shell = {print, system_sleep_ms, interrupted, NULL, NULL};
    static const struct bareperf_selftest selftest = {print, system_sleep_ms, allocate_once,
                                                      wait_for_mutex_once};

    line += strspn(line, " ");
    if (strncmp(line, "perf", 4) == 0) {
        system_starve_console(100, hog_ms);
        printf("[status %d]\n", bareperf_command_line(&shell, line + 4));
    } else if (strncmp(line, "split", 5) == 0) {
        start_split();
    } else if (strncmp(line, "waiter", 6) == 0) {
        start_waiter();
    } else if (strncmp(line, "events", 6) == 0) {
        count_events();
    } else if (strncmp(line, "selftest", 8) == 0) {
        start_holder();
        (void)bareperf_selftest(&selftest);
    } else if (strncmp(line, "baud", 4) == 0) {
        ticks_per_byte = BOARD_CLOCK_HZ * BITS_PER_BYTE / strtoul(line + 4, NULL, 10);
    } else if (strncmp(line, "peer", 4) == 0) {
        system_lower_console();
    } else if (strncmp(line, "hog", 3) == 0) {
        hog_ms = strtoul(line + 3, NULL, 10);
    } else if (strncmp(line, "read", 4) == 0) {
        reads_uart = true;
    } else if (strncmp(line, "exit", 4) == 0) {
        board_exit(0);
    } else if (*line != '\0' && !system_obey(line)) {
        print("no such command\n");
    }
}

static void read_line(char *line, size_t size)
{
    size_t length = 0;

    print("> ");
    for (int key; (key = next_key()) != '\r' && key != '\n';) {
        if (key < 0) {
            system_sleep_ms(1);
        } else if (key >= ' ' && length < size - 1) {
            line[length] = (char)key;
            board_write(&line[length++], 1);
        }
    }
    line[length] = '\0';
    print("\r\n");
}

static void console_task(void)
{
    if (script[0] != '\0') {
        for (char *line = strtok(script, "+"); line != NULL; line = strtok(NULL, "+")) {
            obey(line);
        }
        if (!reads_uart) {
            board_exit(0);
        }
    }
    UART_CONTROL |= UART_RECEIVE;
    start_split();
    for (;;) {
        read_line(script, sizeof script);
        obey(script);
    }
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        size_t length = strlen(script);

        (void)snprintf(script + length, sizeof script - length, "%s ", argv[i]);
    }
    system_run(console_task);
}
