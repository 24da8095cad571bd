/* Turning vectors into a tile's rows of float16, or halves; and the errors of products and distances. */
#pragma once

#include <cuda_fp16.h>

#include "space/tensor/tiles.cuh"
#include "space/wide_loads.cuh"

/* This ASSUMES that each addition in a tensor core loses at most 2^-22 of the largest magnitude, which PTX leaves open.
 * The spare step covers the few roundings of the terms themselves. */
PK_DEVICE real tensor_noise(int dims) { return (real)((steps_for(dims) + 1) * STEP_COLUMNS) * (real)0x1p-22; }

/* Twice the relative error of a squared distance, in whatever order it is summed; and what underflow takes from one. */
PK_DEVICE real distance_noise(int dims) { return (real)(dims + 8) * REAL_EPSILON; }
PK_DEVICE real distance_underflow(int dims) { return (real)dims * REAL_MIN; }

/* At least the true distance, given its square as computed. */
PK_DEVICE real distance_above(real distance2, int dims) {
    return real_sqrt(distance2 + distance_underflow(dims)) * (1 + distance_noise(dims));
}

/* A block makes a tile, and a warp eight of its rows. Four lanes share a row, and take eight columns each in turn, so
 * the warp writes whole blocks of the tile. */
enum { ROUNDING_THREADS = TILE_ROWS * 4 };

PK_DEVICE int own_tile_row() { return threadIdx.x / WARP * 8 + lane_index() % 8; }
PK_DEVICE int first_own_column() { return lane_index() / 8 * 8; }

PK_DEVICE uint4 &own_halves(tile_step *tile, int column) {
    return tile[column / STEP_COLUMNS].blocks[threadIdx.x / WARP][column / 8 % 2][lane_index() % 8];
}

template <class Number> PK_DEVICE Number sum_over_row(Number share) {
    share += __shfl_xor_sync(ALL_LANES, share, 8);
    return share + __shfl_xor_sync(ALL_LANES, share, 16);
}

PK_DEVICE unsigned pair_of(__half first, __half second) {
    return __half_as_ushort(first) | (unsigned)__half_as_ushort(second) << 16;
}

/* Eight coordinates from `first` on, less the origin's, and zeros past the last. */
PK_DEVICE void load_offsets(const real *vector, const real *origin, int first, int dims, real (&offsets)[8]) {
    real from[8];
    load_eight(vector, first, dims, offsets);
    load_eight(origin, first, dims, from);
    PK_UNROLL
    for (int i = 0; i < 8; i++) offsets[i] -= from[i];
}

PK_DEVICE uint4 round_offsets(const real (&offsets)[8], real factor) {
    unsigned pairs[4];
    PK_UNROLL
    for (int i = 0; i < 4; i++) {
        __half2 pair = __floats2half2_rn((float)(offsets[2 * i] * factor), (float)(offsets[2 * i + 1] * factor));
        pairs[i] = pair_of(pair.x, pair.y);
    }
    return {pairs[0], pairs[1], pairs[2], pairs[3]};
}
