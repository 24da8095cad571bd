/* Choosing the origins about which the GPU's screen rounds, from the distances within a sample of the points.
 *
 * Rounding loses a share of a vector's length. Origin 0 is the mean of the bulk, which keeps most vectors short. But
 * the centres within a tight clump far from there would round to the same, so such a clump gets an origin of its own.
 * Any origins give the same labels; good ones leave fewer to exact distances. */
#pragma once

#include "core/context.h"

PK_BEGIN_C

enum { CLUMP_SAMPLE = 256, MOST_ORIGINS = 64 };

typedef struct {
    int32_t count;
    bool in_bulk[CLUMP_SAMPLE];   /* origin 0 is the mean of these */
    uint8_t clumps[CLUMP_SAMPLE]; /* any other is the mean of the points that have its number here */
    double scales[MOST_ORIGINS];  /* powers of two, which bring each one's points well within float16's range */
    double radii2[MOST_ORIGINS];  /* a point that is no nearer than this to a clump's origin takes origin 0 */
} pk_origin_plan;

/* `distances2` is the square table of a sample of `size` points. A clump has at least `least_members` of them, and
 * there are at most `most_origins`. No scale exceeds `largest_scale`. */
void pk_plan_origins(const double *distances2, int size, int least_members, int most_origins, double largest_scale,
                     pk_origin_plan *plan);

PK_END_C
