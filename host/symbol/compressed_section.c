#include "symbol/compressed_section.h"

#include "base/text.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

enum {
    COMPRESSED_BY_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack */
    MAX_EXPANSION = 1032,   /* deflate's limit */
    MAX_MINI_DEBUG_BYTES = 256 << 20,
};

/* libdeflate is three times as fast as zlib, and the C library's debug data is on most paths. */
static bool inflate_whole(struct bytes packed, uint8_t *plain, size_t size)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool is_whole = inflater && libdeflate_zlib_decompress(inflater, packed.data, packed.size,
                                                           plain, size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return is_whole;
}

struct bytes section_contents(const struct elf_file *file, const struct elf_section *section,
                              struct arena *arena)
{
    if (!section)
        return (struct bytes){0};
    struct cursor header = elf_file_cursor(file, section->bytes);
    uint32_t method = ELFCOMPRESS_ZLIB;
    uint64_t size;
    if (section->flags & SHF_COMPRESSED) {
        method = cursor_u32(&header);
        cursor_take(&header, file->word_size - 4);
        size = cursor_word(&header, file->word_size);
        cursor_take(&header, file->word_size);
    } else if (text_starts_with(section->name, ".zdebug")) {
        header = cursor_over(section->bytes.data, section->bytes.size, true);
        cursor_take(&header, strlen("ZLIB"));
        size = cursor_u64(&header);
    } else {
        return section->bytes;
    }

    struct bytes packed = {header.data + header.offset, cursor_left(&header)};
    if (!size || size / MAX_EXPANSION > packed.size || size > UINT32_MAX)
        return (struct bytes){0};
    uint8_t *plain = arena_alloc(arena, (size_t)size);
    bool is_whole = method == COMPRESSED_BY_ZSTD
                        ? ZSTD_decompress(plain, (size_t)size, packed.data, packed.size) == size
                        : method == ELFCOMPRESS_ZLIB && inflate_whole(packed, plain, (size_t)size);
    return is_whole ? (struct bytes){plain, (size_t)size} : (struct bytes){0};
}

struct elf_file *open_mini_debug_info(const struct elf_file *file)
{
    const struct elf_section *section = elf_file_section(file, ".gnu_debugdata");
    lzma_stream stream = LZMA_STREAM_INIT;
    if (!section || lzma_stream_decoder(&stream, MAX_MINI_DEBUG_BYTES, 0) != LZMA_OK)
        return NULL;
    stream.next_in = section->bytes.data;
    stream.avail_in = section->bytes.size;

    struct out image = {0};
    lzma_ret result = LZMA_OK;
    while (result == LZMA_OK && image.size < MAX_MINI_DEBUG_BYTES) {
        stream.avail_out = 64 * 1024;
        stream.next_out = (uint8_t *)out_room(&image, stream.avail_out);
        result = lzma_code(&stream, LZMA_FINISH);
        image.size = (size_t)stream.total_out;
    }
    lzma_end(&stream);

    struct elf_file *mini = NULL;
    if (result == LZMA_STREAM_END)
        error_free(
            elf_file_adopt(file->path, (struct bytes){(uint8_t *)image.data, image.size}, &mini));
    else
        free(image.data);
    return mini;
}
