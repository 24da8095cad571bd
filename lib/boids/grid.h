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

/* Its cell at x = 0, before the mask. */
PK_INLINE uint32_t row_of(const pk_grid *grid, const float *at) {
    uint32_t y = (uint32_t)round_down(grid_coordinate(at[1], grid->rows_per_unit));
    uint32_t z = (uint32_t)round_down(grid_coordinate(at[2], grid->rows_per_unit));
    return grid->origin + y * grid->y_step + z * grid->z_step;
}

PK_INLINE uint32_t cell_of(const pk_grid *grid, const pk_vector *position) {
    uint32_t x = (uint32_t)round_down(grid_coordinate(position->at[0], grid->cells_per_unit));
    return (row_of(grid, position->at) + x) & grid->mask;
}

/* One boid does this for all, when a state is made ready. */
PK_INLINE void tick(const pk_flock *flock) {
    flock->clock->fastest[!flock->turn] = 0;
    flock->clock->step++;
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
        for (int32_t first = i; first <= LONGEST_SEARCH; first += flock->count) /* the first boids extend the table */
            flock->cell_starts[flock->grid.cells + (uint32_t)first] =
                (int32_t)((uint32_t)flock->cell_starts[first] + (uint32_t)flock->count);
        if (flock->method == PK_SCATTERED)
            flock->indices[in_order] = i;
        else
            place = in_order;
    }
    int exponent = steer_exponent(&flock->rules, flock->clock->fastest[flock->turn]);
    pk_words words = steer_words_of(&flock->rules, exponent, &position, &velocity);
    pk_seen_plane plane = {position.at[0], position.at[1], words.of[0], words.of[1]};
    pk_seen_depth depth = {position.at[2], words.of[2]};
    velocity.tag = position.tag; /* the row */
    flock->seen_planes[place] = plane;
    if (flock->rules.parts & WITH_DEPTH) flock->seen_depths[place] = depth; /* otherwise they stay zeros */
    flock->seen_velocities[place] = velocity;
    if (i == 0) tick(flock);
}

/* Places in cell order. Those from the flock's count on go round to the start. */
typedef struct {
    uint32_t begin, end;
} boid_range;

/* The boids of so many cells from `first` on, which may run over the end of the table. */
PK_INLINE boid_range range_of_cells(const pk_flock *flock, uint32_t first, uint32_t cells) {
    const int32_t *starts = flock->cell_starts + (first & flock->grid.mask);
    boid_range range = {(uint32_t)starts[0], (uint32_t)starts[cells]};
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
