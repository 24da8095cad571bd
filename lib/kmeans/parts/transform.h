/* Scaling one point's columns and its length, in double precision and alike on both devices. */
#pragma once

#include "core/points.h"

PK_BEGIN_C

PK_INLINE double scaled_coordinate(const pk_points *points, int64_t row, int axis, const double *scales) {
    double value = coordinate_of(points, row, axis);
    return scales ? value / scales[axis] : value;
}

/* `out` is packed, and may be where the points are. Returns false for a point with no direction, under `cosine`. */
PK_INLINE bool transform_point(const pk_points *points, int64_t row, const double *scales, bool cosine, void *out) {
    int dims = points->dims;
    double largest = 0;
    double length2 = 0;
    for (int axis = 0; cosine && axis < dims; axis++) {
        double size = fabs(scaled_coordinate(points, row, axis, scales));
        largest = PK_MAX(largest, size);
    }
    if (cosine && largest == 0) return false;
    /* Dividing by the largest first keeps the squares from overflowing. */
    for (int axis = 0; cosine && axis < dims; axis++) {
        double value = scaled_coordinate(points, row, axis, scales) / largest;
        length2 += value * value;
    }
    double length = sqrt(length2);
    for (int axis = 0; axis < dims; axis++) {
        double value = scaled_coordinate(points, row, axis, scales);
        store_number(out, points->type, (size_t)(row * dims + axis), cosine ? value / largest / length : value);
    }
    return true;
}

/* Transforms staged points on the GPU, with `scales` in host memory. Lowers *first_zero to the first that has no
 * direction. */
pk_status pk_transform_gpu(pk_context *context, const pk_points *points, const double *scales, bool cosine, void *out,
                           int64_t *first_zero);

PK_END_C
