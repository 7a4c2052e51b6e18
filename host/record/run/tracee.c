#include "record/run/tracee.h"

#include "record/linux/kernel_files.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    DETACH_PATIENCE_MS = 1000
};

#if defined(__x86_64__)
static const uint8_t SYSTEM_CALL[] = {0x0f, 0x05};
#elif defined(__aarch64__)
static const uint8_t SYSTEM_CALL[] = {0x01, 0x00, 0x00, 0xd4};
#elif defined(__thumb__)
static const uint8_t SYSTEM_CALL[] = {0x00, 0xdf};
#elif defined(__arm__)
static const uint8_t SYSTEM_CALL[] = {0x00, 0x00, 0x00, 0xef};
#else /* RISC-V */
static const uint8_t SYSTEM_CALL[] = {0x73, 0x00, 0x00, 0x00};
#endif

static int event_of(int status)
{
    return status >> 16;
}

static long signal_to_deliver(int status)
{
    return event_of(status) ? 0 : WSTOPSIG(status);
}

static bool is_job_stop(int status)
{
    return event_of(status) == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
}

struct schedule tracee_schedule(uint32_t tid)
{
    char *text = kernel_text("/proc/%u/task/%u/schedstat", tid, tid), *next = text;
    struct schedule schedule = {0};
    if (text) {
        schedule.cpu_ns = strtoull(next, &next, 10);
        schedule.queued_ns = strtoull(next, &next, 10);
        schedule.turns = strtoull(next, &next, 10);
    }
    free(text);
    return schedule;
}

struct error *tracee_attach(uint32_t tid, bool inherits)
{
    long options = PTRACE_O_TRACEEXEC;
    if (inherits)
        options |= PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
    if (ptrace(PTRACE_SEIZE, (pid_t)tid, NULL, options) == 0)
        return NULL;
    int failure = errno;
    int64_t tracer = task_status_number(tid, "TracerPid", 0);
    if (tracer)
        return error_new("the timer needs ptrace, but process %d already traces task %u",
                         (int)tracer, tid);
    errno = failure;
    return error_errno("the timer needs ptrace, which for a task that it did not start may need "
                       "CAP_SYS_PTRACE or 'sysctl kernel.yama.ptrace_scope=0'; task %u",
                       tid);
}

/* A thread that does not stop in time is let go when this process ends. */
void tracee_detach(uint32_t tid)
{
    if (!tracee_interrupt(tid))
        return;
    for (int waited_ms = 0; waited_ms < DETACH_PATIENCE_MS; waited_ms++) {
        siginfo_t stop = {0};
        struct task_stat stat;
        if (waitid(P_PID, tid, &stop, WSTOPPED | WNOHANG | __WALL) != 0 ||
            !task_read_stat(tid, &stat) || stat.state == 'Z')
            return;
        if (stop.si_pid) {
            ptrace(PTRACE_DETACH, (pid_t)tid, NULL, signal_to_deliver(stop.si_status << 8));
            return;
        }
        usleep(1000);
    }
}

bool tracee_interrupt(uint32_t tid)
{
    return ptrace(PTRACE_INTERRUPT, (pid_t)tid, NULL, NULL) == 0;
}

bool tracee_next(uint32_t child, struct tracee_change *change)
{
    siginfo_t peek = {0};
    if (waitid(P_ALL, 0, &peek, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || !peek.si_pid ||
        (peek.si_pid == (pid_t)child && peek.si_code != CLD_TRAPPED))
        return false;
    /* A thread that has ended keeps its counts only until it is collected. */
    uint32_t tid = (uint32_t)peek.si_pid;
    *change = (struct tracee_change){.tid = tid, .schedule = tracee_schedule(tid)};
    if (waitpid(peek.si_pid, &change->status, WNOHANG | __WALL) <= 0)
        return false;
    if (!WIFSTOPPED(change->status)) {
        change->kind = TRACEE_ENDED;
    } else if (event_of(change->status) == PTRACE_EVENT_EXEC) {
        unsigned long former_tid = change->tid;
        ptrace(PTRACE_GETEVENTMSG, peek.si_pid, NULL, &former_tid);
        change->kind = TRACEE_EXECUTED;
        change->former_tid = (uint32_t)former_tid;
    } else if (event_of(change->status) == PTRACE_EVENT_STOP && !is_job_stop(change->status)) {
        change->kind = TRACEE_INTERRUPTED;
    }
    return true;
}

bool tracee_read_registers(uint32_t tid, uint64_t values[TRACEE_REGISTER_COUNT])
{
#ifdef __x86_64__
    struct user_regs_struct set;
#else
    unsigned long set[TRACEE_REGISTER_COUNT] = {0};
#endif
    struct iovec place = {&set, sizeof set};
    if (ptrace(PTRACE_GETREGSET, (pid_t)tid, NT_PRSTATUS, &place) != 0)
        return false;
#ifdef __x86_64__
    const uint64_t ordered[] = {set.rax, set.rbx, set.rcx, set.rdx, set.rsi, set.rdi,
                                set.rbp, set.rsp, set.rip, set.r8,  set.r9,  set.r10,
                                set.r11, set.r12, set.r13, set.r14, set.r15};
    memcpy(values, ordered, sizeof ordered);
#else
    /* On Arm and RISC-V, perf numbers the registers as ptrace orders them. */
    for (size_t i = 0; i < TRACEE_REGISTER_COUNT; i++)
        values[i] = set[i];
#endif
    /* A 32-bit program on a 64-bit kernel has a smaller set, laid out otherwise. */
    return sizeof(long) == 4 || place.iov_len >= 27 * sizeof(long);
}

static bool is_system_call_at(uint32_t tid, uint64_t address)
{
    long word = ptrace(PTRACE_PEEKTEXT, (pid_t)tid, (uintptr_t)address, NULL);
    return memcmp(&word, SYSTEM_CALL, sizeof SYSTEM_CALL) == 0;
}

/* A call that is to be made again may already have been wound back. */
bool tracee_is_in_system_call(uint32_t tid, uint64_t pc)
{
    return is_system_call_at(tid, pc - sizeof SYSTEM_CALL) || is_system_call_at(tid, pc);
}

void tracee_resume(const struct tracee_change *change)
{
    ptrace(is_job_stop(change->status) ? PTRACE_LISTEN : PTRACE_CONT, (pid_t)change->tid, NULL,
           signal_to_deliver(change->status));
}
