/* Known allocations. The first argument names a scene, and each function's bytes are its own. */
// NOLINTBEGIN(clang-analyzer-unix.Malloc,clang-analyzer-optin.portability.*): leaks are its job
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define SITE static __attribute__((noinline, used))
#define MB (1 << 20)

static char **words;

static void *used(void *block)
{
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

SITE void leak(void)
{
    for (int i = 0; i < 20000; i++)
        used(malloc(1000));
}

SITE void churn(void)
{
    for (int i = 0; i < 100000; i++)
        free(used(malloc(400)));
}

SITE void spike(void)
{
    static void *blocks[10000];
    for (int i = 0; i < 10000; i++)
        blocks[i] = used(malloc(3000));
    for (int i = 0; i < 10000; i++)
        free(blocks[i]);
}

SITE void mixture(void)
{
    churn();
    leak();
    spike();
}

SITE void *small_turn(void)
{
    return used(malloc(200));
}

SITE void *large_turn(void)
{
    return used(malloc(4096 - 200));
}

/* A sampler with a fixed step would see only one of the two. */
SITE void rhythm(void)
{
    for (int i = 0; i < 100000; i++) {
        free(small_turn());
        free(large_turn());
    }
}

#define KEEPS(name, call)                                                                          \
    SITE void name(void)                                                                           \
    {                                                                                              \
        void *block = NULL;                                                                        \
        call;                                                                                      \
        used(block);                                                                               \
    }
KEEPS(by_calloc, block = calloc(10, 101))
KEEPS(by_realloc, block = realloc(used(realloc(used(NULL), 2)), 1020))
KEEPS(by_reallocarray, block = reallocarray(used(NULL), 10, 103))
KEEPS(by_posix_memalign, errno = posix_memalign(&block, 64, 1040))
KEEPS(by_aligned_alloc, block = aligned_alloc(2, 1050))
KEEPS(by_memalign, block = memalign(128, 1060))
KEEPS(by_valloc, block = valloc(1070))
KEEPS(emptied, block = realloc(used(malloc(1080)), 0); free(block))

SITE void refused(void)
{
    volatile size_t too_much = SIZE_MAX / 4;
    void *block = used(malloc(1090));
    errno = 0;
    if (realloc(block, too_much) || errno != ENOMEM || calloc(too_much, 8))
        abort();
}

SITE void family(void)
{
    by_calloc();
    by_realloc();
    by_reallocarray();
    by_posix_memalign();
    by_aligned_alloc();
    by_memalign();
    by_valloc();
    emptied();
    refused();
}

/* Each block is released by whichever thread comes next, and addresses are soon used again. */
SITE void *trade(void *unused)
{
    static void *_Atomic shelf;
    pthread_setname_np(pthread_self(), "trader");
    for (int i = 0; i < 20000; i++)
        free(__atomic_exchange_n((void **)&shelf, realloc(used(malloc(100)), 2000),
                                 __ATOMIC_ACQ_REL));
    return unused;
}

SITE void threads(void)
{
    pthread_t ids[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&ids[i], NULL, trade, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(ids[i], NULL);
}

KEEPS(in_parent, block = malloc(3 * MB))
KEEPS(in_child, block = malloc(5 * MB))
KEEPS(after_exec, block = malloc(7 * MB))

SITE void children(void)
{
    in_parent();
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            in_child();
            if (i == 2)
                execl(words[0], words[0], "after_exec", NULL);
            _exit(0);
        }
        wait(NULL);
    }
}

/* The child's block is there for only a moment after the parent's. */
SITE void overlap(void)
{
    pid_t child = fork();
    if (child == 0) {
        in_child();
        raise(SIGSTOP);
        _exit(0);
    }
    waitpid(-1, NULL, WUNTRACED);
    in_parent();
    kill(child, SIGCONT);
    wait(NULL);
}

/* 20 MB in all, but each child's share is too small to be sure of a sample. */
KEEPS(in_sibling, for (int i = 0; i < 4; i++) block = used(malloc(10000)))

SITE void siblings(void)
{
    for (int i = 0; i < 500; i++) {
        if (fork() == 0) {
            in_sibling();
            _exit(0);
        }
        wait(NULL);
    }
}

SITE void killed(void)
{
    leak();
    raise(SIGKILL);
}

/* It makes more than the ring holds, once its recorder is gone. */
SITE void orphaned(void)
{
    puts("started");
    fflush(stdout);
    getchar();
    churn();
    puts("done");
}

SITE void detaches(void)
{
    char byte;
    if (fork() == 0)
        _exit((int)read(0, &byte, 1));
}

/* Runs the program that is named, which must be a shell if it is to print its words. */
SITE void lists(void)
{
    char *const environment[] = {"WORD=own", NULL};
    for (int form = 0; form < 3; form++) {
        if (vfork() == 0) { // NOLINT(clang-analyzer-security.insecureAPI.vfork)
            if (form == 0)
                execl(words[2], "sh", "-c", "echo $0 $WORD", "l", NULL);
            else if (form == 1)
                execle(words[2], "sh", "-c", "echo $0 $WORD", "le", NULL, environment);
            else
                execlp("sh", "sh", "-c", "echo $0 $WORD", "lp", NULL);
            _exit(1);
        }
        wait(NULL);
    }
}

KEEPS(in_handler, block = malloc(11))
KEEPS(in_fiber, block = malloc(12))
KEEPS(under_odd_frames, block = malloc(13))
KEEPS(at_depth, block = malloc(14))

static void handle(int number)
{
    (void)number;
    in_handler();
}

SITE void signalled(void)
{
    static char room[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

SITE void realigned(int size)
{
    _Alignas(128) char aligned[300000];
    used(aligned);
    used(alloca(size));
    under_odd_frames();
}

SITE void descend(int levels)
{
    levels ? descend(levels - 1) : at_depth();
    used(NULL);
}

#if defined(__x86_64__)
/* It claims that its caller's frame lies far above the stack. */
void misdescribed(void);
__asm__(".text\n.type misdescribed, @function\nmisdescribed: .cfi_startproc\n"
        "push %rbx\n.cfi_def_cfa_offset 50000000\nmov $15, %edi\ncall malloc@PLT\npop %rbx\nret\n"
        ".cfi_endproc\n.size misdescribed, . - misdescribed");
#else
KEEPS(misdescribed, block = malloc(15))
#endif

SITE void stacks(void)
{
    static char room[1 << 14];
    ucontext_t home, fiber;
    signalled();
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = room, .ss_size = sizeof room};
    fiber.uc_link = &home;
    makecontext(&fiber, in_fiber, 0);
    swapcontext(&home, &fiber);
    realigned(getpid() % 64 + 1);
    descend(500);
    descend(2000);
    misdescribed();
}

/* Each library is likely to get the addresses of the last. */
SITE void plugins(void)
{
    for (char **path = words + 2; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        ((void (*)(void))dlsym(library, "run"))();
        dlclose(library);
    }
}

/* What a program might notice of a library that was put into it. */
SITE void observe(void)
{
    errno = EDOM;
    void *block = used(malloc(MB));
    size_t usable = malloc_usable_size(block);
    free(block);
    printf("errno %d, usable %zu, descriptor %d, dlerror %p\n", errno, usable, dup(0), dlerror());
    const char *const names[] = {"mallocx", "sdallocx", "mi_malloc", "tc_malloc", "_Znwm"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        printf("%s %d\n", names[i], dlsym(RTLD_DEFAULT, names[i]) != NULL);
    exit(7);
}

int main(int count, char **arguments)
{
#define SCENE(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(mixture),  SCENE(rhythm),     SCENE(family),  SCENE(threads),
                  SCENE(children), SCENE(after_exec), SCENE(killed),  SCENE(siblings),
                  SCENE(orphaned), SCENE(stacks),     SCENE(plugins), SCENE(observe),
                  SCENE(overlap),  SCENE(detaches),   SCENE(lists)};
    words = arguments;
    for (size_t i = 0; count > 1 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(words[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
// NOLINTEND(clang-analyzer-unix.Malloc,clang-analyzer-optin.portability.*)
