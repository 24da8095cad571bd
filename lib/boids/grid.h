/* Binning boids into cells, and one boid's step over the cells around it. Both devices run this code. */
#pragma once

#include "boids/rules.h"

/* Farther out, a float could not tell one cell from the next, so all share the outermost. */
#define FARTHEST_CELL 0x1p21F

enum { MOST_ROWS_AT_ONCE = 5 };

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
    pk_words words =
        steer_words_of(&flock->rules, steer_exponent(&flock->rules, flock->fastest[flock->turn]), &position, &velocity);
    pk_word_pair others = {words.of[1], words.of[2]};
    if (velocity.tag == 0) flock->cell_counts[cell] = 0;
    velocity.tag = position.tag, position.tag = (int32_t)words.of[0];
    flock->sorted_positions[place] = position, flock->sorted_velocities[place] = velocity,
    flock->steer_words[place] = others;
    if (i == 0) flock->fastest[!flock->turn] = 0;
}

PK_INLINE pk_words words_from(pk_vector position, pk_word_pair others) {
    pk_words words = {{(uint32_t)position.tag, others.y, others.z}};
    return words;
}

/* A boid's search through the grid. */
typedef struct {
    pk_vector position;
    pk_words words;
    tally sums;
    neighbourhood totals;
    uint32_t room; /* for more terms in the tally */
} boid_search;

/* Places in cell order. Those from the flock's count on go round to the start. */
typedef struct {
    uint32_t begin, end;
} boid_range;

PK_INLINE void meet_place(const pk_flock *flock, bool merged, pk_vector other, pk_word_pair words, bool present,
                          boid_search *search) {
    meet(&flock->rules, merged, search->position.at, other.at, words_from(other, words), present, &search->sums);
}

/* Two at a time, to have more loads in flight. The arrays have a spare place, for the second of the last pair. */
PK_INLINE void meet_run(const pk_flock *flock, bool merged, uint32_t begin, uint32_t end, boid_search *search) {
    PK_ROLLED
    for (uint32_t i = begin; i < end; i += 2) {
        const pk_vector *positions = flock->sorted_positions + i;
        const pk_word_pair *words = flock->steer_words + i;
        pk_vector first = positions[0], second = positions[1];
        pk_word_pair first_words = words[0], second_words = words[1];
        meet_place(flock, merged, first, first_words, true, search);
        meet_place(flock, merged, second, second_words, i + 1 < end, search);
    }
    search->room -= end - begin;
}

/* For a range that goes round, or that the tally has no room for. */
PK_INLINE void meet_in_parts(const pk_flock *flock, bool merged, boid_range range, boid_search *search) {
    for (uint32_t count = (uint32_t)flock->count; range.begin < range.end;) {
        if (range.begin >= count) range.begin -= count, range.end -= count;
        carry_over(&search->sums, &search->words, &search->totals);
        search->room = TERMS_PER_TALLY;
        uint32_t stop = PK_MIN(PK_MIN(range.end, count), range.begin + TERMS_PER_TALLY);
        meet_run(flock, merged, range.begin, stop, search);
        range.begin = stop;
    }
}

PK_INLINE void meet_range(const pk_flock *flock, bool merged, boid_range range, boid_search *search) {
    if (range.end <= (uint32_t)flock->count && range.end - range.begin <= search->room)
        meet_run(flock, merged, range.begin, range.end, search);
    else
        meet_in_parts(flock, merged, range, search);
}

/* The boids of cells `first` to `last`, which may run over the end of the table. */
PK_INLINE boid_range range_of_cells(const pk_flock *flock, uint32_t first, uint32_t last) {
    uint32_t after = (last + 1) & flock->grid.mask;
    first &= flock->grid.mask;
    boid_range range = {(uint32_t)flock->cell_starts[first], (uint32_t)flock->cell_starts[after]};
    if (after < first) range.end += (uint32_t)flock->count;
    return range;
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

/* A boid's ball in the grid's units. */
typedef struct {
    float x, y, z;
    float reach, slack; /* across the rows and along them, both with room for the rounding of far coordinates */
} grid_ball;

PK_INLINE grid_ball ball_around(const pk_grid *grid, const float *at) {
    grid_ball ball = {grid_coordinate(at[0], grid->cells_per_unit), grid_coordinate(at[1], grid->rows_per_unit),
                      grid_coordinate(at[2], grid->rows_per_unit), 0, 0};
    ball.reach = fmaf(fabsf(ball.y) + fabsf(ball.z), 0x1p-21F, grid->reach), ball.slack = fabsf(ball.x) * 0x1p-21F;
    return ball;
}

/* The boids of a row that lie along the ball's widest chord there. `disc2` is its squared radius in this layer. */
PK_INLINE boid_range range_in_row(const pk_flock *flock, const grid_ball *ball, float disc2, float y, uint32_t row) {
    float gap = gap_to_interval(ball->y, y, y + 1), chord2 = fmaf(-gap, gap, disc2);
    float half = fmaf(chord_sqrt(real_max(chord2, 0)), flock->grid.cells_per_row_width, ball->slack);
    uint32_t first = row + (uint32_t)round_down(ball->x - half), last = row + (uint32_t)round_down(ball->x + half);
    return range_of_cells(flock, first, chord2 < 0 ? first - 1 : last);
}

/* A layer's ranges are looked up together, so that the waits for them overlap. */
PK_INLINE void meet_neighbours(const pk_flock *flock, bool merged, int rows_at_once, boid_search *search) {
    const pk_grid *grid = &flock->grid;
    grid_ball ball = ball_around(grid, search->position.at);
    int32_t first_y = round_down(ball.y - ball.reach), last_y = round_down(ball.y + ball.reach),
            last_z = round_down(ball.z + ball.reach);
    for (int32_t z = round_down(ball.z - ball.reach); z <= last_z; z++) {
        float gap = gap_to_interval(ball.z, (float)z, (float)z + 1), disc2 = fmaf(-gap, gap, ball.reach * ball.reach);
        for (int32_t y = first_y; y <= last_y; y += rows_at_once) {
            boid_range ranges[MOST_ROWS_AT_ONCE];
            PK_UNROLL
            for (int j = 0; j < rows_at_once; j++)
                ranges[j] = range_in_row(flock, &ball, disc2, (float)y + (float)j,
                                         (uint32_t)(y + j) * grid->y_step + (uint32_t)z * grid->z_step);
            PK_UNROLL
            for (int j = 0; j < rows_at_once; j++) meet_range(flock, merged, ranges[j], search);
        }
    }
}

/* The next position and velocity of the boid at place i in cell order. */
PK_INLINE void step_boid(const pk_flock *flock, bool merged, int rows_at_once, int32_t i, pk_vector *position,
                         pk_vector *velocity) {
    boid_search search;
    memset(&search, 0, sizeof search);
    search.position = flock->sorted_positions[i], search.words = words_from(search.position, flock->steer_words[i]);
    search.room = TERMS_PER_TALLY;
    meet_neighbours(flock, merged, rows_at_once, &search);
    carry_over(&search.sums, &search.words, &search.totals);
    *position = search.position, *velocity = flock->sorted_velocities[i];
    position->tag = velocity->tag;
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
