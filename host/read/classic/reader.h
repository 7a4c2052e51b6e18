/* LiteOS-A's own format, as a raw file or printed in a console log. */
#ifndef BAREPERF_READ_CLASSIC_READER_H
#define BAREPERF_READ_CLASSIC_READER_H

#include "read/reader.h"

extern const struct reader classic_reader;

#endif
