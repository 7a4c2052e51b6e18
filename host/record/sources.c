#include "record/sources.h"

#include "record/board/board.h"
#include "record/run/recorder.h"

struct error *source_open(const struct source_setup *setup, const struct link_options *link,
                          struct live_source **source)
{
    return link_is_chosen(link) ? board_open(setup, link, source) : recorder_open(setup, source);
}
