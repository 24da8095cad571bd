/* What the tile product asks of its user, and what it gives back. The user has two types:
 *
 *     Work      has the members of tile_operands, and take_strip(work) gives a block its next strip, or one of no tiles
 *     Reader    is made from the work and a slab's number within its band. Its read(scores, place) gets the slab's
 * scores for each tile in turn, and finish() follows the last strip. The whole warp makes these calls. */
#pragma once

#include "space/tensor/tiles.cuh"

enum {
    SLAB_ROWS = 16, /* queries that a warp multiplies at once */
    BAND_SLABS = BAND_ROWS / SLAB_ROWS,
    LANE_SCORES = SLAB_ROWS * TILE_ROWS / WARP,
    MOST_TILES_BEHIND = 8 /* that a block may have yet to read, or to hand in, when it takes another strip */
};

/* A lane's scores, as the bits of float32 numbers. query_slot_of() and point_slot_of() tell whose each is. */
typedef int slab_scores[LANE_SCORES];

struct score_place {
    uint32_t first_query; /* the slot of the slab's first row */
    int32_t tile;
    bool ends_strip;

    /* The slots of the lane's score 0. */
    __device__ uint32_t lane_query() const { return first_query + lane_index() / 4; }
    __device__ uint32_t lane_point() const { return (uint32_t)tile * TILE_ROWS + lane_index() % 4 * 2; }
};
