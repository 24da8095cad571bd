/* Exact distances, which settle the doubts and measure the error. The host does not know how much there is to do, so
 * each kernel's grid just fills the card, and its blocks loop. */
#pragma once

#include "kmeans/lloyd/gpu/all_centres.cuh"
#include "kmeans/lloyd/gpu/screen/state.cuh"

enum { LEAST_SHARE = 2 * PAIR_POINTS }; /* of centres */

/* A crowded point, which has more candidates than room, meets all the centres instead. They are cut into shares, so
 * that a few such points keep many blocks busy, and the nearest of each share becomes a candidate. */
PK_DEVICE int32_t share_length(const screened_job &job) {
    return (int32_t)divide_up(job.k, (int64_t)LEAST_SHARE * job.screen.most_candidates) * LEAST_SHARE;
}

/* A block takes 128 crowded points through one share, a thread to each. */
static __global__ void __launch_bounds__(PAIR_THREADS) thin_crowds(const __grid_constant__ screened_job job) {
    __shared__ int32_t rows[PAIR_THREADS];
    take_turn_in_chain();
    const gpu_screen &screen = job.screen;
    int32_t crowded = screen.counts->crowded;
    int32_t length = share_length(job);
    int32_t shares = (int32_t)divide_up(job.k, length);
    for (int64_t item = blockIdx.x; item < divide_up(crowded, PAIR_THREADS) * shares; item += gridDim.x) {
        int32_t share = (int32_t)(item % shares);
        int64_t place = item / shares * PAIR_THREADS + threadIdx.x;
        int64_t slot = screen.gathered[screen.crowded[min(place, (int64_t)crowded - 1)]];
        rows[threadIdx.x] = screen.rows[slot];
        pk_points own = job.points;
        own.count = PAIR_THREADS; /* of `rows` */
        pk_points centres = centres_as_points(job, state_of(job)->lloyd.current);
        centres.data = point_at(&centres, share * length);
        centres.count = min(length, job.k - share * length);
        nearest_centre best = nearest_of_all(own, 0, centres, rows);
        if (place < crowded) screen.candidates[slot * screen.most_candidates + share] = share * length + best.label;
    }
}

/* 32 doubts, in shared memory. */
struct doubt_batch {
    int32_t slots[WARP];
    int32_t starts[WARP + 1]; /* of each one's pairs among all theirs */
    real distances2[PAIR_THREADS];
    int32_t clusters[PAIR_THREADS];
};

PK_DEVICE bool is_crowded(const gpu_screen &screen, int64_t slot) {
    return screen.candidate_counts[slot] > screen.most_candidates;
}

/* The first warp calls this, a lane for each doubt. */
PK_DEVICE void count_pairs(const screened_job &job, int32_t slot, doubt_batch &batch) {
    int32_t pairs = slot < 0 ? 0 : job.screen.candidate_counts[slot];
    if (slot >= 0 && is_crowded(job.screen, slot)) pairs = (int32_t)divide_up(job.k, share_length(job));
    for (int step = 1; step < WARP; step *= 2) {
        int32_t earlier = __shfl_up_sync(ALL_LANES, pairs, step);
        if (lane_index() >= step) pairs += earlier;
    }
    batch.slots[lane_index()] = slot;
    batch.starts[lane_index() + 1] = pairs;
    if (lane_index() == 0) batch.starts[0] = 0;
}

/* The whole warp calls this, and each lane measures one of the batch's pairs. */
PK_DEVICE void measure_pair(const screened_job &job, int32_t pair, doubt_batch &batch) {
    const gpu_screen &screen = job.screen;
    int doubt = 0;
    for (int step = WARP / 2; step > 0; step /= 2)
        if (batch.starts[doubt + step] <= pair) doubt += step;
    int64_t slot = batch.slots[doubt];
    uint32_t candidate = screen.candidates[slot * screen.most_candidates + pair - batch.starts[doubt]];
    /* Cluster 0 stands in for a centre that only fills up a tile. */
    int32_t cluster = is_crowded(screen, slot) ? candidate : max(screen.rounded_centres[candidate].cluster, 0);
    const real *centre = centre_at(&job, state_of(job)->lloyd.current, cluster);
    batch.clusters[threadIdx.x] = cluster;
    batch.distances2[threadIdx.x] =
        warp_distances<PAIR_THREADS / WARP>(point_at(&job.points, screen.rows[slot]), centre, job.points.dims);
}

/* A block takes 32 doubts. Their numbers of candidates differ, so its threads share out all their pairs evenly, and
 * then a lane of the first warp finds each doubt's nearest. Spare lanes repeat the last pair. */
static __global__ void __launch_bounds__(PAIR_THREADS) resolve_doubts(const __grid_constant__ screened_job job) {
    __shared__ doubt_batch batch;
    take_turn_in_chain();
    int64_t gathered = (int64_t)job.screen.counts->second.bands * BAND_ROWS;
    /* Bands fill from their start, so an odd stride spreads the batches that have doubts over the blocks. */
    for (int64_t first = (int64_t)blockIdx.x * WARP; first < gathered; first += (int64_t)gridDim.x * WARP) {
        if (job.screen.gathered[first] < 0) continue;
        bool owner = threadIdx.x < WARP;
        int32_t slot = owner ? job.screen.gathered[first + threadIdx.x] : -1;
        __syncthreads();
        if (owner) count_pairs(job, slot, batch);
        __syncthreads();
        int32_t pairs = batch.starts[WARP];
        nearest_centre best = {REAL_INFINITY, 0};
        for (int32_t base = 0; base < pairs; base += PAIR_THREADS) {
            int32_t pair = base + threadIdx.x;
            if (pair - lane_index() < pairs) measure_pair(job, min(pair, pairs - 1), batch);
            __syncthreads();
            int32_t end = owner ? min(batch.starts[threadIdx.x + 1] - base, PAIR_THREADS) : 0;
            for (int32_t i = owner ? max(batch.starts[threadIdx.x] - base, 0) : 0; i < end; i++)
                if (is_nearer(batch.distances2[i], batch.clusters[i], best.least, best.label))
                    best = {batch.distances2[i], batch.clusters[i]};
            __syncthreads();
        }
        if (slot >= 0) job.screen.changes.chosen[job.screen.rows[slot]] = best.label;
    }
}

/* In a round that measures, a thread takes one point's distance from its centre at a time. */
static __global__ void __launch_bounds__(PAIR_THREADS) measure_error(const __grid_constant__ pk_kmeans_job job) {
    __shared__ int64_t error[DISTANCE_LIMBS];
    clear_limbs(error);
    __syncthreads();
    take_turn_in_chain();
    const pk_lloyd &lloyd = state_of(job)->lloyd;
    if (lloyd.outcome != LLOYD_RUNNING || !lloyd.measuring) return;
    for (int64_t own = thread_index(); own - lane_index() < job.points.count;
         own += (int64_t)gridDim.x * PAIR_THREADS) {
        int64_t row = min(own, job.points.count - 1); /* spare lanes repeat the last point */
        const real *centre = centre_at(&job, lloyd.current, job.labels[row]);
        real distance2 = warp_distances<PAIR_THREADS / WARP>(point_at(&job.points, row), centre, job.points.dims);
        real counted[1] = {row == own ? distance2 * weight_at(&job, row) : 0};
        warp_add_distances(error, counted);
    }
    hand_in_limbs(error, state_of(job)->totals.error);
}
