/* A thread's point against every centre, exactly. */
#pragma once

#include "kmeans/lloyd/centres.h"
#include "space/pairs.cuh"

struct nearest_centre {
    real least; /* squared distance */
    int32_t label;
};

PK_DEVICE pk_points centres_as_points(const pk_kmeans_job &job, int set) {
    return {centre_at(&job, set, 0), job.k, job.points.dims, job.points.type, job.points.dims * sizeof(real)};
}

/* The whole block calls this, a thread for each point; see distances_to_batch(). */
PK_DEVICE nearest_centre nearest_of_all(const pk_points &points, int64_t own_first, const pk_points &centres,
                                        const int32_t *own_rows = NULL) {
    nearest_centre best = {REAL_INFINITY, 0};
    for (int64_t first = 0; first < centres.count; first += PAIR_POINTS) {
        real distances2[PAIR_POINTS];
        distances_to_batch(points, own_first, centres, first, distances2, own_rows);
        PK_UNROLL
        for (int j = 0; j < PAIR_POINTS; j++)
            if (first + j < centres.count && distances2[j] < best.least) best = {distances2[j], (int32_t)first + j};
    }
    return best;
}
