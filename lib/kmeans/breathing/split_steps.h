/* The steps of vectors.h that try and make splits. splits.c explains them. */
#pragma once

#include "kmeans/breathing/mean_steps.h"

#define LEAST_HALF_SHARE 0x1p-28 /* far above what a cut's sums drop */
#define MOST_PEELED_SHARE 0.5

PK_INLINE const int64_t *cut_of(const pk_vector_work *work, int32_t cluster) {
    return work->split.sums + (size_t)cluster * (size_t)(CUT_OFFSETS + work->vectors.dims);
}

/* Of the drawn point, from the mean. */
PK_INLINE double drawn_offset(const pk_vector_work *work, size_t index) {
    return typed_number(&work->vectors, work->split.drawn, index) - work->vectors.means[index];
}

/* ---- Halving ---- */

PK_INLINE void lay_first_plane(const pk_vector_work *work, int32_t cluster) {
    const pk_vectors *vectors = &work->vectors;
    size_t first = start_of_vector(vectors, cluster);
    vector_length length = {{0}};
    for (int axis = first_axis(); axis < vectors->dims; axis += AXIS_STEP) {
        double direction = work->split.priorities[cluster] > 0 ? drawn_offset(work, first + axis) : 0;
        store_number(work->split.directions, vectors->type, first + axis, direction);
        add_axis(&length, axis, direction);
    }
    work->split.planes[cluster].length2 = square_of_length(&length);
}

/* Places the means of a cluster's two halves, and lays the next plane midway between them. The halves balance about the
 * cluster's mean, so the lower follows from the upper. But the mean has been rounded, and a lower half that comes out
 * beyond the cluster's reach is only that rounding. */
PK_INLINE void place_halves(const pk_vector_work *work, int32_t cluster) {
    const pk_vectors *vectors = &work->vectors;
    const int64_t *sums = cut_of(work, cluster);
    size_t first = start_of_vector(vectors, cluster);
    pk_plane *plane = &work->split.planes[cluster];
    double share = (double)sums[CUT_SHARE] / CUT_UNIT;
    bool has_halves = share > LEAST_HALF_SHARE && share < 1 - LEAST_HALF_SHARE;
    double balance = has_halves ? share / (1 - share) : 0;
    double per_sum = has_halves ? 1 / (double)sums[CUT_SHARE] / plane->per_length : 0;
    vector_length length = {{0}};
    for (int axis = first_axis(); axis < vectors->dims; axis += AXIS_STEP)
        add_axis(&length, axis, (double)sums[CUT_OFFSETS + axis] * per_sum);
    double length2 = square_of_length(&length);
    if (balance * sqrt(length2) * plane->per_length > 2) balance = 0;

    const double *mean = vectors->means + first;
    double *upper = work->split.upper + first;
    double *lower = work->split.lower + first;
    for (int axis = first_axis(); axis < vectors->dims; axis += AXIS_STEP) {
        double direction = (double)sums[CUT_OFFSETS + axis] * per_sum;
        store_number(work->split.directions, vectors->type, first + axis, direction);
        upper[axis] = mean[axis] + direction;
        lower[axis] = mean[axis] - balance * direction;
    }
    double change = -balance * length2; /* for each unit of weight */
    if (balance > 0) {
        change += share * cost_of_sphere_at(vectors, upper);
        change += (1 - share) * cost_of_sphere_at(vectors, lower);
        change -= cost_of_sphere_at(vectors, mean);
    }
    vectors->figures[cluster] = work->masses[cluster] * change;
    plane->height = length2 * (1 - balance) / 2;
    plane->length2 = INFINITY;
}

/* ---- Peeling ---- */

/* What the points save that would rather have a centre at the drawn point, while the cluster's own stays where it is.
 *
 * Points that are too light a share of their cluster add nothing to its cut. If they alone have any error, the drawn
 * point's priority stands in: its square is about the sum of their weights times the fourth powers of their distances.
 */
PK_INLINE double peeling_gain(const pk_vector_work *work, int32_t cluster) {
    const pk_plane *plane = &work->split.planes[cluster];
    double share = (double)cut_of(work, cluster)[CUT_SAVING] / CUT_UNIT;
    if (share > 0) return share / plane->per_length / plane->per_length / plane->per_mass;
    double root = number_from_bits((uint64_t)work->split.priorities[cluster] << 32) * plane->per_length;
    return root * root;
}

/* The peeled points are taken to lie at the drawn one, which gives their weight. The rest of the cluster then has its
 * mean a little the other way, and in a small cluster that adds much to the gain. */
PK_INLINE void peel_if_better(const pk_vector_work *work, int32_t cluster) {
    const pk_vectors *vectors = &work->vectors;
    size_t first = start_of_vector(vectors, cluster);
    const double *mean = vectors->means + first;
    double mass = work->masses[cluster];
    double gain = work->split.peeling_gains[cluster];
    double by_halving = vectors->figures[cluster]; /* read before the lanes meet, and so before any replaces it */
    if (gain == 0 || mass == 0) return;
    vector_length length = {{0}};
    for (int axis = first_axis(); axis < vectors->dims; axis += AXIS_STEP)
        add_axis(&length, axis, drawn_offset(work, first + axis));
    double share = fmin(gain / square_of_length(&length) / mass, MOST_PEELED_SHARE);
    double balance = share / (1 - share);

    vector_length of_rest = {{0}};
    for (int axis = first_axis(); vectors->on_sphere && axis < vectors->dims; axis += AXIS_STEP)
        add_axis(&of_rest, axis, mean[axis] - balance * drawn_offset(work, first + axis));
    double for_sphere = (1 - share) * cost_of_sphere(vectors, &of_rest);
    for_sphere -= cost_of_sphere_at(vectors, mean);
    double change = -gain / (1 - share) + mass * for_sphere;
    if (change >= by_halving) return;
    vectors->figures[cluster] = change;
    for (int axis = first_axis(); axis < vectors->dims; axis += AXIS_STEP) {
        work->split.lower[first + axis] = mean[axis] - balance * drawn_offset(work, first + axis);
        work->split.upper[first + axis] = typed_number(vectors, work->split.drawn, first + axis);
    }
}

PK_INLINE void make_split(const pk_vector_work *work, int32_t cluster, int32_t added) {
    const pk_vectors *vectors = &work->vectors;
    size_t first = start_of_vector(vectors, cluster);
    for (int axis = first_axis(); axis < vectors->dims; axis += AXIS_STEP) {
        vectors->means[first + axis] = work->split.lower[first + axis];
        vectors->means[start_of_vector(vectors, added) + axis] = work->split.upper[first + axis];
    }
}
