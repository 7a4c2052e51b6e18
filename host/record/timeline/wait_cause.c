#include "record/timeline/wait_cause.h"

#include "base/text.h"
#include "read/chain.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum {
    /* A library's lock function is this near to the system call. One further out is a caller's. */
    LOCK_FRAMES = 4,
    /* In glibc's mutex, the futex comes first, and holds this while threads wait. */
    GLIBC_CONTENDED = 2,
    GLIBC_OWNER_INDEX = 2,
};

struct known_call {
    const char *name;
    long number;
    enum timeline_wait kind;
};

// clang-format off
#define CALL(name, kind) {#name, SYS_##name, TIMELINE_WAIT_##kind}
static const struct known_call calls[] = {
    CALL(futex, FUTEX), CALL(clock_nanosleep, DELAY), CALL(nanosleep, DELAY),
    CALL(epoll_pwait, IO), CALL(ppoll, IO), CALL(pselect6, IO),
    CALL(read, IO), CALL(readv, IO), CALL(pread64, IO), CALL(preadv, IO), CALL(preadv2, IO),
    CALL(write, IO), CALL(writev, IO), CALL(pwrite64, IO), CALL(pwritev, IO), CALL(pwritev2, IO),
    CALL(recvfrom, IO), CALL(recvmsg, IO), CALL(recvmmsg, IO), CALL(accept4, IO),
    CALL(sendto, IO), CALL(sendmsg, IO), CALL(sendmmsg, IO), CALL(connect, IO),
    CALL(fsync, IO), CALL(fdatasync, IO), CALL(sync, IO), CALL(syncfs, IO), CALL(msync, IO),
    CALL(openat, IO), CALL(splice, IO), CALL(sendfile, IO), CALL(copy_file_range, IO),
    CALL(io_getevents, IO), CALL(io_uring_enter, IO),
    CALL(flock, MUTEX), CALL(fcntl, UNKNOWN), CALL(ioctl, UNKNOWN),
    CALL(wait4, JOIN), CALL(waitid, JOIN),
    CALL(mq_timedreceive, QUEUE), CALL(mq_timedsend, QUEUE), CALL(msgrcv, QUEUE),
    CALL(msgsnd, QUEUE), CALL(rt_sigtimedwait, SIGNAL), CALL(rt_sigsuspend, SIGNAL),
#ifdef SYS_poll /* newer architectures lack the older calls */
    CALL(epoll_wait, IO), CALL(poll, IO), CALL(open, IO), CALL(pause, SIGNAL), CALL(vfork, JOIN),
#endif
#ifdef SYS_select
    CALL(select, IO),
#endif
#ifdef SYS_accept
    CALL(accept, IO), CALL(semop, SEMAPHORE), CALL(semtimedop, SEMAPHORE),
#endif
#ifdef SYS_epoll_pwait2
    CALL(epoll_pwait2, IO),
#endif
};
// clang-format on

/* Parts of the names, mangled or not, of the functions that wait on a futex. */
static const struct {
    const char *part;
    enum timeline_wait kind;
} futex_users[] = {
    {"pthread_mutex_", TIMELINE_WAIT_MUTEX},
    {"lll_lock_wait", TIMELINE_WAIT_MUTEX}, /* also glibc's own locks, such as malloc's */
    {"pthread_rwlock_", TIMELINE_WAIT_MUTEX},
    {"pthread_cond_", TIMELINE_WAIT_CONDITION},
    {"sem_wait", TIMELINE_WAIT_SEMAPHORE},
    {"sem_timedwait", TIMELINE_WAIT_SEMAPHORE},
    {"sem_clockwait", TIMELINE_WAIT_SEMAPHORE},
    {"pthread_clockjoin", TIMELINE_WAIT_JOIN},
    {"pthread_join", TIMELINE_WAIT_JOIN},
    /* Rust's. */
    {"5Mutex14lock_contended", TIMELINE_WAIT_MUTEX},
    {"6RwLock14read_contended", TIMELINE_WAIT_MUTEX},
    {"6RwLock15write_contended", TIMELINE_WAIT_MUTEX},
    {"7Condvar", TIMELINE_WAIT_CONDITION},
};

struct stack_clues {
    const char *call;             /* by the kernel's frames; or NULL */
    bool awaits_device, is_fault; /* likewise */
    bool is_stopped;
    enum timeline_wait futex_kind; /* by the user's, if the call is futex */
    bool is_pthread_mutex;
};

/*
 * A system call's function is __x64_sys_NAME, __arm64_sys_NAME, ksys_NAME or the like, and the
 * outermost is the true one. x64_sys_call only chooses among them.
 */
static void read_kernel_frame(struct stack_clues *clues, const char *function)
{
    const char *mark = strstr(function, "sys_");
    if (mark && (mark == function || strchr("_k", mark[-1])) && !text_equals(mark, "sys_call"))
        clues->call = mark + strlen("sys_");
    clues->awaits_device |= text_starts_with(function, "io_schedule");
    clues->is_fault |= text_equals(function, "handle_mm_fault");
    clues->is_stopped |=
        text_equals(function, "do_signal_stop") || text_starts_with(function, "ptrace_stop");
}

static void read_user_frame(struct stack_clues *clues, const char *function)
{
    clues->is_pthread_mutex |= strstr(function, "pthread_mutex_") != NULL;
    for (size_t i = 0; i < COUNT_OF(futex_users) && clues->futex_kind == TIMELINE_WAIT_FUTEX; i++) {
        if (strstr(function, futex_users[i].part))
            clues->futex_kind = futex_users[i].kind;
    }
}

static struct stack_clues read_stack(const struct task_wait *wait, struct code_names *names)
{
    struct stack_clues clues = {.futex_kind = TIMELINE_WAIT_FUTEX};
    struct sample sample = {
        .mode = MODE_USER, .chain = wait->chain.items, .chain_length = (uint32_t)wait->chain.count};
    unsigned user_frames = 0;
    for (struct chain_step step = {0}; user_frames < LOCK_FRAMES && chain_next(&sample, &step);) {
        const char *function =
            code_name(names, step.mode, &wait->start, step.address - step.is_return_address);
        user_frames += step.mode == MODE_USER;
        (step.mode == MODE_USER ? read_user_frame : read_kernel_frame)(&clues, function);
    }
    return clues;
}

static const struct known_call *find_call(const char *name, long number)
{
    size_t length = name ? strcspn(name, ".") : 0; /* before what the compiler appends */
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (name ? strncmp(calls[i].name, name, length) == 0 && !calls[i].name[length]
                 : calls[i].number == number)
            return &calls[i];
    }
    return NULL;
}

static struct wait_cause futex_cause(const struct system_call *call,
                                     const struct stack_clues *clues)
{
    struct wait_cause cause = {.kind = clues->futex_kind};
    if (!call->has_arguments || cause.kind == TIMELINE_WAIT_JOIN) {
        cause.call = cause.kind == TIMELINE_WAIT_JOIN ? "pthread_join" : "futex";
        return cause;
    }
    cause.address = call->arguments[0];
    int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
    if (operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2) {
        cause.kind = TIMELINE_WAIT_MUTEX;
        cause.holder_place = HOLDER_IN_FUTEX;
    } else if (clues->is_pthread_mutex && (uint32_t)call->arguments[2] == GLIBC_CONTENDED) {
        cause.holder_place = HOLDER_IN_GLIBC_MUTEX;
    } else if (cause.kind == TIMELINE_WAIT_CONDITION) {
        /* glibc's condition takes turns between two futexes, which share an aligned pair. */
        cause.address &= ~(uint64_t)(sizeof(uint64_t) - 1);
    }
    return cause;
}

struct wait_cause wait_cause_of(const struct task_wait *wait, struct code_names *names)
{
    struct stack_clues clues = read_stack(wait, names);
    const struct known_call *known = find_call(clues.call, wait->call.number);
    struct wait_cause cause = {.kind = known ? known->kind : TIMELINE_WAIT_UNKNOWN,
                               .call = known ? known->name : clues.call};
    if (clues.is_stopped)
        return (struct wait_cause){.kind = TIMELINE_WAIT_STOPPED};
    if (clues.is_fault)
        cause = (struct wait_cause){.call = "page fault"};
    if (clues.awaits_device)
        cause.kind = TIMELINE_WAIT_IO;
    if (cause.kind == TIMELINE_WAIT_DELAY)
        cause.call = NULL;
    return cause.kind == TIMELINE_WAIT_FUTEX ? futex_cause(&wait->call, &clues) : cause;
}

uint32_t wait_cause_read_holder(const struct wait_cause *cause, uint32_t tid)
{
    uint32_t words[GLIBC_OWNER_INDEX + 1];
    bool is_glibc = cause->holder_place == HOLDER_IN_GLIBC_MUTEX;
    struct iovec here = {words, is_glibc ? sizeof words : sizeof *words};
    struct iovec there = {(void *)(uintptr_t)cause->address, here.iov_len};
    if (cause->holder_place == HOLDER_NOWHERE ||
        process_vm_readv((pid_t)tid, &here, 1, &there, 1, 0) != (ssize_t)here.iov_len || !words[0])
        return 0;
    return is_glibc ? words[GLIBC_OWNER_INDEX] : words[0] & FUTEX_TID_MASK;
}
