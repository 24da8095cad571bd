/* The mean and the covariance of one query's neighbourhood, on either device. One pass finds the box around it, and a
 * second sums offsets from the box's middle. So survey coordinates lose no digits, and the order does not matter. */
#pragma once

#include "neighbourhood/figures/eigen.h"
#include "neighbourhood/figures/lists.h"

typedef struct {
    int64_t count;
    double middle[SHAPE_DIMS]; /* of the box */
    double shrink;             /* offsets from there are multiplied by this, which makes them less than 1 */
    double resolution;         /* of the two below, which are in those units */
    double mean[SHAPE_DIMS];
    symmetric_matrix covariance;
} moments;

/* Where a neighbourhood's points are found. */
typedef struct {
    pk_points points;
    bool is_periodic;
    double period[SHAPE_DIMS];
    double query[SHAPE_DIMS];
} surroundings;

/* In a periodic box, a point counts where its image is nearest to the query. */
PK_INLINE double position_of(const surroundings *around, int32_t row, int axis) {
    double at = coordinate_of(&around->points, row, axis);
    if (!around->is_periodic || around->period[axis] == 0) return at;
    double offset = at - around->query[axis];
    return 2 * fabs(offset) <= around->period[axis] ? at
                                                    : at - around->period[axis] * rint(offset / around->period[axis]);
}

PK_INLINE void fit_box_around(const surroundings *around, const neighbour_list *list, bool with_query, moments *found) {
    double low[SHAPE_DIMS];
    double high[SHAPE_DIMS];
    PK_UNROLL
    for (int axis = 0; axis < SHAPE_DIMS; axis++) {
        low[axis] = with_query || list->count == 0 ? around->query[axis] : position_of(around, list->rows[0], axis);
        high[axis] = low[axis];
    }
    for (int32_t i = 0; i < list->count; i++) {
        PK_UNROLL
        for (int axis = 0; axis < SHAPE_DIMS; axis++) {
            double at = position_of(around, list->rows[i], axis);
            low[axis] = PK_MIN(low[axis], at);
            high[axis] = PK_MAX(high[axis], at);
        }
    }
    double widest = 0;
    PK_UNROLL
    for (int axis = 0; axis < SHAPE_DIMS; axis++) {
        found->middle[axis] = (low[axis] + high[axis]) / 2;
        widest = PK_MAX(widest, PK_MAX(high[axis] - found->middle[axis], found->middle[axis] - low[axis]));
    }
    found->shrink = shrinking_factor(widest);
}

typedef struct {
    uint64_t offsets[SHAPE_DIMS], squares[SHAPE_DIMS], across[SHAPE_DIMS];
} moment_sums;

PK_INLINE void add_position(moment_sums *sums, const term_grid *grid, const moments *box, const double *position) {
    double offset[SHAPE_DIMS];
    PK_UNROLL
    for (int axis = 0; axis < SHAPE_DIMS; axis++) offset[axis] = (position[axis] - box->middle[axis]) * box->shrink;
    PK_UNROLL
    for (int axis = 0; axis < SHAPE_DIMS; axis++) {
        sums->offsets[axis] += term_of(grid, offset[axis], 1);
        sums->squares[axis] += term_of(grid, offset[axis], offset[axis]);
        sums->across[axis] += term_of(grid, offset[(axis + 1) % 3], offset[(axis + 2) % 3]);
    }
}

PK_INLINE moments moments_of(const surroundings *around, const neighbour_list *list, bool with_query) {
    moments found;
    found.count = (int64_t)list->count + with_query;
    fit_box_around(around, list, with_query, &found);
    term_grid grid = grid_for_terms(found.count);
    moment_sums sums = {{0, 0, 0}, {0, 0, 0}, {0, 0, 0}};
    if (with_query) add_position(&sums, &grid, &found, around->query);
    for (int32_t i = 0; i < list->count; i++) {
        double position[SHAPE_DIMS];
        PK_UNROLL
        for (int axis = 0; axis < SHAPE_DIMS; axis++) position[axis] = position_of(around, list->rows[i], axis);
        add_position(&sums, &grid, &found, position);
    }

    double count = (double)PK_MAX(found.count, 1);
    const double *mean = found.mean;
    found.resolution = grid.unit;
    PK_UNROLL
    for (int axis = 0; axis < SHAPE_DIMS; axis++) found.mean[axis] = total_of_terms(&grid, sums.offsets[axis]) / count;
    PK_UNROLL
    for (int axis = 0; axis < SHAPE_DIMS; axis++) {
        found.covariance.diagonal[axis] = total_of_terms(&grid, sums.squares[axis]) / count - mean[axis] * mean[axis];
        found.covariance.across[axis] =
            total_of_terms(&grid, sums.across[axis]) / count - mean[(axis + 1) % 3] * mean[(axis + 2) % 3];
    }
    return found;
}
