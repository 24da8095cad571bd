/* What a device does to choose centres among the points of a job. */
#pragma once

#include "kmeans/lloyd/job.h"

PK_BEGIN_C

typedef struct {
    /* Fills centres[0] by greedy k-means++. */
    pk_status (*seed)(pk_context *context, const pk_kmeans_job *job, uint64_t seed);
    /* Moves the mean of each empty cluster in turn to the point farthest from its own centre and those moved before. */
    pk_status (*restart_empty)(pk_context *context, const pk_kmeans_job *job, int current, const int32_t *host_sizes);
} pk_seeding_ops;

PK_DECLARE_BACKENDS(pk_seeding_ops, pk_seeding);

PK_END_C
