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

/* What others see of a boid: its position and its steer words (rules.h). A plane needs only the first part. */
typedef struct __attribute__((aligned(16))) {
    float x, y;
    uint32_t x_word, y_word;
} pk_seen_plane;

typedef struct __attribute__((aligned(8))) {
    float z;
    uint32_t z_word;
} pk_seen_depth;

/* The parts that a search for neighbours may have besides alignment. Leaving out one that the rules do not need changes
 * no result, and makes its loop shorter. */
enum {
    WITH_DEPTH = 1, /* the third axis */
    WITH_SEPARATION = 2,
    WITH_COHESION = 4, /* of its own, not merged into the steer words */
    WITH_BLIND_ANGLE = 8,
    USUAL_PARTS = WITH_DEPTH | WITH_SEPARATION, /* which the model `boids` always has */
    ALL_PARTS = USUAL_PARTS | WITH_COHESION | WITH_BLIND_ANGLE
};

/* What that loop needs of the rules. */
typedef struct {
    float separation2, cohesion2, alignment2; /* squared radii; 0 for a rule of no weight */
    float cohesion_rounder;
} pk_reaches;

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
    pk_reaches reaches;
    float separation_rounder, separation_unit, per_separation_unit;
    float separation_gain, cohesion_gain, alignment_weight;
    float own_weight;      /* what alignment adds of a boid's own velocity, besides the others' differences from it */
    float merged_weight;   /* cohesion's, if it has alignment's radius and rides in the steer words; else 0 */
    float merged_greatest; /* the most that it adds to the difference of two neighbours' words */
    int parts;             /* of a search */
} pk_rules;

enum { SMALL_TABLE_BITS = 14 }; /* of the least table of cells */

/* A search spans at most this many cells of a row, rounding included. The table of starts goes on for so many more,
 * with those of its first cells a whole flock later. A range that runs over the end then needs no test. */
enum { LONGEST_SEARCH = 63 };

/* Rows of cells along x, numbered origin + x + y * y_step + z * z_step, under the mask. A box too large for the
 * table therefore folds over it, and the boids that a fold brings near are turned away by their distance. */
typedef struct {
    float rows_per_unit, cells_per_unit; /* across the rows, and along them */
    float reach;                         /* the largest radius, in rows, rounded up */
    float cells_per_row_width;
    uint32_t y_step, z_step, mask; /* a plane's z_step is 0 */
    uint32_t origin;               /* 0 but for tiles */
    uint32_t cells;
} pk_grid;

#define GRID_REACH 0.9995F /* of a radius, in rows that are a radius wide with room for rounding */

/* The copy of a flock that is stepped by tiles (tiles/tiles.h). Otherwise these are NULL. */
typedef struct {
    double *points;
    void *words;
    uint32_t *cells; /* of the state's boids */
} pk_tile_operands;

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
    /* The state, in any order. A position's tag is its boid's row; a velocity's is its rank in its cell, except under
     * tiles. */
    pk_vector *positions, *velocities;
    /* The copy that a step reads while it writes the state: in cell order if the method is coherent. Here the row is
     * the velocity's tag. */
    pk_seen_plane *seen_planes;
    pk_seen_depth *seen_depths;
    pk_vector *seen_velocities;
    bool by_tiles; /* if set, `tiles` takes the place of the planes and the depths */
    pk_tile_operands tiles;
    int32_t *cell_counts, *cell_starts; /* NULL if the method is naive */
    int32_t *indices;                   /* if it is scattered, or by tiles: the boids in cell order */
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
/* The largest radius, with room for rounding. */
double pk_radius_for_grid(const pk_rules *rules);
pk_grid pk_plan_grid(const pk_flock *flock);
/* For a flock that one block of a GPU steps. Its table has one or two cells for each boid, and at least 1,024. */
pk_grid pk_plan_small_grid(const pk_rules *rules, int32_t count);
/* How far the farthest face of the box is from the origin. */
double pk_farthest_face(const pk_rules *rules);

PK_END_C
