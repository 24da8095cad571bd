/* A step by tensor cores, for a dense flock in space on a card with fast doubles. It gives the bytes of search.cuh.
 *
 * A warp takes a tile of 16 boids that are adjacent in a row of the grid, and meets the rows around them 32 boids at a
 * time. Both halves of that are matrix products:
 *
 *     which are neighbours    |a - b|^2 = |a|^2 + (-2a, 1) . (b, |b|^2), in doubles. A pair so near a radius that
 *                             rounding could matter is left to the float distance, which is what decides.
 *     what they add           those masks times the bytes of the others' words, in integers.
 *
 * operands.cuh lays out the copy that these read, pass.cuh multiplies, and tiles_gpu.cu has the kernels. */
#pragma once

#include "boids/flock.h"

PK_BEGIN_C

/* The operands are made for whole chunks of boids, and one more that holds nobody. */
enum { TILE_CHUNK = 32, POINT_BYTES_OF_CHUNK = 1024, WORD_BYTES_OF_CHUNK = 768 };

PK_INLINE int64_t chunks_for(int32_t count) { return divide_up(count, TILE_CHUNK) + 1; }

/* plan.c: whether the flock's card, rules and box allow tiles, and it is dense enough to gain by them. */
bool pk_suits_tiles(const pk_flock *flock);
pk_grid pk_plan_grid_for_tiles(const pk_flock *flock);

/* Once the cells have their starts, makes the operands. */
pk_status pk_show_tiles(const pk_flock *flock);
pk_status pk_step_tiles(const pk_flock *flock);

PK_END_C
