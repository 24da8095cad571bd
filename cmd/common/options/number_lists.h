/* An option's list of numbers, which may be spelt as a range. */
#pragma once

#include "options.h"

enum { MOST_LISTED_NUMBERS = 65536 };

typedef struct {
    double *values; /* for free() */
    int32_t count;
} number_list;

option_parser parse_number_list; /* number_list, from V,V,... or A:B:N or A:B:N:log; none may be negative */
