/* Distances between all pairs, in any dimension: a thread for each of its own points, against 32 others at a time. */
#pragma once

#include "core/launch.cuh"
#include "space/distance.h"

enum { PAIR_THREADS = 128, PAIR_POINTS = 32, PAIR_AXES = 32 };

/* The block copies some axes of some points, turned so that an axis is a row. The last point fills in for missing ones.
 */
template <int COUNT, int WIDTH>
PK_DEVICE void stage_axes(const pk_points &points, int64_t first, int first_axis, int axes,
                          real (&staged)[PAIR_AXES][WIDTH]) {
    int bits = bit_length(axes - 1), axis = threadIdx.x & ((1 << bits) - 1);
#pragma unroll 4
    for (int i = threadIdx.x >> bits; i < COUNT && axis < axes; i += PAIR_THREADS >> bits)
        staged[axis][i] = point_at(&points, min(first + i, points.count - 1))[first_axis + axis];
}

/* The whole block calls this, for `first` = 0, 32, 64 and so on. */
PK_DEVICE void distances_to_batch(const pk_points &own, const pk_points &others, int64_t first,
                                  real (&sums)[PAIR_POINTS]) {
    __shared__ real own_axes[PAIR_AXES][PAIR_THREADS + 1];
    __shared__ __align__(16) real other_axes[PAIR_AXES][PAIR_POINTS + 4];
    PK_UNROLL
    for (int j = 0; j < PAIR_POINTS; j++) sums[j] = 0;
    for (int first_axis = 0; first_axis < others.dims; first_axis += PAIR_AXES) {
        int axes = min(PAIR_AXES, others.dims - first_axis);
        __syncthreads();
        if (first == 0 || others.dims > PAIR_AXES)
            stage_axes<PAIR_THREADS>(own, thread_index() - threadIdx.x, first_axis, axes, own_axes);
        stage_axes<PAIR_POINTS>(others, first, first_axis, axes, other_axes);
        __syncthreads();
        for (int axis = 0; axis < axes; axis++) {
            PK_UNROLL
            for (int j = 0; j < PAIR_POINTS; j++)
                sums[j] = add_square(sums[j], own_axes[axis][threadIdx.x] - other_axes[axis][j]);
        }
    }
}
