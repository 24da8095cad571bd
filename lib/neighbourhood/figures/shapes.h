/* Figures of the shape of one query's neighbourhood, on either device. All is in double precision, and in offsets from
 * one of the neighbourhood's own points, so survey coordinates lose no digits. */
#pragma once

#include <float.h>

#include "neighbourhood/figures/eigen.h"
#include "neighbourhood/figures/lists.h"

/* Ratios of the second eigenvalue to the first. Below one, the arithmetic cannot tell points from a line. Up to the
 * other, they are a line if rounding their coordinates explains its width. */
#define SURELY_A_LINE 0x1p-46
#define PERHAPS_A_LINE 0x1p-26
/* A smaller component of a unit normal is rounding, and must not decide which way the normal points. */
#define LEAST_COMPONENT 0x1p-44

typedef struct {
    double count;
    double anchor[SHAPE_DIMS];       /* the neighbourhood's first point */
    double anchor_turns[SHAPE_DIMS]; /* whole periods from the query to there */
    double sums[SHAPE_DIMS];         /* of the offsets from there */
    symmetric_matrix products;       /* and of their products */
} moments;

PK_INLINE double turns_between(double from, double to, double period) {
    return period == 0 ? 0 : rint((to - from) / period);
}

/* In a periodic box, each point counts where its image is nearest to the query. */
PK_INLINE void add_to_moments(moments *sum, const pk_figure_batch *batch, const double *query, const double *point) {
    double offset[SHAPE_DIMS];
    PK_UNROLL
    for (int axis = 0; axis < SHAPE_DIMS; axis++) {
        double turns = turns_between(query[axis], point[axis], batch->period[axis]);
        if (sum->count == 0) {
            sum->anchor[axis] = point[axis];
            sum->anchor_turns[axis] = turns;
        }
        offset[axis] = point[axis] - sum->anchor[axis] - (turns - sum->anchor_turns[axis]) * batch->period[axis];
    }
    PK_UNROLL
    for (int axis = 0; axis < SHAPE_DIMS; axis++) {
        sum->sums[axis] += offset[axis];
        sum->products.diagonal[axis] += offset[axis] * offset[axis];
        sum->products.across[axis] += offset[(axis + 1) % 3] * offset[(axis + 2) % 3];
    }
    sum->count++;
}

PK_INLINE void load_position(const pk_points *points, int64_t row, double *position) {
    PK_UNROLL
    for (int axis = 0; axis < SHAPE_DIMS; axis++) position[axis] = coordinate_of(points, row, axis);
}

PK_INLINE moments moments_of(const pk_figure_batch *batch, neighbour_list list, const double *query) {
    moments sum;
    memset(&sum, 0, sizeof sum);
    if (batch->includes_query) add_to_moments(&sum, batch, query, query);
    for (int64_t place = list.first; place < list.end; place++) {
        double point[SHAPE_DIMS];
        load_position(&batch->points, batch->lists.rows[place], point);
        add_to_moments(&sum, batch, query, point);
    }
    return sum;
}

PK_INLINE symmetric_matrix covariance_of(const moments *sum) {
    double mean[SHAPE_DIMS];
    symmetric_matrix covariance;
    double share = sum->count > 0 ? 1 / sum->count : 0;
    PK_UNROLL
    for (int axis = 0; axis < SHAPE_DIMS; axis++) mean[axis] = sum->sums[axis] * share;
    PK_UNROLL
    for (int axis = 0; axis < SHAPE_DIMS; axis++) {
        covariance.diagonal[axis] = sum->products.diagonal[axis] * share - mean[axis] * mean[axis];
        covariance.across[axis] = sum->products.across[axis] * share - mean[(axis + 1) % 3] * mean[(axis + 2) % 3];
    }
    return covariance;
}

PK_INLINE double dot_product(const double *a, const double *b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

PK_INLINE bool lies_on_line(const moments *sum, const eigensystem *axes, pk_type type) {
    double epsilon = type == PK_FLOAT ? FLT_EPSILON : DBL_EPSILON;
    double length = axes->values[0];
    double rounding = epsilon * epsilon * (dot_product(sum->anchor, sum->anchor) + length);
    double widest = fmax(SURELY_A_LINE * length, fmin(rounding, PERHAPS_A_LINE * length));
    return sum->count < SHAPE_DIMS || axes->values[1] <= widest;
}

/* Writes the vector, or its opposite. */
PK_INLINE void orient_normal(const pk_figure_batch *batch, const double *query, const double *vector, double *normal) {
    double last = 0;
    double sight[SHAPE_DIMS];
    PK_UNROLL
    for (int axis = 0; axis < SHAPE_DIMS; axis++) {
        normal[axis] = fabs(vector[axis]) < LEAST_COMPONENT ? 0 : vector[axis];
        if (normal[axis] != 0) last = normal[axis];
        sight[axis] = batch->has_viewpoint ? batch->viewpoint[axis] - query[axis] : 0;
    }
    double facing = dot_product(normal, sight);
    bool is_reversed = facing == 0 ? last < 0 : facing < 0;
    PK_UNROLL
    for (int axis = 0; axis < SHAPE_DIMS; axis++) normal[axis] = is_reversed ? 0 - normal[axis] : normal[axis];
}

PK_INLINE double distance_from_plane(const pk_figure_batch *batch, const moments *sum, const double *query,
                                     const double *normal) {
    double from_mean[SHAPE_DIMS];
    PK_UNROLL
    for (int axis = 0; axis < SHAPE_DIMS; axis++) {
        double from_anchor = query[axis] - sum->anchor[axis] + sum->anchor_turns[axis] * batch->period[axis];
        from_mean[axis] = from_anchor - sum->sums[axis] / sum->count;
    }
    return dot_product(from_mean, normal) + 0.0; /* adding zero turns -0 into 0 */
}

typedef struct {
    double a, b, c; /* the eigenvalues */
    double normal[SHAPE_DIMS];
    double plane_distance;
} neighbourhood_shape;

PK_INLINE neighbourhood_shape shape_around(const pk_figure_batch *batch, int64_t query_number) {
    double query[SHAPE_DIMS];
    load_position(&batch->queries, query_number, query);
    moments sum = moments_of(batch, list_of(batch, query_number), query);
    eigensystem axes = eigensystem_of(covariance_of(&sum));
    neighbourhood_shape shape = {axes.values[0], axes.values[1], axes.values[2], {NAN, NAN, NAN}, NAN};
    if (lies_on_line(&sum, &axes, batch->points.type)) return shape;
    orient_normal(batch, query, axes.least_vector, shape.normal);
    shape.plane_distance = distance_from_plane(batch, &sum, query, shape.normal);
    return shape;
}

/* ---- The pass ---- */

PK_INLINE double figure_of_shape(const neighbourhood_shape *shape, pk_figure_kind kind) {
    switch (kind) {
    case PK_CURVATURE: return shape->c / (shape->a + shape->b + shape->c);
    case PK_LINEARITY: return (shape->a - shape->b) / shape->a;
    case PK_PLANARITY: return (shape->b - shape->c) / shape->a;
    case PK_NORMAL_X: return shape->normal[0];
    case PK_NORMAL_Y: return shape->normal[1];
    case PK_NORMAL_Z: return shape->normal[2];
    case PK_VERTICALITY: return fabs(1 - fabs(shape->normal[2])); /* rounding may take the component past 1 */
    default: return shape->plane_distance;
    }
}

PK_INLINE void reduce_shape(const pk_figure_batch *batch, int64_t query) {
    neighbourhood_shape shape = shape_around(batch, query);
    for (const pk_figure *figure = batch->figures; figure < batch->figures + batch->figure_count; figure++)
        if (is_of_shape(figure->kind)) store_figure(batch, figure, query, figure_of_shape(&shape, figure->kind));
}
