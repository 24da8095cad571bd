/* Splitting clusters in two. */
#pragma once

#include "kmeans/breathing/clusters.h"

/* A trial split of every cluster. */
typedef struct {
    pk_change *changes;    /* on the host: the greatest fall of the error first */
    double *lower, *upper; /* as in pk_split_vectors */
} pk_splits;

/* Works on the clusters of the last pass, and takes the arrays from scratch. Each cluster is halved by a plane, which
 * is then improved so many times. */
pk_status pk_try_splits(pk_clusters *clusters, int improvements, pk_splits *splits);

/* Makes the best of them, at most one for each cluster. */
pk_status pk_split_clusters(pk_clusters *clusters, const pk_splits *splits, int32_t count);
