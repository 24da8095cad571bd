/* Figures of the shape of one query's neighbourhood, on either device. */
#pragma once

#include <float.h>

#include "neighbourhood/figures/moments.h"

/* Points are on a line if their second eigenvalue is within so many units of the moments' own rounding. */
#define UNITS_OF_NOISE 8
/* So are those whose width the rounding of their coordinates explains, unless it is over this share of the first. */
#define WIDEST_LINE 0x1p-26
/* A component of a unit normal that rounding explains counts as 0, so it cannot decide which way a wall faces. What
 * rounding explains is taken to lie between these. */
#define LEAST_TILT 0x1p-40
#define MOST_TILT 0x1p-22

PK_INLINE double dot_product(const double *a, const double *b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

/* How far storing the coordinates may have moved a point, in the moments' units. */
PK_INLINE double rounding_of(const moments *found, pk_type type) {
    double epsilon = type == PK_FLOAT ? FLT_EPSILON : DBL_EPSILON;
    return epsilon * (sqrt(dot_product(found->middle, found->middle)) * found->shrink + 1);
}

PK_INLINE bool lies_on_line(const moments *found, const eigensystem *axes, double rounding) {
    double widest = fmax(UNITS_OF_NOISE * found->resolution, fmin(rounding * rounding, WIDEST_LINE * axes->values[0]));
    return found->count < SHAPE_DIMS || axes->values[1] <= widest;
}

/* Writes the vector, or its opposite. */
PK_INLINE void orient_normal(const pk_figure_batch *batch, const double *query, const double *vector,
                             double least_component, double *normal) {
    double last = 0;
    double sight[SHAPE_DIMS];
    PK_UNROLL
    for (int axis = 0; axis < SHAPE_DIMS; axis++) {
        normal[axis] = fabs(vector[axis]) < least_component ? 0 : vector[axis];
        if (normal[axis] != 0) last = normal[axis];
        sight[axis] = batch->has_viewpoint ? batch->viewpoint[axis] - query[axis] : 0;
    }
    double facing = dot_product(normal, sight);
    bool is_reversed = facing == 0 ? last < 0 : facing < 0;
    PK_UNROLL
    for (int axis = 0; axis < SHAPE_DIMS; axis++) normal[axis] = is_reversed ? 0 - normal[axis] : normal[axis];
}

PK_INLINE double distance_from_plane(const moments *found, const double *query, const double *normal) {
    double from_mean[SHAPE_DIMS];
    PK_UNROLL
    for (int axis = 0; axis < SHAPE_DIMS; axis++)
        from_mean[axis] = query[axis] - found->middle[axis] - found->mean[axis] / found->shrink;
    return dot_product(from_mean, normal) + 0.0; /* adding zero turns -0 into 0 */
}

typedef struct {
    double a, b, c; /* the eigenvalues */
    double normal[SHAPE_DIMS];
    double plane_distance;
} neighbourhood_shape;

PK_INLINE neighbourhood_shape shape_around(const pk_figure_batch *batch, int64_t query, const neighbour_list *list,
                                           pk_type type, bool is_periodic) {
    surroundings around = {
        batch->points, is_periodic, {batch->period[0], batch->period[1], batch->period[2]}, {0, 0, 0}};
    around.points.type = type;
    PK_UNROLL
    for (int axis = 0; axis < SHAPE_DIMS; axis++) around.query[axis] = coordinate_of(&batch->queries, query, axis);
    moments found = moments_of(&around, list, batch->includes_query);
    eigensystem axes = eigensystem_of(found.covariance);
    neighbourhood_shape shape = {axes.values[0], axes.values[1], axes.values[2], {NAN, NAN, NAN}, NAN};
    double rounding = rounding_of(&found, type);
    if (lies_on_line(&found, &axes, rounding)) return shape;
    double tilt = fmin(fmax(rounding / sqrt(shape.b), LEAST_TILT), MOST_TILT);
    orient_normal(batch, around.query, axes.least_vector, tilt, shape.normal);
    shape.plane_distance = distance_from_plane(&found, around.query, shape.normal);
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

/* The last two arguments repeat what the batch says, so that they can be constants. */
PK_INLINE void reduce_shape(const pk_figure_batch *batch, int64_t query, const neighbour_list *list, pk_type type,
                            bool is_periodic) {
    neighbourhood_shape shape = shape_around(batch, query, list, type, is_periodic);
    for (const pk_figure *figure = batch->figures; figure < batch->figures + batch->figure_count; figure++)
        if (is_of_shape(figure->kind)) store_figure(batch, figure, query, figure_of_shape(&shape, figure->kind));
}
