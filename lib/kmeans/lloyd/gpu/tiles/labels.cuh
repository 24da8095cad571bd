/* Getting the labels of tiled points into row order. */
#pragma once

#include "kmeans/lloyd/gpu/tiles/layout.cuh"

enum label_route {
    LABELS_FOUND_AGAIN, /* by label_in_row_order(), once the rounds have ended */
    LABELS_NARROW,      /* scattered by a round that measures, and then widened */
    LABELS_DIRECT       /* scattered as they are */
};

PK_INLINE label_route route_of_labels(const pk_kmeans_job &job) {
    if (job.k <= FEW_CENTRES && job.points.dims <= FEW_DIMS) return LABELS_FOUND_AGAIN;
    return job.k <= MOST_NARROW_LABELS ? LABELS_NARROW : LABELS_DIRECT;
}

/* The warp stores a tile's labels in their rows. */
PK_DEVICE void scatter_labels(const tiled_job &job, int32_t tile, const int32_t (&labels)[PER_LANE]) {
    label_route route = route_of_labels(job);
    if (route == LABELS_FOUND_AGAIN) return;
    int32_t rows[PER_LANE];
    PK_UNROLL
    for (int j = 0; j < PER_LANE; j++)
        rows[j] = sorted_place(tile, j) < job.points.count ? __ldcs(job.tiles.rows + sorted_place(tile, j)) : -1;
    PK_UNROLL
    for (int j = 0; j < PER_LANE; j++) {
        if (rows[j] >= 0 && route == LABELS_NARROW) job.tiles.narrow_labels[rows[j]] = (uint16_t)labels[j];
        if (rows[j] >= 0 && route == LABELS_DIRECT) job.labels[rows[j]] = labels[j];
    }
}

/* Copies the narrow labels that a measuring round has scattered. A thread takes eight rows, a block's width apart, so
 * that it has several loads under way and a warp's lie together. */
static __global__ void widen_labels(tiled_job job) {
    PK_UNROLL
    for (int j = 0; j < PER_LANE; j++) {
        int64_t row = ((int64_t)blockIdx.x * PER_LANE + j) * BLOCK + threadIdx.x;
        if (row < job.points.count) job.labels[row] = __ldg(job.tiles.narrow_labels + row);
    }
}

/* With few centres, working the labels out again in row order costs less than scattering them. A thread takes eight
 * rows as above, and loads each centre once for all of them. */
static __global__ void label_in_row_order(tiled_job job) {
    const tile_centre<FEW_DIMS> *centres = centres_of_set<FEW_DIMS>(job, state_of(job)->lloyd.current);
    int64_t first = (int64_t)blockIdx.x * PER_LANE * BLOCK + threadIdx.x;
    real points[PER_LANE][FEW_DIMS], least[PER_LANE];
    int32_t labels[PER_LANE];
    PK_UNROLL
    for (int j = 0; j < PER_LANE; j++) {
        int64_t row = min(first + j * BLOCK, job.points.count - 1); /* spare lanes repeat the last point */
        load_padded(&job.points, row, points[j]);
        least[j] = REAL_INFINITY;
        labels[j] = 0;
    }
    for (int32_t cluster = 0; cluster < job.k; cluster++) {
        tile_centre<FEW_DIMS> centre = centres[cluster];
        PK_UNROLL
        for (int j = 0; j < PER_LANE; j++) {
            real distance2 = squared_distance(points[j], centre.at, FEW_DIMS);
            if (distance2 < least[j]) {
                least[j] = distance2;
                labels[j] = cluster;
            }
        }
    }
    PK_UNROLL
    for (int j = 0; j < PER_LANE; j++)
        if (first + j * BLOCK < job.points.count) job.labels[first + j * BLOCK] = labels[j];
}
