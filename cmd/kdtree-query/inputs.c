/* Opens the points and the queries, each with its own options, and settles what they must agree on. */
#include "inputs.h"

#include <stdlib.h>
#include <string.h>

#include "common/input/matching.h"
#include "common/precision/precision.h"
#include "period.h"

/* ---- Opening ---- */

/* The same input must suit the metric whether it is the points or the queries. */
static void check_axes(const query_job *job, const pk_reader *input) {
    int dims = pk_reader_shape(input).dims;
    check_axes_for_metric(&job->asked.distance, input, dims);
    const print_field *shape = field_from(&job->asked.fields, OF_SHAPES);
    if (shape && dims != 0 && dims != 3)
        fail(EXIT_BAD_INPUT, "%s has %d coordinate%s, but --print %s needs 3; -c chooses them", pk_reader_name(input),
             dims, dims == 1 ? "" : "s", shape->is->name);
}

/* Under --self, the points' reader also keeps the rows that results are appended to, unless those are read again. */
static pk_reader *open_points(query_job *job) {
    run_state *run = job->run;
    const settings *asked = &job->asked;
    printer *print = &job->search.print;
    pk_read_options *options = &run->read_options;
    bool keeps_rows = asked->self && print->appends && !job->reads_twice;
    if (keeps_rows) keep_rows_for(print->file, options);
    job->kept_for_fields = columns_of_fields(&asked->fields, options->keep_also);
    options->keep_also = job->kept_for_fields;
    pk_reader *points = asked->self ? open_input(run, asked->points_path) : open_with(run, asked->points_path, options);
    check_axes(job, points);
    if (keeps_rows) append_to_queries(&print->appended, points, options, NULL);
    if (!has_field(&asked->fields, PAYLOAD)) return points;
    if (pk_reader_table(points).origin.header && strcmp(options->keep, "all") == 0)
        usage_error("each record has every field already, so say with --keep which of a neighbour's to add");
    print->payload = view_of_list(run, points, options->keep);
    return points;
}

/* On a sphere, each reader has put its longitude first, whatever that is called. */
static void match_queries(query_job *job, const pk_reader *queries) {
    if (job->run->read_options.on_sphere) return;
    axis_names of_queries = name_axes_of(queries, pk_reader_shape(queries).dims);
    bool has_chosen = job->asked.query_columns || job->run->read_options.columns;
    job->query_axes = match_axes(&job->search.print.axes, &of_queries, has_chosen, "-c, --exclude or --query-columns");
    free((void *)of_queries.names);
}

/* --keep is for the points. --query-columns takes the place of both -c and --exclude. */
static pk_reader *open_queries(query_job *job, const pk_reader *points) {
    const settings *asked = &job->asked;
    printer *print = &job->search.print;
    pk_read_options options = job->run->read_options;
    options.keep = NULL;
    options.keep_also = NULL;
    options.may_lack_excluded = !pk_reader_tree(points); /* which has shown that the names are not mistyped */
    if (asked->query_format) options.format = asked->query_format;
    if (asked->query_columns) {
        options.columns = asked->query_columns;
        options.exclude = NULL;
    }
    if (print->appends) keep_rows_for(print->file, &options);
    pk_reader *queries = open_with(job->run, asked->queries_path, &options);
    if (asked->query_columns || pk_reader_tree(points)) refuse_columns_of_tree(queries, &options);
    check_axes(job, queries);
    match_queries(job, queries);
    if (print->appends) append_to_queries(&print->appended, queries, &options, job->query_axes);
    return queries;
}

/* Between two inputs the wider precision wins, so that neither is rounded. */
static void agree_on_precision(pk_reader *points, pk_reader *queries) {
    const pk_tree_image *image = pk_reader_tree(points);
    pk_type type = pk_reader_shape(points).type;
    if (image && image->points.type == PK_DOUBLE && type == PK_FLOAT)
        usage_error("%s is a tree in double precision; build it again to change that", pk_reader_name(points));
    if (pk_reader_shape(queries).dims && pk_reader_shape(queries).type == PK_DOUBLE) type = PK_DOUBLE;
    pk_precision precision = type == PK_FLOAT ? PK_SINGLE_PRECISION : PK_DOUBLE_PRECISION;
    pk_reader_set_precision(points, precision);
    pk_reader_set_precision(queries, precision);
}

static void open_readers(query_job *job) {
    printer *print = &job->search.print;
    pk_reader *points = open_points(job);
    job->search.input = points;
    print->axes = name_axes_of(points, pk_reader_shape(points).dims);
    job->queries = job->asked.self ? points : open_queries(job, points);
    const pk_tree_image *image = pk_reader_tree(points);
    print->stored_type = image ? image->points.type : pk_reader_shape(points).type;
    agree_on_precision(points, job->queries);
}

void open_inputs(query_job *job) {
    run_state *run = job->run;
    const settings *asked = &job->asked;
    printer *print = &job->search.print;
    print->appends = asked->append || (has_format(print->file, POINT_FORMATS) && writes_lines(asked));
    if (asked->self && print->appends) {
        job->reads_twice = should_stream_rows(run) && prepare_rereading(run, asked->points_path, &job->again);
        refuse_on_ranks(run, !job->reads_twice, "appending to the rows of a named pipe");
    }
    if (run->rank == 0) open_readers(job);
    job->shape = told_shape(run, job->search.input);
    job->query_estimate = told_shape(run, job->queries).count;
    settle_period(job);
}

void open_rows_again(query_job *job) {
    printer *print = &job->search.print;
    pk_read_options options = job->run->read_options;
    options.keep_also = NULL;
    keep_rows_for(print->file, &options);
    job->queries = open_again(job->run, &job->again, job->search.input, &options);
    append_to_queries(&print->appended, job->queries, &options, NULL);
    pk_reader_set_precision(job->queries, print->points.type == PK_FLOAT ? PK_SINGLE_PRECISION : PK_DOUBLE_PRECISION);
}

/* ---- The queries, along the points' axes ---- */

void read_queries(query_job *job) {
    int64_t wanted = job->search.plan.batch_queries;
    if (job->search.print.appends) wanted = least(wanted, rows_that_fit(job->run, job->queries));
    job->batch = read_points(job->run, job->queries, wanted);
    if (job->query_axes) job->batch = reorder_axes(&job->batch, job->query_axes, &job->reordered_batch);
}

void survey_queries_ahead(query_job *job) {
    survey in_file;
    start_survey(&in_file, job->seen.dims);
    survey_ahead(job->run, &in_file, job->queries, job->search.plan.batch_queries);
    survey matched = in_file;
    for (int axis = 0; job->query_axes && axis < in_file.dims; axis++) {
        matched.low[axis] = in_file.low[job->query_axes[axis]];
        matched.high[axis] = in_file.high[job->query_axes[axis]];
    }
    join_surveys(&job->seen, &matched);
}

void close_queries(query_job *job) {
    free(job->kept_for_fields);
    free(job->query_axes);
    free(job->reordered_batch.data);
}
