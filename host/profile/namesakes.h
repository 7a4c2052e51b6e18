/* Tells apart functions of one name, by as little as is needed. Only these are looked up. */
#ifndef BAREPERF_PROFILE_NAMESAKES_H
#define BAREPERF_PROFILE_NAMESAKES_H

#include "profile/profile.h"

/* Set the first members, and leave the rest zero. */
struct namesake {
    const char *name;  /* interned */
    const char *realm; /* interned: names clash only within one */
    const struct profile *profile;
    uint32_t origin;
    uint32_t side; /* 0, or 1 for the second of two profiles that are compared */

    /* What sets it apart; NULL for what need not be said. */
    const char *signature, *file, *line, *unit, *address;
    const char *trait; /* the one being compared */
};

typedef VEC(struct namesake) namesake_list;

/*
 * Reorders the list. Afterwards, two entries of one name and realm have the same label if they are
 * one function, or are from different builds and nothing that lasts across builds separates them.
 */
void namesakes_tell_apart(namesake_list *list, struct names *names);
const char *namesake_label(const struct namesake *namesake, struct names *names);
/*
 * `text` starts with the name. Returns what follows a label in it, if that label could be this
 * function's among any namesakes; else NULL.
 */
const char *namesake_skip_label(struct namesake namesake, const char *text);

#endif
