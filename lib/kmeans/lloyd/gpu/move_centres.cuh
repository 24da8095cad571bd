/* The second half of every path's round: the centres move to their means, and the device decides what follows. */
#pragma once

#include "kmeans/lloyd/gpu/round.cuh"

enum { MOST_COPIES = 8 }; /* of the sums */
static_assert((int)DISTANCE_LIMBS <= BLOCK, "a thread for each limb");

/* Both of a job's sets of centres again, in longer rows. */
struct padded_centres {
    real *values; /* NULL if there are none */
    int width;
};

/* Adds up the copies of some of a cluster's words. */
template <int COUNT>
PK_DEVICE void collect_words(const pk_kmeans_job &job, int32_t cluster, int first, int step, int64_t (&words)[COUNT]) {
    const int64_t *sums = sums_at(&job, 0, cluster) + first;
    PK_UNROLL
    for (int i = 0; i < COUNT; i++) words[i] = sums[i * step];
    if (job.copies == 1) return;
    size_t copy_step = (size_t)job.k * sum_words(&job);
    PK_UNROLL
    for (int copy = 1; copy < MOST_COPIES; copy++) {
        PK_UNROLL
        for (int i = 0; i < COUNT; i++) words[i] += copy < job.copies ? sums[copy * copy_step + i * step] : 0;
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
                           round_totals &totals) {
    int dims = job.points.dims;
    int member = threadIdx.x % TEAM;
    real *olds = centre_at(&job, current, cluster);
    real *means = centre_at(&job, !current, cluster);
    real length = 1;
    int64_t size[1] = {0}, limbs[COORDINATE_LIMBS];
    PK_ROLLED
    for (int pass = 0; pass <= job.spherical; pass++) {
        if (pass) length = length_of_mean(&job, current, cluster);
        wait_for_team<TEAM>();
        for (int first = 0; first < dims; first += TEAM) {
            int axis = min(first + member, dims - 1);
            bool own = first + member < dims; /* spare threads repeat the last axis, and store nothing */
            if (!any_lane(own)) break;
            real old = olds[axis];
            collect_words(job, cluster, count_word(sum_dims(&job)), 1, size);
            collect_words(job, cluster, axis, sum_dims(&job), limbs);
            double weight = job.weights ? weight_of_cluster(job, cluster) : (double)size[0];
            real mean = mean_of(&job, limbs, weight, old);
            if (pass) mean = on_sphere(mean, length, old);
            if (own) means[axis] = mean;
            if (first + member == 0) job.masses[cluster] = weight;
            if (own && padded.values) padded.values[((size_t)!current * job.k + cluster) * padded.width + axis] = mean;
            real shift2[1] = {own ? (mean - old) * (mean - old) : 0};
            if (pass == job.spherical) warp_add_distances(totals.shift, shift2);
        }
        wait_for_team<TEAM>();
    }
    for (int copy = 0; copy < job.copies && !job.running_sums; copy++)
        for (int word = member; word < sum_words(&job); word += TEAM) sums_at(&job, copy, cluster)[word] = 0;
    if (member == 0) job.sizes[cluster] = (int32_t)size[0];
    if (member == 0 && size[0] == 0) atomicAdd(&totals.empty, 1);
}

/* Takes a total that all blocks have added to, and leaves it zero for the next round. */
template <class Number> PK_DEVICE Number take_total(Number *total) {
    Number taken = __ldcg(total);
    *total = 0;
    return taken;
}

/* A warp moves a centre, or a whole block if that is long, and the block adds up how far its centres have moved. The
 * block that finishes last concludes the round, which would otherwise take another kernel. */
template <int TEAM>
static __global__ void __launch_bounds__(BLOCK)
    move_centres(const __grid_constant__ pk_kmeans_job job, padded_centres padded) {
    __shared__ round_totals totals;
    clear_limbs(totals.shift);
    if (threadIdx.x == 0) totals.empty = 0;
    __syncthreads();
    take_turn_in_chain();
    round_state *state = state_of(job);
    pk_lloyd lloyd = state->lloyd;
    int limb = threadIdx.x;
    if (limb < DISTANCE_LIMBS) totals.error[limb] = state->totals.error[limb];
    if (lloyd.outcome != LLOYD_RUNNING) return;
    int64_t cluster = thread_index() / TEAM;
    if (cluster < job.k) move_centre<TEAM>(job, lloyd.current, cluster, padded, totals);

    /* A lone block has the totals already. */
    if (gridDim.x > 1) {
        hand_in_limbs(totals.shift, state->totals.shift);
        if (threadIdx.x == 0 && totals.empty) atomicAdd(&state->totals.empty, totals.empty);
        if (!is_last_block(&state->arrived, gridDim.x)) return;
        if (limb < DISTANCE_LIMBS) totals.shift[limb] = take_total(&state->totals.shift[limb]);
        if (threadIdx.x == BLOCK - 1) totals.empty = take_total(&state->totals.empty);
    }
    if (limb < DISTANCE_LIMBS) state->totals.error[limb] = 0;
    __syncthreads();
    if (threadIdx.x > 0) return;
    conclude_round(&lloyd, &job, &totals);
    state->lloyd = lloyd;
}

static pk_status launch_move(pk_context *context, const pk_kmeans_job *job, padded_centres padded) {
    bool long_rows = job->points.dims > 2 * WARP;
    launch_shape per_team = thread_per_item((int64_t)job->k * (long_rows ? (int)BLOCK : WARP));
    return launch(context, long_rows ? move_centres<BLOCK> : move_centres<WARP>, early(per_team), *job, padded);
}
