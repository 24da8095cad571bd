/* Going along a vector, on either device. A warp shares out the axes, and a CPU thread takes them all.
 *
 * So that both round alike, a sum over the axes is DOT_LANES interleaved sums, which are then added as a tree. */
#pragma once

#include "kmeans/breathing/trials.h"

#ifdef __CUDA_ARCH__
enum { AXIS_STEP = DOT_LANES };
PK_INLINE int first_axis(void) { return threadIdx.x % DOT_LANES; }
#else
enum { AXIS_STEP = 1 };
PK_INLINE int first_axis(void) { return 0; }
#endif

enum { OWN_SUMS = DOT_LANES / AXIS_STEP };

typedef struct {
    double sums[OWN_SUMS];
} vector_length;

PK_INLINE void add_axis(vector_length *length, int axis, double value) {
    length->sums[(unsigned)axis % OWN_SUMS] += value * value;
}

/* The whole warp calls this, once for a length. Every lane gets the result. */
PK_INLINE double square_of_length(vector_length *length) {
    for (int step = DOT_LANES / 2; step > 0; step /= 2) {
#ifdef __CUDA_ARCH__
        length->sums[0] += __shfl_xor_sync(~0U, length->sums[0], step);
#else
        for (int lane = 0; lane < step; lane++) length->sums[lane] += length->sums[lane + step];
#endif
    }
    return length->sums[0];
}
