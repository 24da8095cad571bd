/* Calls the library for a fit, a prediction or a sweep, and passes the results on to the writers. */
#include "modes.h"

#include <math.h>
#include <stdlib.h>

#include "advice.h"
#include "points.h"
#include "results.h"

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

/* What the library is given. On a sphere, that is the directions of the points and of any given centres. */
typedef struct {
    clustering *job;
    pk_points points;
    pk_kmeans_options options;
} library_call;

static pk_status cluster_in_memory(pk_context *device, void *argument) {
    library_call *call = argument;
    call->options.k = call->job->options.k; /* a sweep goes on from where a GPU gave out */
    return pk_kmeans(device, &call->points, &call->options, &call->job->result);
}

/* A feed's labels are written as they come, so that call cannot be made again on the CPU. */
static void cluster(clustering *job) {
    run_state *run = job->run;
    begin_phase(run, "cluster");
    pk_metric metric = is_on_sphere(job) ? job->asked.distance.metric : (pk_metric)PK_METRIC_INIT;
    library_call call = {.job = job, .options = job->options};
    call.options.cosine |= is_on_sphere(job);
    if (is_on_sphere(job) && job->options.centres)
        call.options.centres = points_to_search(run, &metric, &job->given.centres, &job->centre_directions).data;
    if (job->is_shared) {
        pk_direction_feed directions;
        const pk_feed *feed = pk_feed_directions(&metric, &job->shared.feed, &directions);
        check(run, pk_kmeans_feed(run->device, feed, &call.options, &job->result), run->device, job->shared.name);
    } else {
        call.points = points_to_search(run, &metric, &job->points, &job->directions);
        compute(run, cluster_in_memory, &call, job->surveyed.name);
    }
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

void fit(clustering *job) {
    pk_kmeans_result *result = &job->result;
    /* More clusters than points will be refused, unless their centres are given, so take no memory for them. */
    size_t clusters = (size_t)(job->options.centres ? job->options.k : least(job->options.k, job->points.count));
    pk_points searched = shape_to_search(&job->asked.distance.metric, &job->points);
    result->centres = allocate(clusters, searched.stride);
    result->sizes = allocate(clusters, sizeof *result->sizes);
    result->scales = allocate((size_t)searched.dims, sizeof *result->scales);

    expect_results(job);
    cluster(job);
    write_results(job);
    write_cluster_catalogue(job);
    note_dominant_column(job);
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
    expect_results(job);
    do {
        if (!job->is_shared) show_progress(&job->run->progress, pk_reader_progress(job->input));
        if (job->points.count > 0) {
            cluster(job);
            sse += job->result.sse;
            for (int32_t c = 0; c < k; c++) sizes[c] += job->result.sizes[c];
        }
    } while (write_results(job) && job->per_batch >= 0 && read_next_batch(job));
    write_cluster_catalogue(job);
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
    note_dominant_column(job);
    report_input(job);
}
