/* Gets the points ready for the library: whole, a batch at a time, or as a feed. */
#include "points.h"

#include <stdlib.h>

#include "common/precision/precision.h"
#include "precision.h"

enum { PREDICT_BATCH_VALUES = 1 << 24, BYTES_PER_VALUE = 64, BYTES_PER_APPENDED_VALUE = 256 };

/* Centres are used under the metric that they were found with. */
static void adopt_metric(clustering *job, pk_metric recorded, const char *path) {
    pk_metric_kind kind = recorded.kind;
    metric_choice *choice = &job->asked.distance;
    if (choice->is_chosen && choice->metric.kind != kind)
        usage_error("%s has centres for --metric %s, and not for %s", path, name_of_metric(kind),
                    name_of_metric(choice->metric.kind));
    if (job->input && kind == PK_GREAT_CIRCLE && !job->run->read_options.on_sphere)
        usage_error("these centres lie on a sphere; from a pipe, that needs --metric great-circle");
    choice->metric.kind = kind;
    choice->is_chosen = true;
    if (!option_given(&job->run->line, &choice->metric.sphere)) choice->metric.sphere = recorded.sphere;
}

static void take_centres(clustering *job, const char *path) {
    int dims = coordinate_count(job, &job->shape);
    job->given = read_centres(job->run, path, dims);
    const pk_points *centres = &job->given.centres;
    pk_kmeans_options *options = &job->options;
    if (job->asked.k_given && options->k != centres->count)
        usage_error("K is %d, but %s has %d centres", options->k, path, (int)centres->count);
    if (job->shape.dims && dims != centres->dims)
        fail(EXIT_BAD_INPUT, "%s: the centres have %d dimensions, but the points have %d; -c chooses their columns",
             path, centres->dims, dims);
    if (job->given.names_metric) adopt_metric(job, job->given.metric, path);
    if (!is_on_sphere(job)) match_centres(job->run, &job->given, &job->axes);
    surveyed_input surveyed = {.run = job->run, .name = path, .points = &job->given.centres, .first_point = -1};
    survey_input(&surveyed);
    if (is_on_sphere(job)) check_directions(&surveyed, PK_GREAT_CIRCLE, job->given.centres.dims);
    options->init = PK_INIT_GIVEN;
    options->k = (int32_t)centres->count;
    options->centres = centres->data;
    options->scales = job->given.scales;
    if (options->scales) options->standardize = false; /* a start goes on under the scales that it was found with */
}

/* Shared points are not held, so lines that need more than a label take a second read. */
static void choose_holding(clustering *job) {
    run_state *run = job->run;
    const settings *asked = &job->asked;
    bool streams = asked->predict_path && !asked->catalogue_path; /* a batch at a time */
    job->is_shared = run->ranks > 1 || (run->memory_cap && !streams);
    if (!job->is_shared || !(asked->append || prints_distances(asked))) return;
    job->reads_twice = prepare_rereading(run, asked->points_path, &job->second.input);
    refuse_on_ranks(run, !job->reads_twice, "--append or --print distance from a named pipe");
    job->is_shared = job->reads_twice;
    if (!job->is_shared) run->why_held_whole = "; a named pipe cannot be read twice, so all its rows are held";
}

void open_points(clustering *job) {
    run_state *run = job->run;
    const char *centres_path = given_centres_path(&job->asked);
    pk_metric recorded = PK_METRIC_INIT;
    if (centres_path && peek_at_metric(run, centres_path, &recorded)) adopt_metric(job, recorded, centres_path);
    settle_metric(run, &job->asked.distance);
    choose_holding(job);
    if (!job->is_shared) keep_rows_for_labels(&job->labels, &run->read_options);
    job->input = open_input(run, job->asked.points_path);
    if (job->input && pk_reader_tree(job->input) && (job->asked.append || run->read_options.last))
        usage_error("%s is a tree, so it takes no --append or --weights; points-convert --keep all makes it a table",
                    pk_reader_name(job->input));
    job->shape = told_shape(run, job->input);
    int dims = coordinate_count(job, &job->shape);
    if (job->input) job->axes = name_axes_of(job->input, dims);
    if (job->input && is_on_sphere(job)) check_axes_for_metric(&job->asked.distance, job->input, dims);
    if (centres_path) take_centres(job, centres_path);
    if (job->input) check_axes_for_metric(&job->asked.distance, job->input, dims);
    job->options.cosine = job->asked.distance.metric.kind == PK_COSINE;
}

/* Parts the weights from the points that have been read, and makes room for their labels. */
static void take_batch(clustering *job) {
    pk_points *points = &job->points;
    int dims = coordinate_count(job, points);
    double *weights = dims < points->dims ? reuse(&job->weights, (size_t)points->count, sizeof *weights) : NULL;
    points->dims = dims;
    job->options.weights = weights;
    check_directions(&job->surveyed, job->asked.distance.metric.kind, dims);
    for (int64_t row = 0; weights && row < points->count; row++) {
        weights[row] = number_at(point_at(points, row), points->type, dims);
        if (weights[row] < 0) /* the library refuses that too, but cannot know the line */
            fail(EXIT_BAD_INPUT, "%s: the weight is negative", pk_reader_place(job->input, job->points_read + row));
    }
    job->result.labels = reuse(&job->label_array, (size_t)points->count, sizeof *job->result.labels);
}

static void read_first_batch(clustering *job) {
    job->per_batch = -1;
    if (job->asked.predict_path && !job->catalogue) {
        size_t bytes_each = job->asked.append ? BYTES_PER_APPENDED_VALUE : BYTES_PER_VALUE;
        job->per_batch = (int64_t)batch_values(job->run, PREDICT_BATCH_VALUES, bytes_each) / (job->shape.dims + 1) + 1;
        survey_ahead(job->run, &job->seen, job->input, job->per_batch);
    }
    job->points = read_points(job->run, job->input, job->per_batch);
    choose_precision(job);
    take_batch(job);
}

bool read_next_batch(clustering *job) {
    job->points_read += job->points.count;
    job->points = read_points(job->run, job->input, job->per_batch);
    job->surveyed.first_point = job->points_read;
    check_batch(&job->surveyed, &job->seen, coordinate_count(job, &job->points));
    take_batch(job);
    return has_rows(job->input);
}

static void share_out(clustering *job) {
    open_share(job->run, &job->shared, job->asked.points_path, job->input);
    job->points = job->shared.all;
    job->surveyed.shared = &job->shared;
    choose_precision(job);

    pk_feed *feed = &job->shared.feed;
    job->points.dims = coordinate_count(job, &job->shared.all);
    feed->weighted = job->points.dims < feed->dims;
    feed->dims = job->points.dims;
    check_directions(&job->surveyed, job->asked.distance.metric.kind, feed->dims);
    job->labels.done.all = job->shared.rows;
}

void take_points(clustering *job) {
    run_state *run = job->run;
    job->surveyed.run = run;
    job->surveyed.name = name_of_input(job->asked.points_path);
    job->surveyed.reader = job->input;
    job->surveyed.points = &job->points;
    start_survey(&job->seen, job->shape.dims);
    if (job->given.centres.dims == job->shape.dims) survey_points(run, &job->seen, &job->given.centres);

    if (job->is_shared)
        share_out(job);
    else
        read_first_batch(job);
    /* A LAS file on a pipe may give its coordinate system only after its points. */
    if (job->input) check_axes_for_metric(&job->asked.distance, job->input, job->points.dims);
}

void close_points(clustering *job) {
    close_share(&job->shared);
    free(job->surveyed.widened.data);
    free_centres(&job->given);
    free((void *)job->axes.names);
    free(job->narrow_centres.data);
    free(job->weights.data);
    free(job->label_array.data);
    free(job->directions.data);
    free(job->centre_directions.data);
}
