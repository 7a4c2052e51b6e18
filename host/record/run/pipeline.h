/* Sampling on this machine, up to records that are fit for a file: a sampler, and the live stage.
 */
#ifndef BAREPERF_RECORD_RUN_PIPELINE_H
#define BAREPERF_RECORD_RUN_PIPELINE_H

#include "record/run/sampler.h"

/* All zeros is one that is closed. */
struct pipeline {
    struct sampler *sampler;
    struct live *live;
    written_event_list written; /* what a file says of the events, as the records leave here */
};

/*
 * Opens the sampler that the options ask for, stopped. Of `outlets`, this fills in the two lists of
 * events. Close the pipeline even after a failure.
 */
struct error *pipeline_open(struct pipeline *pipeline, event_list *events, struct scope *scope,
                            const struct measure_options *options, struct live_setup outlets);
void pipeline_close(struct pipeline *pipeline);

#endif
