/* The path "all-pairs" on the GPU: one kernel labels every point by meeting every centre, and a second one sums. */
#pragma once

#include "kmeans/lloyd/gpu/all_centres.cuh"
#include "kmeans/lloyd/gpu/move_centres.cuh"
#include "kmeans/lloyd/gpu/running_sums.cuh"
#include "kmeans/lloyd/gpu/updates.cuh"

/* A thread finds one point's nearest centre. The block brings 32 centres at a time into shared memory, so that each is
 * read once for all its points.
 *
 * With running sums the labels go to `chosen`, and settle_labels() measures. The screen launches this kernel too, with
 * its `findings`, to stand in once it has given up. */
static __global__ void __launch_bounds__(PAIR_THREADS)
    assign_points(pk_kmeans_job job, int32_t *chosen, const screen_findings *findings) {
    __shared__ int64_t error[DISTANCE_LIMBS];
    clear_limbs(error);
    __syncthreads();
    wait_for_previous_kernel();
    const pk_lloyd &lloyd = state_of(job)->lloyd;
    if (lloyd.outcome != LLOYD_RUNNING || (findings && !findings->given_up)) return;

    nearest_centre best = nearest_of_all(job, lloyd.current);
    bool present = thread_index() < job.points.count;
    int32_t *labels = job.running_sums ? chosen : job.labels;
    if (present) labels[thread_index()] = best.label;
    if (!lloyd.measuring || job.running_sums) return;
    real least[1] = {present ? best.least * weight_at(&job, thread_index()) : 0};
    warp_add_distances(error, least);
    hand_in_limbs(error, state_of(job)->totals.error);
}

static pk_status launch_all_pairs(pk_context *context, const pk_kmeans_job *job, int32_t *chosen,
                                  const screen_findings *findings) {
    launch_shape per_point = {divide_up(job->points.count, PAIR_THREADS), PAIR_THREADS};
    return launch(context, assign_points, early(per_point), *job, chosen, findings);
}

struct pairs_state {
    int32_t *chosen; /* with running sums, a round's labels before they replace the old ones */
};

/* In a few dimensions, summing every point afresh costs little. */
static pk_status prepare_pairs(pk_context *context, pk_kmeans_job *job, const pk_region *) {
    pairs_state *state = PK_HOST_SCRATCH(context, pairs_state, 1);
    PK_TRY(context->status);
    job->state = state;
    job->running_sums = job->points.dims > FEW_DIMS && job->update == PK_ANY_UPDATE;
    if (job->running_sums) state->chosen = PK_SCRATCH(context, int32_t, job->points.count);
    return context->status;
}

static pk_status assign_by_pairs(pk_context *context, const pk_kmeans_job *job) {
    int32_t *chosen = ((const pairs_state *)job->state)->chosen;
    PK_TRY(launch_all_pairs(context, job, chosen, NULL));
    return job->running_sums ? launch_settling(context, job, chosen) : launch_update(context, job);
}

static pk_status move_after_pairs(pk_context *context, const pk_kmeans_job *job) {
    return launch_move(context, job, NULL, NULL);
}

static const gpu_path ALL_PAIRS_PATH = {prepare_pairs, NULL, assign_by_pairs, move_after_pairs, NULL};
