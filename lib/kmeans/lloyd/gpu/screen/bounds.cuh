/* Why the screen is exact: what a point's scores prove, and how far the centres have moved since.
 *
 * No score is below the true one (rounding.cuh), and the best is above it by at most twice the pair's allowance. A true
 * score is (|x|^2 - distance^2) / 2. The distance that decides a label is itself rounded, which is counted too. */
#pragma once

#include "kmeans/lloyd/gpu/screen/rounding.cuh"

/* Where the two best scores tie, the first pass may name a centre that has neither. This stands for any that can have
 * such a score: one of length l scores below about |x| l - l^2 / 2, and its error is at most twice the usual. */
PK_DEVICE rounded_centre any_centre_scoring(float score, rounded_point point, int dims) {
    if (score < FAR_BIAS / 2) return {0, 0, INFINITY};
    float slope = sqrtf(point.length2) + 5 * point.allowance + 0x1p-6F;
    float length = 1.1F * (slope + sqrtf(slope * slope - 2 * fminf(score, 0)));
    return {0, 3 * length, (2 * (float)tensor_noise(dims) + 0x1p-10F) * length * length};
}

/* The lead is that of the best centre, and is 0 unless the second best scores below the floor. */
PK_DEVICE standing judge_scores(const screened_job &job, leaders top, rounded_point point, rounded_centre centre,
                                real scale) {
    int dims = job.points.dims;
    /* Relative and absolute errors, of the deciding distances and of the arithmetic here. */
    float rounding = fmaxf((float)distance_noise(dims), 0x1p-20F);
    float underflow = (float)(distance_underflow(dims) * scale * scale);
    float length_error = (float)tensor_noise(dims) * point.length2;

    if (are_tied(top)) centre = any_centre_scoring(top.best, point, dims);
    float least_score = top.best - 1.01F * (2 * point.allowance * centre.allowance + centre.spare);
    float farthest2 = fmaxf(point.length2 + length_error - 2 * least_score, 0);
    float floor = least_score - rounding * farthest2 - 2 * underflow;
    /* A stray point or a far centre proves nothing. */
    if (!(floor > -INFINITY)) return {0, 0, -INFINITY};
    if (top.second >= floor) return {0, 0, floor};
    float others = sqrtf(fmaxf(point.length2 - length_error - 2 * top.second, 0));
    float lead = others * (1 - 2 * rounding) - sqrtf(farthest2) - 2 * sqrtf(underflow);
    return {lead, lead, floor};
}

/* A drift in an origin's units, never too short. */
PK_DEVICE float scaled_drift(real drift, real scale) { return 1.001F * (float)(drift * scale) + 0x1p-100F; }

/* A warp measures how far one centre has moved since the round before, and gives it its place in this round's order. */
static __global__ void __launch_bounds__(BLOCK) measure_drifts(const __grid_constant__ screened_job job) {
    take_turn_in_chain();
    if (thread_index() == 0) *job.screen.next_counts = {};
    int64_t cluster = thread_index() / WARP;
    if (has_ended(job) || cluster >= job.k) return;
    int dims = job.points.dims;
    const real *__restrict__ centre = centre_at(&job, state_of(job)->lloyd.current, cluster);
    real *__restrict__ previous = job.screen.previous + cluster * dims;
    real drift2 = 0;
    bool moved = false;
#pragma unroll 8
    for (int axis = lane_index(); axis < dims; axis += WARP) {
        moved |= centre[axis] != previous[axis];
        drift2 = add_square(drift2, centre[axis] - previous[axis]);
    }
    moved = any_lane(moved);
    drift2 = warp_sum(drift2);
#pragma unroll 8
    for (int axis = lane_index(); axis < (moved ? dims : 0); axis += WARP) previous[axis] = centre[axis];
    if (lane_index() > 0) return;

    round_counts *counts = job.screen.counts;
    real drift = moved ? distance_above(drift2, dims) : 0;
    job.screen.drifts[cluster] = drift;
    raise_to(&counts->largest_drift, bits_of(drift));
    int32_t place = moved ? atomicAdd(&counts->moved, 1) : job.k - 1 - atomicAdd(&counts->still, 1);
    job.screen.order[place] = (int32_t)cluster;
}
