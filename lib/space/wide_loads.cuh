/* Reading a long row in one thread. Eight coordinates fill whole sectors of the cache, so none is fetched twice. */
#pragma once

#include "core/launch.cuh"
#include "space/distance.h"

/* Eight coordinates from `first` on, and zeros past the last. They take wide loads where those are aligned. */
PK_DEVICE void load_eight(const real *vector, int first, int dims, real (&values)[8]) {
    if (first + 8 <= dims && (uintptr_t)vector % sizeof(uint4) == 0) {
        uint4 wide[sizeof values / sizeof(uint4)];
        PK_UNROLL
        for (int i = 0; i < PK_LENGTH(wide); i++) wide[i] = ((const uint4 *)(vector + first))[i];
        memcpy(values, wide, sizeof values);
        return;
    }
    PK_UNROLL
    for (int i = 0; i < 8; i++) values[i] = first + i < dims ? vector[first + i] : 0;
}

/* Gives what squared_distance() does. */
PK_DEVICE real long_squared_distance(const real *a, const real *b, int dims) {
    if (dims < 8) return squared_distance(a, b, dims);
    real sum = 0;
#pragma unroll 2
    for (int first = 0; first < dims; first += 8) {
        real of_a[8], of_b[8];
        load_eight(a, first, dims, of_a);
        load_eight(b, first, dims, of_b);
        PK_UNROLL
        for (int i = 0; i < 8; i++) sum = add_square(sum, of_a[i] - of_b[i]);
    }
    return sum;
}

/* Gives a thread the squared distances from each of its own points to each of a few others, at most BATCH. Every thread
 * reads the same others, so those come from the L1 cache, and each such load serves all the thread's points. */
template <int OWN, int BATCH>
PK_DEVICE void distances_to_few(const real *const (&own)[OWN], const pk_points &others, real (&sums)[OWN][BATCH]) {
    PK_UNROLL
    for (int i = 0; i < OWN * BATCH; i++) sums[i / BATCH][i % BATCH] = 0;
    for (int first = 0; first < others.dims; first += 8) {
        real of_own[OWN][8];
        PK_UNROLL
        for (int i = 0; i < OWN; i++) load_eight(own[i], first, others.dims, of_own[i]);
        PK_UNROLL
        for (int j = 0; j < BATCH; j++) {
            if (j == others.count) break;
            real of_other[8];
            load_eight(point_at(&others, j), first, others.dims, of_other);
            PK_UNROLL
            for (int axis = 0; axis < 8; axis++) {
                PK_UNROLL
                for (int i = 0; i < OWN; i++) sums[i][j] = add_square(sums[i][j], of_own[i][axis] - of_other[axis]);
            }
        }
    }
}
