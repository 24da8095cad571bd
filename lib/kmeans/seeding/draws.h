/* The arithmetic of greedy k-means++, for both devices. A point is drawn in proportion to its weighted squared distance
 * from the nearest centre so far; of a few draws, the one that lowers the error most becomes the next centre. Distances
 * are turned into integer weights, so that the draws do not depend on the order of any sum. */
#pragma once

#include "core/random.h"
#include "core/real.h"

enum { MOST_TRIALS = 24 };

/* About 2 + ln k, as Arthur and Vassilvitskii suggest. */
PK_INLINE int trial_count(int32_t k) { return 2 + bit_length((uint32_t)k) * 2 / 3; }

/* Brings the largest squared distance just under 2^31. */
PK_INLINE real weight_scale(real farthest) { return power_of_two(PK_MIN(31 - exponent_above(farthest), REAL_BIAS)); }

PK_INLINE int32_t weight_of(real distance2, real scale) { return (int32_t)(distance2 * scale); }

/* Before the first centre every point is this far away, so that the first is drawn by weight alone. */
#define UNSEEDED_DISTANCE2 ((real)1)

/* The point drawn is the first at which the running total of weights exceeds this; row 0 if they are all zero. */
PK_INLINE int64_t draw_target(uint64_t seed, int32_t cluster, int trial, int64_t total) {
    return (int64_t)random_below(seed, (uint64_t)cluster, (uint64_t)trial, (uint64_t)total);
}

PK_INLINE int best_trial(const int64_t *errors, int trials) {
    int best = 0;
    for (int trial = 1; trial < trials; trial++) best = errors[trial] < errors[best] ? trial : best;
    return best;
}
