/* Runs its command line as `perf`, in the stand-in for LiteOS-A. The programs are those below. */
#include "bareperf_port.h"
#include "bareperf_shell.h"
#include "kernel.h"

#include <string.h>

#define TURNS_PER_TENTH 1500U
#define ROUNDS 200U

#define LEAF(place, name, tenths)                                                                  \
    static __attribute__((section(place), noinline)) void name(void)                               \
    {                                                                                              \
        for (uint32_t i = 0; i < (tenths)*TURNS_PER_TENTH; i++) {                                  \
            __asm__ volatile("nop; nop" : "+r"(i));                                                \
        }                                                                                          \
    }

#define SPLIT(place, prefix)                                                                       \
    LEAF(place, prefix##_sixty, 6)                                                                 \
    LEAF(place, prefix##_thirty, 3)                                                                \
    LEAF(place, prefix##_ten, 1)                                                                   \
    static __attribute__((section(place), noinline)) void prefix##_round(void)                     \
    {                                                                                              \
        prefix##_sixty();                                                                          \
        prefix##_thirty();                                                                         \
        prefix##_ten();                                                                            \
        __asm__ volatile("");                                                                      \
    }                                                                                              \
    static __attribute__((section(place), noinline)) void prefix##_main(void)                      \
    {                                                                                              \
        for (uint32_t round = 0; round < ROUNDS; round++) {                                        \
            prefix##_round();                                                                      \
        }                                                                                          \
    }
SPLIT(".text.kernel", kernel)
SPLIT("user_text", user)

static void OsTaskEntry(void)
{
    kernel_main();
    __asm__ volatile("");
}

static void raise_events(void)
{
    for (unsigned i = 0; i < 25; i++) {
        kernel_allocate(100);
    }
    for (unsigned i = 0; i < 9; i++) {
        HalIrqSendIpi(1, SPARE_IRQ);
    }
    for (unsigned i = 0; i < 7; i++) {
        bareperf_hook_mutex_wait(&user_space);
    }
    kernel_main();
}

static __attribute__((noinline)) void calls_a_leaf(void)
{
    (void)board_clock();
    __asm__ volatile("");
}

/* While it computes, the link register points into the function above. */
static __attribute__((noinline)) void calls_then_computes(void)
{
    calls_a_leaf();
    for (uint32_t i = 0; i < ROUNDS * TURNS_PER_TENTH; i++) {
        __asm__ volatile("nop; nop" : "+r"(i));
    }
}

static __attribute__((noinline)) void call_through_pointer(void)
{
    void (*volatile pointer)(void) = calls_then_computes;

    pointer();
    __asm__ volatile("");
}

static void stale_entry(void)
{
    call_through_pointer();
    __asm__ volatile("");
}

static void hold_regions(UINT16 holder_status)
{
    static LosTaskCB holder;

    holder.taskStatus = holder_status;
    user_space.regionMux.muxCount = 1;
    user_space.regionMux.owner = &holder;
}

static const char *start(int argc, const char *const *argv)
{
    const char *state = argc > 1 ? argv[1] : "";

    if (strcmp(argv[0], "kernel") == 0) {
        run_in_kernel_task(OsTaskEntry);
    } else if (strcmp(argv[0], "events") == 0) {
        run_in_kernel_task(raise_events);
    } else if (strcmp(argv[0], "wait") == 0) {
        kernel_wait_for_worker(OsTaskEntry);
    } else if (strcmp(argv[0], "stale") == 0) {
        run_in_kernel_task(stale_entry);
    } else if (strcmp(argv[0], "user") == 0) {
        user_space.archMmu.stack_is_resident = strcmp(state, "stack-absent") != 0;
        if (strcmp(state, "holder-preempted") == 0) {
            hold_regions(OS_TASK_STATUS_READY);
        } else if (strcmp(state, "holder-blocked") == 0) {
            hold_regions(OS_TASK_STATUS_PENDING);
        }
        run_in_user_mode(user_main);
        if (strcmp(state, "exec") == 0) {
            kernel_exec();
            run_in_user_mode(user_main);
        }
    } else if (strcmp(argv[0], "true") != 0) {
        return "no such program";
    }
    return NULL;
}

static bool ended(bool wait, int *status)
{
    (void)wait;
    *status = 0;
    return true;
}

int main(int argc, char **argv)
{
    static const struct bareperf_shell_programs programs = {start, ended};
    static const struct bareperf_shell shell = {.print = bareperf_port_print,
                                                .programs = &programs};

    kernel_boot();
    printf("kernel: status after boot %d\n", bareperf_status());
    int status = bareperf_command(&shell, argc - 1, (const char *const *)argv + 1);
    printf("kernel: %u traced calls, %d locks held\n", traced_calls, locks_held);
    return status;
}
