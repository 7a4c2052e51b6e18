/*
 * A folder of profiles with a limit on its size. A file's name says all that sending it takes, so
 * a later agent carries on where this one stopped. Not safe from many threads.
 */
#ifndef BAREPERF_AGENT_FOLDER_H
#define BAREPERF_AGENT_FOLDER_H

#include "base/cursor.h"
#include "base/error.h"
#include "base/vec.h"

struct profile_facts {
    uint64_t start_ms, duration_ms; /* since 1970 */
    uint64_t samples;
};

struct stored_profile {
    char *path;
    uint8_t *held; /* its contents, if the disk would not take them; else NULL */
    uint64_t bytes;
    struct profile_facts facts;

    /* For the sender. */
    bool is_being_sent; /* so it must stay */
    bool was_refused;
    uint64_t sent_before_refusal;
};

struct profile_sum {
    uint64_t profiles, samples;
};

struct profile_folder {
    const char *path;
    int lock; /* or -1 */
    uint64_t bytes, most_bytes;
    VEC(struct stored_profile) profiles; /* the oldest first */
    struct profile_sum dropped;
    bool may_hold;       /* a few profiles in memory, for a sender */
    bool is_room_futile; /* the disk stayed full when room was last made on it */
};

/* Makes it if need be, and takes on the profiles that it holds. Close it after a failure too. */
struct error *folder_open(struct profile_folder *folder, const char *path, uint64_t most_bytes);
void folder_close(struct profile_folder *folder);

/*
 * Drops the oldest to make room. An error says what was in the way, though the profile may have
 * been kept after all. If not, it counts as dropped.
 */
struct error *folder_add(struct profile_folder *folder, struct profile_facts facts,
                         const char *type, struct bytes contents);
void folder_remove(struct profile_folder *folder, struct stored_profile *profile);
/* The same, and counts it. */
void folder_drop(struct profile_folder *folder, struct stored_profile *profile);
/* Drops those in memory, but for the newest `spared`. */
void folder_drop_held(struct profile_folder *folder, size_t spared);

#endif
