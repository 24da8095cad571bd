/* Labels come all at once for points that are held, and in parts for those that are shared. If a line needs more than
 * its label, the parts are matched with the rows of a second read. */
#include "results.h"

#include <stdlib.h>
#include <string.h>

#include "common/catalogue.h"

/* ---- Centres ---- */

/* In the input's units. On a sphere the library has found directions, which become places. */
static pk_points found_centres(clustering *job) {
    if (job->asked.predict_path) return job->given.centres;
    int32_t k = job->options.k;
    if (!is_on_sphere(job)) return (pk_points){job->result.centres, k, job->points.dims, job->points.type, 0};
    double(*places)[2] = reuse(&job->places, (size_t)k, sizeof *places);
    const double(*directions)[3] = job->result.centres;
    for (int32_t centre = 0; centre < k; centre++) pk_place_of_direction(directions[centre], places[centre]);
    return (pk_points){places, k, 2, PK_DOUBLE, 0};
}

static const double *scales_in_use(const clustering *job) {
    return job->options.standardize ? job->result.scales : job->options.scales;
}

/* The centres come before the first label, because both may go to one stream. */
static void write_centres_once(clustering *job) {
    if (!job->centres) return;
    bool is_in_degrees = job->input && pk_reader_longitude(job->input) >= 0;
    centres_file file = {.centres = found_centres(job),
                         .axes = job->axes,
                         .scales = is_scaled(job) ? job->result.scales : NULL,
                         .metric = job->asked.distance.metric,
                         .names_metric = is_in_degrees || !is_euclidean(&job->asked.distance)};
    write_centres(job->centres, &file);
    job->centres = NULL;
}

/* ---- Lines ---- */

/* Centres that were given are doubles here, but label float points as floats. */
static point_results with_distances(clustering *job, const pk_points *points, const int32_t *labels) {
    const pk_metric *metric = &job->asked.distance.metric;
    point_results results = {labels, NULL, shape_to_search(metric, points).type};
    if (!prints_distances(&job->asked)) return results;
    pk_points centres = found_centres(job);
    if (job->asked.predict_path && results.type == PK_FLOAT)
        centres = (pk_points){job->options.centres, centres.count, centres.dims, PK_FLOAT, 0};
    double *distances = reuse(&job->distances, (size_t)points->count, sizeof *distances);
    pk_context *context = job->labels.file->context; /* the library may be in the middle of a call on the others */
    check(job->run, pk_distances_to_centres(context, points, &centres, labels, metric, scales_in_use(job), distances),
          context, NULL);
    results.distances = distances;
    if (results.type == PK_DOUBLE) return results;
    float *narrow = reuse(&job->narrow_distances, (size_t)points->count, sizeof *narrow);
    for (int64_t row = 0; row < points->count; row++) narrow[row] = (float)distances[row];
    results.distances = narrow;
    return results;
}

static void read_rows_again(clustering *job) {
    second_read *again = &job->second;
    again->points = read_points(job->run, again->reader, rows_that_fit(job->run, again->reader));
    again->points.dims = job->points.dims;
    again->labelled = 0;
    reuse(&again->labels, (size_t)again->points.count, sizeof(int32_t));
}

static void open_rows_again(clustering *job) {
    pk_read_options options = job->run->read_options;
    options.precision = job->points.type == PK_FLOAT ? PK_SINGLE_PRECISION : PK_DOUBLE_PRECISION;
    keep_rows_for_labels(&job->labels, &options);
    job->second.reader = open_again(job->run, &job->second.input, job->input, &options);
    read_rows_again(job);
}

/* Writes each batch of rows as soon as all its points have their labels. */
static void label_rows_again(clustering *job, const int32_t *labels, int64_t count) {
    second_read *again = &job->second;
    while (!again->has_ended) {
        int64_t taken = least(count, again->points.count - again->labelled);
        for (int64_t i = 0; i < taken; i++) ((int32_t *)again->labels.data)[again->labelled++] = labels[i];
        if (again->labelled < again->points.count) return;
        labels += taken;
        count -= taken;
        bool is_open =
            write_labels(&job->labels, again->reader, with_distances(job, &again->points, again->labels.data));
        if (is_open) read_rows_again(job);
        again->has_ended = !is_open || !has_rows(again->reader);
    }
}

/* The library has delivered the centres by the time that it calls this. The last part may be empty. */
static void take_labels(void *argument, const int32_t *labels, int64_t count) {
    clustering *job = argument;
    write_centres_once(job);
    if (job->all_labels && count) memcpy(job->all_labels + job->labels_taken, labels, (size_t)count * sizeof *labels);
    job->labels_taken += count;
    if (job->second.reader)
        label_rows_again(job, labels, count);
    else
        write_more_labels(&job->labels, labels, count);
    begin_phase(job->run, "cluster");
}

void expect_results(clustering *job) {
    run_state *run = job->run;
    job->result.user = job;
    if (!job->is_shared) return;
    job->result.take_labels = take_labels;
    if (run->rank > 0) return;
    if (job->reads_twice) open_rows_again(job);
    if (!job->catalogue) return;
    void *labels = NULL; /* from the library's memory, so that it plans its parts by what they leave */
    require_memory(run, (double)job->points.count * 2 * sizeof(int32_t), "a label for each point, for --catalogue,");
    check(run, pk_allocate(run->host, (size_t)job->points.count * sizeof(int32_t), &labels), run->host, NULL);
    job->all_labels = labels;
}

bool write_results(clustering *job) {
    write_centres_once(job);
    if (!job->is_shared)
        return write_labels(&job->labels, job->input, with_distances(job, &job->points, job->result.labels));
    if (job->run->rank == 0)
        take_labels(job, &(int32_t){0}, 0); /* an input without points may have skipped rows, or a header */
    return false;
}

/* ---- The catalogue ---- */

void write_cluster_catalogue(clustering *job) {
    if (!job->catalogue) return;
    if (!job->is_shared) {
        pk_points with_weights = job->points;
        with_weights.dims = job->shape.dims;
        pk_table rows = pk_reader_table(job->input);
        share_points(job->run, &job->shared, &with_weights, &rows);
    }
    catalogue_request request = {job->catalogue, "cluster", &job->axes, &job->shared, PK_CATALOGUE_INIT};
    request.groups.group_count = job->options.k;
    request.groups.labels = job->is_shared ? job->all_labels : job->result.labels;
    request.groups.scales = scales_in_use(job);
    request.groups.metric = job->asked.distance.metric;
    write_catalogue(job->run, &request);
}

void close_results(clustering *job) {
    pk_release(job->run->host, job->all_labels);
    free(job->second.labels.data);
    free(job->places.data);
    free(job->distances.data);
    free(job->narrow_distances.data);
}
