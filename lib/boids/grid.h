/* Binning boids into cells, and one boid's step over the cells around it. Both devices run this code. */
#pragma once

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

/* Copies boid i of the state to its place in cell order, and clears what the step will count. The turn then passes. */
PK_INLINE void place_in_cell(const pk_flock *flock, int32_t i) {
    pk_vector position = flock->positions[i], velocity = flock->velocities[i];
    uint32_t cell = cell_of(&flock->grid, &position);
    int32_t place = flock->cell_starts[cell] + velocity.tag;
    flock->sorted_positions[place] = position, flock->sorted_velocities[place] = velocity;
    flock->steer_words[place] =
        steer_words_of(&flock->rules, steer_exponent(&flock->rules, flock->fastest[flock->turn]), &position, &velocity);
    if (velocity.tag == 0) flock->cell_counts[cell] = 0;
    if (i == 0) flock->fastest[!flock->turn] = 0;
}

/* A boid's search through the grid. */
typedef struct {
    pk_vector position;
    pk_words words;
    tally sums;
    neighbourhood totals;
    int32_t room; /* for more terms in the tally */
} boid_search;

PK_INLINE void meet_range(const pk_flock *flock, bool merged, int32_t begin, int32_t end, boid_search *search) {
    while (begin < end) {
        int32_t count = PK_MIN(end - begin, search->room);
        const pk_vector *positions = flock->sorted_positions + begin;
        const pk_words *words = flock->steer_words + begin;
#ifdef __CUDA_ARCH__
#pragma unroll 2
#endif
        for (int32_t i = 0; i < count; i++)
            meet(&flock->rules, merged, &search->position, positions[i], words[i], &search->sums);
        begin += count, search->room -= count;
        if (search->room > 0) return;
        carry_over(&search->sums, &search->words, &search->totals);
        search->room = TERMS_PER_TALLY;
    }
}

/* Cells `first` to `last` of the table, which may run over its end. */
PK_INLINE void meet_cells(const pk_flock *flock, bool merged, uint32_t first, uint32_t last, boid_search *search) {
    uint32_t mask = flock->grid.mask;
    first &= mask, last &= mask;
    for (bool folded = true; folded; first = 0) {
        folded = first > last;
        meet_range(flock, merged, flock->cell_starts[first], flock->cell_starts[(folded ? mask : last) + 1], search);
    }
}

/* Within a few units in the last place, which the grid's reach allows for. */
PK_INLINE float chord_sqrt(float value) {
#ifdef __CUDA_ARCH__
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
#else
    return sqrtf(value);
#endif
}

/* Meets, in each row that the boid's ball touches, only the cells along the ball's widest chord there. */
PK_INLINE void meet_neighbours(const pk_flock *flock, bool merged, boid_search *search) {
    const pk_grid *grid = &flock->grid;
    float x = grid_coordinate(search->position.at[0], grid->cells_per_unit);
    float y = grid_coordinate(search->position.at[1], grid->rows_per_unit),
          z = grid_coordinate(search->position.at[2], grid->rows_per_unit);
    float reach = fmaf(fabsf(y) + fabsf(z), 0x1p-21F, grid->reach),
          slack = fabsf(x) * 0x1p-21F; /* for their rounding */
    int32_t first_y = round_down(y - reach), last_y = round_down(y + reach), last_z = round_down(z + reach);
    for (int32_t row_z = round_down(z - reach); row_z <= last_z; row_z++) {
        float gap_z = gap_to_interval(z, (float)row_z, (float)row_z + 1), disc2 = fmaf(-gap_z, gap_z, reach * reach);
        for (int32_t row_y = first_y; row_y <= last_y; row_y++) {
            float gap_y = gap_to_interval(y, (float)row_y, (float)row_y + 1), chord2 = fmaf(-gap_y, gap_y, disc2);
            if (chord2 < 0) continue;
            float half = fmaf(chord_sqrt(chord2), grid->cells_per_row_width, slack);
            uint32_t row = (uint32_t)row_y * grid->y_step + (uint32_t)row_z * grid->z_step;
            meet_cells(flock, merged, row + (uint32_t)round_down(x - half), row + (uint32_t)round_down(x + half),
                       search);
        }
    }
}

/* The next position and velocity of the boid at place i in cell order. */
PK_INLINE void step_boid(const pk_flock *flock, bool merged, int32_t i, pk_vector *position, pk_vector *velocity) {
    boid_search search;
    memset(&search, 0, sizeof search);
    search.position = flock->sorted_positions[i], search.words = flock->steer_words[i], search.room = TERMS_PER_TALLY;
    meet_neighbours(flock, merged, &search);
    carry_over(&search.sums, &search.words, &search.totals);
    *position = search.position, *velocity = flock->sorted_velocities[i];
    advance(&flock->rules, steer_exponent(&flock->rules, flock->fastest[!flock->turn]), &search.totals, position,
            velocity);
}

PK_INLINE void load_boid(const pk_points *boids, int32_t row, pk_vector *position, pk_vector *velocity) {
    const float *values = point_at(boids, row);
    for (int axis = 0; axis < 3; axis++)
        position->at[axis] = values[axis], velocity->at[axis] = boids->dims > 3 ? values[3 + axis] : 0;
    position->tag = row, velocity->tag = 0;
}

PK_INLINE void write_boid(const pk_flock *flock, int32_t i, float *state) {
    float *values = state + 6 * (size_t)flock->positions[i].tag;
    for (int axis = 0; axis < 3; axis++)
        values[axis] = flock->positions[i].at[axis], values[3 + axis] = flock->velocities[i].at[axis];
}
