/* A thread's point against every centre, exactly. */
#pragma once

#include "kmeans/lloyd/centres.h"
#include "space/pairs.cuh"

struct nearest_centre {
    real least; /* squared distance */
    int32_t label;
};

/* The whole block calls this, a thread for each point. */
PK_DEVICE nearest_centre nearest_of_all(const pk_kmeans_job &job, int set) {
    pk_points centres = {centre_at(&job, set, 0), job.k, job.points.dims, job.points.type,
                         job.points.dims * sizeof(real)};
    nearest_centre best = {REAL_INFINITY, 0};
    for (int64_t first = 0; first < job.k; first += PAIR_POINTS) {
        real distances2[PAIR_POINTS];
        distances_to_batch(job.points, centres, first, distances2);
        PK_UNROLL
        for (int j = 0; j < PAIR_POINTS; j++)
            if (first + j < job.k && distances2[j] < best.least) best = {distances2[j], (int32_t)first + j};
    }
    return best;
}
