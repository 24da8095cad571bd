/* The benchmark's rows for k-means: the time of a fixed number of iterations, or of a whole run with default options.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench.h"

enum { TEN_MILLION = 10000000, ITERATIONS = 20, SAMPLE = 1000 };

typedef struct {
    const char *name;
    workload points;
    int k;
    pk_update update;
    bool by_default;
} kmeans_row;

static const kmeans_row ROWS[] = {
    {"kmeans-4", {PK_MIXTURE, .count = TEN_MILLION}, .k = 4},
    {"kmeans-64", {PK_MIXTURE, .count = TEN_MILLION}, .k = 64},
    {"kmeans-1024", {PK_MIXTURE, .count = TEN_MILLION}, .k = 1024},
    {"kmeans-1024-double", {PK_MIXTURE, TEN_MILLION, .type = PK_DOUBLE}, .k = 1024},
    {"kmeans-1024-outlier", {PK_MIXTURE, TEN_MILLION, .blemish = WITH_OUTLIER}, .k = 1024},
    {"kmeans-128d", {PK_MIXTURE, 1000000, .dims = 128}, .k = 1024},
    {"kmeans-128d-clumps", {PK_CLUSTERED, 1000000, 128, .blobs = 30}, .k = 1024},
    {"kmeans-8d", {PK_MIXTURE, 1000000, .dims = 8}, .k = 1024},
    {"kmeans-16d", {PK_MIXTURE, 1000000, .dims = 16}, .k = 1024},
    {"kmeans-32d", {PK_MIXTURE, 1000000, .dims = 32}, .k = 1024},
    {"kmeans-784d", {PK_MIXTURE, 100000, .dims = 784}, .k = 1024},
    {"kmeans-scatter", {PK_MIXTURE, .count = TEN_MILLION}, 64, .update = PK_SCATTER},
    {"kmeans-reduce", {PK_MIXTURE, .count = TEN_MILLION}, 64, .update = PK_REDUCE},
    {"kmeans-gather", {PK_MIXTURE, .count = TEN_MILLION}, 64, .update = PK_GATHER},
    {"kmeans-default-64", {PK_MIXTURE, .count = TEN_MILLION}, 64, .by_default = true},
    {"kmeans-default-1024", {PK_MIXTURE, .count = TEN_MILLION}, 1024, .by_default = true},
    {"kmeans-default-128d", {PK_MIXTURE, 1000000, .dims = 128}, 1024, .by_default = true},
};

typedef struct {
    point_set points;
    pk_kmeans_options options;
    pk_kmeans_result result;
} kmeans_job;

static void run(void *argument) {
    kmeans_job *job = argument;
    must(pk_kmeans(context, &job->points.device, &job->options, &job->result));
}

static bool labels_are_nearest(const pk_points *points, const pk_points *centres, const int32_t *labels) {
    int wrong = 0;
#pragma omp parallel for reduction(+ : wrong)
    for (int i = 0; i < SAMPLE; i++) {
        int64_t row = (points->count - 1) * i / (SAMPLE - 1);
        int64_t nearest = 0;
        double least = INFINITY;
        for (int64_t c = 0; c < centres->count; c++) {
            double distance2 = squared_distance(points, row, centres, c);
            if (distance2 < least) {
                least = distance2;
                nearest = c;
            }
        }
        wrong += labels[row] != nearest;
    }
    return wrong == 0;
}

/* One more update must put the first centre at the mean of the points that had its label. */
static bool centre_moves_to_mean(kmeans_job *job, const pk_points *centres, const int32_t *labels) {
    const pk_points *points = &job->points.host;
    long double sum = 0;
    long size = 0;
    for (int64_t row = 0; row < points->count; row++)
        if (labels[row] == 0) {
            sum += value_at(points, row, 0);
            size++;
        }
    job->options.max_iterations++;
    run(job);
    return fabsl(value_at(centres, 0, 0) - sum / size) <= 1e-7 * fabsl(sum / size);
}

static void bench_row(const kmeans_row *row) {
    kmeans_job job = {make_points(row->points, 1), PK_KMEANS_OPTIONS_INIT, PK_KMEANS_RESULT_INIT};
    const pk_points *points = &job.points.host;
    int32_t *labels = host_array((size_t)points->count, sizeof *labels);
    job.options.k = row->k;
    job.options.update = row->update;
    if (!row->by_default) {
        job.options.init = PK_INIT_FIRST;
        job.options.max_iterations = ITERATIONS;
        job.options.tolerance = 0;
    }
    job.result.labels = device_array((size_t)points->count, sizeof *labels);
    job.result.centres = host_array((size_t)row->k, points->stride);
    double ms = median_ms(run, &job);
    must(pk_copy(context, labels, job.result.labels, (size_t)points->count * sizeof *labels));
    pk_points centres = {job.result.centres, row->k, points->dims, points->type, 0};
    if (row->by_default) fprintf(stderr, "bench: %s ends with an error of %.6g\n", row->name, job.result.sse);
    if (row->by_default)
        print_row(row->name, ms, labels_are_nearest(points, &centres, labels));
    else if (job.result.iterations == ITERATIONS)
        print_row(row->name, ms,
                  labels_are_nearest(points, &centres, labels) && centre_moves_to_mean(&job, &centres, labels));
    else
        fail_row(row->name, "converged early, so its time is not that of all the iterations");
    pk_release(context, job.result.labels);
    free(job.result.centres);
    free(labels);
    free_points(job.points);
}

void bench_kmeans(void) {
    for (size_t i = 0; i < sizeof ROWS / sizeof *ROWS; i++)
        if (is_wanted(ROWS[i].name)) bench_row(&ROWS[i]);
}
