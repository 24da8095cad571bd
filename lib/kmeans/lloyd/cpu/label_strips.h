/* What tiles and all-pairs both do to a strip of 64 points (space/strips.h). */
#pragma once

#include "kmeans/lloyd/cpu/round.h"
#include "space/strips.h"

/* Of point i in a run of strips. */
PK_INLINE real strip_coordinate(const real *strips, int dims, int i, int axis) {
    return strips[(i / STRIP * dims + axis) * STRIP + i % STRIP];
}

/* Finds each point's nearest among the listed centres, and its squared distance. */
PK_INLINE void label_strip(const worker *work, const real *strip, const int32_t *list, int32_t contenders,
                           int32_t *restrict labels, real *restrict least, int dims) {
    strip_distances(strip, centre_at(work->job, work->current, list[0]), dims, least);
    for (int i = 0; i < STRIP; i++) labels[i] = list[0];
    for (int32_t rival = 1; rival < contenders; rival++) {
        int32_t c = list[rival];
        real distances2[STRIP];
        strip_distances(strip, centre_at(work->job, work->current, c), dims, distances2);
        for (int i = 0; i < STRIP; i++) {
            bool nearer = is_nearer(distances2[i], c, least[i], labels[i]);
            labels[i] = nearer ? c : labels[i];
            least[i] = nearer ? distances2[i] : least[i];
        }
    }
}
