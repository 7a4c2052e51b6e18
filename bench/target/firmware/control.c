/* Turns sensor readings into headings, logs their medians as text, and reads the log back. */
#include "firmware.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define BATCHES 16
#define READINGS 32

static int compare(const void *a, const void *b)
{
    double difference = *(const double *)a - *(const double *)b;

    return (difference > 0) - (difference < 0);
}

static double median_heading(void)
{
    static uint32_t noise;
    double headings[READINGS];

    for (int i = 0; i < READINGS; i++) {
        double angle = next_noise(&noise) / 10000.0;

        headings[i] = atan2(sin(angle) + 0.1, cos(angle) * exp(-angle / 50));
    }
    qsort(headings, READINGS, sizeof headings[0], compare);
    return headings[READINGS / 2];
}

void control_job(void)
{
    for (int batch = 0; batch < BATCHES; batch++) {
        char line[256];
        double heading = median_heading();

        (void)snprintf(line, sizeof line, "%.9f rad, %g deg, batch %d", heading, heading * 57.2958,
                       batch);
        if (fabs(strtod(line, NULL) - heading) > 1e-6) {
            abort();
        }
    }
}
