/* A flock in device memory, and what each device does with it. */
#pragma once

#include "core/points.h"

PK_BEGIN_C

/* Three floats and a word, so that each is one 16-byte load. */
typedef struct __attribute__((aligned(16))) {
    float at[3];
    int32_t tag;
} pk_vector;

typedef struct __attribute__((aligned(8))) {
    uint32_t y, z;
} pk_word_pair;

/* The options in the form that a step uses; see rules.h. */
typedef struct {
    float extent, max_speed, dt;
    float separation_reach2, cohesion_reach2, alignment_reach2; /* squared radii; 0 for a rule of no weight */
    float separation_rounder, cohesion_rounder;
    float separation_gain, cohesion_gain, alignment_weight;
    bool merged;           /* cohesion rides in the steer words, because it has alignment's radius */
    float merged_weight;   /* its weight there, else 0 */
    float merged_greatest; /* the most that it adds to the difference of two neighbours' words */
} pk_rules;

/* Rows of cells along x, numbered x + y * y_step + z * z_step modulo the size of the table. A box too large for the
 * table therefore folds over it, and the boids that a fold brings near are turned away by their distance. */
typedef struct {
    float rows_per_unit, cells_per_unit; /* across the rows, and along them */
    float reach;                         /* the largest radius, in rows, rounded up */
    float cells_per_row_width;
    uint32_t y_step, z_step, mask;
} pk_grid;

struct pk_flock {
    pk_context *context;
    int32_t count;
    pk_rules rules;
    pk_grid grid;
    /* The state, in no particular order. A position's tag is its boid's row; a velocity's, its rank in its cell. */
    pk_vector *positions, *velocities;
    /* The same in cell order, which a step reads while it writes the state. Here the row is the velocity's tag. The
     * position's is the first steer word, because reading neighbours bounds the step and this saves a quarter of it. */
    pk_vector *sorted_positions, *sorted_velocities;
    pk_word_pair *steer_words;
    int32_t *cell_counts, *cell_starts;
    /* The bits of the largest velocity component: fastest[turn] in the state, and the other in the sorted copy. */
    uint32_t *fastest;
    int turn;
};

typedef struct {
    /* Fills the state from staged floats. */
    pk_status (*start)(pk_flock *flock, const pk_points *boids);
    pk_status (*step)(pk_flock *flock, int64_t steps);
    pk_status (*write_state)(pk_flock *flock, float *state);
} pk_flock_ops;

extern const pk_flock_ops pk_flock_cpu, pk_flock_gpu;

PK_END_C
