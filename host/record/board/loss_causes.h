/* Why a board's samples are lost or will be, as far as its stream shows, and what would help. */
#ifndef BAREPERF_RECORD_BOARD_LOSS_CAUSES_H
#define BAREPERF_RECORD_BOARD_LOSS_CAUSES_H

#include "read/stream/flow.h"
#include "record/options.h"

struct loss_evidence {
    const struct flow *flow;
    uint64_t baud;        /* 0 if the link states none */
    bool has_outrun_baud; /* USB devices and emulators take any rate, and ignore it */
    double framing;       /* the link's bytes for each byte of a chunk */
    /* What the board's command was asked for; NULL if the firmware measures by itself. */
    const struct measure_options *options;
};

/* What the user was told of a rate that does not fit. All zeros if nothing. */
struct rate_advice {
    double needed; /* bytes a second */
    double period;
    uint32_t baud; /* or 0 */
};

/* These two write a cause and a remedy. */

/* While there is still time to stop. False, and writes nothing, unless the case is clear. */
bool loss_foresee(const struct loss_evidence *evidence, struct rate_advice *given,
                  struct out *text);
/* For a board that has dropped something. It keeps to the advice given, or says that it does not.
 */
void loss_explain(const struct loss_evidence *evidence, struct rate_advice given, struct out *text);

/* Why a loss that was foreseen did not come. */
void loss_explain_absence(const struct loss_evidence *evidence, struct out *text);

#endif
