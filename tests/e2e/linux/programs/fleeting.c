/* Runs code that has no lasting file, or callers that are hard to reach. The first argument chooses
 * which. x86-64. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define PAGE 4096

static volatile long sink;

/* The aligned neighbour leaves this a page of its own. */
KEPT __attribute__((aligned(PAGE), section("moved"))) void sieve(void)
{
    for (long i = 0; i < 1000000; i++)
        sink += i;
}

KEPT __attribute__((aligned(PAGE), section("moved"))) void neighbour(void)
{
}

KEPT void outer(void)
{
    sieve();
    sink++;
}

static KEPT void repeat(void (*work)(void), clock_t tenths)
{
    while (clock() < tenths * CLOCKS_PER_SEC / 10)
        work();
}

/* The kernel's copy of the stack ends at the first page of this that is untouched. */
static KEPT void with_large_frame(void)
{
    volatile char room[1 << 18];
    room[0] = 0;
    outer();
    sink += room[0];
}

static void move_page(void *page)
{
    static char copy[PAGE];
    memcpy(copy, page, PAGE);
    if (mmap(page, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
        page)
        abort();
    memcpy(page, copy, PAGE);
    mprotect(page, PAGE, PROT_READ | PROT_EXEC);
}

static void *compile(void)
{
    /* push %rbp; mov %rsp,%rbp; mov $0x100000,%ecx; 1: dec %ecx; jnz 1b; pop %rbp; ret */
    static const char code[] = "\x55\x48\x89\xe5\xb9\0\0\x10\0\xff\xc9\x75\xfc\x5d\xc3";
    int heap = memfd_create("code", 0);
    if (write(heap, code, sizeof code) < 0)
        abort();
    void *view = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, heap, 0);
    printf("%lx %zx Shop.total\n", (long)view, sizeof code);
    return view;
}

static void *load_from_memory(const char *path)
{
    int copy = memfd_create("library", 0);
    sendfile(copy, open(path, O_RDONLY), NULL, 1 << 30);
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", copy);
    return dlopen(name, RTLD_NOW);
}

static KEPT void in_fiber(void)
{
    repeat(outer, 3);
    sink++;
}

static void run_fiber(void)
{
    static char stack[1 << 16];
    ucontext_t home;
    ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &home;
    makecontext(&fiber, in_fiber, 0);
    swapcontext(&home, &fiber);
}

static KEPT void in_own_fiber(void)
{
    repeat(outer, 3);
    _exit(0);
}

/* As libraries of coroutines do: a new stack, with 0 or a function in place of a return address. */
static void run_own_fiber(void (*finish)(void))
{
    static _Alignas(16) char stack[1 << 16];
    __asm__ volatile("mov %0, %%rsp; push %1; jmp *%2"
                     :
                     : "r"(stack + sizeof stack), "r"(finish), "r"(in_own_fiber));
}

int main(int count, char **words)
{
    const char *what = words[1];
    void (*work)(void) = outer;
    void *page = sieve;
    if (count > 2) {
        void *library =
            strstr(what, "memfd") ? load_from_memory(words[2]) : dlopen(words[2], RTLD_NOW);
        work = dlsym(library, "outer");
        page = dlsym(library, "sieve");
    }
    if (strstr(what, "deleted"))
        unlink(words[2]);
    if (strstr(what, "moved"))
        move_page(page);
    if (strstr(what, "jit"))
        work = compile();
    if (strstr(what, "large"))
        work = with_large_frame;
    if (strstr(what, "own"))
        run_own_fiber(strstr(what, "planted") ? neighbour : NULL);
    if (strstr(what, "fiber"))
        run_fiber();
    if (strstr(what, "long"))
        puts("ready");
    fflush(stdout);
    repeat(work, strstr(what, "long") ? 600 : 3);
    return 0;
}
