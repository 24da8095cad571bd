/* The clusters that breathing works on. They are kept on the host, in double precision whatever the points' own. */
#pragma once

#include "kmeans/engine/engine.h"

typedef struct {
    pk_engine *engine;      /* over all the points, or a sample of them */
    const pk_engine *whole; /* over all of them */
    int dims;
    int32_t k;
    double *means;   /* k by dims: of the points that the last pass gave each cluster */
    double *earlier; /* the means before that pass */
    double *masses;  /* each cluster's total weight */
    double *savings; /* scratch: a number for each cluster */
    double error;    /* of those clusters, about their means */
    pk_fit assigned; /* the centres that the last pass gave the points to */
    void *typed;     /* scratch: k by dims in the working type */
    int32_t last_k;  /* of the pass that the engine could continue from, or 0 */
    uint64_t seed;
    uint64_t draws; /* made so far: each has random numbers of its own */
} pk_clusters;

/* One cluster, with room for as many as the engine has. */
pk_status pk_start_clusters(pk_engine *whole, uint64_t seed, pk_clusters *clusters);

static inline double *mean_at(const pk_clusters *clusters, int32_t cluster) {
    return clusters->means + (size_t)cluster * (size_t)clusters->dims;
}

static inline int threads_for_means(const pk_clusters *clusters) {
    return pk_threads_for(clusters->engine->context, (int64_t)clusters->k * clusters->dims / 4);
}

/* Sets the fit's centres to where the clusters have theirs: at their means, or on the sphere above those. */
void pk_place_centres(const pk_clusters *clusters, pk_fit *fit);

/* What a cluster's error rises by when its centre must lie on the unit sphere, and not at its mean. It is 0 unless the
 * metric is the cosine. */
double pk_cost_of_sphere(const pk_clusters *clusters, double mass, const double *mean);

typedef struct {
    int32_t updates;
    bool has_settled; /* it stopped because the gain was too small */
} pk_descent;

/* Makes one pass, and then up to `most_updates` more, until one lowers the error by less than this share. */
pk_status pk_descend(pk_clusters *clusters, int32_t most_updates, double least_gain, pk_descent *descent);

/* A split or a merger, and how much it changes the error. */
typedef struct {
    double change;
    int32_t cluster, partner;
} pk_change;

/* The greatest fall first, and the least rise. */
void pk_sort_changes(pk_change *changes, int32_t count);
