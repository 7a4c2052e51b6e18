/* Compiled for each machine, as a seed with several kinds of frame. It is never run. */
int start(int count);

__attribute__((noinline)) static int leaf(volatile int *value)
{
    return *value * 3; /* NOLINT(clang-analyzer-core.*): only its frame matters */
}

__attribute__((noinline)) static int with_moving_frame(int count)
{
    volatile int *values = __builtin_alloca((unsigned)count * sizeof(int));
    return count > 9 ? leaf(values) + leaf(values + 1) : 0;
}

int start(int count)
{
    volatile int values[600];
#ifdef __x86_64__
    /* A DWARF expression for the CFA, as PLT stubs have. */
    __asm__(".cfi_escape 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22");
#endif
    while (leaf(values + count))
        count += with_moving_frame(count);
    return count;
}
