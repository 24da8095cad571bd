/* An engine runs Lloyd's iterations over one dataset, from centres in host memory and back. It hides whether the points
 * are whole, on ranks or in parts from the starts, and from everything else above it. */
#pragma once

#include "kmeans/lloyd/job.h"
#include "kmeans/parts/dataset.h"
#include "kmeans/seeding/seeding.h"

/* Some centres, and how the run that made them ended. They are in host memory; only the engine of a dataset that is
 * PK_WHOLE also takes centres, and gives means, in the device's. */
typedef struct {
    char *centres;
    int32_t k;
    int32_t iterations;
    bool converged;
    double sse; /* with weights divided by the engine's `weight_unit` */
} pk_fit;

typedef struct pk_engine pk_engine;
typedef pk_status pk_job_visitor(const pk_kmeans_job *job, int64_t first_row, void *argument);

/* A dataset that one device holds whole is left to it (whole.c). Otherwise the host adds up the parts' and ranks' sums,
 * and decides what follows (parted.c). The results are the same. */
typedef struct {
    /* Finds the bounds, and takes the engine's `state` from scratch. `labels` is as in pk_start_engine(). */
    pk_status (*start)(pk_engine *engine, int32_t *labels);
    /* Sets fit->k centres by greedy k-means++. */
    pk_status (*seed)(pk_engine *engine, uint64_t seed, pk_fit *fit);
    /* Sets them to these rows; or to the first rows, if `rows` is NULL. */
    pk_status (*take_rows)(pk_engine *engine, const int64_t *rows, pk_fit *fit);
    /* Runs rounds to their end, from the fit's centres, and leaves the last there. */
    pk_status (*iterate)(pk_engine *engine, pk_lloyd *lloyd, pk_fit *fit);
    /* Runs one round. Gives the means that follow from it, never put on a sphere, and each cluster's total weight. */
    pk_status (*find_means)(pk_engine *engine, pk_lloyd *lloyd, const pk_fit *fit, void *means, double *masses);

    /* The rest need the fit to be the one that was iterated last. */

    /* Each cluster's first row, or INT64_MAX if it has none. */
    pk_status (*find_first_rows)(pk_engine *engine, const pk_fit *fit, int64_t *first);
    /* Visits this rank's points with their labels, on the host. Unless `with_points`, only their count may be read. */
    pk_status (*each_labelled)(pk_engine *engine, const pk_fit *fit, bool with_points, pk_label_visitor *visit,
                               void *argument);
    /* The same on the device. Scratch that a visit takes is given back. */
    pk_status (*each_job)(pk_engine *engine, const pk_fit *fit, pk_job_visitor *visit, void *argument);
    /* Copies this rank's labels into an array on the host or the device. */
    pk_status (*copy_labels)(pk_engine *engine, const pk_fit *fit, int32_t *labels);
    pk_status (*count_members)(pk_engine *engine, const pk_fit *fit, int64_t *sizes);
} pk_engine_ops;

struct pk_engine {
    pk_context *context;
    const pk_kmeans_options *options;
    const pk_engine_ops *ops;
    const pk_lloyd_ops *lloyd;
    const pk_seeding_ops *seeding;
    pk_kmeans_path path;
    pk_dataset data;
    pk_points shape; /* no points, but their dimensions and the working type */
    size_t centre_bytes;
    int32_t most;           /* centres that there is room for */
    double weight_unit;     /* what the weights are divided by, to bring them below 1 */
    double total_weight;    /* after that */
    double effective_count; /* of points of equal weight that would say as much as these (Kish) */
    double *low, *high;     /* the box around all ranks' points */
    double largest;         /* magnitude of a coordinate */
    double error_bound;     /* no centres within the box have more error */
    void *state;            /* of its operations */
};

static inline bool pk_only_labels(const pk_kmeans_options *options) {
    return options->init == PK_INIT_GIVEN && options->max_iterations == 0;
}

/* Chooses the path, and takes scratch for up to `most` centres. The dataset's split must have been planned. `labels` is
 * where the caller will want them, or NULL. */
pk_status pk_start_engine(pk_context *context, const pk_dataset *data, const pk_kmeans_options *options, int32_t most,
                          int32_t *labels, pk_engine *engine);

/* With room for `most` centres. */
pk_status pk_new_fit(const pk_engine *engine, int32_t most, pk_fit *fit);

void pk_copy_fit(const pk_engine *engine, pk_fit *to, const pk_fit *from);

/* Moves the fit's centres, until they meet the options' tolerance. */
pk_status pk_iterate(pk_engine *engine, int32_t max_iterations, pk_fit *fit);

/* Labels the points by the fit's centres, and sets its error. `masses` is in host memory, and an empty
 * cluster's mean is its centre. Under `continued`, the engine's last round was of this kind, with as many centres. */
pk_status pk_find_means(pk_engine *engine, bool continued, pk_fit *fit, void *means, double *masses);
