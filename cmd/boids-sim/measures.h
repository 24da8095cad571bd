/* The figures of --measure, which are further columns of the log or of an ensemble. */
#pragma once

#include "common/tool.h"

#define MEASURE_CHOICES "milling|groups|nearest"
typedef enum { MILLING, GROUPS, NEAREST, MEASURE_KINDS } measure_kind;

typedef struct {
    measure_kind kinds[MEASURE_KINDS];
    int count;
    int32_t bits; /* that ask the library for them */
} measure_list;

option_parser parse_measures; /* measure_list */
const char *name_of_measure(measure_kind kind);
const double *measure_in(const pk_flock_figures *figures, measure_kind kind);
