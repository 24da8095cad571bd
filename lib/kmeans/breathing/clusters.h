/* The clusters that breathing works on. Their means are kept in double precision, whatever the points' own. */
#pragma once

#include "kmeans/breathing/vectors.h"
#include "kmeans/engine/engine.h"

typedef struct {
    pk_engine *engine;      /* over all the points, or a sample of them */
    const pk_engine *whole; /* over all of them */
    int32_t k;
    pk_device home; /* of the vectors */
    pk_vectors vectors;
    double *masses;  /* on the host: each cluster's total weight */
    double *figures; /* and its figure, as last fetched */
    double error;    /* of the clusters, about their means */
    pk_fit assigned; /* the vectors' centres */
    int32_t last_k;  /* of the pass that the engine could continue from, or 0 */
    uint64_t seed;
    uint64_t draws; /* made so far: each has random numbers of its own */
} pk_clusters;

/* One cluster, with room for as many as the engine has. */
pk_status pk_start_clusters(pk_engine *whole, uint64_t seed, pk_clusters *clusters);

/* Scratch in the home's memory, with any contents. */
void *pk_home_scratch(const pk_clusters *clusters, size_t count, size_t size);
/* The host's array itself, or a copy in the home's scratch. NULL comes with a failure in the context. */
void *pk_bring_home(const pk_clusters *clusters, const void *array, size_t count, size_t size);
/* Fills in the work's vectors and k, and takes its step for so many items. */
pk_status pk_take_step(const pk_clusters *clusters, pk_vector_work work, int32_t items);
pk_status pk_fetch_figures(pk_clusters *clusters);
/* From and to arrays at home, which have room for k means. */
pk_status pk_copy_means(const pk_clusters *clusters, double *to, const double *from);

/* Puts the centres in the vectors' `typed`: at the means, or on the sphere above those. */
pk_status pk_place_centres(const pk_clusters *clusters);

typedef struct {
    int32_t updates;
    bool has_settled; /* it stopped because the gain was too small */
} pk_descent;

/* Makes one pass, and then up to `most_updates` more, until one lowers the error by less than this share. */
pk_status pk_descend(pk_clusters *clusters, int32_t most_updates, double least_gain, pk_descent *descent);

/* The greatest fall first, and the least rise. */
void pk_sort_changes(pk_change *changes, int32_t count);
