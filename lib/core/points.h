/* The caller's points: checking them, and bringing them to the device in the working precision. */
#pragma once

#include "core/context.h"

PK_BEGIN_C

/* Integers are worked on as doubles, which hold them exactly. */
PK_INLINE pk_type working_type(pk_type type) { return type == PK_FLOAT ? PK_FLOAT : PK_DOUBLE; }

/* This and the next need the stride to be filled in, as pk_check_points() does. */
PK_INLINE const void *point_address(const pk_points *points, int64_t row) {
    return (const char *)points->data + (size_t)row * points->stride;
}

PK_INLINE double coordinate_of(const pk_points *points, int64_t row, int axis) {
    const void *point = point_address(points, row);
    if (points->type == PK_FLOAT) return ((const float *)point)[axis];
    return points->type == PK_DOUBLE ? ((const double *)point)[axis] : ((const int32_t *)point)[axis];
}

/* In double precision whatever the type: for the host's own choices, never for a result's distance. */
PK_INLINE double pk_wide_distance2(const pk_points *a, int64_t i, const pk_points *b, int64_t j) {
    double sum = 0;
    for (int axis = 0; axis < a->dims; axis++) {
        double offset = coordinate_of(a, i, axis) - coordinate_of(b, j, axis);
        sum += offset * offset;
    }
    return sum;
}

PK_INLINE void store_number(void *array, pk_type type, size_t index, double value) {
    if (type == PK_FLOAT) ((float *)array)[index] = (float)value;
    if (type == PK_DOUBLE) ((double *)array)[index] = value;
    if (type == PK_INT32) ((int32_t *)array)[index] = (int32_t)value;
    if (type == PK_INT64) ((int64_t *)array)[index] = (int64_t)value;
}

/* Squared distances stay below 2^this. The room above is for exact sums of them. */
enum { FLOAT_DISTANCE_EXPONENT = 126, DOUBLE_DISTANCE_EXPONENT = 990 };

/* Why a coordinate is unusable, to follow it in a message. */
const char *pk_coordinate_fault(double value, pk_type type);

pk_points pk_packed_points(const void *data, int64_t count, int dims, pk_type type);
/* These two refuse what is malformed. `checked` gets a copy, with the points' stride or the feed's defaults. */
pk_status pk_check_points(pk_context *context, const pk_points *given, pk_points *checked);
pk_status pk_check_feed(pk_context *context, const pk_feed *given, pk_feed *checked);
/* Leaves points that are already on the device in this type where they are; otherwise makes a copy in scratch. */
pk_status pk_stage_points(pk_context *context, pk_type type, pk_points *points);

/* Packs the points with these rows, which are in host memory, into scratch: the device's if they lie there, else the
 * host's. */
pk_status pk_gather_points(pk_context *context, const pk_points *points, const int64_t *rows, int64_t count,
                           pk_points *gathered);

/* In host memory: the first of the rows that is repeated or not below their count, or -1. */
pk_status pk_find_bad_row(pk_context *context, const int32_t *rows, int64_t count, int64_t *index);
/* In host memory: puts point i at rows[i] of a packed array. */
void pk_scatter_points(const pk_context *context, const pk_points *points, const int32_t *rows, pk_type type,
                       void *packed);

PK_END_C
