/* How far the centres have moved since the round before. Often a few move much farther than the rest. These "movers"
 * are put first, so that many points need meet only their tiles. */
#pragma once

#include "kmeans/lloyd/gpu/screen/state.cuh"
#include "space/tensor/halves.cuh"

enum {
    TILES_PER_MOVERS_TILE = 8,
    STILL_GRADE = 64 /* of a centre that has not moved at all */
};

/* Quarters of an octave below the largest drift. */
PK_DEVICE int grade_of(real drift, real_bits largest) {
    if (drift == 0) return STILL_GRADE;
    return (int)PK_MIN((largest - bits_of(drift)) >> (REAL_DIGITS - 3), (real_bits)STILL_GRADE - 1);
}

/* The block takes as many grades for the movers as their tiles have room for, and puts the centres in order. */
PK_DEVICE void choose_movers(const screened_job &job) {
    __shared__ int32_t graded[STILL_GRADE + 1], movers, others;
    round_counts *counts = job.screen.counts;
    real_bits largest = __ldcg(&counts->largest_drift);
    if (threadIdx.x <= STILL_GRADE) graded[threadIdx.x] = 0;
    if (threadIdx.x == 0) movers = others = 0;
    __syncthreads();
    for (int32_t c = threadIdx.x; c < job.k; c += blockDim.x)
        atomicAdd(&graded[grade_of(__ldcg(&job.screen.drifts[c]), largest)], 1);
    __syncthreads();
    int32_t room = max(tiles_of_centres(job.k) / TILES_PER_MOVERS_TILE, 1) * TILE_ROWS;
    int grades = 0;
    for (; grades < STILL_GRADE && graded[grades] <= room; grades++) room -= graded[grades];

    real_bits other_drift = 0;
    for (int32_t c = threadIdx.x; c < job.k; c += blockDim.x) {
        real drift = __ldcg(&job.screen.drifts[c]);
        bool is_mover = grade_of(drift, largest) < grades;
        if (!is_mover) other_drift = max(other_drift, bits_of(drift));
        job.screen.order[is_mover ? atomicAdd(&movers, 1) : job.k - 1 - atomicAdd(&others, 1)] = c;
    }
    other_drift = warp_max(other_drift);
    if (lane_index() == 0) atomic_max(&counts->other_drift, other_drift);
    __syncthreads();
    if (threadIdx.x == 0) counts->movers = movers;
}

/* The warp compares a centre with where it was, and remembers where it is. */
PK_DEVICE real measure_drift(const real *__restrict__ centre, real *__restrict__ previous, int dims) {
    real drift2 = 0;
    bool moved = false;
#pragma unroll 8
    for (int axis = lane_index(); axis < dims; axis += WARP) {
        moved |= centre[axis] != previous[axis];
        drift2 = add_square(drift2, centre[axis] - previous[axis]);
    }
    if (!any_lane(moved)) return 0;
#pragma unroll 8
    for (int axis = lane_index(); axis < dims; axis += WARP) previous[axis] = centre[axis];
    return distance_above(warp_sum(drift2), dims);
}

enum { DRIFT_THREADS = 512 };

/* A warp takes a centre, and the block that finishes last chooses the movers. */
static __global__ void __launch_bounds__(DRIFT_THREADS) measure_drifts(const __grid_constant__ screened_job job) {
    take_turn_in_chain();
    if (thread_index() == 0) *job.screen.next_counts = {};
    if (has_ended(job)) return;
    int64_t cluster = thread_index() / WARP;
    if (cluster < job.k) {
        const real *centre = centre_at(&job, state_of(job)->lloyd.current, cluster);
        real drift = measure_drift(centre, job.screen.previous + cluster * job.points.dims, job.points.dims);
        if (lane_index() == 0) job.screen.drifts[cluster] = drift;
        if (lane_index() == 0) raise_to(&job.screen.counts->largest_drift, bits_of(drift));
    }
    if (is_last_block(&job.screen.counts->arrived, gridDim.x)) choose_movers(job);
}
