/* `bareperf embed`, on an image of any kind. */
#include "unwind/embed/embed.h"

#include "targets.h"

/* The second run is on what the first one wrote. */
bool fuzz_embed(const uint8_t *data, size_t size)
{
    struct out images[2] = {0};
    struct out summary = {0};
    struct bytes input = {data, size};
    size_t done = 0;
    for (; done < COUNT_OF(images); done++) {
        struct bytes copy = {memcpy(mem_alloc(size + 1, 1), input.data, size), size};
        struct elf_file *file;
        if (!fuzz_succeeded(elf_file_adopt("image", copy, &file)) ||
            !fuzz_succeeded(embed_in_memory(file, (struct main_stack){0}, &images[done], &summary)))
            break;
        FUZZ_REQUIRE(images[done].size == size);
        input.data = (const uint8_t *)images[done].data;
    }
    out_abandon(&images[0]);
    out_abandon(&images[1]);
    out_abandon(&summary);
    return done == COUNT_OF(images);
}
