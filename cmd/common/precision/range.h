/* What even double precision cannot compute with. */
#pragma once

#include "surveyed.h"

/* What k-means does with points, beyond measuring distances. */
typedef struct {
    int dims; /* without the weight */
    bool scaled, cosine;
} averaging;

/* These refuse what double precision cannot do. The first is for squared distances that would overflow, the second for
 * those that would vanish, and the third for sums in which small values would. */
void check_sizes(const surveyed_input *input, int dims);
void check_gaps(const surveyed_input *input);
void check_sums(const surveyed_input *input, averaging job);

/* Refuses a point that has no direction under the metric. The library would too, but cannot know its line. */
void check_directions(const surveyed_input *input, pk_metric_kind metric, int dims);
