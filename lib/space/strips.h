/* The CPU's unit of vector work: 64 points, a row of coordinates for each axis. */
#pragma once

#include "space/distance.h"

enum { STRIP = 64 };
enum { AXES_AT_ONCE = 4 };

/* Takes rows[i], or first + i if there are no rows. A short strip repeats its last point. */
PK_INLINE void load_strip(const pk_points *points, const int32_t *rows, int64_t first, real *restrict strip) {
    const real *sources[STRIP];
    for (int i = 0; i < STRIP; i++) {
        int64_t place = PK_MIN(first + i, points->count - 1);
        sources[i] = point_at(points, rows ? rows[place] : place);
    }
    /* Packed into a block of known width, the values can be dealt out by vector shuffles instead of one by one. */
    int axis = 0;
    for (; axis + AXES_AT_ONCE <= points->dims; axis += AXES_AT_ONCE) {
        real block[STRIP][AXES_AT_ONCE];
        real *rows_of_axes = strip + (size_t)axis * STRIP;
        for (int i = 0; i < STRIP; i++) memcpy(block[i], sources[i] + axis, sizeof block[i]);
        for (int i = 0; i < STRIP; i++)
            for (int next = 0; next < AXES_AT_ONCE; next++) rows_of_axes[next * STRIP + i] = block[i][next];
    }
    for (; axis < points->dims; axis++)
        for (int i = 0; i < STRIP; i++) strip[axis * STRIP + i] = sources[i][axis];
}

/* The squared distance from a centre to each point of a strip. The inner loops are what the compiler vectorises. The
 * first axis has its own, because clearing the sums in memory would cost as much as several axes. */
PK_INLINE void strip_distances(const real *restrict strip, const real *centre, int dims, real *restrict distances2) {
    real sums[STRIP];
#pragma GCC unroll 16
    for (int i = 0; i < STRIP; i++) sums[i] = add_square(0, strip[i] - centre[0]);
    for (int axis = 1; axis < dims; axis++) {
        real at = centre[axis];
        strip += STRIP;
#pragma GCC unroll 16
        for (int i = 0; i < STRIP; i++) sums[i] = add_square(sums[i], strip[i] - at);
    }
#pragma GCC unroll 16
    for (int i = 0; i < STRIP; i++) distances2[i] = sums[i];
}
