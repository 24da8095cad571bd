/* Opens the points and the queries, each with its own options, and settles what they must agree on. */
#include "inputs.h"

#include <stdlib.h>

#include "common/input/matching.h"
#include "common/precision/precision.h"
#include "period.h"

/* ---- Opening ---- */

/* Results that come with their queries need those rows whole. */
static void keep_whole_rows(const query_job *job, pk_read_options *options) {
    if (!options->keep) options->keep = "all";
    options->keep_origin = has_format(job->search.print.file, "las|laz");
}

/* --keep is for the points. --query-columns takes the place of both -c and --exclude. */
static pk_reader *open_queries(query_job *job, const pk_reader *points) {
    const settings *asked = &job->asked;
    pk_read_options options = job->run->read_options;
    options.keep = NULL;
    if (asked->query_format) options.format = asked->query_format;
    if (asked->query_columns) {
        options.columns = asked->query_columns;
        options.exclude = NULL;
    }
    if (job->search.print.appends) keep_whole_rows(job, &options);
    pk_reader *queries = open_with(job->run, asked->queries_path, &options);
    if (asked->query_columns || pk_reader_tree(points)) refuse_columns_of_tree(queries, &options);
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

static void agree_on_axes(query_job *job) {
    axis_names of_queries = name_axes_of(job->queries, pk_reader_shape(job->queries).dims);
    bool has_chosen = job->asked.query_columns || job->run->read_options.columns;
    job->query_axes = match_axes(&job->search.print.axes, &of_queries, has_chosen, "--query-columns");
    free((void *)of_queries.names);
}

static void open_readers(query_job *job) {
    run_state *run = job->run;
    const settings *asked = &job->asked;
    printer *print = &job->search.print;
    if (asked->self && print->appends) keep_whole_rows(job, &run->read_options);
    pk_reader *points =
        asked->self ? open_input(run, asked->points_path) : open_with(run, asked->points_path, &run->read_options);
    pk_table rows = pk_reader_table(points);
    if (asked->field == PAYLOAD && rows.origin.header && rows.column_count == 0)
        usage_error("each record has every field already, so say with --keep which of a neighbour's to add");
    job->search.input = points;
    print->axes = name_axes_of(points, pk_reader_shape(points).dims);
    job->queries = asked->self ? points : open_queries(job, points);
    if (!asked->self) agree_on_axes(job);

    const pk_tree_image *image = pk_reader_tree(points);
    print->stored_type = image ? image->points.type : pk_reader_shape(points).type;
    if (print->appends) open_appender(&print->appended, print->file, job->queries, job->query_axes);
    agree_on_precision(points, job->queries);
}

void open_inputs(query_job *job) {
    printer *print = &job->search.print;
    print->appends = has_format(print->file, "ply|las|laz") && job->asked.field != SUMMARY;
    refuse_on_ranks(job->run, print->appends && job->asked.self, "--self with results as PLY or LAS");
    if (job->run->rank == 0) open_readers(job);
    job->shape = told_shape(job->run, job->search.input);
    job->query_estimate = told_shape(job->run, job->queries).count;
    settle_period(job);
}

/* ---- The queries, along the points' axes ---- */

void read_queries(query_job *job) {
    job->batch = read_points(job->run, job->queries, job->search.plan.batch_queries);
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
    free(job->query_axes);
    free(job->reordered_batch.data);
}
