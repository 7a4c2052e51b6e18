/*
 * Samples for the property tests. Each has a serial number, which its IP gives away and which
 * decides its stack, so a reader can check every sample by itself.
 */
#ifndef TESTS_TARGET_SCENES_H
#define TESTS_TARGET_SCENES_H

#include "measuring.h"

#define MAX_SCENES 65536U

/* The timer's interrupt, in the scene with this number. */
void sample_scene(unsigned stack, uint32_t serial);

struct delivery {
    struct decoded_totals totals;
    bool arrived[MAX_SCENES];
    uint32_t first;
    uint32_t last;
};

/*
 * Decodes the capture, whose samples must each be a scene, whole and not seen before. In the
 * classic format they must have the IP and the chain alone.
 */
void check_scenes(struct delivery *delivery);

#endif
