/* The radii of --pairs. */
#pragma once

#include "common/tool.h"

typedef struct {
    double *values; /* for free() */
    int32_t count;
} radius_list;

option_parser parse_radii; /* radius_list, from R1,R2,... or A:B:N or A:B:N:log */
