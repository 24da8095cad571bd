/* The tile product for every card from Turing on, by mma.sync. */
#pragma once

#include "space/tensor/multiply_add.cuh"
#include "space/tensor/scores.cuh"

namespace portable {

enum { WARP_SLABS = 2, THREADS = BAND_ROWS / (WARP_SLABS * SLAB_ROWS) * WARP };
enum { STEP_PIECES = sizeof(tile_step) / sizeof(uint2) };

/* A lane's pieces of one step: four columns from one of every eight rows. Which four does not matter, so long as both
 * sides agree, so a piece is loaded as it lies. */
struct step_pieces {
    uint2 queries[WARP_SLABS * 2], points[TILE_ROWS / 8];
};

/* Where the lane's piece lies among those of eight rows. */
PK_DEVICE int own_piece() { return lane_index() % 4 / 2 * 16 + lane_index() / 4 * 2 + lane_index() % 2; }

PK_DEVICE step_pieces load_pieces(const uint2 *queries, const uint2 *points) {
    step_pieces pieces;
    PK_UNROLL
    for (int i = 0; i < WARP_SLABS * 2; i++) pieces.queries[i] = __ldg(queries + i * WARP);
    PK_UNROLL
    for (int i = 0; i < TILE_ROWS / 8; i++) pieces.points[i] = __ldg(points + i * WARP);
    return pieces;
}

PK_DEVICE void add_step(slab_scores (&scores)[WARP_SLABS], const step_pieces &pieces) {
    PK_UNROLL
    for (int eight = 0; eight < TILE_ROWS / 8; eight++) {
        PK_UNROLL
        for (int slab = 0; slab < WARP_SLABS; slab++)
            multiply_add(&scores[slab][4 * eight], pieces.queries[2 * slab], pieces.queries[2 * slab + 1],
                         pieces.points[eight]);
    }
}

/* A warp multiplies its 32 queries by each tile, and loads the next step while it works on this one. */
template <class Reader>
PK_DEVICE void multiply_strip(const tile_operands &work, tile_strip strip, Reader (&readers)[WARP_SLABS]) {
    uint32_t first_query = strip.band * BAND_ROWS + threadIdx.x / WARP * WARP_SLABS * SLAB_ROWS;
    const tile_step *query_tile = work.queries + (size_t)(first_query / TILE_ROWS) * work.steps;
    const uint2 *queries = (const uint2 *)query_tile->blocks[first_query % TILE_ROWS / 8] + own_piece();
    const uint2 *points = (const uint2 *)(work.points + (size_t)strip.first_tile * work.steps) + own_piece();
    int32_t last_tile = strip.first_tile + strip.tiles - 1;
    step_pieces next = load_pieces(queries, points);
    for (int32_t tile = strip.first_tile; tile <= last_tile; tile++) {
        slab_scores scores[WARP_SLABS] = {};
        PK_ROLLED
        for (int step = 1; step <= work.steps; step++) {
            step_pieces pieces = next;
            bool ends_tile = step == work.steps;
            if (!ends_tile || tile < last_tile) points += STEP_PIECES;
            next = load_pieces(queries + (ends_tile ? 0 : step * STEP_PIECES), points);
            add_step(scores, pieces);
        }
        PK_UNROLL
        for (int slab = 0; slab < WARP_SLABS; slab++)
            readers[slab].read(scores[slab], {first_query + slab * SLAB_ROWS, tile, tile == last_tile});
    }
}

/* The block's warps read the same points at about the same time, so the L1 cache does what shared memory would. */
template <class Reader, class Work> PK_DEVICE void multiply_strips(const Work &work) {
    __shared__ tile_strip taken;
    int first_slab = threadIdx.x / WARP * WARP_SLABS;
    Reader readers[WARP_SLABS] = {{work, first_slab}, {work, first_slab + 1}};
    for (;;) {
        if (threadIdx.x == 0) taken = take_strip(work);
        __syncthreads();
        tile_strip strip = taken;
        __syncthreads();
        if (strip.tiles == 0) break;
        multiply_strip(work, strip, readers);
    }
    PK_UNROLL
    for (Reader &reader : readers) reader.finish();
}

} // namespace portable
