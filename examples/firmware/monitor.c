#include "monitor.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK 128
#define TAPS 31
#define SAMPLE_HZ 4000.0f
#define SHAFT_HZ 49.5f
#define TURN 6.2831853f

struct summary {
    double rms;
    int median, peak;
};

/* A triangular window, which sums to 256. */
static const int16_t low_pass[TAPS] = {1,  2,  3,  4,  5,  6,  7, 8, 9, 10, 11, 12, 13, 14, 15, 16,
                                       15, 14, 13, 12, 11, 10, 9, 8, 7, 6,  5,  4,  3,  2,  1};

/* The stages stay plain functions, as they would in a program with a file for each. */
#define STAGE static __attribute__((noinline, used))

/* Stands in for an accelerometer on a turning shaft: a tone with noise on top. */
STAGE void read_sensor(int16_t *samples)
{
    static float angle;
    static uint32_t noise = 1;

    for (int i = 0; i < BLOCK; i++) {
        angle += TURN * SHAFT_HZ / SAMPLE_HZ;
        if (angle > TURN)
            angle -= TURN;
        noise = noise * 1664525u + 1013904223u;
        samples[i] = (int16_t)((int)(900.0f * sinf(angle)) + (int)(noise >> 24) - 128);
    }
}

/* `input` starts with the TAPS - 1 samples that came before the block. */
STAGE void fir_filter(const int16_t *input, int16_t *output)
{
    for (int i = 0; i < BLOCK; i++) {
        int32_t sum = 0;

        for (int tap = 0; tap < TAPS; tap++)
            sum += low_pass[tap] * input[i + tap];
        output[i] = (int16_t)(sum / 256);
    }
}

static int compare_samples(const void *left, const void *right)
{
    return *(const int16_t *)left - *(const int16_t *)right;
}

STAGE void summarise(const int16_t *samples, struct summary *summary)
{
    static int16_t sorted[BLOCK];
    uint32_t energy = 0;

    for (int i = 0; i < BLOCK; i++)
        energy += (uint32_t)(samples[i] * samples[i]);
    memcpy(sorted, samples, sizeof(sorted));
    qsort(sorted, BLOCK, sizeof(sorted[0]), compare_samples);
    summary->rms = sqrt((double)energy / BLOCK);
    summary->median = sorted[BLOCK / 2];
    summary->peak = sorted[BLOCK - 1];
}

STAGE uint32_t crc32(const void *bytes, size_t size)
{
    uint32_t crc = UINT32_MAX;

    for (const uint8_t *at = bytes; size > 0; size--) {
        crc ^= *at++;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320u : 0);
    }
    return ~crc;
}

STAGE const char *format_telemetry(const struct summary *summary, uint32_t checksum)
{
    static char line[128];
    static unsigned sequence;

    snprintf(line, sizeof(line), "block=%u rms=%.3f median=%d peak=%d crc=%08" PRIx32, sequence++,
             summary->rms, summary->median, summary->peak, checksum);
    return line;
}

const char *monitor_step(void)
{
    static int16_t raw[TAPS - 1 + BLOCK], filtered[BLOCK];
    struct summary summary;

    memmove(raw, raw + BLOCK, (TAPS - 1) * sizeof(raw[0]));
    read_sensor(raw + TAPS - 1);
    fir_filter(raw, filtered);
    summarise(filtered, &summary);
    return format_telemetry(&summary, crc32(filtered, sizeof(filtered)));
}
