/* Making the tiles, once: gathering the sorted points, and working out each tile's box and sum. */
#pragma once

#include "kmeans/lloyd/gpu/tiles/tile_sums.cuh"

/* A warp makes a tile, and returns its box. The last one is padded with NaN, which no rival can win. */
template <int DIMS, bool WEIGHTED> PK_DEVICE tile_box<DIMS> make_tile(const tiled_job &job, int32_t tile) {
    lane_points<DIMS> points;
    real weights[PER_LANE];
    bool present[PER_LANE];
    tile_box<DIMS> box = empty_box<DIMS>();
    PK_UNROLL
    for (int j = 0; j < PER_LANE; j++) {
        int64_t place = min(sorted_place(tile, j), job.points.count - 1); /* spare lanes repeat the last point */
        int32_t row = __ldcs(job.tiles.rows + place);
        const real *point = point_at(&job.points, row);
        PK_UNROLL
        for (int axis = 0; axis < DIMS; axis++) points.along[axis][j] = axis < job.points.dims ? point[axis] : 0;
        weights[j] = WEIGHTED ? weight_at(&job, row) : 1;
    }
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
    auto words = sum_members<DIMS, WEIGHTED>(job, points, weights, present);
    words.store(job, job.tiles.sums + (size_t)tile * words.count(job));
    box = warp_box(box);
    if (lane_index() == 0) tile_boxes<DIMS>(job)[tile] = box;
    return box;
}

/* A thread gathers eight points, a warp makes a tile, and a block makes a group. A tile's box and sum are
 * then reductions within a warp, and only the group's box goes through shared memory. */
template <int DIMS, bool WEIGHTED>
static __global__ void __launch_bounds__(GROUP_TILES *WARP) make_tiles(tiled_job job) {
    __shared__ tile_box<DIMS> of_warp[GROUP_TILES];
    int32_t tile = blockIdx.x * job.tiles.group_tiles + warp_index();
    tile_box<DIMS> box = tile < job.tiles.count ? make_tile<DIMS, WEIGHTED>(job, tile) : empty_box<DIMS>();
    if (lane_index() == 0) of_warp[threadIdx.x / WARP] = box;
    __syncthreads();
    if (threadIdx.x >= WARP) return;
    tile_box<DIMS> group = warp_box(of_warp[lane_index() % job.tiles.group_tiles]);
    if (threadIdx.x > 0) return;
    group_boxes<DIMS>(job)[blockIdx.x] = group;
    ((uint32_t *)job.tiles.schedule.keys)[blockIdx.x] = 0;
    job.tiles.schedule.rows[blockIdx.x] = blockIdx.x;
}
