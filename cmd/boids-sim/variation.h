/* --vary: the option that an ensemble runs at several values. */
#pragma once

#include "common/options/number_lists.h"
#include "common/tool.h"

typedef struct varied_option varied_option;

typedef struct {
    const varied_option *option; /* NULL if nothing varies */
    number_list values;
} variation;

option_parser parse_variation; /* variation */

/* As in --vary, and in the header. */
const char *name_of_varied(const variation *vary);
/* Its place in the options, or NULL if it is the number of boids. */
double *varied_number(const variation *vary, pk_flock_options *options);
/* Refuses an option that the model does not use. */
void check_variation(const variation *vary, pk_model model);
