/* Chooses the cells' centres by a rough k-means of a sample. They affect only the speed of a search. Sums go in a fixed
 * order, so the same points always get the same cells. */
#pragma once

#include "core/random.h"
#include "kdtree/search/screen/gpu/homes.cuh"

enum { SAMPLES_PER_CELL = 32, LLOYD_ROUNDS = 10, CENTRE_THREADS = 128 };
enum { CALM_ROUNDS = 2 }; /* at the end, in which only empty cells jump */

/* A cell of under this share of the mean size probably has a rival in its own clump. */
constexpr float SMALL_CELL = 0.6F;

/* A block puts a centre on a random point. That also leaves the cells in no spatial order, so that a search which takes
 * them in turn samples all of space early. */
static __global__ void seed_centres(pk_points sample, pk_points centres) {
    const real *point = point_at(&sample, (int64_t)random_below(0, 0, blockIdx.x, sample.count));
    real *centre = (real *)point_at(&centres, blockIdx.x);
    for (int axis = threadIdx.x; axis < centres.dims; axis += CENTRE_THREADS) centre[axis] = point[axis];
}

/* Of a cell's own share of the sample, the point that is farthest from any centre. */
PK_DEVICE int64_t stray_for(int32_t cell, int64_t cells, const housed_vectors &housed) {
    int64_t stray = cell;
    for (int64_t i = cell; i < housed.pairs.count; i += cells)
        if (housed.to_centres[i] > housed.to_centres[stray]) stray = i;
    return stray;
}

/* A block moves a centre to the mean of its points, a thread for each axis. Lloyd's steps alone would leave some clumps
 * without a centre. So empty cells jump to stray points instead, and so does a random half of the small ones. */
static __global__ void move_centres(pk_points sample, housed_vectors housed, pk_points centres, int round) {
    int32_t cell = blockIdx.x;
    const int32_t *members = housed.pairs.rows + housed.starts[cell];
    int32_t size = housed.starts[cell + 1] - housed.starts[cell];
    bool is_small = size < SMALL_CELL * (float)sample.count / (float)centres.count;
    bool jumps = size == 0 || (is_small && round < LLOYD_ROUNDS - CALM_ROUNDS && random_below(0, 1 + round, cell, 2));
    const real *base = point_at(&sample, jumps ? stray_for(cell, centres.count, housed) : members[0]);
    real *centre = (real *)point_at(&centres, cell);
    for (int axis = threadIdx.x; axis < centres.dims; axis += CENTRE_THREADS) {
        real sum = 0; /* of differences from one member, so that an offset costs no digits */
#pragma unroll 8
        for (int32_t i = 0; i < (jumps ? 0 : size); i++) sum += point_at(&sample, members[i])[axis] - base[axis];
        centre[axis] = base[axis] + sum / (real)max(size, 1);
    }
}

/* There must be no more centres than points. */
static pk_status choose_centres(pk_context *context, const pk_points &points, const pk_points &centres) {
    pk_points sample = every_nth(points, centres.count * SAMPLES_PER_CELL);
    launch_shape block_per_cell = {centres.count, CENTRE_THREADS};
    PK_TRY(launch(context, seed_centres, block_per_cell, sample, centres));
    for (int round = 0; round < LLOYD_ROUNDS; round++) {
        size_t mark = pk_scratch_mark(context);
        housed_vectors housed;
        PK_TRY(sort_by_home(context, sample, centres, &housed));
        PK_TRY(launch(context, move_centres, block_per_cell, sample, housed, centres, round));
        pk_scratch_rewind(context, mark);
    }
    return PK_OK;
}
