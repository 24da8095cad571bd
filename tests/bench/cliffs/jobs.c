/* Times one setting of a job through pointkit.h, and says how much work that setting explains. */
#include <math.h>
#include <stdlib.h>

#include "cliffs.h"

enum { ITERATIONS = 5 };

/* What a query or point costs before it has any neighbour or centre, in neighbours or centres. */
enum { FIXED_WORK = 8 };

/* Keeping a neighbour, and putting it in order, takes as long as this many candidates. */
enum { NEIGHBOUR_WORK = 16 };

/* ---- Work ---- */

/* Each dimension doubles the cells around a place, and so the candidates in them, until those are all that there are.
 */
static double candidates(double wanted, int dims, double all) { return fmin(all, ldexp(wanted, dims)); }

/* Doubles take twice the bytes and twice the vector instructions. */
static double work_of_pair(const pk_points *points) {
    return fmax(points->dims, 3) * (double)pk_type_size(points->type);
}

/* An offset the short way round takes five operations in the place of two, or nine if whole turns must be counted
 * first, which about doubles a search. Within one period only the queries near a face pay for that: those whose cube of
 * candidates crosses one. In many dimensions they all do. */
static double work_of_period(int periods, double candidate_share, int dims) {
    if (periods != 1) return periods == 0 ? 1 : 2;
    double side = pow(candidate_share, 1.0 / dims);
    return 2 - pow(1 - side, dims);
}

/* ---- Searches ---- */

typedef struct {
    const setting *at;
    point_set points, queries;
    pk_tree *tree;
    pk_search_options options;
    double period[PK_MAX_DIMS];
    int64_t *starts; /* on the device, as the results are */
    int32_t *rows;   /* or counts, or labels */
    void *distances; /* or sums */
} search_job;

/* Of the ball that holds so many of the points, if they fill the unit cube evenly. */
static double radius_holding(double neighbours, const pk_points *points) {
    double unit_ball = pow(M_PI, points->dims / 2.0) / tgamma(points->dims / 2.0 + 1);
    return pow(neighbours / (double)points->count / unit_ball, 1.0 / points->dims);
}

static void prepare_search(search_job *job) {
    const setting *at = job->at;
    workload queries = at->points;
    queries.count = at->queries;
    job->points = make_points(at->points, 1);
    job->queries = at->self ? make_points(at->points, 1) : make_points(queries, 2);

    pk_tree_options build = PK_TREE_OPTIONS_INIT;
    build.layout = at->balanced ? PK_BALANCED : PK_SPATIAL;
    must(pk_tree_build(context, &job->points.device, &build, &job->tree));

    job->options = (pk_search_options)PK_SEARCH_OPTIONS_INIT;
    job->options.k = at->k;
    job->options.self_from = at->self ? 0 : -1;
    double side = at->periods ? 1.0 / at->periods : 1; /* of the box that the points then fill */
    if (at->neighbours > 0) job->options.radius = side * radius_holding(at->neighbours, &job->points.host);
    for (int axis = 0; axis < at->points.dims; axis++) job->period[axis] = side;
    if (at->periods) job->options.period = job->period;
}

/* Sets `starts`, and returns how many neighbours all the queries have. */
static int64_t count_answers(search_job *job) {
    size_t queries = (size_t)job->queries.host.count;
    job->starts = device_array(queries + 1, sizeof *job->starts);
    if (job->at->job == NEAREST) return (int64_t)queries * job->at->k;
    int64_t total = 0;
    must(pk_tree_starts(job->tree, &job->queries.device, &job->options, job->starts, &total));
    return total;
}

static pk_status run_search(const search_job *job) {
    const pk_points *queries = &job->queries.device;
    switch (job->at->job) {
    case COUNT: return pk_tree_count(job->tree, queries, &job->options, job->rows);
    case SUMS: return pk_tree_sum(job->tree, queries, &job->options, PK_DISTANCES, job->rows, job->distances, NULL);
    case LISTS: return pk_tree_within(job->tree, queries, &job->options, job->starts, job->rows, job->distances);
    case GROUPS: return pk_tree_groups(job->tree, &job->options, job->rows);
    default: return pk_tree_nearest(job->tree, queries, &job->options, job->rows, job->distances);
    }
}

static measurement measure_search(const setting *at, int runs) {
    search_job job = {.at = at};
    prepare_search(&job);
    const pk_points *points = &job.points.host;
    double queries = (double)job.queries.host.count;
    int64_t answers = count_answers(&job);
    size_t places = (size_t)(at->job == NEAREST || at->job == LISTS ? answers + 1 : job.queries.host.count);
    job.rows = device_array(places, sizeof *job.rows);
    job.distances = device_array(places, at->job == SUMS ? sizeof(double) : pk_type_size(points->type));

    double neighbours = (double)answers / queries;
    double measured = candidates(FIXED_WORK + neighbours, points->dims, (double)points->count);
    bool keeps_none = at->job == COUNT || at->job == GROUPS;
    double pairs = measured + (keeps_none ? 0 : NEIGHBOUR_WORK * neighbours);
    double wrapping = work_of_period(at->periods, measured / (double)points->count, points->dims);
    measurement best = {INFINITY, queries * pairs * work_of_pair(points) * wrapping, ""};
    for (int run = 0; run < runs; run++) {
        double start = now_ms();
        must(run_search(&job));
        best.ms = fmin(best.ms, now_ms() - start);
    }
    best.path = pk_last_path(context);

    pk_tree_destroy(job.tree);
    pk_release(context, job.rows);
    pk_release(context, job.distances);
    pk_release(context, job.starts);
    free_points(job.points);
    free_points(job.queries);
    return best;
}

/* ---- k-means ---- */

static measurement measure_kmeans(const setting *at, int runs) {
    point_set points = make_points(at->points, 1);
    size_t count = (size_t)points.host.count;
    double *weights = host_array(count, sizeof *weights);
    for (size_t row = 0; row < count; row++) weights[row] = 0.5 + (double)(row % 101) / 100;
    double *staged_weights = device_array(count, sizeof *weights);
    must(pk_copy(context, staged_weights, weights, count * sizeof *weights));
    pk_kmeans_options options = PK_KMEANS_OPTIONS_INIT;
    options.k = (int32_t)fmin(at->k, (double)count);
    options.init = PK_INIT_FIRST;
    options.max_iterations = ITERATIONS;
    options.tolerance = 0;
    options.weights = at->weighted ? staged_weights : NULL;
    options.cosine = at->cosine;
    pk_kmeans_result result = PK_KMEANS_RESULT_INIT;
    result.labels = device_array(count, sizeof *result.labels);

    double pairs = FIXED_WORK + options.k;
    measurement best = {INFINITY, (double)count * pairs * work_of_pair(&points.host), ""};
    for (int run = 0; run < runs; run++) {
        double start = now_ms();
        must(pk_kmeans(context, &points.device, &options, &result));
        best.ms = fmin(best.ms, now_ms() - start);
    }
    best.path = pk_last_path(context);

    pk_release(context, result.labels);
    pk_release(context, staged_weights);
    free(weights);
    free_points(points);
    return best;
}

measurement measure(const setting *at, int runs) {
    if (at->job == FLOCK) return measure_flock(at, runs);
    return at->job == KMEANS ? measure_kmeans(at, runs) : measure_search(at, runs);
}
