/* Gives a report's accesses the names of their variables and fields. */
#ifndef BAREPERF_C2C_NAMING_NAMES_H
#define BAREPERF_C2C_NAMING_NAMES_H

#include "c2c/report.h"

/* Also finds the sizes that hardware samples lack, where the code can be decoded. */
void name_accesses(struct c2c_report *report);

#endif
