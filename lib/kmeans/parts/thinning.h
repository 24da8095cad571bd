/* Which rows are in a sample: one at random from each run of `step` rows. Any thread or rank can tell by itself, and
 * the sample is spread evenly however the input is ordered. */
#pragma once

#include "core/random.h"

typedef struct {
    int64_t step; /* 0 means that every row is kept */
    uint64_t seed;
} pk_thinning;

/* The row that is the sample's row `index`. */
PK_INLINE int64_t sampled_row(pk_thinning thinning, int64_t index) {
    return index * thinning.step + (int64_t)random_below(thinning.seed, 0, (uint64_t)index, (uint64_t)thinning.step);
}

/* How many of the rows before this one are in the sample. */
PK_INLINE int64_t sampled_before(pk_thinning thinning, int64_t row) {
    int64_t index = row / thinning.step;
    return index + (sampled_row(thinning, index) < row);
}
