/* The bytes of an SWO pin. Whatever they are, what is made of them is a series of whole chunks. */
#include "targets.h"

#include "read/stream/chunk.h"
#include "record/board/swo_translator.h"

bool fuzz_swo(const uint8_t *data, size_t size)
{
    struct swo_translator *translator =
        swo_translator_new(&(struct swo_settings){.clock_rate = size % 2 ? 0 : 64000000});
    struct out chunks = {0};
    swo_translator_feed(translator, (struct bytes){data, size / 3}, &chunks);
    swo_translator_feed(translator, (struct bytes){0}, &chunks);
    swo_translator_feed(translator, (struct bytes){data + size / 3, size - size / 3}, &chunks);
    swo_translator_finish(translator, &chunks);
    swo_translator_sum_up(translator, "trace");
    swo_translator_free(translator);

    struct chunk chunk;
    for (size_t at = 0; at < chunks.size; at += chunk.bytes.size) {
        struct bytes rest = {(const uint8_t *)chunks.data + at, chunks.size - at};
        FUZZ_REQUIRE(chunk_check(rest, &chunk) == CHUNK_WHOLE);
    }
    bool has_chunks = chunks.size > 0;
    out_abandon(&chunks);
    return has_chunks;
}
