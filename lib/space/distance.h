/* The distances that decide every result. Each is one fma a dimension, in order, so every device rounds alike; and a
 * further dimension of zeros changes nothing, so code for three dimensions serves one and two. */
#pragma once

#include "core/points.h"
#include "core/real.h"

enum { FEW_DIMS = 3 }; /* up to here, points are padded with zeros and take the unrolled paths */

PK_INLINE const real *point_at(const pk_points *points, int64_t row) {
    return (const real *)point_address(points, row);
}

/* For the caller's own points, which may be int32. */
PK_INLINE real own_coordinate(const pk_points *points, int64_t row, int axis) {
    if (!REAL_IS_FLOAT && points->type == PK_INT32) return (real)((const int32_t *)point_address(points, row))[axis];
    return point_at(points, row)[axis];
}

PK_INLINE void load_padded(const pk_points *points, int64_t row, real point[FEW_DIMS]) {
    const real *from = point_at(points, row);
    PK_UNROLL
    for (int axis = 0; axis < FEW_DIMS; axis++) point[axis] = axis < points->dims ? from[axis] : 0;
}

PK_INLINE real add_square(real sum, real difference) { return real_fma(difference, difference, sum); }

PK_INLINE real squared_distance(const real *a, const real *b, int dims) {
    real sum = 0;
    for (int axis = 0; axis < dims; axis++) sum = add_square(sum, a[axis] - b[axis]);
    return sum;
}

/* The one of two numbers that is positive, or 0. */
PK_INLINE real positive_part(real a, real b) {
#if defined(__CUDA_ARCH__) && PK_REAL_BITS != 64
    /* At most one is positive, so an integer maximum serves; Hopper has it, zero included, in one instruction. */
    return __int_as_float(__vimax_s32_relu(__float_as_int(a), __float_as_int(b)));
#else
    real larger = a > b ? a : b; /* a GPU's fmax() of doubles would take several instructions more, to care for NaN */
    return larger > 0 ? larger : 0;
#endif
}

/* How far a coordinate lies outside [low, high]. */
PK_INLINE real gap_to_interval(real at, real low, real high) { return positive_part(low - at, at - high); }

/* Rounding is monotonic, so this never exceeds the squared distance to any point in the box. */
PK_INLINE real squared_distance_to_box(const real *point, const real *low, const real *high, int dims) {
    real sum = 0;
    for (int axis = 0; axis < dims; axis++) sum = add_square(sum, gap_to_interval(point[axis], low[axis], high[axis]));
    return sum;
}
