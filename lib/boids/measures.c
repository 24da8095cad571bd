/* Milling, groups and the nearest distance. They are worked out from the state in its starting order, as any caller
 * could, with sums that depend on neither order nor ranks. */
#include <stdlib.h>

#include "boids/vicsek.h"
#include "core/memory.h"
#include "core/sum.h"
#include "core/team.h"
#include "space/sectors.h"

/* A flock that leaves no wider gap fills its periodic box, and is taken as it lies there. */
enum { LEAST_TRUE_GAP = SECTORS / 8 };

typedef struct {
    pk_context *context;
    const pk_flock *flock;
    int dims;
    pk_points positions; /* of this rank's share, in host memory, each followed by its velocity */
    double period[3];    /* 0 in open space */
    pk_search_options search;
} measuring;

static pk_status total_over_ranks(pk_context *context, pk_sum own, double *total) {
    pk_bytes all = {0};
    pk_status status = pk_all_gather(context, &own, sizeof own, 1, &all);
    pk_sum sum = empty_sum();
    for (size_t rank = 0; rank < all.length / sizeof own; rank++) merge_sums(&sum, ((const pk_sum *)all.data)[rank]);
    free(all.data);
    *total = total_of_sum(&sum);
    return status;
}

/* ---- Milling ---- */

static double from_low_face(const measuring *run, int64_t boid, int axis) {
    return coordinate_of(&run->positions, boid, axis) - run->flock->rules.low[axis];
}

/* Where a periodic box is cut open, from its low face. */
static pk_status find_cut(const measuring *run, int axis, double *cut) {
    *cut = 0;
    if (run->period[axis] == 0) return PK_OK;
    int64_t counts[SECTORS] = {0};
    for (int64_t boid = 0; boid < run->positions.count; boid++)
        counts[sector_of(from_low_face(run, boid, axis) / run->period[axis])]++;
    PK_TRY(pk_all_sum(run->context, counts, SECTORS));
    uint64_t occupied = 0;
    for (int sector = 0; sector < SECTORS; sector++) occupied |= (uint64_t)(counts[sector] > 0) << sector;
    sector_gap gap = widest_gap(occupied);
    if (gap.width >= LEAST_TRUE_GAP) *cut = gap.middle * run->period[axis];
    return PK_OK;
}

static double unwrapped(const measuring *run, int64_t boid, int axis, double cut) {
    double at = from_low_face(run, boid, axis);
    return at < cut ? at + run->period[axis] : at;
}

/* Adds r x v for the unit vectors, in units of 2^-CENSUS_BITS. A boid at rest, or at the centroid, adds nothing. */
static void add_turning(const double *offset, const double *velocity, int64_t *sums) {
    double lengths = length_of(offset) * length_of(velocity);
    for (int axis = 0; lengths > 0 && axis < 3; axis++) {
        int next = (axis + 1) % 3;
        int last = (axis + 2) % 3;
        double cross = offset[next] * velocity[last] - offset[last] * velocity[next];
        sums[axis] += llrint(cross / lengths * (1 << CENSUS_BITS));
    }
}

static pk_status measure_milling(const measuring *run, double *milling) {
    double total = (double)run->flock->total;
    double cuts[3] = {0};
    double centroid[3] = {0};
    for (int axis = 0; axis < run->dims; axis++) {
        PK_TRY(find_cut(run, axis, &cuts[axis]));
        pk_sum sum = empty_sum();
        for (int64_t boid = 0; boid < run->positions.count; boid++)
            add_to_sum(&sum, unwrapped(run, boid, axis, cuts[axis]));
        PK_TRY(total_over_ranks(run->context, sum, &centroid[axis]));
        centroid[axis] /= total;
    }
    int64_t sums[3] = {0};
#pragma omp parallel for num_threads(pk_threads_for(run->context, run->positions.count)) reduction(+ : sums)
    for (int64_t boid = 0; boid < run->positions.count; boid++) {
        double offset[3] = {0};
        double velocity[3] = {0};
        for (int axis = 0; axis < run->dims; axis++) {
            offset[axis] = unwrapped(run, boid, axis, cuts[axis]) - centroid[axis];
            velocity[axis] = coordinate_of(&run->positions, boid, run->dims + axis);
        }
        add_turning(offset, velocity, sums);
    }
    PK_TRY(pk_all_sum(run->context, sums, 3));
    const double mean[3] = {(double)sums[0] / total, (double)sums[1] / total, (double)sums[2] / total};
    *milling = fmin(ldexp(length_of(mean), -CENSUS_BITS), 1);
    return PK_OK;
}

/* ---- Groups and distances. On ranks, the positions go through a feed. ---- */

static const char *fetch_positions(void *user, int64_t first, int64_t count, void *rows) {
    const pk_points *positions = user;
    size_t bytes = (size_t)positions->dims * sizeof(float);
    for (int64_t i = 0; i < count; i++)
        memcpy((char *)rows + (size_t)i * bytes, point_address(positions, first + i), bytes);
    return NULL;
}

static pk_feed feed_of(measuring *run) {
    return (pk_feed){sizeof(pk_feed), run->positions.count, run->dims,      PK_FLOAT,
                     false,           fetch_positions,      &run->positions};
}

static pk_status count_groups(measuring *run, double *groups) {
    pk_context *context = run->context;
    pk_search_options search = run->search;
    search.radius = run->flock->rules.radius;
    int32_t *labels = context->team ? PK_HOST_SCRATCH(context, int32_t, pk_rank(context) == 0 ? run->flock->total : 0)
                                    : PK_SCRATCH(context, int32_t, run->flock->total);
    PK_TRY(context->status);
    pk_feed feed = feed_of(run);
    int32_t count = 0;
    PK_TRY(context->team ? pk_find_groups_feed(context, &feed, &search, NULL, labels, &count)
                         : pk_find_groups(context, &run->positions, &search, NULL, labels, &count));
    *groups = count;
    return PK_OK;
}

static pk_status find_nearest(measuring *run, float *distances) {
    pk_context *context = run->context;
    pk_search_options search = run->search;
    search.self_from = run->flock->first_row;
    pk_feed feed = feed_of(run);
    pk_forest *forest = NULL;
    pk_tree *tree = NULL;
    PK_TRY(context->team ? pk_forest_create(context, &feed, &forest)
                         : pk_tree_build(context, &run->positions, NULL, &tree));
    pk_status status = forest ? pk_forest_nearest(forest, &run->positions, &search, NULL, distances)
                              : pk_tree_nearest(tree, &run->positions, &search, NULL, distances);
    pk_forest_destroy(forest);
    pk_tree_destroy(tree);
    return status;
}

static pk_status measure_nearest(measuring *run, double *nearest) {
    float *distances = PK_HOST_SCRATCH(run->context, float, run->positions.count);
    PK_TRY(run->context->status);
    PK_TRY(find_nearest(run, distances));
    pk_sum sum = empty_sum();
    for (int64_t boid = 0; boid < run->positions.count; boid++) add_to_sum(&sum, distances[boid]);
    PK_TRY(total_over_ranks(run->context, sum, nearest));
    *nearest /= (double)run->flock->total;
    return PK_OK;
}

pk_status pk_take_measures(pk_flock *flock, pk_flock_figures *figures) {
    pk_context *context = flock->context;
    const pk_rules *rules = &flock->rules;
    int32_t wanted = figures->measures;
    figures->milling = 0;
    figures->groups = 0;
    figures->nearest = wanted & PK_MEASURE_NEAREST ? NAN : 0;
    if (flock->total == 0 || !(wanted & ~PK_MEASURE_NEIGHBOURS)) return PK_OK;

    size_t boid_bytes = 2 * (size_t)rules->dims * sizeof(float);
    float *state = pk_host_scratch(context, (size_t)flock->share, boid_bytes);
    PK_TRY(context->status);
    PK_TRY(pk_flock_state(flock, state));
    measuring run = {context,
                     flock,
                     rules->dims,
                     {state, flock->share, rules->dims, PK_FLOAT, boid_bytes},
                     .search = PK_SEARCH_OPTIONS_INIT};
    for (int axis = 0; rules->boundary == PK_PERIODIC && axis < rules->dims; axis++)
        run.period[axis] = (double)rules->high[axis] - rules->low[axis];
    run.search.period = run.period;
    if (wanted & PK_MEASURE_MILLING) PK_TRY(measure_milling(&run, &figures->milling));
    if (wanted & PK_MEASURE_GROUPS) PK_TRY(count_groups(&run, &figures->groups));
    return wanted & PK_MEASURE_NEAREST && flock->total > 1 ? measure_nearest(&run, &figures->nearest) : PK_OK;
}
