/* Calls the library for a fit, a prediction or a sweep, and passes the results on to the writers. */
#include "modes.h"

#include <math.h>
#include <stdlib.h>

#include "points.h"

/* Besides a fixed cost for each point, the time goes into distances between a point and a centre. */
double core_seconds(const clustering *job, int64_t count, int dims) {
    const pk_kmeans_options *options = &job->options;
    k_range range = job->asked.sweep;
    double k = range.first ? range.last : options->k;
    double runs = fmax(options->restarts, 1) * (range.last - range.first + 1);
    double rounds = fmin(options->max_iterations + 1.0, 100);
    double centres_met = dims <= 3 ? fmin(k, 20) : k; /* in few dimensions, boxes rule most centres out */

    double seeding = options->init == PK_INIT_PLUS_PLUS ? (double)count * k * (3 + log(k)) : 0;
    if (options->init == PK_INIT_BREATHING) {
        double sample = fmin((double)count, fmax(256 * k, 4096));
        seeding = sample * 150 * centres_met;
    }
    double distances = seeding + (double)count * rounds * centres_met;
    double per_distance = (dims <= 8 ? 3e-10 : 5e-11) * dims;
    return runs * (2e-7 * (double)count + per_distance * distances);
}

/* ---- What all three do ---- */

static pk_status cluster_in_memory(pk_context *device, void *argument) {
    clustering *job = argument;
    return pk_kmeans(device, &job->points, &job->options, &job->result);
}

/* A feed's labels are written as they come, so that call cannot be made again on the CPU. */
static void cluster(clustering *job) {
    run_state *run = job->run;
    begin_phase(run, "cluster");
    if (job->is_shared)
        check(run, pk_kmeans_feed(run->device, &job->shared.feed, &job->options, &job->result), run->device,
              job->shared.name);
    else
        compute(run, cluster_in_memory, job, job->surveyed.name);
}

/* The centres come before the first label, because both may go to one stream. */
static void write_centres_once(clustering *job) {
    if (!job->centres) return;
    centres_file file = {.centres = {job->result.centres, job->options.k, job->points.dims, job->points.type, 0},
                         .axes = job->axes,
                         .scales = is_scaled(job) ? job->result.scales : NULL,
                         .cosine = job->options.cosine};
    write_centres(job->centres, &file);
    job->centres = NULL;
}

/* The library has delivered the centres by the time that it calls this. */
static void take_labels(void *argument, const int32_t *labels, int64_t count) {
    clustering *job = argument;
    write_centres_once(job);
    write_more_labels(&job->labels, labels, count);
    begin_phase(job->run, "cluster");
}

static void cluster_with_labels(clustering *job) {
    if (job->is_shared) job->result.take_labels = take_labels;
    job->result.user = job;
    cluster(job);
}

/* False if there is no batch to come, or nobody to read its labels. */
static bool write_results(clustering *job) {
    write_centres_once(job);
    if (!job->is_shared) return write_labels(&job->labels, job->input, job->result.labels);
    write_more_labels(&job->labels, NULL,
                      0); /* an input without points may still have skipped rows, or need a header */
    return false;
}

static void report_input(const clustering *job) {
    run_state *run = job->run;
    report_problem(run, job->points_read + job->points.count, job->points.dims);
    report_text(&run->report, "path", pk_last_path(run->device));
}

static void report_clusters(const clustering *job, double sse, const int64_t *sizes) {
    run_report *report = &job->run->report;
    report_input(job);
    report_integer(report, "k", job->options.k);
    report_real(report, "sse", sse);
    report_integer(report, "iterations", job->result.iterations);
    report_flag(report, "converged", job->result.converged || job->asked.predict_path);
    report_list(report, "sizes", sizes, job->options.k);
}

/* ---- The three ---- */

static void note_shortcomings(const clustering *job) {
    const pk_kmeans_result *result = &job->result;
    int32_t k = job->options.k;
    int32_t filled = 0;
    for (int32_t c = 0; c < k; c++) filled += result->sizes[c] > 0;
    if (filled < k && result->sse == 0)
        note(job->run, "only %d distinct point%s for %d clusters, so some are empty", filled, filled == 1 ? "" : "s",
             k);
    if (!result->converged)
        note(job->run, "not converged after %d iteration%s; --max-iter allows more", result->iterations,
             result->iterations == 1 ? "" : "s");
}

void fit(clustering *job) {
    pk_kmeans_result *result = &job->result;
    /* More clusters than points will be refused, unless their centres are given, so take no memory for them. */
    size_t clusters = (size_t)(job->options.centres ? job->options.k : least(job->options.k, job->points.count));
    result->centres = allocate(clusters, job->points.stride);
    result->sizes = allocate(clusters, sizeof *result->sizes);
    result->scales = allocate((size_t)job->points.dims, sizeof *result->scales);

    cluster_with_labels(job);
    write_results(job);
    note_shortcomings(job);
    report_clusters(job, result->sse, result->sizes);

    free(result->centres);
    free(result->sizes);
    free(result->scales);
}

void predict(clustering *job) {
    int32_t k = job->options.k;
    int64_t *sizes = allocate((size_t)k, sizeof *sizes); /* over all batches, as is the error */
    double sse = 0;
    job->result.sizes = allocate((size_t)k, sizeof *sizes);
    do {
        if (!job->is_shared) show_progress(&job->run->progress, pk_reader_progress(job->input));
        if (job->points.count > 0) {
            cluster_with_labels(job);
            sse += job->result.sse;
            for (int32_t c = 0; c < k; c++) sizes[c] += job->result.sizes[c];
        }
    } while (write_results(job) && read_next_batch(job));
    report_clusters(job, sse, sizes);
    free(job->result.sizes);
    free(sizes);
}

/* Writes one row of a sweep. Should the GPU fail, the CPU goes on from the next. */
static int32_t take_fit(void *argument, int32_t k) {
    clustering *job = argument;
    k_range range = job->asked.sweep;
    output *file = job->labels.file;
    int64_t wide_k = k;
    pk_column columns[] = {{.name = "k", .type = PK_INT32, .data = &k},
                           {.name = "sse", .type = PK_DOUBLE, .data = &job->result.sse},
                           {.name = "silhouette", .type = PK_DOUBLE, .data = &job->result.silhouette}};
    if (has_format(file, "npy")) columns[0] = (pk_column){.name = "k", .type = PK_INT64, .data = &wide_k};
    bool is_open = write_columns(file, columns, sizeof columns / sizeof *columns, 1);
    tell_ranks(job->run, &is_open, sizeof is_open);
    begin_phase(job->run, "cluster");
    show_progress(&job->run->progress, (k - range.first + 1.0) / (range.last - range.first + 1));
    if (k < range.last) job->options.k = k + 1;
    return is_open;
}

void sweep(clustering *job) {
    job->options.k = (int32_t)job->asked.sweep.first;
    job->options.last_k = (int32_t)job->asked.sweep.last;
    job->result.take_fit = take_fit;
    job->result.user = job;
    show_progress(&job->run->progress, 0);
    cluster(job);
    report_input(job);
}
