/* Finds the home of each point or query, which is the cell with the nearest centre, and sorts them by that. */
#pragma once

#include "kdtree/search/screen/cells.h"
#include "space/pairs.cuh"

/* Vectors in the order of their homes. The arrays are scratch. */
struct housed_vectors {
    pk_pairs pairs;   /* a home leads each 32-bit key */
    real *to_centres; /* for each vector, in its own order: the squared distance to its home's centre */
    int32_t *starts;  /* where each cell's vectors begin among the pairs, and then their count */
};

PK_DEVICE int32_t home_in(uint32_t key) { return (int32_t)(key >> (32 - CELL_BITS)); }

static launch_shape thread_per_vector(int64_t count) { return {divide_up(count, PAIR_THREADS), PAIR_THREADS}; }

/* The first of `count` items that is not before what is sought. */
template <class Test> PK_DEVICE int32_t first_not_before(int32_t count, Test is_before) {
    int32_t low = 0;
    int32_t high = count;
    while (low < high) {
        int32_t middle = low + (high - low) / 2;
        if (is_before(middle))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A thread compares one vector with every centre, and the block stages those in shared memory. The last centre fills
 * up the last batch, where it cannot beat itself. */
static __global__ void __launch_bounds__(PAIR_THREADS)
    find_homes(pk_points vectors, pk_points centres, housed_vectors housed) {
    real least = REAL_INFINITY;
    uint32_t home = 0;
    for (int first = 0; first < centres.count; first += PAIR_POINTS) {
        real distances2[PAIR_POINTS];
        distances_to_batch(vectors, first_of_block(), centres, first, distances2);
        PK_UNROLL
        for (int j = 0; j < PAIR_POINTS; j++) {
            home = distances2[j] < least ? first + j : home;
            least = real_min(least, distances2[j]);
        }
    }
    int64_t i = thread_index();
    if (i >= vectors.count) return;
    ((uint32_t *)housed.pairs.keys)[i] = home << (32 - CELL_BITS);
    housed.pairs.rows[i] = (int32_t)i;
    housed.to_centres[i] = least;
}

/* A thread finds where one cell begins. */
static __global__ void find_cell_starts(housed_vectors housed, int32_t cells) {
    int32_t cell = (int32_t)thread_index();
    if (cell > cells) return;
    const uint32_t *keys = (const uint32_t *)housed.pairs.keys;
    housed.starts[cell] =
        first_not_before((int32_t)housed.pairs.count, [=](int32_t i) { return home_in(keys[i]) < cell; });
}

/* Leaves the pairs in the vectors' own order, and without starts. */
static pk_status give_homes(pk_context *context, const pk_points &vectors, const pk_points &centres,
                            housed_vectors *housed) {
    PK_TRY(pk_scratch_pairs(context, vectors.count, sizeof(uint32_t), &housed->pairs));
    housed->to_centres = PK_SCRATCH(context, real, vectors.count);
    housed->starts = PK_SCRATCH(context, int32_t, centres.count + 1);
    PK_TRY(context->status);
    return launch(context, find_homes, thread_per_vector(vectors.count), vectors, centres, *housed);
}

static pk_status sort_by_home(pk_context *context, const pk_points &vectors, const pk_points &centres,
                              housed_vectors *housed) {
    PK_TRY(give_homes(context, vectors, centres, housed));
    PK_TRY(pk_sort_gpu(context, &housed->pairs, CELL_BITS));
    return launch(context, find_cell_starts, thread_per_item(centres.count + 1), *housed, (int32_t)centres.count);
}

/* So many of the points, evenly spaced. A tree's points are in spatial order, so that samples every part of them. */
static pk_points every_nth(pk_points points, int64_t count) {
    count = PK_MIN(count, points.count);
    points.stride *= (size_t)(points.count / count);
    points.count = count;
    return points;
}
