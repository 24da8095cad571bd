/* The least and the greatest size among some coordinates, on either device. */
#pragma once

#include "core/points.h"

PK_BEGIN_C

/* The bits of doubles, which order as their sizes do. Both start at 0 and only rise, so the least is negated; that also
 * leaves a zero out. */
typedef struct {
    uint64_t negated_least, greatest;
} pk_magnitudes;

PK_INLINE void add_magnitude(pk_magnitudes *found, double coordinate) {
    uint64_t bits = bits_of_number(fabs(coordinate));
    found->negated_least = PK_MAX(found->negated_least, 0 - bits);
    found->greatest = PK_MAX(found->greatest, bits);
}

/* The points are on the device, and `found` is in host memory. */
pk_status pk_find_magnitudes_gpu(pk_context *context, const pk_points *points, pk_magnitudes *found);

PK_END_C
