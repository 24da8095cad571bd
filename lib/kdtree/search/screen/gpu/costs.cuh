/* What the parts of a search cost on a GPU, for choosing between paths and between sizes of cell.
 *
 * The unit is a picosecond of a Hopper card. Only the ratios matter, and a choice needs them only roughly. */
#pragma once

#include "core/real.h"
#include "space/tensor/tiles.cuh"

/* Of the launches and waits in one round of a search. */
constexpr double ROUND_COST = 1.3e8;
constexpr double USUAL_ROUNDS = 12; /* of a search for the nearest */

/* Rounding a query for a cell, storing it and loading it again take as long as scoring it against this many points. */
constexpr double VISIT_PAIRS = 900;

/* When threads keep both points in registers or shared memory. */
static inline double exact_pair_cost(int dims) { return 0.025 * sizeof(real) * (dims + 4); }

/* Its steps, and reading its sign. */
static inline double scored_pair_cost(int dims) { return 0.04 * (steps_for(dims) + 1); }

/* A survivor's place in a pool, and gathering its coordinates. */
static inline double recheck_cost(int dims) { return 70 + 0.4 * sizeof(real) * dims; }

/* Of a candidate that a lone thread puts among its k answers. Long lists fall out of the cache, and then become heaps.
 */
static inline double admitting_cost(double k) { return 7 * fmin(k, 256); }

/* What a query rechecks if the screen passes only true candidates: each round finds a few times k. */
static inline double usual_rechecks(double k) { return 32 + 12 * k; }

/* A query meets each centre twice: to find its home, and to choose its visits. */
static inline double centres_cost(int dims, double cells) { return 2 * cells * exact_pair_cost(dims); }

/* Points meet each centre twice too, and the sample's k-means about half as much again. The rest is sorting and
 * rounding the points, and a search to try the cells out. */
static inline double making_cost(int dims, double cells, double points) {
    return 2 * USUAL_ROUNDS * ROUND_COST + points * (1.5 * centres_cost(dims, cells) + 5 * recheck_cost(dims));
}
