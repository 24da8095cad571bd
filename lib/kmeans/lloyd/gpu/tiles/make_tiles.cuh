/* Making the tiles, once: gathering the sorted points, and working out each tile's box and sum. */
#pragma once

#include "kmeans/lloyd/gpu/tiles/tile_sums.cuh"

/* Gives each lane the points of its rows. They lie all over memory, so adjacent lanes read one point together, which
 * asks the cache for it once. Shared memory then passes its coordinates to the lane that owns it. */
template <int DIMS> PK_DEVICE lane_points<DIMS> gather_rows(const pk_points &from, const int32_t (&rows)[PER_LANE]) {
    __shared__ real passing[TILE_WARPS][WARP * DIMS];
    real *passed = passing[threadIdx.x / WARP];
    real read[PER_LANE][DIMS];
    PK_UNROLL
    for (int j = 0; j < PER_LANE; j++) {
        PK_UNROLL
        for (int turn = 0; turn < DIMS; turn++) {
            int place = turn * WARP + lane_index();
            const real *point = point_at(&from, from_lane(rows[j], place / DIMS));
            read[j][turn] = place % DIMS < from.dims ? point[place % DIMS] : 0;
        }
    }
    lane_points<DIMS> points;
    PK_UNROLL
    for (int j = 0; j < PER_LANE; j++) {
        __syncwarp();
        PK_UNROLL
        for (int turn = 0; turn < DIMS; turn++) passed[turn * WARP + lane_index()] = read[j][turn];
        __syncwarp();
        PK_UNROLL
        for (int axis = 0; axis < DIMS; axis++) points.along[axis][j] = passed[lane_index() * DIMS + axis];
    }
    return points;
}

/* A warp makes a tile, and returns its box. The last one is padded with NaN, which no rival can win. */
template <int DIMS, bool WEIGHTED> PK_DEVICE tile_box<DIMS> make_tile(const tiled_job &job, int32_t tile) {
    int32_t rows[PER_LANE];
    real weights[PER_LANE];
    bool present[PER_LANE];
    tile_box<DIMS> box = empty_box<DIMS>();
    PK_UNROLL
    for (int j = 0; j < PER_LANE; j++) {
        int64_t place = min(sorted_place(tile, j), job.points.count - 1); /* spare lanes repeat the last point */
        rows[j] = __ldcs(job.tiles.rows + place);
        weights[j] = WEIGHTED ? weight_at(&job, rows[j]) : 1;
    }
    lane_points<DIMS> points = gather_rows<DIMS>(job.points, rows);
    PK_UNROLL
    for (int j = 0; j < PER_LANE; j++) {
        PK_UNROLL
        for (int axis = 0; axis < DIMS; axis++) widen_box(box, axis, points.along[axis][j], points.along[axis][j]);
        present[j] = sorted_place(tile, j) < job.points.count;
        if (!present[j]) points.along[0][j] = NAN;
    }
    PK_UNROLL
    for (int axis = 0; axis < DIMS; axis++) store_column(columns_of<DIMS>(job, tile)[axis], points.along[axis]);
    if (WEIGHTED) store_column(job.tiles.weights[tile], weights);
    auto words = sum_members<DIMS, WEIGHTED>(job, points, weights, present, 0);
    words.store(job, job.tiles.sums + (size_t)tile * words.count(job));
    box = warp_box(box);
    if (lane_index() == 0) tile_boxes<DIMS>(job)[tile] = box;
    return box;
}

/* A thread gathers eight points, a warp makes a tile at a time, and a block makes a group. A tile's box and sum are
 * then reductions within a warp, and only the group's box goes through shared memory. */
template <int DIMS, bool WEIGHTED> static __global__ void __launch_bounds__(TILE_THREADS) make_tiles(tiled_job job) {
    __shared__ tile_box<DIMS> of_warp[TILE_WARPS];
    int32_t first = blockIdx.x * job.tiles.group_tiles;
    int32_t end = min(first + job.tiles.group_tiles, job.tiles.count);
    tile_box<DIMS> group = empty_box<DIMS>();
    for (int32_t tile = first + warp_index(); tile < end; tile += TILE_WARPS) {
        tile_box<DIMS> box = make_tile<DIMS, WEIGHTED>(job, tile);
        PK_UNROLL
        for (int axis = 0; axis < DIMS; axis++) widen_box(group, axis, box.low[axis], box.high[axis]);
    }
    if (lane_index() == 0) of_warp[threadIdx.x / WARP] = group;
    __syncthreads();
    group = warp_box(of_warp[lane_index() % TILE_WARPS]);
    if (threadIdx.x > 0) return;
    group_boxes<DIMS>(job)[blockIdx.x] = group;
    ((uint32_t *)job.tiles.schedule.keys)[blockIdx.x] = 0;
    job.tiles.schedule.rows[blockIdx.x] = blockIdx.x;
}
