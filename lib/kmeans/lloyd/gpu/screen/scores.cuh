/* The matrix product: a warp scores its 32 points against a chunk of 64 centres, and the scores stay in registers.
 *
 * One tensor-core instruction takes a slab of 16 points and 8 centres, and fixes which lane gets which result. Lanes
 * work in fours: lane l has the points l / 4 and l / 4 + 8 of the slab, and the centres 2 (l % 4) and 2 (l % 4) + 1.
 *
 *                   centres 0 1     2 3       4 5       6 7
 *     points 0, 8       lane 0    lane 1    lane 2    lane 3
 *     points 1, 9       lane 4    lane 5    lane 6    lane 7
 *     ...
 *
 * Over two slabs and a whole chunk, a lane therefore has 4 points, called its rows, and for each of them 16 of the 64
 * centres, called its slots. Four adjacent lanes together have all of a row's scores. Lane 5, for example, has the
 * warp's points 1, 9, 17 and 25 as its rows 0 to 3, and the centres 2, 3, 10, 11 ... 58, 59 as its slots 0 to 15. */
#pragma once

#include <cuda_pipeline_primitives.h>

#include "kmeans/lloyd/gpu/screen/state.cuh"
#include "space/tensor/multiply_add.cuh"

enum { SLABS = 2, LANE_ROWS = 2 * SLABS, SLOT_BITS = 4, SLOTS = 1 << SLOT_BITS };

/* A lane's scores as the instruction wants them: by slab, by eight centres, and then two points by two centres. */
typedef float chunk_scores[SLABS][SCREEN_CHUNK / 8][4];

PK_DEVICE float &score_at(chunk_scores &scores, int row, int slot) {
    return scores[row / 2][slot / 2][row % 2 * 2 + slot % 2];
}

/* Which of the warp's 32 points one of a lane's rows is. */
PK_DEVICE int row_in_warp(int row) { return row * 8 + lane_index() / 4; }

/* Which of a chunk's 64 centres one of a lane's slots is. */
PK_DEVICE int centre_in_chunk(int slot) { return slot / 2 * 8 + lane_index() % 4 * 2 + slot % 2; }

/* A lane's quarter of each of its rows: 8 of the 32 halves in each step, which make one uint4.
 *
 * HELD is either the number of steps in a row, or 0. In the first case the rows are loaded once, and stay in registers
 * for all chunks. In the second they may have any length, and are loaded again for each chunk. */
template <int HELD> struct lane_rows {
    const uint4 *sources[LANE_ROWS]; /* of step 0; each further step lies 32 uint4 after the one before */
    uint4 held[HELD + 1][LANE_ROWS]; /* one more, since an array cannot be empty */

    __device__ void take(const gpu_screen &screen, int row, int64_t point) {
        sources[row] = (const uint4 *)(screen.points + half_place(screen, point, 0)) + lane_index() % 4;
        PK_UNROLL
        for (int step = 0; step < HELD; step++) held[step][row] = __ldcs(sources[row] + step * WARP);
    }
};

/* Adds one step of 32 dimensions to all the scores. `centres` points at the lane's quarter of this step, for one of the
 * chunk's first eight centres; half_place() puts the next eight `steps` * 32 uint4 further on. Each centre that is
 * loaded serves both slabs. */
PK_DEVICE void score_step(chunk_scores &scores, const uint4 (&rows)[LANE_ROWS], const uint4 *centres, int steps) {
    PK_UNROLL
    for (int eight = 0; eight < SCREEN_CHUNK / 8; eight++) {
        uint4 centre = centres[eight * steps * WARP];
        PK_UNROLL
        for (int slab = 0; slab < SLABS; slab++) {
            uint4 upper = rows[2 * slab];
            uint4 lower = rows[2 * slab + 1];
            multiply_add(scores[slab][eight], {upper.x, upper.y}, {lower.x, lower.y}, {centre.x, centre.y});
            multiply_add(scores[slab][eight], {upper.z, upper.w}, {lower.z, lower.w}, {centre.z, centre.w});
        }
    }
}

/* A chunk of centres, in global or shared memory. */
struct centre_chunk {
    const uint4 *halves;
    const float *biases;
};

PK_DEVICE centre_chunk chunk_at(const gpu_screen &screen, int32_t first) {
    return {(const uint4 *)(screen.centres + half_place(screen, first, 0)), screen.biases + first};
}

/* With all its registers in use, a warp cannot load far enough ahead to hide the L2 cache's latency. So the block
 * copies the next chunk into shared memory while it scores this one. */
template <int STEPS> struct chunk_buffer {
    uint4 halves[STEPS * SCREEN_CHUNK / 8 * WARP], biases[SCREEN_CHUNK / 4];

    /* Starts the copy. The block's size divides the length, so the loop's test can leave out threadIdx.x. That shows
     * the compiler that every thread takes the same number of turns. */
    __device__ void fetch(centre_chunk from) {
        PK_UNROLL
        for (int i = threadIdx.x; i - threadIdx.x < PK_LENGTH(halves); i += SCREEN_THREADS)
            __pipeline_memcpy_async(&halves[i], &from.halves[i], sizeof(uint4));
        if (threadIdx.x < PK_LENGTH(biases))
            __pipeline_memcpy_async(&biases[threadIdx.x], (const uint4 *)from.biases + threadIdx.x, sizeof(uint4));
        __pipeline_commit();
    }
};

/* The chunk that starts at centre `first`. The whole block calls this, for each chunk in order. Rows that are too long
 * for registers leave their centres in global memory too. */
template <int HELD> PK_DEVICE centre_chunk next_chunk(const screened_job &job, int32_t first) {
    if (HELD == 0) return chunk_at(job.screen, first);
    __shared__ chunk_buffer<PK_MAX(HELD, 1)> buffers[2];
    int turn = first / SCREEN_CHUNK % 2;
    if (first == 0) buffers[turn].fetch(chunk_at(job.screen, first));
    __pipeline_wait_prior(0);
    __syncthreads(); /* this chunk has arrived, and every warp has done with the other buffer */
    if (first + SCREEN_CHUNK < job.k) buffers[!turn].fetch(chunk_at(job.screen, first + SCREEN_CHUNK));
    return {buffers[turn].halves, (const float *)buffers[turn].biases};
}

/* Sets each score to x.c - |c|^2 / 2: it starts at the centre's bias, and each step adds its products. Only one of the
 * two loops over the steps runs, as HELD decides. */
template <int HELD>
PK_DEVICE void score_chunk(const gpu_screen &screen, const lane_rows<HELD> &rows, centre_chunk chunk,
                           chunk_scores &scores) {
    PK_UNROLL
    for (int slot = 0; slot < SLOTS; slot += 2) {
        float2 bias = *(const float2 *)(chunk.biases + centre_in_chunk(slot));
        PK_UNROLL
        for (int row = 0; row < LANE_ROWS; row++) {
            score_at(scores, row, slot) = bias.x;
            score_at(scores, row, slot + 1) = bias.y;
        }
    }
    const uint4 *centres = chunk.halves + lane_index();
    PK_UNROLL
    for (int step = 0; step < HELD; step++) score_step(scores, rows.held[step], centres + step * WARP, HELD);
    for (int step = 0; HELD == 0 && step < screen.steps; step++) {
        uint4 loaded[LANE_ROWS];
        PK_UNROLL
        for (int row = 0; row < LANE_ROWS; row++) loaded[row] = __ldg(rows.sources[row] + step * WARP);
        score_step(scores, loaded, centres + step * WARP, screen.steps);
    }
}
