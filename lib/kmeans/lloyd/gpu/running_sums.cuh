/* Sums that last from round to round. After the first rounds few labels change, so most points are never read. The
 * changes are listed with those of a cluster together, so that most are added up in registers and not by atomics. */
#pragma once

#include <cub/block/block_scan.cuh>

#include "kmeans/lloyd/gpu/round.cuh"

enum {
    CHANGE_THREADS = 1024,
    CHANGE_ROWS = 8,    /* for each thread */
    THREAD_BUCKETS = 4, /* likewise; clusters share them in turn */
    CHANGE_BUCKETS = CHANGE_THREADS * THREAD_BUCKETS,
    CHANGES_AHEAD = 8 /* whose coordinates a lane loads together */
};

/* A point joins a cluster, or leaves it. */
struct __align__(8) sum_change {
    int32_t row; /* ~row if it leaves */
    int32_t cluster;
};

struct change_counts {
    unsigned long long listed;
    unsigned arrived; /* for is_last_block() */
};

struct label_changes {
    int32_t *chosen; /* a round's labels, before they replace the job's */
    sum_change *list;
    change_counts *counts;
};

static pk_status prepare_running_sums(pk_context *context, pk_kmeans_job *job, label_changes *changes) {
    job->running_sums = true;
    changes->chosen = PK_SCRATCH(context, int32_t, job->points.count);
    changes->list = PK_SCRATCH(context, sum_change, 2 * job->points.count);
    changes->counts = PK_SCRATCH(context, change_counts, 1);
    PK_TRY(context->status);
    return pk_fill(context, changes->counts, 0, sizeof *changes->counts);
}

/* The chosen labels replace the old ones. A block takes some thousands of rows, and lists their changes by a counting
 * sort in shared memory: it counts each bucket's, turns the counts into places, and then fills those. */
static __global__ void __launch_bounds__(CHANGE_THREADS) list_changes(pk_kmeans_job job, label_changes changes) {
    using block_scan = cub::BlockScan<int32_t, CHANGE_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ block_scan::TempStorage scan_storage;
    __shared__ int32_t buckets[CHANGE_BUCKETS];
    __shared__ sum_change *list;
    int32_t(&own_buckets)[THREAD_BUCKETS] = *(int32_t(*)[THREAD_BUCKETS])(buckets + threadIdx.x * THREAD_BUCKETS);
    for (int32_t &count : own_buckets) count = 0;
    __syncthreads();
    take_turn_in_chain();
    if (has_ended(job)) return;

    int64_t first = first_of_block() * CHANGE_ROWS + threadIdx.x;
    int32_t olds[CHANGE_ROWS], news[CHANGE_ROWS];
    PK_UNROLL
    for (int j = 0; j < CHANGE_ROWS; j++) {
        int64_t row = first + j * CHANGE_THREADS;
        olds[j] = row < job.points.count ? job.labels[row] : 0;
        news[j] = row < job.points.count ? changes.chosen[row] : 0;
    }
    PK_UNROLL
    for (int j = 0; j < CHANGE_ROWS; j++) {
        if (olds[j] == news[j]) continue;
        atomicAdd(&buckets[news[j] % CHANGE_BUCKETS], 1);
        if (olds[j] >= 0) atomicAdd(&buckets[olds[j] % CHANGE_BUCKETS], 1);
    }
    __syncthreads();
    int32_t total;
    block_scan(scan_storage).ExclusiveSum(own_buckets, own_buckets, total);
    if (total == 0) return;
    if (threadIdx.x == 0) list = changes.list + atomicAdd(&changes.counts->listed, total);
    __syncthreads();
    PK_UNROLL
    for (int j = 0; j < CHANGE_ROWS; j++) {
        if (olds[j] == news[j]) continue;
        int32_t row = (int32_t)(first + j * CHANGE_THREADS);
        job.labels[row] = news[j];
        list[atomicAdd(&buckets[news[j] % CHANGE_BUCKETS], 1)] = {row, news[j]};
        if (olds[j] >= 0) list[atomicAdd(&buckets[olds[j] % CHANGE_BUCKETS], 1)] = {~row, olds[j]};
    }
}

/* What a lane has added up of one axis, since the cluster last changed. */
struct axis_run {
    int32_t digits[COORDINATE_LIMBS];
    int32_t members;
};

PK_DEVICE void hand_in_run(const pk_kmeans_job &job, int32_t cluster, int axis, const axis_run &run) {
    int64_t *sums = sums_at(&job, blockIdx.x % job.copies, cluster);
    point_term place = term_of(&job, 0, 0, axis);
    PK_UNROLL
    for (int limb = 0; limb < COORDINATE_LIMBS; limb++)
        if (run.digits[limb] && axis < term_count(&job))
            atomic_add(&sums[place.first_word + limb * place.word_step], run.digits[limb]);
    if (axis == 0) atomic_add(&sums[count_word(sum_dims(&job))], run.members);
}

/* A warp applies `count` changes, of which each lane holds one, to 32 axes. A point that leaves is added with its
 * weight negated, which negates each of its digits. */
template <bool WEIGHTED> PK_DEVICE void apply_slice(const pk_kmeans_job &job, sum_change held, int count, int axis) {
    int32_t held_row = max(held.row, ~held.row);
    real held_weight = held.row < 0 ? -weight_at(&job, held_row) : weight_at(&job, held_row);
    int32_t next_cluster = __shfl_down_sync(ALL_LANES, held.cluster, 1);
    unsigned run_ends = __ballot_sync(ALL_LANES, held.cluster != next_cluster || lane_index() == count - 1);
    unsigned leaving = __ballot_sync(ALL_LANES, held.row < 0);
    axis_run run = {};
    for (int first = 0; first < count; first += CHANGES_AHEAD) {
        real coordinates[CHANGES_AHEAD];
        PK_UNROLL
        for (int j = 0; j < CHANGES_AHEAD; j++)
            coordinates[j] = point_at(&job.points, from_lane(held_row, first + j))[min(axis, job.points.dims - 1)];
        PK_UNROLL
        for (int j = 0; j < CHANGES_AHEAD; j++) {
            if (first + j == count) break;
            point_term term = term_of(&job, from_lane(held_weight, first + j), coordinates[j], axis);
            PK_UNROLL
            for (int limb = 0; limb < COORDINATE_LIMBS; limb++)
                run.digits[limb] +=
                    WEIGHTED ? take_term_digit(&term, limb) : take_digit(&term.high, limb_rounder(term.top, limb));
            run.members += leaving >> (first + j) & 1 ? -1 : 1;
            if (!(run_ends >> (first + j) & 1)) continue;
            hand_in_run(job, from_lane(held.cluster, first + j), axis, run);
            run = {};
        }
    }
}

/* A warp takes 32 changes and 32 axes at a time, a lane to an axis, so that its loads lie together. The host does not
 * know how long the list is, so the grid just fills the card. The last block empties the list. */
template <bool WEIGHTED>
static __global__ void __launch_bounds__(BLOCK)
    apply_changes(const __grid_constant__ pk_kmeans_job job, label_changes changes) {
    take_turn_in_chain();
    int64_t listed = changes.counts->listed;
    if (listed == 0) return;
    int chunks = (int)divide_up(term_count(&job), WARP);
    int64_t warps = (int64_t)gridDim.x * (BLOCK / WARP);
    for (int64_t item = thread_index() / WARP; item < divide_up(listed, WARP) * chunks; item += warps) {
        int64_t first = item / chunks * WARP;
        sum_change held = changes.list[min(first + lane_index(), listed - 1)];
        apply_slice<WEIGHTED>(job, held, (int)PK_MIN(WARP, listed - first), (int)(item % chunks) * WARP + lane_index());
    }
    if (is_last_block(&changes.counts->arrived, gridDim.x) && threadIdx.x == 0) changes.counts->listed = 0;
}

static pk_status settle_labels(pk_context *context, const pk_kmeans_job *job, const label_changes &changes) {
    launch_shape per_row = {divide_up(job->points.count, CHANGE_THREADS * CHANGE_ROWS), CHANGE_THREADS};
    PK_TRY(launch(context, list_changes, early(per_row), *job, changes));
    launch_shape shape =
        filling_card(context, thread_per_item(job->points.count * divide_up(term_count(job), WARP)), 4);
    return launch(context, job->weights ? apply_changes<true> : apply_changes<false>, early(shape), *job, changes);
}
