/* The second half of every path's round: the centres move to their means, and the device decides what follows. */
#pragma once

#include "kmeans/lloyd/gpu/round.cuh"

enum { MOST_COPIES = 8 }; /* of the sums */

/* Both of a job's sets of centres again, in longer rows. */
struct padded_centres {
    real *values; /* NULL if there are none */
    int width;
};

/* Adds up the copies of some of a cluster's words. */
template <int COUNT>
PK_DEVICE void collect_words(const pk_kmeans_job &job, int32_t cluster, int first, int step, int64_t (&words)[COUNT]) {
    PK_UNROLL
    for (int i = 0; i < COUNT; i++) {
        words[i] = 0;
        PK_UNROLL
        for (int copy = 0; copy < MOST_COPIES; copy++)
            words[i] += copy < job.copies ? sums_at(&job, copy, cluster)[first + i * step] : 0;
    }
}

PK_DEVICE double weight_of_cluster(const pk_kmeans_job &job, int32_t cluster) {
    int64_t limbs[COORDINATE_LIMBS];
    collect_words(job, cluster, weight_word(sum_dims(&job)), 1, limbs);
    return limbs_over(limbs, COORDINATE_LIMBS, 0, 1);
}

template <int TEAM> PK_DEVICE void wait_for_team() { TEAM == WARP ? __syncwarp() : __syncthreads(); }

/* A team of threads moves a centre, a thread to an axis, and clears its sums for the next round. A spherical one takes
 * a second pass, once its length is known. */
template <int TEAM>
PK_DEVICE void move_centre(const pk_kmeans_job &job, int current, int32_t cluster, padded_centres padded,
                           int64_t *shift) {
    int dims = job.points.dims;
    int member = threadIdx.x % TEAM;
    real *olds = centre_at(&job, current, cluster);
    real *means = centre_at(&job, !current, cluster);
    real length = 1;
    int64_t size[1], limbs[COORDINATE_LIMBS];
    collect_words(job, cluster, count_word(sum_dims(&job)), 1, size);
    PK_ROLLED
    for (int pass = 0; pass <= job.spherical; pass++) {
        if (pass) length = length_of_mean(&job, current, cluster);
        wait_for_team<TEAM>();
        for (int first = 0; first < dims; first += TEAM) {
            int axis = min(first + member, dims - 1);
            bool own = first + member < dims; /* spare threads repeat the last axis, and store nothing */
            if (!any_lane(own)) break;
            real old = olds[axis];
            collect_words(job, cluster, axis, sum_dims(&job), limbs);
            double weight = job.weights ? weight_of_cluster(job, cluster) : (double)size[0];
            real mean = mean_of(&job, limbs, weight, old);
            if (pass) mean = on_sphere(mean, length, old);
            if (own) means[axis] = mean;
            if (first + member == 0) job.masses[cluster] = weight;
            if (own && padded.values) padded.values[((size_t)!current * job.k + cluster) * padded.width + axis] = mean;
            real shift2[1] = {own ? (mean - old) * (mean - old) : 0};
            if (pass == job.spherical) warp_add_distances(shift, shift2);
        }
        wait_for_team<TEAM>();
    }
    for (int copy = 0; copy < job.copies && !job.running_sums; copy++)
        for (int word = member; word < sum_words(&job); word += TEAM) sums_at(&job, copy, cluster)[word] = 0;
    if (member == 0) job.sizes[cluster] = (int32_t)size[0];
    if (member == 0 && size[0] == 0) atomicAdd(&state_of(job)->totals.empty, 1);
}

/* The last block to finish concludes the round, from a copy of the totals that it can read quickly. */
PK_DEVICE void conclude(const pk_kmeans_job &job, pk_lloyd lloyd) {
    __shared__ round_totals totals;
    round_totals &gathered = state_of(job)->totals;
    for (int limb = threadIdx.x; limb < DISTANCE_LIMBS; limb += BLOCK) {
        totals.error[limb] = __ldcg(&gathered.error[limb]);
        totals.shift[limb] = __ldcg(&gathered.shift[limb]);
        gathered.shift[limb] = 0;
        gathered.error[limb] = 0;
    }
    if (threadIdx.x == BLOCK - 1) {
        totals.empty = __ldcg(&gathered.empty);
        gathered.empty = 0;
    }
    __syncthreads();
    if (threadIdx.x > 0) return;
    conclude_round(&lloyd, &job, &totals);
    state_of(job)->lloyd = lloyd;
}

/* A warp moves a centre, or a whole block if that is long, and the block adds up how far its centres have moved. The
 * block that finishes last concludes the round, which would otherwise take another kernel. */
template <int TEAM>
static __global__ void __launch_bounds__(BLOCK)
    move_centres(const __grid_constant__ pk_kmeans_job job, padded_centres padded) {
    __shared__ int64_t shift[DISTANCE_LIMBS];
    clear_limbs(shift);
    __syncthreads();
    take_turn_in_chain();
    round_state *state = state_of(job);
    pk_lloyd lloyd = state->lloyd;
    if (lloyd.outcome != LLOYD_RUNNING) return;
    int64_t cluster = thread_index() / TEAM;
    if (cluster < job.k) move_centre<TEAM>(job, lloyd.current, cluster, padded, shift);
    hand_in_limbs(shift, state->totals.shift);
    if (is_last_block(&state->arrived, gridDim.x)) conclude(job, lloyd);
}

static pk_status launch_move(pk_context *context, const pk_kmeans_job *job, padded_centres padded) {
    bool long_rows = job->points.dims > 2 * WARP;
    launch_shape per_team = thread_per_item((int64_t)job->k * (long_rows ? (int)BLOCK : WARP));
    return launch(context, long_rows ? move_centres<BLOCK> : move_centres<WARP>, early(per_team), *job, padded);
}
