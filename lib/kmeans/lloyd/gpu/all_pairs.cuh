/* The path "all-pairs" on the GPU: one kernel labels every point by meeting every centre, and a second one sums. */
#pragma once

#include "kmeans/lloyd/gpu/all_centres.cuh"
#include "kmeans/lloyd/gpu/move_centres.cuh"
#include "kmeans/lloyd/gpu/running_sums.cuh"
#include "kmeans/lloyd/gpu/updates.cuh"
#include "space/wide_loads.cuh"

/* The whole block calls this with its points' nearest centres. A thread's points lie a block's width apart. */
template <int OWN>
PK_DEVICE void keep_nearest(const pk_kmeans_job &job, const nearest_centre (&best)[OWN], int32_t *labels) {
    __shared__ int64_t error[DISTANCE_LIMBS];
    real least[OWN];
    bool measuring = state_of(job)->lloyd.measuring;
    PK_UNROLL
    for (int i = 0; i < OWN; i++) {
        int64_t row = first_of_block() * OWN + i * PAIR_THREADS + threadIdx.x;
        if (row < job.points.count) labels[row] = best[i].label;
        least[i] = measuring && row < job.points.count ? best[i].least * weight_at(&job, row) : 0;
    }
    if (!measuring) return;
    clear_limbs(error);
    __syncthreads();
    warp_add_distances(error, least);
    hand_in_limbs(error, state_of(job)->totals.error);
}

/* A thread finds one point's nearest centre. The block brings 32 centres at a time into shared memory, so that each is
 * read once for all its points. */
static __global__ void __launch_bounds__(PAIR_THREADS) assign_points(pk_kmeans_job job, int32_t *labels) {
    take_turn_in_chain();
    if (has_ended(job)) return;
    pk_points centres = centres_as_points(job, state_of(job)->lloyd.current);
    keep_nearest(job, {nearest_of_all(job.points, first_of_block(), centres)}, labels);
}

enum { THREAD_POINTS = 2 };

/* With at most BATCH centres, reading the points is most of the work. A thread takes two, straight from memory. */
template <int BATCH>
static __global__ void __launch_bounds__(PAIR_THREADS) assign_among_few(pk_kmeans_job job, int32_t *labels) {
    take_turn_in_chain();
    if (has_ended(job)) return;
    const real *own[THREAD_POINTS];
    real distances2[THREAD_POINTS][BATCH];
    nearest_centre best[THREAD_POINTS];
    PK_UNROLL
    for (int i = 0; i < THREAD_POINTS; i++)
        own[i] = point_at(&job.points,
                          min(first_of_block() * THREAD_POINTS + i * PAIR_THREADS + threadIdx.x, job.points.count - 1));
    distances_to_few(own, centres_as_points(job, state_of(job)->lloyd.current), distances2);
    PK_UNROLL
    for (int i = 0; i < THREAD_POINTS; i++) {
        best[i] = {distances2[i][0], 0};
        PK_UNROLL
        for (int j = 1; j < BATCH; j++)
            if (j < job.k && distances2[i][j] < best[i].least) best[i] = {distances2[i][j], j};
    }
    keep_nearest(job, best, labels);
}

static pk_status label_by_pairs(pk_context *context, const pk_kmeans_job *job, int32_t *labels) {
    bool few = job->k <= 16;
    auto kernel = !few ? assign_points : job->k <= 8 ? assign_among_few<8> : assign_among_few<16>;
    launch_shape shape = {divide_up(job->points.count, PAIR_THREADS * (few ? THREAD_POINTS : 1)), PAIR_THREADS};
    return launch(context, kernel, early(shape), *job, labels);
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
    PK_TRY(label_by_pairs(context, job, job->running_sums ? changes->chosen : job->labels));
    return job->running_sums ? settle_labels(context, job, *changes) : launch_update(context, job);
}

static pk_status move_to_means(pk_context *context, const pk_kmeans_job *job) { return launch_move(context, job, {}); }

static const gpu_path ALL_PAIRS_PATH = {prepare_pairs, NULL, assign_by_pairs, move_to_means, NULL};
