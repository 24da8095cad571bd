/* Binning boids into cells, and finding those of the cells around one. Both devices run this code. */
#pragma once

#include "boids/images.h"
#include "boids/rules.h"

/* Farther out, a float could not tell one cell from the next, so all share the outermost. */
#define FARTHEST_CELL 0x1p21F

PK_INLINE float grid_coordinate(float at, float per_unit) {
    return real_min(real_max(at * per_unit, -FARTHEST_CELL), FARTHEST_CELL);
}

PK_INLINE int32_t round_down(float value) {
#ifdef __CUDA_ARCH__
    return __float2int_rd(value);
#else
    return (int32_t)floorf(value);
#endif
}

PK_INLINE uint32_t cell_of(const pk_grid *grid, const pk_vector *position) {
    uint32_t x = (uint32_t)round_down(grid_coordinate(position->at[0], grid->cells_per_unit));
    uint32_t y = (uint32_t)round_down(grid_coordinate(position->at[1], grid->rows_per_unit));
    uint32_t z = (uint32_t)round_down(grid_coordinate(position->at[2], grid->rows_per_unit));
    return (x + y * grid->y_step + z * grid->z_step) & grid->mask;
}

/* Makes boid i of the state ready to be seen, and clears what the next step will count. The methods differ in what goes
 * into cell order: the boid itself, its index, or nothing. */
PK_INLINE void show_boid(const pk_flock *flock, int32_t i) {
    pk_vector position = flock->positions[i];
    pk_vector velocity = flock->velocities[i];
    int32_t place = i;
    if (flock->method != PK_NAIVE) {
        uint32_t cell = cell_of(&flock->grid, &position);
        int32_t rank_in_cell = velocity.tag;
        int32_t in_order = flock->cell_starts[cell] + rank_in_cell;
        if (rank_in_cell == 0) flock->cell_counts[cell] = 0;
        if (flock->method == PK_SCATTERED)
            flock->indices[in_order] = i;
        else
            place = in_order;
    }
    int exponent = steer_exponent(&flock->rules, flock->clock->fastest[flock->turn]);
    pk_words words = steer_words_of(&flock->rules, exponent, &position, &velocity);
    pk_word_pair others = {words.of[1], words.of[2]};
    velocity.tag = position.tag; /* the row moves over, to make room for the first steer word */
    position.tag = (int32_t)words.of[0];
    flock->seen_positions[place] = position;
    flock->seen_velocities[place] = velocity;
    flock->steer_words[place] = others;
    if (i == 0) { /* one boid moves the clock on for all */
        flock->clock->fastest[!flock->turn] = 0;
        flock->clock->step++;
    }
}

/* Places in cell order. Those from the flock's count on go round to the start. */
typedef struct {
    uint32_t begin, end;
} boid_range;

/* The boids of cells `first` to `last`, which may run over the end of the table. */
PK_INLINE boid_range range_of_cells(const pk_flock *flock, uint32_t first, uint32_t last) {
    uint32_t after = (last + 1) & flock->grid.mask;
    first &= flock->grid.mask;
    boid_range range = {(uint32_t)flock->cell_starts[first], (uint32_t)flock->cell_starts[after]};
    if (after < first) range.end += (uint32_t)flock->count;
    return range;
}

/* A boid's ball in the grid's units. */
typedef struct {
    float x, y, z;
    float reach, slack; /* across the rows and along them, both with room for the rounding of far coordinates */
} grid_ball;

#define COORDINATE_ERROR 0x1p-21F /* a bound on the rounding of a grid coordinate, relative to its size */

/* Where the ball lies for an image of the box. */
PK_INLINE grid_ball ball_around(const pk_flock *flock, const float *at, int image) {
    const pk_grid *grid = &flock->grid;
    float centre[3];
    for (int axis = 0; axis < 3; axis++) {
        centre[axis] = at[axis];
        if (image == OWN_IMAGE) continue;
        centre[axis] -= own_face(&flock->rules, image, axis);
        centre[axis] += opposite_face(&flock->rules, image, axis);
    }
    grid_ball ball = {grid_coordinate(centre[0], grid->cells_per_unit), grid_coordinate(centre[1], grid->rows_per_unit),
                      grid_coordinate(centre[2], grid->rows_per_unit), 0, 0};
    ball.reach = fmaf(fabsf(ball.y) + fabsf(ball.z), COORDINATE_ERROR, grid->reach);
    ball.slack = fabsf(ball.x) * COORDINATE_ERROR;
    return ball;
}

/* A plane has one layer. */
PK_INLINE float reach_in_z(const pk_grid *grid, const grid_ball *ball) { return grid->z_step ? ball->reach : 0; }
