// Every form of new, and the entries that an allocator has of its own. Each site keeps one block,
// and releases another of the same size.
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

extern "C" {
__attribute__((weak)) void *mallocx(size_t size, int flags);
__attribute__((weak)) void sdallocx(void *block, size_t size, int flags);
__attribute__((weak)) void *tc_malloc(size_t size);
__attribute__((weak)) void tc_free(void *block);
__attribute__((weak)) void *mi_malloc(size_t size);
__attribute__((weak)) void mi_free(void *block);
}

template <typename Type> static Type *used(Type *block)
{
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

struct Plain {
    char bytes[100000];
};

struct alignas(256) Aligned {
    char bytes[256 * 400];
};

#define SITE(name, allocation, release)                                                            \
    extern "C" __attribute__((noinline)) void name()                                               \
    {                                                                                              \
        used(allocation);                                                                          \
        auto block = used(allocation);                                                             \
        release;                                                                                   \
    }

SITE(by_new, new Plain, delete block)
SITE(by_array, new char[110000], delete[] block)
SITE(by_nothrow, new (std::nothrow) char[120000], delete[] block)
SITE(by_aligned, new Aligned, delete block)
SITE(by_malloc, malloc(130000), free(block))
SITE(by_calloc, calloc(2, 70000), free(block))
SITE(by_own_entry,
     mallocx     ? mallocx(150000, 0)
     : tc_malloc ? tc_malloc(150000)
     : mi_malloc ? mi_malloc(150000)
                 : malloc(150000),
     mallocx     ? sdallocx(block, 150000, 0)
     : tc_malloc ? tc_free(block)
     : mi_malloc ? mi_free(block)
                 : free(block))

extern "C" __attribute__((noinline)) void many_small()
{
    for (int i = 0; i < 20000; i++)
        delete[] used(new char[1000]);
}

extern "C" void run()
{
    // mimalloc's operator new is written in C, and aborts instead.
    try {
        volatile size_t too_much = SIZE_MAX / 4;
        if (!mi_malloc && used(new char[too_much]))
            abort();
    } catch (const std::bad_alloc &) {
    }
    by_new();
    by_array();
    by_nothrow();
    by_aligned();
    by_malloc();
    by_calloc();
    by_own_entry();
    many_small();
}

int main()
{
    run();
}
