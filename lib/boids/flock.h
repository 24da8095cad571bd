/* A flock in device memory, and what each device does with it.
 *
 * A step has three parts. Each boid sums over its neighbours in a read-only copy of the state (rules.h). It then moves,
 * and is counted into its new cell (motion.h). Last, the counts are scanned and a new copy is made in cell order
 * (grid.h). */
#pragma once

#include "core/bytes.h"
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
    pk_model model;
    int dims;
    pk_boundary boundary;
    float low[3], high[3]; /* the faces of the box; a plane has them at z = 0 */
    float max_speed, dt, noise;
    double noise_spread; /* of the Vicsek model; see turn_at_random() */
    uint64_t seed;
    float radius; /* the largest */
    float view;   /* the cosine of half the field of view, times its size */
    float separation_reach2, cohesion_reach2, alignment_reach2; /* squared radii; 0 for a rule of no weight */
    float separation_rounder, cohesion_rounder;
    float separation_gain, cohesion_gain, alignment_weight;
    float own_weight;      /* what alignment adds of a boid's own velocity, besides the others' differences from it */
    float merged_weight;   /* cohesion's, if it has alignment's radius and rides in the steer words; else 0 */
    float merged_greatest; /* the most that it adds to the difference of two neighbours' words */
    bool plain; /* no cohesion of its own, blind angle or sight across a face: the step has a shorter loop then */
} pk_rules;

enum { SMALL_TABLE_BITS = 14 }; /* of the least table of cells */

/* Rows of cells along x, numbered x + y * y_step + z * z_step modulo the size of the table. A box too large for the
 * table therefore folds over it, and the boids that a fold brings near are turned away by their distance. */
typedef struct {
    float rows_per_unit, cells_per_unit; /* across the rows, and along them */
    float reach;                         /* the largest radius, in rows, rounded up */
    float cells_per_row_width;
    uint32_t y_step, z_step, mask; /* a plane's z_step is 0 */
} pk_grid;

/* What changes from step to step stays on the device, so that the same launches can be replayed. */
typedef struct {
    uint32_t fastest[2]; /* bits of the largest velocity component: [turn] of this state, and the other of the next */
    int64_t step;
} pk_flock_clock;

/* Sums over the flock, in units of 2^-CENSUS_BITS; the speeds' are those of a bound on them. */
enum { CENSUS_BITS = 30 };
typedef struct {
    int64_t heading[3], speed, neighbours;
} pk_census;

/* A boid as it goes between ranks. */
typedef struct __attribute__((aligned(16))) {
    float at[3], velocity[3];
    int64_t row;
} pk_traveller;

/* A rank owns the boids whose x is from `low` to before `high`. No other rank sees those that lie strictly between the
 * inner two. */
typedef struct {
    float low, high, inner_low, inner_high;
} pk_slab;

typedef struct {
    int32_t staying, leaving;
} pk_departure;

/* What the host keeps in order to tell when float32 no longer serves; see watch.c. */
typedef struct {
    int64_t first_step;
    int64_t steps, next_look; /* both counted from the start */
    double top_speed;         /* the largest velocity component at any look, up to the maximum speed */
    double harmless_speed;    /* a boid up to this fast leaves the others their digits */
    pk_bytes slow;            /* travellers of all ranks, by row: boids that have been too slow to move at every look */
} pk_flock_watch;

typedef struct pk_slabs pk_slabs;

struct pk_flock {
    pk_context *context;
    int64_t total;            /* on all ranks */
    int64_t first_row, share; /* of the boids that this rank started with */
    int32_t count, capacity;  /* here, with the copies of other ranks' boids */
    pk_slab slab;
    pk_slabs *slabs;          /* NULL without a team, as is the next */
    pk_traveller *travellers; /* what the state was made from. Tags then number these, which have the rows. */
    pk_method method;
    int block;
    pk_rules rules;
    pk_grid grid;
    /* The state, in any order. A position's tag is its boid's row; a velocity's, its rank in its cell. */
    pk_vector *positions, *velocities;
    /* The copy that a step reads while it writes the state: in cell order if the method is coherent. Here the row is
     * the velocity's tag. The position's is the first steer word, because reading neighbours bounds the step and this
     * saves a quarter of it. */
    pk_vector *seen_positions, *seen_velocities;
    pk_word_pair *steer_words;
    int32_t *cell_counts, *cell_starts; /* NULL if the method is naive */
    int32_t *indices;                   /* if it is scattered: the boids in cell order */
    pk_flock_clock *clock;
    int turn;          /* 0 or 1, by turns: which of the clock's two speeds belongs to this state */
    pk_census *census; /* unless NULL, a step only adds up how many neighbours the boids steer by */
    pk_flock_watch watch;
};

/* Starting and stepping leave the copy ready for the next step. */
typedef struct {
    /* Fills the state from staged floats. */
    pk_status (*start)(pk_flock *flock, const pk_points *boids);
    pk_status (*step)(pk_flock *flock, int64_t steps);
    pk_status (*write_state)(pk_flock *flock, float *state);
    pk_status (*take_census)(pk_flock *flock, bool with_neighbours);

    /* For slabs: fills the state from the travellers. */
    pk_status (*board)(pk_flock *flock);
    /* Makes the copy of the state that the next step reads. */
    pk_status (*make_ready)(pk_flock *flock);
    /* Steps, and sorts the boids that the rank owned: those that stay from the front of `sorted`, and the others back
     * from flock->count. */
    pk_status (*step_slab)(pk_flock *flock, pk_traveller *sorted, pk_departure *counts);
} pk_flock_ops;

extern const pk_flock_ops pk_flock_cpu, pk_flock_gpu;

static inline const pk_flock_ops *pk_flock_ops_of(const pk_flock *flock) {
    return PK_ON_DEVICE(flock->context, &pk_flock_cpu, &pk_flock_gpu);
}

/* flock.c: replaces all the arrays, and plans the grid for them. */
pk_status pk_make_flock_room(pk_flock *flock, int32_t capacity);

/* starts.c: gives staged boids the Vicsek model's speed, and any at rest a random heading. The result is in scratch. */
pk_status pk_give_headings(const pk_flock *flock, pk_points *boids);

/* measures.c: those figures that the caller's `measures` ask for beyond the census. */
pk_status pk_take_measures(pk_flock *flock, pk_flock_figures *figures);

/* plan.c */
/* The Vicsek model finds its neighbours as alignment does, so its options are put in those terms. */
pk_flock_options pk_in_terms_of_rules(pk_flock_options options);
pk_status pk_check_flock_options(pk_context *context, const pk_flock_options *options);
pk_rules pk_plan_rules(const pk_flock_options *options);
pk_grid pk_plan_grid(const pk_flock *flock);
/* How far the farthest face of the box is from the origin. */
double pk_farthest_face(const pk_rules *rules);

PK_END_C
