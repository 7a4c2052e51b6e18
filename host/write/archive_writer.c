#include "write/archive_writer.h"

#include <zstd.h>

void archive_writer_begin(struct archive_writer *writer, struct out *out)
{
    *writer = (struct archive_writer){.out = out};
    out_text(out, ARCHIVE_MAGIC);
    out_char(out, ARCHIVE_VERSION);
}

static struct error *write_frame(struct archive_writer *writer, struct bytes contents)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context)
        return error_new("cannot start zstd");
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    /* Given all at once, the frame states its size. */
    ZSTD_inBuffer source = {contents.data, contents.size, 0};
    size_t step = ZSTD_CStreamOutSize();
    size_t left;
    do {
        ZSTD_outBuffer target = {out_room(writer->out, step), step, 0};
        left = ZSTD_compressStream2(context, &target, &source, ZSTD_e_end);
        writer->out->size += target.pos;
        writer->packed_bytes += target.pos;
    } while (left && !ZSTD_isError(left));
    ZSTD_freeCCtx(context);
    return left ? error_new("cannot compress: %s", ZSTD_getErrorName(left)) : NULL;
}

void archive_writer_add(struct archive_writer *writer, const char *member, const char *origin,
                        time_t changed, struct bytes contents)
{
    size_t count = writer->members.texts.count;
    if (writer->error || names_id(&writer->members, member, strlen(member)) < count)
        return;
    out_bytes(writer->out, member, strlen(member) + 1);
    out_bytes(writer->out, origin, strlen(origin) + 1);
    out_uleb128(writer->out, (uint64_t)MAX(changed, 0));
    writer->error = write_frame(writer, contents);
}

struct error *archive_writer_end(struct archive_writer *writer)
{
    out_char(writer->out, '\0');
    names_free(&writer->members);
    return writer->error;
}
