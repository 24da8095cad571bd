/* What the kernels of a Lloyd round share. */
#pragma once

#include "core/fixed.cuh"
#include "kmeans/lloyd.h"

/* The job's workspace. Every kernel of a round reads it, and returns at once if the iterations have ended. */
struct round_state {
    pk_lloyd lloyd;
    round_totals totals;
    unsigned arrived;
};

PK_DEVICE round_state *state_of(const pk_kmeans_job &job) { return (round_state *)job.workspace; }

/* A block gathers squared distances in shared memory, and hands them in once. */
PK_DEVICE void clear_limbs(int64_t *limbs) {
    for (int limb = threadIdx.x; limb < DISTANCE_LIMBS; limb += blockDim.x) limbs[limb] = 0;
}

PK_DEVICE void hand_in_limbs(const int64_t *limbs, int64_t *totals) {
    __syncthreads();
    for (int limb = threadIdx.x; limb < DISTANCE_LIMBS; limb += blockDim.x)
        if (limbs[limb]) atomic_add(&totals[limb], limbs[limb]);
}
