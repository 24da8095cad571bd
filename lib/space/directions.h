/* The arithmetic of the cosine and great-circle metrics, for both devices: from points to directions, and from the
 * chords between those to distances. */
#pragma once

#include "core/atomics.h"
#include "core/elementary.h"
#include "core/points.h"

enum { SPHERE_DIMS = 3, DEGREES_IN_TURN = 360, POLE_DEGREES = 90 };

/* Whole turns are taken off first, which is exact, so 190 and -170 degrees are one place. */
PK_INLINE double turns_of_degrees(double degrees) {
    return (degrees - DEGREES_IN_TURN * floor(degrees / DEGREES_IN_TURN + 0.5)) / DEGREES_IN_TURN;
}

PK_INLINE bool find_direction_of_place(double longitude, double latitude, double *direction) {
    double east = turns_of_degrees(longitude);
    double north = latitude / DEGREES_IN_TURN;
    double from_axis = cosine_of_turns(north);
    direction[0] = from_axis * cosine_of_turns(east);
    direction[1] = from_axis * sine_of_turns(east);
    direction[2] = sine_of_turns(north);
    return isfinite(longitude) && fabs(latitude) <= POLE_DEGREES;
}

/* Dividing by the largest coordinate first keeps the squares in range, and gives multiples of a vector the same bits.
 */
PK_INLINE bool find_direction_of_vector(const pk_points *points, int64_t row, void *direction) {
    double largest = 0;
    for (int axis = 0; axis < points->dims; axis++) largest = fmax(largest, fabs(coordinate_of(points, row, axis)));
    double sum = 0;
    for (int axis = 0; axis < points->dims; axis++) {
        double share = coordinate_of(points, row, axis) / largest;
        sum += share * share;
    }
    double length = sqrt(sum);
    for (int axis = 0; axis < points->dims; axis++)
        store_number(direction, working_type(points->type), (size_t)axis,
                     coordinate_of(points, row, axis) / largest / length);
    return length >= 1; /* it is NaN for zeros, and for what is not finite */
}

/* False if the point has no direction. */
PK_INLINE bool find_direction(pk_metric_kind kind, const pk_points *points, int64_t row, void *direction) {
    if (kind == PK_COSINE) return find_direction_of_vector(points, row, direction);
    return find_direction_of_place(coordinate_of(points, row, 0), coordinate_of(points, row, 1), (double *)direction);
}

/* Rounding can make a chord a little longer than the diameter. */
PK_INLINE double distance_of_chord(const pk_metric *metric, double chord) {
    if (metric->kind == PK_EUCLIDEAN || isinf(chord)) return chord;
    double half = fmin(chord / 2, 1.0);
    return metric->kind == PK_COSINE ? 2 * half * half : 2 * portable_arcsine(half) * metric->sphere;
}

/* ---- One item of each pass ---- */

typedef struct {
    pk_metric_kind kind;
    pk_points points, directions;
    uint32_t *first_bad_row; /* NO_ROW at the start */
} pk_direction_pass;

PK_INLINE void turn_into_direction(const pk_direction_pass *pass, int64_t row) {
    void *direction = (void *)point_address(&pass->directions, row);
    if (!find_direction(pass->kind, &pass->points, row, direction)) lower_row(pass->first_bad_row, (uint32_t)row);
}

PK_INLINE void measure_chord(const pk_metric *metric, pk_type type, void *chords, int64_t i) {
    double chord = type == PK_FLOAT ? ((const float *)chords)[i] : ((const double *)chords)[i];
    store_number(chords, type, (size_t)i, distance_of_chord(metric, chord));
}
