/* Lloyd's iterations over one set of points, as the host drives them: from centres in host memory, and back. */
#pragma once

#include "kmeans/job.h"

/* Points as they are clustered: in the working type, after any scaling. */
typedef struct {
    pk_points points;
    const double *weights; /* in host memory, or NULL */
} pk_dataset;

typedef struct {
    pk_context *context;
    const pk_kmeans_options *options;
    const pk_lloyd_ops *lloyd;
    const pk_seeding_ops *seeding;
    pk_kmeans_job job;
    double error_bound, weight_unit; /* the second is what the job's weights were divided by */
    size_t centre_bytes;
    int32_t *host_sizes;
} pk_engine;

/* Some centres in host memory, and how the run that made them ended. */
typedef struct {
    char *centres;
    int32_t k, iterations;
    bool converged;
    double sse; /* in the job's weights */
} pk_fit;

#define PK_FINAL_TOLERANCE 1e-8

/* Takes scratch for up to `most` centres. `labels` is where the caller wants them, or NULL. */
pk_status pk_start_engine(pk_context *context, const pk_dataset *data, const pk_kmeans_options *options, int32_t most,
                          int32_t *labels, pk_engine *engine);
/* With room for `most` centres. */
pk_status pk_new_fit(const pk_engine *engine, int32_t most, pk_fit *fit);
void pk_copy_fit(const pk_engine *engine, pk_fit *to, const pk_fit *from);

/* Sets fit->k centres by greedy k-means++. */
pk_status pk_seed(pk_engine *engine, uint64_t seed, pk_fit *fit);
/* Moves the fit's centres. The job's labels and sizes are then theirs. The tolerance is of the error per point; the
 * options' own takes the place of PK_FINAL_TOLERANCE. */
pk_status pk_iterate(pk_engine *engine, int32_t max_iterations, double tolerance, pk_fit *fit);
/* See pk_seeding_ops; here `figures` is in host memory. */
pk_status pk_appraise(pk_engine *engine, const pk_fit *fit, int64_t *figures);
/* Puts the centres in the order in which their labels, which must be the job's, first appear. */
pk_status pk_number_by_appearance(pk_engine *engine, pk_fit *fit);

/* breathing.c: improves a fit that has been iterated. The engine and the fit need room for PK_BREATH more centres. */
enum { PK_BREATH = 5 };
#define PK_BREATHING_TOLERANCE 1e-4
pk_status pk_breathe(pk_engine *engine, uint64_t seed, pk_fit *fit);

/* dataset.c. All of these give arrays in host scratch. */

/* Points in the working type that the host can read: these, or a copy. */
pk_status pk_points_on_host(pk_context *context, const pk_points *points, pk_points *host);
/* Each column's weighted standard deviation, or 1 for a constant one. */
pk_status pk_find_scales(pk_context *context, const pk_dataset *data, double *scales);
/* Divides by the scales, if any, and then, under `cosine`, by the length. `what` names a point in a message. */
pk_status pk_transform(pk_context *context, const double *scales, bool cosine, const char *what, pk_points *points);
/* The rows whose chance exceeds a random number, each weighted up by its chance. `chances` is used up. */
pk_status pk_draw_rows(pk_context *context, const pk_dataset *data, double *chances, uint64_t seed, pk_dataset *sample);

/* silhouette.c: of host points and labels. */
pk_status pk_silhouette(pk_context *context, const pk_points *points, const int32_t *labels, uint64_t seed,
                        double *silhouette);
