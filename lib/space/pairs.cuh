/* Distances between all pairs, in any dimension: a thread for each of its own points, against a batch of others. */
#pragma once

#include "core/warp.cuh"
#include "space/distance.h"

enum {
    PAIR_THREADS = 128, /* in a block */
    PAIR_POINTS = 32,   /* others in a batch: a thread keeps a sum for each in registers */
    PAIR_AXES = 32      /* that shared memory holds at a time */
};

/* The block copies some axes of some points, turned so that an axis is a row. The last point fills in for any that are
 * missing. With `rows`, the points are taken in that order, and their count is the number of rows. */
template <int COUNT, int WIDTH>
PK_DEVICE void stage_axes(const pk_points &points, const int32_t *rows, int64_t first, int first_axis, int axes,
                          real (&staged)[PAIR_AXES][WIDTH]) {
    /* The low bits of a thread's number pick its axis and the others its point, so adjacent threads read adjacent
     * coordinates. */
    int bits = bit_length(axes - 1);
    int axis = threadIdx.x & ((1 << bits) - 1);
#pragma unroll 4
    for (int i = threadIdx.x >> bits; i < COUNT && axis < axes; i += PAIR_THREADS >> bits) {
        int64_t turn = min(first + i, points.count - 1);
        staged[axis][i] = point_at(&points, rows ? max(rows[turn], 0) : turn)[first_axis + axis];
    }
}

struct plain_offsets {
    __device__ real operator()(int, real at, real point) const { return at - point; }
};

/* Gives each thread the squared distances from its own point to the batch of others that begins at `first`. The whole
 * block calls this, for each batch in turn from 0 on. Thread t owns point own_first + t, or else the row in that place
 * of own_rows; a negative row stands for any point. `offset` takes an axis and two coordinates along it. */
template <class Offsets = plain_offsets>
PK_DEVICE void distances_to_batch(const pk_points &own, int64_t own_first, const pk_points &others, int64_t first,
                                  real (&sums)[PAIR_POINTS], const int32_t *own_rows = NULL, Offsets offset = {}) {
    /* The rows are padded so that the turned writes spread over the banks of shared memory. */
    __shared__ real own_axes[PAIR_AXES][PAIR_THREADS + 1];
    __shared__ __align__(16) real other_axes[PAIR_AXES][PAIR_POINTS + 4];
    PK_UNROLL
    for (int j = 0; j < PAIR_POINTS; j++) sums[j] = 0;
    for (int first_axis = 0; first_axis < others.dims; first_axis += PAIR_AXES) {
        int axes = min(PAIR_AXES, others.dims - first_axis);
        __syncthreads();
        if (first == 0 || others.dims > PAIR_AXES) /* otherwise the block's own points are still there */
            stage_axes<PAIR_THREADS>(own, own_rows, own_first, first_axis, axes, own_axes);
        stage_axes<PAIR_POINTS>(others, NULL, first, first_axis, axes, other_axes);
        __syncthreads();
        for (int axis = 0; axis < axes; axis++) {
            PK_UNROLL
            for (int j = 0; j < PAIR_POINTS; j++)
                sums[j] =
                    add_square(sums[j], offset(first_axis + axis, own_axes[axis][threadIdx.x], other_axes[axis][j]));
        }
    }
}

/* The whole warp calls this, and each lane gets the squared distance of its own pair. A distance is summed in order, by
 * one lane; so the warp reads each pair together and turns the differences through shared memory. */
template <int WARPS> PK_DEVICE real warp_distances(const real *a, const real *b, int dims) {
    __shared__ real turned[WARPS][WARP][WARP + 1];
    __shared__ __align__(16) const real *pairs[WARPS][WARP][2];
    int warp = threadIdx.x / WARP;
    int lane = lane_index();
    real sum = 0;
    __syncwarp();
    pairs[warp][lane][0] = a;
    pairs[warp][lane][1] = b;
    for (int axis = lane; axis - lane < dims; axis += WARP) {
        __syncwarp();
        real differences[WARP]; /* all loaded before any is stored, so that the waits overlap */
        PK_UNROLL
        for (int i = 0; i < WARP; i++) {
            int read_axis = min(axis, dims - 1); /* lanes past the last axis repeat it, and store zero below */
            differences[i] = __ldg(pairs[warp][i][0] + read_axis) - __ldg(pairs[warp][i][1] + read_axis);
        }
        PK_UNROLL
        for (int i = 0; i < WARP; i++) turned[warp][i][lane] = axis < dims ? differences[i] : 0;
        __syncwarp();
        PK_UNROLL
        for (int i = 0; i < WARP; i++) sum = add_square(sum, turned[warp][lane][i]);
    }
    return sum;
}
