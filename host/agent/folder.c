#include "agent/folder.h"

#include "base/folders.h"
#include "base/out.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A name is as 20261230T021000.250Z-10000ms-1980samples-cpu.pb.gz. */
#define TIME_FORMAT "%Y%m%dT%H%M%S"
#define SUFFIX ".pb.gz"

enum {
    MOST_HELD = 16
};

static char *path_for(const struct profile_folder *folder, struct profile_facts facts,
                      const char *type)
{
    struct tm parts;
    char start[32];
    strftime(start, sizeof start, TIME_FORMAT,
             gmtime_r(&(time_t){(time_t)(facts.start_ms / 1000)}, &parts));
    return mem_format("%s/%s.%03" PRIu64 "Z-%" PRIu64 "ms-%" PRIu64 "samples-%s" SUFFIX,
                      folder->path, start, facts.start_ms % 1000, facts.duration_ms, facts.samples,
                      type);
}

static bool take_number(char **text, const char *unit, uint64_t *number)
{
    *number = strtoull(*text, text, 10);
    if (!text_starts_with(*text, unit))
        return false;
    *text += strlen(unit);
    return true;
}

static bool read_name(const char *name, struct profile_facts *facts)
{
    struct tm parts = {0};
    char *rest = strptime(name, TIME_FORMAT ".", &parts);
    if (!rest || !take_number(&rest, "Z-", &facts->start_ms) ||
        !take_number(&rest, "ms-", &facts->duration_ms) ||
        !take_number(&rest, "samples-", &facts->samples))
        return false;
    facts->start_ms += (uint64_t)timegm(&parts) * 1000;
    return true;
}

static int by_path(const void *left, const void *right)
{
    return strcmp(((const struct stored_profile *)left)->path,
                  ((const struct stored_profile *)right)->path);
}

static void keep(struct profile_folder *folder, struct stored_profile profile)
{
    folder->bytes += profile.bytes;
    vec_push(&folder->profiles, profile);
}

/* Other files are left alone, but for what an agent that was killed had begun to write. */
static void take_on_profiles(struct profile_folder *folder, DIR *listing)
{
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct stored_profile profile = {0};
        struct stat status;
        if (!read_name(entry->d_name, &profile.facts) ||
            fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        if (text_ends_with(entry->d_name, ".part")) {
            unlinkat(dirfd(listing), entry->d_name, 0);
        } else if (text_ends_with(entry->d_name, SUFFIX)) {
            profile.path = mem_format("%s/%s", folder->path, entry->d_name);
            profile.bytes = (uint64_t)status.st_size;
            keep(folder, profile);
        }
    }
    vec_sort(&folder->profiles, by_path);
}

struct error *folder_open(struct profile_folder *folder, const char *path, uint64_t most_bytes)
{
    *folder = (struct profile_folder){.path = path, .most_bytes = most_bytes};
    folders_make_parents(path);
    mkdir(path, 0700);
    folder->lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->lock < 0 || access(path, W_OK) != 0)
        return error_errno("cannot write profiles to %s", path);
    if (flock(folder->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_new("another agent is using %s; give this one its own folder with -o", path);
    DIR *listing = opendir(path);
    if (!listing)
        return error_errno("cannot list %s", path);
    take_on_profiles(folder, listing);
    closedir(listing);
    return NULL;
}

void folder_close(struct profile_folder *folder)
{
    vec_each(profile, &folder->profiles) {
        free(profile->path);
        free(profile->held);
    }
    vec_free(&folder->profiles);
    if (folder->path && folder->lock >= 0)
        close(folder->lock);
}

void folder_remove(struct profile_folder *folder, struct stored_profile *profile)
{
    unlink(profile->path);
    free(profile->held);
    free(profile->path);
    folder->bytes -= profile->bytes;
    size_t later = (size_t)(vec_last(&folder->profiles) - profile);
    memmove(profile, profile + 1, later * sizeof *profile);
    folder->profiles.count--;
}

static void count_as_dropped(struct profile_folder *folder, struct profile_facts facts)
{
    folder->dropped.profiles++;
    folder->dropped.samples += facts.samples;
}

void folder_drop(struct profile_folder *folder, struct stored_profile *profile)
{
    count_as_dropped(folder, profile->facts);
    folder_remove(folder, profile);
}

void folder_drop_held(struct profile_folder *folder, size_t spared)
{
    size_t newer = 0;
    for (size_t i = folder->profiles.count; i--;) {
        struct stored_profile *profile = &folder->profiles.items[i];
        if (profile->held && !profile->is_being_sent && newer++ >= spared)
            folder_drop(folder, profile);
    }
}

static void shrink_to(struct profile_folder *folder, uint64_t bytes)
{
    for (size_t i = 0; i < folder->profiles.count && folder->bytes > bytes;) {
        if (folder->profiles.items[i].is_being_sent)
            i++;
        else
            folder_drop(folder, &folder->profiles.items[i]);
    }
}

static struct error *write_file(const char *path, struct bytes contents)
{
    struct out out;
    TRY(out_open(&out, path));
    out_bytes(&out, contents.data, contents.size);
    return out_close(&out);
}

/* On a full disk the oldest give way too, but not time after time for nothing. */
static bool write_after_all(struct profile_folder *folder, const struct error *failure,
                            const char *path, struct bytes contents)
{
    if ((failure->number != ENOSPC && failure->number != EDQUOT) || folder->is_room_futile)
        return false;
    /* Twice the size, since the disk counts in blocks. */
    shrink_to(folder, folder->bytes - MIN(2 * contents.size, folder->bytes));
    struct error *error = write_file(path, contents);
    bool is_written = !error;
    error_free(error);
    return is_written;
}

struct error *folder_add(struct profile_folder *folder, struct profile_facts facts,
                         const char *type, struct bytes contents)
{
    if (contents.size <= folder->most_bytes)
        shrink_to(folder, folder->most_bytes - contents.size);
    if (folder->bytes + contents.size > folder->most_bytes) {
        count_as_dropped(folder, facts);
        return error_new("a profile of %zu bytes does not fit in %s; raise --max-size",
                         contents.size, folder->path);
    }
    struct stored_profile profile = {
        .path = path_for(folder, facts, type), .bytes = contents.size, .facts = facts};
    struct error *error = write_file(profile.path, contents);
    bool is_written = !error || write_after_all(folder, error, profile.path, contents);
    folder->is_room_futile = !is_written;
    if (is_written) {
        keep(folder, profile);
    } else if (folder->may_hold) {
        profile.held = memcpy(mem_alloc(contents.size, 1), contents.data, contents.size);
        keep(folder, profile);
        folder_drop_held(folder, MOST_HELD);
    } else {
        count_as_dropped(folder, facts);
        free(profile.path);
    }
    return error;
}
