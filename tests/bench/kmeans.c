/* The benchmark's rows for k-means: the time of a fixed number of iterations, or of a whole run with default options.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench.h"

enum { MILLION = 1000000, TEN_MILLION = 10 * MILLION, ITERATIONS = 20, SAMPLE = 1000 };

typedef struct {
    const char *name;
    workload points;
    int k;
    pk_update update;
    bool weighted; /* from 0.5 to 1.5 */
    bool cosine;
    enum { LLOYD, PLUS_PLUS_ALONE, BY_DEFAULT } timed;
} kmeans_row;

static const kmeans_row ROWS[] = {
    {"kmeans-4", {PK_MIXTURE, .count = TEN_MILLION}, .k = 4},
    {"kmeans-64", {PK_MIXTURE, .count = TEN_MILLION}, .k = 64},
    {"kmeans-1024", {PK_MIXTURE, .count = TEN_MILLION}, .k = 1024},
    {"kmeans-1024-double", {PK_MIXTURE, TEN_MILLION, .type = PK_DOUBLE}, .k = 1024},
    {"kmeans-1024-outlier", {PK_MIXTURE, TEN_MILLION, .blemish = WITH_OUTLIER}, .k = 1024},
    {"kmeans-1024-weights", {PK_MIXTURE, .count = TEN_MILLION}, 1024, .weighted = true},
    {"kmeans-1024-cosine", {PK_MIXTURE, .count = TEN_MILLION}, 1024, .cosine = true},
    {"kmeans-65536", {PK_MIXTURE, .count = TEN_MILLION}, .k = 65536},
    {"kmeans-4d", {PK_MIXTURE, TEN_MILLION, .dims = 4}, .k = 1024},
    {"kmeans-6d", {PK_MIXTURE, TEN_MILLION, .dims = 6}, .k = 1024},
    {"kmeans-16d-k8", {PK_MIXTURE, TEN_MILLION, .dims = 16}, .k = 8},
    {"kmeans-8d", {PK_MIXTURE, MILLION, .dims = 8}, .k = 1024},
    {"kmeans-16d", {PK_MIXTURE, MILLION, .dims = 16}, .k = 1024},
    {"kmeans-32d", {PK_MIXTURE, MILLION, .dims = 32}, .k = 1024},
    {"kmeans-128d", {PK_MIXTURE, MILLION, .dims = 128}, .k = 1024},
    {"kmeans-128d-clumps", {PK_CLUSTERED, MILLION, 128, .blobs = 30}, .k = 1024},
    {"kmeans-784d", {PK_MIXTURE, 100000, .dims = 784}, .k = 1024},
    {"kmeans-768d", {PK_MIXTURE, MILLION, .dims = 768}, .k = 4096},
    {"kmeans-plusplus-128d", {PK_MIXTURE, MILLION, .dims = 128}, 1024, .timed = PLUS_PLUS_ALONE},
    {"kmeans-scatter", {PK_MIXTURE, .count = TEN_MILLION}, 64, .update = PK_SCATTER},
    {"kmeans-reduce", {PK_MIXTURE, .count = TEN_MILLION}, 64, .update = PK_REDUCE},
    {"kmeans-gather", {PK_MIXTURE, .count = TEN_MILLION}, 64, .update = PK_GATHER},
    {"kmeans-default-64", {PK_MIXTURE, .count = TEN_MILLION}, 64, .timed = BY_DEFAULT},
    {"kmeans-default-1024", {PK_MIXTURE, .count = TEN_MILLION}, 1024, .timed = BY_DEFAULT},
    {"kmeans-default-128d", {PK_MIXTURE, MILLION, .dims = 128}, 1024, .timed = BY_DEFAULT},
    {"kmeans-default-768d", {PK_MIXTURE, MILLION, .dims = 768}, 4096, .timed = BY_DEFAULT},
};

typedef struct {
    point_set points;
    double *weights; /* in host memory, or NULL */
    pk_kmeans_options options;
    pk_kmeans_result result;
} kmeans_job;

static void run(void *argument) {
    kmeans_job *job = argument;
    must(pk_kmeans(context, &job->points.device, &job->options, &job->result));
}

/* Under --cosine, the length that a point is divided by. */
static double length_of(const kmeans_job *job, int64_t row) {
    const pk_points *points = &job->points.host;
    double length2 = 0;
    for (int axis = 0; axis < points->dims; axis++) length2 += pow(value_at(points, row, axis), 2);
    return job->options.cosine ? sqrt(length2) : 1;
}

/* Dividing a point by its length rounds it, so under --cosine a near tie may go either way. */
static bool label_is_nearest(const kmeans_job *job, const pk_points *centres, int64_t row, int32_t label) {
    const pk_points *points = &job->points.host;
    double own = squared_distance(points, row, centres, label);
    double slack = job->options.cosine ? 1e-6 * (own + length_of(job, row)) : 0;
    for (int32_t c = 0; c < centres->count; c++) {
        double distance2 = squared_distance(points, row, centres, c) + slack;
        if (distance2 < own || (distance2 == own && c < label)) return false;
    }
    return true;
}

static bool labels_are_nearest(const kmeans_job *job, const pk_points *centres, const int32_t *labels) {
    int wrong = 0;
#pragma omp parallel for reduction(+ : wrong)
    for (int i = 0; i < SAMPLE; i++) {
        int64_t row = (job->points.host.count - 1) * i / (SAMPLE - 1);
        wrong += !label_is_nearest(job, centres, row, labels[row]);
    }
    return wrong == 0;
}

/* The first coordinate of the centre that follows from the points labelled 0. */
static double first_mean(const kmeans_job *job, const int32_t *labels) {
    const pk_points *points = &job->points.host;
    long double sums[PK_MAX_DIMS] = {0};
    long double mass = 0;
    for (int64_t row = 0; row < points->count; row++) {
        if (labels[row] != 0) continue;
        double weight = job->weights ? job->weights[row] : 1;
        double length = length_of(job, row);
        for (int axis = 0; axis < points->dims; axis++) sums[axis] += weight * value_at(points, row, axis) / length;
        mass += weight;
    }
    long double length2 = 0;
    for (int axis = 0; axis < points->dims; axis++) length2 += sums[axis] * sums[axis];
    return (double)(sums[0] / (job->options.cosine ? sqrtl(length2) : mass));
}

/* One more update must put the first centre at the mean of the points that had its label. */
static bool centre_moves_to_mean(kmeans_job *job, const pk_points *centres, const int32_t *labels) {
    double mean = first_mean(job, labels);
    double tolerance = job->options.cosine ? 1e-5 : 1e-7 * fabs(mean);
    job->options.max_iterations++;
    run(job);
    return fabs(value_at(centres, 0, 0) - mean) <= tolerance;
}

/* Gives the job weights that floats hold exactly, and returns their copy on the device. */
static double *add_weights(kmeans_job *job) {
    size_t count = (size_t)job->points.host.count;
    job->weights = host_array(count, sizeof(double));
    for (size_t row = 0; row < count; row++) job->weights[row] = 0.5 + (double)(row * 7919 % 65536) / 65536;
    double *on_device = device_array(count, sizeof(double));
    must(pk_copy(context, on_device, job->weights, count * sizeof(double)));
    return on_device;
}

static void bench_row(const kmeans_row *row) {
    kmeans_job job = {make_points(row->points, 1), NULL, PK_KMEANS_OPTIONS_INIT, PK_KMEANS_RESULT_INIT};
    const pk_points *points = &job.points.host;
    int32_t *labels = host_array((size_t)points->count, sizeof *labels);
    double *weights = row->weighted ? add_weights(&job) : NULL;
    job.options.k = row->k;
    job.options.update = row->update;
    job.options.weights = weights;
    job.options.cosine = row->cosine;
    if (row->timed != BY_DEFAULT) {
        job.options.init = row->timed == LLOYD ? PK_INIT_FIRST : PK_INIT_PLUS_PLUS;
        job.options.max_iterations = row->timed == LLOYD ? ITERATIONS : 0;
        job.options.tolerance = 0;
    }
    job.result.labels = device_array((size_t)points->count, sizeof *labels);
    job.result.centres = host_array((size_t)row->k, points->stride);
    double ms = median_ms(run, &job);
    must(pk_copy(context, labels, job.result.labels, (size_t)points->count * sizeof *labels));
    pk_points centres = {job.result.centres, row->k, points->dims, points->type, 0};
    bool nearest = labels_are_nearest(&job, &centres, labels);
    if (row->timed != LLOYD) {
        fprintf(stderr, "bench: %s ends with an error of %.6g\n", row->name, job.result.sse);
        print_row(row->name, ms, nearest);
    } else if (job.result.iterations == ITERATIONS) {
        print_row(row->name, ms, nearest && centre_moves_to_mean(&job, &centres, labels));
    } else {
        fail_row(row->name, "converged early, so its time is not that of all the iterations");
    }
    pk_release(context, job.result.labels);
    pk_release(context, weights);
    free(job.result.centres);
    free(job.weights);
    free(labels);
    free_points(job.points);
}

static void compare_update(const char *variant, pk_update update) {
    comparison_name name;
    for (int k = 4; k <= 1024; k *= 4) {
        if (!wants_comparison(&name, "updates", variant, k)) continue;
        bench_row(&(kmeans_row){name.text, {PK_MIXTURE, .count = TEN_MILLION}, k, .update = update});
    }
}

void bench_kmeans(void) {
    for (size_t i = 0; i < sizeof ROWS / sizeof *ROWS; i++)
        if (is_wanted(ROWS[i].name)) bench_row(&ROWS[i]);
    compare_update("scatter", PK_SCATTER);
    compare_update("reduce", PK_REDUCE);
    compare_update("gather", PK_GATHER);
}
