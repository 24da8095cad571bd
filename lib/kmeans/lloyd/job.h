/* Some points and centres in device memory, and the rounds of Lloyd's method that a device runs on them. A round
 * assigns each point to its nearest centre, sums each cluster's points, and moves the centres to the means. */
#pragma once

#include "kmeans/lloyd/paths.h"
#include "space/order.h"

PK_BEGIN_C

typedef enum {
    LLOYD_RUNNING,
    LLOYD_STALLED, /* a cluster is empty, and the host must restart it */
    LLOYD_CONVERGED,
    LLOYD_EXHAUSTED /* by max_iterations */
} pk_lloyd_outcome;

/* Where Lloyd's iterations stand. The device advances this itself; see conclude_round(). */
typedef struct {
    int32_t max_iterations;
    double tolerance;          /* on the shift */
    double relative_tolerance; /* the same as a share of the error per point; holds if `tolerance` is negative */
    bool continued;            /* the job's last round had as many centres, so running sums and leads still hold */
    pk_lloyd_outcome outcome;
    int32_t iterations;
    int32_t current;   /* which of the job's two sets of centres */
    int32_t measuring; /* whether this round stores labels and adds up the error */
    double shift;      /* mean squared, of the latest update */
    double sse;        /* as last measured, or a bound on it */
} pk_lloyd;

/* What every path needs. Whatever only one of them needs is in its own `state`. */
typedef struct {
    pk_points points;
    const void *weights; /* NULL, or in the working type, scaled to below 1 */
    double total_weight;
    bool spherical;
    pk_update update;
    int32_t k;                /* may fall below its value at prepare(), and rise to it again */
    double largest;           /* magnitude of a coordinate: it sets the scale of the sums */
    const double *low, *high; /* in host memory: a box around the points */
    void *centres[2];         /* k by dims: the current ones, and the means that may replace them */
    int32_t *labels;
    int32_t *sizes; /* of the clusters */
    double *masses; /* their total weights */
    pk_kmeans_path path;

    /* Set by prepare(): */
    bool running_sums; /* they last from round to round, and only points that change label touch them */
    int32_t copies;    /* of the sums, to keep threads out of each other's way */
    int64_t *sums;     /* each copy has every cluster's; see sums.h */
    void *progress;    /* on a GPU, its round_state */
    void *state;       /* the path's own, in host memory */
} pk_kmeans_job;

typedef struct {
    /* Takes the sums and the path's state from scratch. */
    pk_status (*prepare)(pk_context *context, pk_kmeans_job *job);
    /* Runs rounds until the outcome is no longer LLOYD_RUNNING. The labels and sizes are then the current centres'. */
    pk_status (*iterate)(pk_context *context, const pk_kmeans_job *job, pk_lloyd *lloyd);
    /* The first half of a round, for centres[0]: adds to the sums, and under `measuring` stores the labels and gives
     * the error's limbs in host memory. Running sums start afresh unless `continued`. */
    pk_status (*tally)(pk_context *context, const pk_kmeans_job *job, bool measuring, bool continued, int64_t *error);
    /* Lowers first[c] to the first row labelled c. */
    pk_status (*find_first_rows)(pk_context *context, const pk_kmeans_job *job, uint32_t *first);
} pk_lloyd_ops;

PK_DECLARE_BACKENDS(pk_lloyd_ops, pk_lloyd);

PK_END_C
