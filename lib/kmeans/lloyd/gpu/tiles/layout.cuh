/* How tiles lie in memory, and in a warp: it holds one tile, eight points in each lane. The kernels are compiled for a
 * few values of DIMS, and points with fewer dimensions are padded with zeros, which change no distance. */
#pragma once

#include "kmeans/lloyd/gpu/round.cuh"
#include "kmeans/lloyd/tiling.h"

enum {
    PER_LANE = TILE / WARP,
    PER_LOAD = 16 / sizeof(real), /* coordinates in the widest load */
    TILE_WARPS = 4,
    TILE_THREADS = TILE_WARPS * WARP,
    MOST_NARROW_LABELS = 1 << 16
};

/* Aligned, so that it takes the fewest loads. */
template <int DIMS> struct __align__(16) tile_centre { real at[DIMS]; };

template <int DIMS> struct tile_box { real low[DIMS], high[DIMS]; };

struct __align__(16) packed_reals {
    real values[PER_LOAD];
};

/* One value for each of a tile's points. The lane comes last, so that each of a warp's loads is of 512 adjacent bytes.
 */
struct stored_column {
    packed_reals loads[PER_LANE / PER_LOAD][WARP];
};

template <int DIMS> struct lane_points { real along[DIMS][PER_LANE]; };

/* A district is a run of groups, with a list of the centres that may win its points. Only many centres need them. */
struct gpu_districts {
    int32_t count;    /* or 0 */
    int32_t capacity; /* of each list */
    int32_t *lists;
    int32_t *lengths; /* one above the capacity means that the list is not whole */
};

/* The state of the path. */
struct gpu_tiles : pk_tiles {
    stored_column *weights; /* each tile's, or NULL */
    pk_pairs schedule;      /* the groups; those that meet the most centres go first, so as not to hold up the end */
    int32_t cached;         /* the tiles before this one may stay in the L2 cache from round to round */
    int64_t rounds;         /* launched so far */
    gpu_districts districts;
    real *centres;           /* both of the job's sets again, as tile_centres */
    uint16_t *narrow_labels; /* scattering these, which the L2 cache holds, and widening them is the faster way */
};

/* What the path's kernels are given. */
struct tiled_job : pk_kmeans_job {
    gpu_tiles tiles;
};

template <int DIMS> PK_DEVICE tile_centre<DIMS> *centres_of_set(const tiled_job &job, int set) {
    return (tile_centre<DIMS> *)job.tiles.centres + (size_t)set * job.k;
}

template <int DIMS> PK_DEVICE tile_box<DIMS> *tile_boxes(const tiled_job &job) {
    return (tile_box<DIMS> *)job.tiles.boxes;
}

template <int DIMS> PK_DEVICE tile_box<DIMS> *group_boxes(const tiled_job &job) {
    return (tile_box<DIMS> *)job.tiles.group_boxes;
}

template <int DIMS> PK_DEVICE stored_column *columns_of(const tiled_job &job, int32_t tile) {
    return (stored_column *)job.tiles.points + (size_t)tile * DIMS;
}

/* The place in sorted order of a lane's point j. */
PK_DEVICE int64_t sorted_place(int32_t tile, int j) { return (int64_t)tile * TILE + j * WARP + lane_index(); }

/* The cache cannot keep all the tiles until the next round. So the others use streaming loads, which do not push the
 * cached ones out. */
PK_DEVICE void load_column(const stored_column &column, bool is_cached, real (&values)[PER_LANE]) {
    PK_UNROLL
    for (int load = 0; load < PER_LANE / PER_LOAD; load++) {
        const uint4 *stored = (const uint4 *)&column.loads[load][lane_index()];
        uint4 packed = is_cached ? *stored : __ldcs(stored);
        memcpy(values + load * PER_LOAD, &packed, sizeof packed);
    }
}

PK_DEVICE void store_column(stored_column &column, const real (&values)[PER_LANE]) {
    PK_UNROLL
    for (int load = 0; load < PER_LANE / PER_LOAD; load++) {
        packed_reals packed;
        for (int j = 0; j < PER_LOAD; j++) packed.values[j] = values[load * PER_LOAD + j];
        column.loads[load][lane_index()] = packed;
    }
}

template <int DIMS> PK_DEVICE lane_points<DIMS> load_tile(const tiled_job &job, int32_t tile) {
    lane_points<DIMS> points;
    PK_UNROLL
    for (int axis = 0; axis < DIMS; axis++)
        load_column(columns_of<DIMS>(job, tile)[axis], tile < job.tiles.cached, points.along[axis]);
    return points;
}

template <int DIMS>
PK_DEVICE real distance_to(const lane_points<DIMS> &points, int j, const tile_centre<DIMS> &centre) {
    real sum = 0;
    PK_UNROLL
    for (int axis = 0; axis < DIMS; axis++) sum = add_square(sum, points.along[axis][j] - centre.at[axis]);
    return sum;
}

/* ---- Boxes ---- */

template <int DIMS> PK_DEVICE tile_box<DIMS> empty_box() {
    tile_box<DIMS> box;
    PK_UNROLL
    for (int axis = 0; axis < DIMS; axis++) {
        box.low[axis] = REAL_INFINITY;
        box.high[axis] = -REAL_INFINITY;
    }
    return box;
}

template <int DIMS> PK_DEVICE void widen_box(tile_box<DIMS> &box, int axis, real low, real high) {
    box.low[axis] = real_min(box.low[axis], low);
    box.high[axis] = real_max(box.high[axis], high);
}

/* The box around all the lanes' boxes. */
template <int DIMS> PK_DEVICE tile_box<DIMS> warp_box(tile_box<DIMS> box) {
    PK_UNROLL
    for (int axis = 0; axis < DIMS; axis++) {
        box.low[axis] = from_ordered(warp_min(to_ordered(box.low[axis])));
        box.high[axis] = from_ordered(warp_max(to_ordered(box.high[axis])));
    }
    return box;
}
