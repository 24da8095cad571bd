/* The vectors that breathing keeps for each cluster, and the steps that work on them, a cluster at a time.
 *
 * They have a home: the GPU if they are long and it holds all the points, or else the host. Both run the same steps,
 * with the same results. The host makes every choice, for which it needs only a number or two for each cluster. */
#pragma once

#include "kmeans/breathing/trials.h"

PK_BEGIN_C

/* A split or a merger, and how much it changes the error. */
typedef struct {
    double change;
    int32_t cluster, partner;
} pk_change;

/* A mean on the way from one cluster's to another's. */
typedef struct {
    double share; /* of the way */
    int32_t kept, leaving;
} pk_blend;

/* Here and below, every pointer is to the home's memory, and an array of vectors is k by dims. */
typedef struct {
    int dims;
    pk_type type; /* the working one */
    bool on_sphere;
    const double *low, *high; /* the box around the points */
    double *means;            /* of the points that the last pass gave each cluster */
    double *earlier;          /* the means before that pass */
    void *centres;            /* in the working type: those that the last pass gave the points to */
    void *typed;              /* scratch in the working type */
    double *figures;          /* a number for each cluster: what a step has found */
} pk_vectors;

/* A trial split of every cluster; see splits.c. */
typedef struct {
    double *lower;            /* where a cluster's own centre would go */
    double *upper;            /* and its new one */
    const double *priorities; /* of the drawn points; 0 if a cluster has none */
    const void *drawn;        /* those points, in the working type */
    void *directions;         /* across the planes, likewise */
    pk_plane *planes;
    const int64_t *sums; /* of the last cut */
    double *peeling_gains;
} pk_split_vectors;

/* What each step does for item i. */
typedef enum {
    PLACE_CENTRE,    /* puts cluster i's centre in `placed`, ahead of its mean by the `momentum` */
    TAKE_MEAN,       /* takes its new mean from `typed`; the figure is what that saves for each unit of weight */
    ROUND_MEAN,      /* puts its mean in `typed` */
    LAY_FIRST_PLANE, /* across the line to its drawn point */
    WEIGH_PEELING,   /* sets its peeling gain, from the first cut */
    PLACE_HALVES,    /* from a cut, and lays the next plane; the figure is the change of the error */
    PEEL_IF_BETTER,  /* replaces the halves and that figure */
    MAKE_SPLIT,      /* splits the cluster of changes[i], and numbers the new one k + i */
    COST_MERGER,     /* the figure is what merging cluster i with neighbours[i] adds to the error */
    BLEND_MEANS      /* sets earlier mean i by blends[i] */
} pk_vector_step;

/* A step reads only the members that it needs. */
typedef struct {
    pk_vector_step step;
    pk_vectors vectors;
    int32_t k;
    const double *masses;
    double momentum;
    void *placed;
    pk_split_vectors split;
    const pk_change *changes;
    const int32_t *neighbours;
    const pk_blend *blends;
} pk_vector_work;

pk_status pk_take_vector_step_cpu(pk_context *context, const pk_vector_work *work, int32_t items);
pk_status pk_take_vector_step_gpu(pk_context *context, const pk_vector_work *work, int32_t items);

PK_END_C
