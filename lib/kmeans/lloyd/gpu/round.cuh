/* What the kernels of a Lloyd round share, whatever the path. The host launches many rounds without looking, so where
 * the iterations stand is in device memory. */
#pragma once

#include "core/fixed.cuh"
#include "kmeans/lloyd/stopping.h"
#include "kmeans/lloyd/sums.h"

/* Every kernel of a round reads this, and returns at once if the iterations have ended. */
struct round_state {
    pk_lloyd lloyd;
    round_totals totals;
    unsigned arrived; /* for is_last_block() */
};

PK_DEVICE round_state *state_of(const pk_kmeans_job &job) { return (round_state *)job.progress; }

PK_DEVICE bool has_ended(const pk_kmeans_job &job) { return state_of(job)->lloyd.outcome != LLOYD_RUNNING; }

/* A block gathers squared distances in shared memory, and hands them in once. */
PK_DEVICE void clear_limbs(int64_t *limbs) {
    for (int limb = threadIdx.x; limb < DISTANCE_LIMBS; limb += blockDim.x) limbs[limb] = 0;
}

PK_DEVICE void hand_in_limbs(const int64_t *limbs, int64_t *totals) {
    __syncthreads();
    for (int limb = threadIdx.x; limb < DISTANCE_LIMBS; limb += blockDim.x)
        if (limbs[limb]) atomic_add(&totals[limb], limbs[limb]);
}

/* What a path must offer. Each function only launches kernels. */
struct gpu_path {
    /* Sets the job's `state` and `running_sums`. */
    pk_status (*prepare)(pk_context *context, pk_kmeans_job *job);
    /* After the host has set the centres, or NULL. */
    pk_status (*begin)(pk_context *context, const pk_kmeans_job *job);
    /* The first half of a round: adds each point to its nearest centre's sums, and measures if that is asked for. */
    pk_status (*assign)(pk_context *context, const pk_kmeans_job *job);
    /* The second half; see move_centres.cuh. */
    pk_status (*move)(pk_context *context, const pk_kmeans_job *job);
    /* Fills the job's labels after a round that measured. NULL if `assign` has done so. */
    pk_status (*store_labels)(pk_context *context, const pk_kmeans_job *job);
};
