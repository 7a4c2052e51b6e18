#include "read/archive.h"

#include "base/decompress.h"
#include "base/names.h"
#include "base/notice.h"
#include "base/vec.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum {
    LARGEST_IN_MEMORY = 256 << 20
};

struct member {
    const char *origin;
    uint64_t changed; /* in seconds since 1970 */
    struct bytes frame;
};

struct archive {
    const char *name;
    struct bytes whole;
    struct names names; /* a member's index is the id of its name */
    VEC(struct member) members;
};

/* False if the list ends early. */
static bool list_members(struct archive *archive, struct cursor *cursor)
{
    while (archive->members.count < ARCHIVE_MOST_MEMBERS) {
        const char *name = cursor_string(cursor);
        if (!*name)
            return !cursor->overran;
        struct member member = {.origin = cursor_string(cursor)};
        member.changed = cursor_uleb128(cursor);
        size_t size =
            ZSTD_findFrameCompressedSize(cursor->data + cursor->offset, cursor_left(cursor));
        if (cursor->overran || ZSTD_isError(size))
            return false;
        member.frame = (struct bytes){cursor_take(cursor, size), size};
        if (names_id(&archive->names, name, strlen(name)) == archive->members.count)
            vec_push(&archive->members, member);
    }
    return false;
}

/* Small members need no writable folder. */
static struct error *open_nameless(uint64_t size, int *descriptor)
{
    struct out spool = {0};
    if (size > LARGEST_IN_MEMORY)
        TRY(spool_open(&spool));
    *descriptor = spool.has_file ? fcntl(spool.file, F_DUPFD_CLOEXEC, 0)
                                 : memfd_create("bareperf", MFD_CLOEXEC);
    struct error *error = *descriptor < 0 ? error_errno("cannot make a temporary file") : NULL;
    out_abandon(&spool);
    return error;
}

static struct error *inflate_frame(struct bytes frame, uint64_t size, int descriptor)
{
    ZSTD_DStream *stream = ZSTD_createDStream();
    if (!stream)
        return error_new("cannot start zstd");
    struct out out;
    out_attach(&out, descriptor, "a temporary file");
    ZSTD_inBuffer source = {frame.data, frame.size, 0};
    size_t step = ZSTD_DStreamOutSize();
    size_t wanted = 1;
    for (uint64_t produced = 0; wanted && !ZSTD_isError(wanted) && produced <= size;) {
        ZSTD_outBuffer target = {out_room(&out, step), step, 0};
        wanted = ZSTD_decompressStream(stream, &target, &source);
        out.size += target.pos;
        produced += target.pos;
    }
    ZSTD_freeDStream(stream);
    return error_first(wanted ? error_new("it is damaged") : NULL, out_close(&out));
}

static struct error *unpack(const struct member *member, int *descriptor)
{
    uint64_t size = ZSTD_getFrameContentSize(member->frame.data, member->frame.size);
    if (size >= ZSTD_CONTENTSIZE_ERROR)
        return error_new("it is damaged");
    TRY(decompress_check_limit(member->frame.size, size));
    int file = -1;
    TRY(open_nameless(size, &file));
    struct error *error = inflate_frame(member->frame, size, file);
    if (error) {
        close(file);
        return error;
    }
    struct timespec changed = {.tv_sec = (time_t)member->changed};
    futimens(file, (struct timespec[]){changed, changed});
    lseek(file, 0, SEEK_SET);
    *descriptor = file;
    return NULL;
}

static const struct member *find_member(const struct archive *archive, const char *name)
{
    uint32_t id = archive ? names_find(&archive->names, name) : NO_ID;
    return id == NO_ID ? NULL : &archive->members.items[id];
}

static struct error *map_member(const struct member *member, struct bytes *input)
{
    int descriptor = -1;
    TRY(unpack(member, &descriptor));
    struct error *error = input_map(descriptor, member->origin, input);
    close(descriptor);
    return error;
}

struct error *archive_open(const char *name, struct bytes *input, struct archive **archive)
{
    struct cursor cursor = cursor_over(input->data, input->size, false);
    const uint8_t *magic = cursor_take(&cursor, strlen(ARCHIVE_MAGIC));
    if (!magic || memcmp(magic, ARCHIVE_MAGIC, strlen(ARCHIVE_MAGIC)) != 0)
        return NULL;
    unsigned version = cursor_u8(&cursor);
    if (version > ARCHIVE_VERSION)
        return error_new("an archive of version %u needs a newer bareperf", version);

    struct archive *opened = *archive = mem_new(struct archive);
    *opened = (struct archive){.name = name, .whole = *input};
    *input = (struct bytes){0};
    bool is_whole = list_members(opened, &cursor);
    const struct member *recording = find_member(opened, ARCHIVE_RECORDING);
    if (!recording)
        return error_new("the archive is cut short or damaged before its recording ends");
    if (!is_whole)
        notice_warning("%s: the archive is cut short or damaged at byte %zu; the files after that "
                       "are missing",
                       name, cursor.offset);
    return error_within(map_member(recording, input), "cannot unpack the archive's recording");
}

uint64_t archive_recorded_at(const struct archive *archive)
{
    return find_member(archive, ARCHIVE_RECORDING)->changed;
}

void archive_close(struct archive *archive)
{
    if (!archive)
        return;
    input_close(&archive->whole);
    names_free(&archive->names);
    vec_free(&archive->members);
    free(archive);
}

static bool succeeded(const struct archive *archive, const struct member *member,
                      struct error *error)
{
    if (!error)
        return true;
    notice_warning("%s: cannot unpack %s: %s", archive->name, member->origin, error->message);
    error_free(error);
    return false;
}

struct unpacked_file archive_unpack(struct archive *archive, const char *member)
{
    const struct member *found = find_member(archive, member);
    struct unpacked_file file = {.descriptor = -1};
    if (found && succeeded(archive, found, unpack(found, &file.descriptor)))
        file.origin = found->origin;
    return file;
}

bool archive_input(struct archive *archive, const char *member, struct bytes *input)
{
    const struct member *found = find_member(archive, member);
    return found && succeeded(archive, found, map_member(found, input));
}
