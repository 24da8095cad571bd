/* The path "all-pairs" on the GPU: one kernel labels every point by meeting every centre, and a second one sums. */
#pragma once

#include "kmeans/lloyd/gpu/all_centres.cuh"
#include "kmeans/lloyd/gpu/move_centres.cuh"
#include "kmeans/lloyd/gpu/running_sums.cuh"
#include "kmeans/lloyd/gpu/updates.cuh"

/* A thread finds one point's nearest centre. The block brings a batch of centres at a time into shared memory, so that
 * each is read once for all its points. */
template <int BATCH>
static __global__ void __launch_bounds__(PAIR_THREADS) assign_points(pk_kmeans_job job, int32_t *labels) {
    __shared__ int64_t error[DISTANCE_LIMBS];
    clear_limbs(error);
    __syncthreads();
    wait_for_previous_kernel();
    const pk_lloyd &lloyd = state_of(job)->lloyd;
    if (lloyd.outcome != LLOYD_RUNNING) return;

    nearest_centre best = nearest_of_all<BATCH>(job.points, first_of_block(), centres_as_points(job, lloyd.current));
    bool present = thread_index() < job.points.count;
    if (present) labels[thread_index()] = best.label;
    if (!lloyd.measuring) return;
    real least[1] = {present ? best.least * weight_at(&job, thread_index()) : 0};
    warp_add_distances(error, least);
    hand_in_limbs(error, state_of(job)->totals.error);
}

/* In a few dimensions, summing every point afresh costs little. */
static pk_status prepare_pairs(pk_context *context, pk_kmeans_job *job) {
    label_changes *changes = PK_HOST_SCRATCH(context, label_changes, 1);
    PK_TRY(context->status);
    job->state = changes;
    if (job->points.dims <= FEW_DIMS || job->update != PK_ANY_UPDATE) return PK_OK;
    return prepare_running_sums(context, job, changes);
}

static pk_status assign_by_pairs(pk_context *context, const pk_kmeans_job *job) {
    const label_changes *changes = (const label_changes *)job->state;
    auto kernel = job->k <= 8 ? assign_points<8> : job->k <= 16 ? assign_points<16> : assign_points<PAIR_POINTS>;
    launch_shape per_point = {divide_up(job->points.count, PAIR_THREADS), PAIR_THREADS};
    PK_TRY(launch(context, kernel, early(per_point), *job, job->running_sums ? changes->chosen : job->labels));
    return job->running_sums ? settle_labels(context, job, *changes) : launch_update(context, job);
}

static pk_status move_to_means(pk_context *context, const pk_kmeans_job *job) { return launch_move(context, job, {}); }

static const gpu_path ALL_PAIRS_PATH = {prepare_pairs, NULL, assign_by_pairs, move_to_means, NULL};
