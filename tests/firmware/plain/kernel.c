/*
 * In the place of main.c: what real firmware has and a compiler does not describe. A function runs
 * from RAM, a task is started and switched as FreeRTOS does it, and at last the task faults.
 */
#include "bareperf_port.h"
#include "drivers.h"

#define APART __attribute__((noinline, used))
#define NO_TAIL_CALL() __asm__ volatile("")
#define ICSR (*(volatile uint32_t *)0xe000ed04)
#define ICSR_PEND_SWITCH (1U << 28)
#define AIRCR (*(volatile uint32_t *)0xe000ed0c)
#define AIRCR_RESET 0x05fa0004U
#define SWITCH_PRIORITY (*(volatile uint8_t *)0xe000ed22)
#define CALL_PRIORITY (*(volatile uint8_t *)0xe000ed1f)
#define CONTEXT_WORDS 16 /* r4 to r11, and then an exception's frame */
#define STACK_WORDS 256

uint32_t profiler_start(void);
void profiler_send(void);

static _Alignas(8) uintptr_t task_stack[STACK_WORDS];
static uintptr_t *volatile first_context;

static APART void spin(void)
{
    for (uint32_t start = timer_now(); timer_now() - start < TIMER_HZ / 50;) {
        for (volatile int step = 0; step < 200; step++) {
        }
    }
}

static APART __attribute__((section(".ramfunc"))) void from_ram(void)
{
    void (*volatile in_flash)(void) = spin;

    in_flash();
    NO_TAIL_CALL();
}

APART uintptr_t *choose_context(uintptr_t *current)
{
    uintptr_t *next = first_context ? first_context : current;

    first_context = NULL;
    spin();
    return next;
}

/* The compiler's call-frame information says that this has no frame. */
__attribute__((naked)) void PendSV_Handler(void)
{
    __asm__("mrs r0, psp\n\t"
            "stmdb r0!, {r4-r11}\n\t"
            "push {r3, lr}\n\t"
            "bl choose_context\n\t"
            "pop {r3, lr}\n\t"
            "ldmia r0!, {r4-r11}\n\t"
            "msr psp, r0\n\t"
            "orr lr, #4\n\t"
            "bx lr");
}

APART __attribute__((naked)) void in_assembly(void)
{
    __asm__("push {r4-r6, lr}\n\t"
            "bl from_assembly\n\t"
            "pop {r4-r6, pc}");
}

APART void from_assembly(void)
{
    from_ram();
    NO_TAIL_CALL();
}

/* As in FreeRTOS's MPU wrappers, the call is its function's last instruction. */
APART __attribute__((naked)) void ask_kernel(void)
{
    __asm__("nop\n\tsvc #0");
}

APART void serve_call(uintptr_t *frame)
{
    spin();
    frame[6] = frame[5] & ~1U; /* goes on at the caller */
}

__attribute__((naked)) void SVC_Handler(void)
{
    __asm__("mrs r0, psp\n\t"
            "b serve_call");
}

static APART void crash(void)
{
#ifdef WILD_POINTER
    void (*volatile wild)(void) = (void (*)(void))WILD_POINTER;

    wild();
    NO_TAIL_CALL();
#else
    __asm__ volatile("udf #0");
#endif
}

void HardFault_Handler(void)
{
    bareperf_freeze(NULL);
    profiler_send();
    AIRCR = AIRCR_RESET;
    for (;;) {
    }
}

static APART void task(void)
{
    for (int round = 0; round < 50; round++) {
        in_assembly();
        ask_kernel();
        ICSR = ICSR_PEND_SWITCH;
        profiler_send();
    }
    crash();
    NO_TAIL_CALL();
}

static APART void task_exit(void)
{
    for (;;) {
    }
}

int main(void)
{
    uintptr_t *context = &task_stack[STACK_WORDS - CONTEXT_WORDS];

    context[13] = (uintptr_t)task_exit;
    context[14] = (uintptr_t)task & ~1U;
    context[15] = 1U << 24; /* xPSR: Thumb state */
    first_context = context;
    __asm__ volatile("msr psp, %0" : : "r"(context));
    SWITCH_PRIORITY = 0xff;
    CALL_PRIORITY = 0x80;
    if (profiler_start() != 0)
        return 1;
    ICSR = ICSR_PEND_SWITCH;
    for (;;) {
    }
}
