/* The screen's arrays. screen.cuh explains the method.
 *
 * Points lie in bands of 256 rows, those of one origin together, and a point's place there is its "slot". A "round" is
 * one iteration of k-means, and has nothing to do with rounding. */
#pragma once

#include "kmeans/lloyd/gpu/running_sums.cuh"
#include "kmeans/lloyd/gpu/screen/passes.cuh"

enum { STRETCH_THREADS = 1024, THREAD_SLOTS = 8, STRETCH_SLOTS = STRETCH_THREADS * THREAD_SLOTS };

/* Up to STRETCH_SLOTS points of one origin, from the start of a band on. One block lists their work. */
struct stretch {
    int32_t origin;
    int32_t first_band;
    int32_t first_point; /* among the points in order of origin */
    int32_t count;
};

/* A vector is moved by its origin and multiplied by that one's scale before it is rounded. */
struct screen_origins {
    int32_t count;
    real *vectors;
    real *scales; /* powers of two, so that scaling is exact */
};

/* rounding.cuh explains the allowances. */
struct __align__(8) rounded_point {
    float length2; /* infinite for a stray */
    float allowance;
};

struct rounded_centre {
    int32_t cluster; /* -1 if it only fills up a tile */
    float allowance;
    float spare; /* what its bias may add to a score */
};

/* Which centres a point meets in the first pass. */
enum scoring : uint8_t { NOT_SCORED, SCORED_WITH_ALL, SCORED_WITH_MOVERS };

enum {
    MOST_PARTS = 8,
    LONG_ROW_STEPS = 18 /* a longer band does not stay in a block's shared memory */
};

/* In device memory, and all zeros at the start of a round. */
struct round_counts {
    /* Of all the centres, and of all but the movers. None is negative, so an integer atomic orders them rightly. */
    real_bits largest_drift, other_drift;
    int32_t movers;
    unsigned arrived; /* for is_last_block() */
    pass_counts first, second;
    int32_t crowded;
};

/* The state of the path. */
struct gpu_screen {
    label_changes changes;
    screen_origins origins;
    int32_t steps; /* in a row */
    int32_t stretch_count;
    stretch *stretches;
    round_counts *counts, *next_counts; /* they change places after each round */

    /* For each centre, renewed in every round: */
    real *previous; /* where it was in the round before */
    real *drifts;   /* how far it has moved since, at most; 0 if not at all */
    int32_t *order; /* the clusters, movers first */

    /* For each origin, all the centres in that order, padded to whole tiles: */
    tile_step *centre_tiles;
    rounded_centre *rounded_centres;

    /* The bands of all the points, and then room for those that a pass gathers: */
    int32_t bands, gathered_bands;
    tile_step *point_tiles;
    int32_t *band_origins;
    int32_t *gathered;
    tile_strip *strips;
    leaders *found; /* see first_pass */

    /* For each slot: */
    int32_t *rows; /* -1 for padding */
    rounded_point *rounded_points;
    standing *standings;
    scoring *scorings; /* in this round */
    uint32_t *queries; /* the row of `point_tiles` in which it was scored */
    int32_t most_candidates;
    int32_t *candidate_counts;
    uint32_t *candidates;
    int32_t *crowded;
};

/* What the screen's kernels are given. */
struct screened_job : pk_kmeans_job {
    gpu_screen screen;
};

PK_INLINE int32_t tiles_of_centres(int32_t centres) { return (int32_t)divide_up(centres, TILE_ROWS); }

/* The first pass cuts a band's tiles into parts if its rows are long. The blocks at work then share a few bands, which
 * stay in the L2 cache. */
PK_INLINE int first_pass_parts(const gpu_screen &screen) { return screen.steps > LONG_ROW_STEPS ? MOST_PARTS : 1; }

PK_INLINE int32_t tiles_of_part(int32_t centres, int parts) {
    return (int32_t)divide_up(tiles_of_centres(centres), parts);
}

PK_INLINE size_t query_rows(const gpu_screen &screen) {
    return (size_t)(screen.bands + screen.gathered_bands) * BAND_ROWS;
}
