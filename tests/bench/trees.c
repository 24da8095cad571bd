/* The benchmark's rows for trees: the time to build one, to search it, or both. */
#include <math.h>
#include <stdlib.h>

#include "bench.h"

enum { MILLION = 1000000, TEN_MILLION = 10 * MILLION, SAMPLE = 16 };

typedef struct {
    const char *name;
    workload points;
    pk_layout layout;
    pk_split split;
    int k; /* 0 times the build alone */
    bool self, with_build;
    pk_builder builder;
    pk_traversal traversal;
    int64_t queries; /* 0 means as many as points */
    bool periodic;
} tree_row;

static const tree_row ROWS[] = {
    {"build-balanced", {PK_UNIFORM, .count = TEN_MILLION}, .layout = PK_BALANCED},
    {"build-balanced-100k", {PK_UNIFORM, .count = 100000}, .layout = PK_BALANCED},
    {"build-widest", {PK_SCAN, .count = TEN_MILLION}, PK_BALANCED, .split = PK_WIDEST},
    {"build-double", {PK_UNIFORM, TEN_MILLION, .type = PK_DOUBLE}, .layout = PK_BALANCED},
    {"build-lean", {PK_UNIFORM, .count = TEN_MILLION}, PK_BALANCED, .builder = PK_LEAN},
    {"build-in-place", {PK_UNIFORM, .count = TEN_MILLION}, PK_BALANCED, .builder = PK_IN_PLACE},
    {"build-spatial", {PK_CLUSTERED, .count = TEN_MILLION}, .layout = PK_SPATIAL},
    {"knn1-uniform", {PK_UNIFORM, .count = TEN_MILLION}, PK_SPATIAL, .k = 1},
    {"knn1-clustered", {PK_CLUSTERED, .count = TEN_MILLION}, PK_SPATIAL, .k = 1},
    {"knn16-uniform", {PK_UNIFORM, .count = TEN_MILLION}, PK_SPATIAL, .k = 16},
    {"knn16-clustered", {PK_CLUSTERED, .count = TEN_MILLION}, PK_SPATIAL, .k = 16},
    {"knn16-scan", {PK_SCAN, .count = TEN_MILLION}, PK_SPATIAL, .k = 16},
    {"knn50-uniform", {PK_UNIFORM, .count = TEN_MILLION}, PK_SPATIAL, .k = 50},
    {"knn30-self", {PK_UNIFORM, .count = TEN_MILLION}, PK_SPATIAL, .k = 30, .self = true, .with_build = true},
    {"knn16-double", {PK_UNIFORM, TEN_MILLION, .type = PK_DOUBLE}, PK_SPATIAL, .k = 16},
    {"knn16-outlier", {PK_UNIFORM, TEN_MILLION, .blemish = WITH_OUTLIER}, PK_SPATIAL, .k = 16, .with_build = true},
    {"knn16-duplicates",
     {PK_UNIFORM, TEN_MILLION, .blemish = WITH_DUPLICATES},
     PK_SPATIAL,
     .k = 16,
     .with_build = true},
    {"knn1-stack-free", {PK_UNIFORM, .count = TEN_MILLION}, PK_BALANCED, .k = 1, .traversal = PK_STACK_FREE},
    {"knn16-cct", {PK_UNIFORM, .count = TEN_MILLION}, PK_BALANCED, .k = 16, .traversal = PK_CCT},
    {"knn16-periodic", {PK_UNIFORM, .count = TEN_MILLION}, PK_SPATIAL, .k = 16, .periodic = true},
    {"knn65", {PK_UNIFORM, .count = TEN_MILLION}, PK_SPATIAL, .k = 65},
    {"knn128", {PK_UNIFORM, .count = TEN_MILLION}, PK_SPATIAL, .k = 128},
    {"knn1000", {PK_UNIFORM, .count = TEN_MILLION}, PK_SPATIAL, .k = 1000, .queries = MILLION},
    {"knn50-double", {PK_UNIFORM, TEN_MILLION, .type = PK_DOUBLE}, PK_SPATIAL, .k = 50},
    {"knn16-4d", {PK_UNIFORM, TEN_MILLION, .dims = 4}, PK_SPATIAL, .k = 16},
    {"knn16-6d", {PK_UNIFORM, TEN_MILLION, .dims = 6}, PK_SPATIAL, .k = 16},
    {"knn10-8d", {PK_MIXTURE, MILLION, .dims = 8}, PK_SPATIAL, .k = 10},
    {"knn10-16d", {PK_MIXTURE, MILLION, .dims = 16}, PK_SPATIAL, .k = 10},
    {"knn10-32d", {PK_MIXTURE, MILLION, .dims = 32}, PK_SPATIAL, .k = 10},
    {"knn10-128d", {PK_MIXTURE, MILLION, .dims = 128}, PK_SPATIAL, .k = 10, .queries = MILLION / 10},
    {"knn10-768d", {PK_MIXTURE, MILLION, .dims = 768}, PK_SPATIAL, .k = 10, .queries = MILLION / 10},
    {"knn10-32d-uniform", {PK_UNIFORM, MILLION, .dims = 32}, PK_SPATIAL, .k = 10},
    {"knn10-64d-clumps",
     {PK_CLUSTERED, MILLION, .dims = 64, .blobs = 30},
     PK_SPATIAL,
     .k = 10,
     .queries = MILLION / 10},
};

typedef struct {
    const tree_row *row;
    point_set points, queries;
    pk_tree *tree;
    int k;
    int32_t *rows;
    void *distances;
} tree_job;

static void build(tree_job *job) {
    pk_tree_options options = PK_TREE_OPTIONS_INIT;
    options.layout = job->row->layout;
    options.split = job->row->split;
    options.builder = job->row->builder;
    pk_tree_destroy(job->tree);
    must(pk_tree_build(context, &job->points.device, &options, &job->tree));
}

static void search(tree_job *job) {
    pk_search_options options = PK_SEARCH_OPTIONS_INIT;
    options.k = job->k;
    options.traversal = job->row->traversal;
    options.period = job->row->periodic ? UNIT_PERIOD : NULL;
    options.self_from = job->row->self ? 0 : -1;
    must(pk_tree_nearest(job->tree, &job->queries.device, &options, job->rows, job->distances));
}

static void run(void *argument) {
    tree_job *job = argument;
    if (!job->tree || !job->row->k || job->row->with_build) build(job);
    if (job->row->k) search(job);
}

/* The answer rises, and exactly k points come no later than its last. */
static bool answer_is_right(const tree_job *job, int64_t query) {
    const pk_points *points = &job->points.host;
    const pk_points *queries = &job->queries.host;
    size_t k = (size_t)job->k;
    size_t size = pk_type_size(points->type);
    int32_t *rows = host_array(k, sizeof *rows);
    int32_t last_row = -1;
    pk_points distances = {host_array(k, size), job->k, 1, points->type, 0};
    must(pk_copy(context, rows, job->rows + (size_t)query * k, k * sizeof *rows));
    must(pk_copy(context, (void *)distances.data, (char *)job->distances + (size_t)query * k * size, k * size));
    bool right = true;
    double last = -1;
    for (int i = 0; i < job->k; i++) {
        right &= rows[i] >= 0 && rows[i] < points->count;
        if (!right) break;
        double distance2 = squared_distance_in(job->row->periodic, queries, query, points, rows[i]);
        right = distance2 > last || (distance2 == last && rows[i] > last_row);
        right &= value_at(&distances, i, 0) == (points->type == PK_FLOAT ? sqrtf((float)distance2) : sqrt(distance2));
        last = distance2;
        last_row = rows[i];
    }
    int64_t within = 0;
#pragma omp parallel for reduction(+ : within)
    for (int64_t row = 0; row < points->count; row++) {
        double distance2 = squared_distance_in(job->row->periodic, queries, query, points, row);
        within += !(job->row->self && row == query) && (distance2 < last || (distance2 == last && row <= last_row));
    }
    free(rows);
    free((void *)distances.data);
    return right && within == job->k;
}

/* A tree is checked by searching it with a few queries. */
static void bench_row(const tree_row *row) {
    workload queries = row->points;
    queries.blemish = AS_DRAWN;
    if (row->queries) queries.count = row->queries;
    if (!row->k) queries.count = 1000;
    tree_job job = {.row = row, .k = row->k ? row->k : 4};
    job.points = make_points(row->points, 1);
    job.queries = make_points(queries, row->self ? 1 : 2);
    size_t answers = (size_t)job.queries.host.count * (size_t)job.k;
    job.rows = device_array(answers, sizeof *job.rows);
    job.distances = device_array(answers, pk_type_size(queries.type));
    double ms = median_ms(run, &job);
    if (!row->k) search(&job);
    bool right = true;
    for (int i = 0; i < SAMPLE; i++) right &= answer_is_right(&job, (job.queries.host.count - 1) * i / (SAMPLE - 1));
    print_row(row->name, ms, right);
    pk_tree_destroy(job.tree);
    pk_release(context, job.rows);
    pk_release(context, job.distances);
    free_points(job.points);
    free_points(job.queries);
}

static void compare_builder(const char *variant, pk_builder builder) {
    comparison_name name;
    for (int64_t count = 10000; count <= TEN_MILLION; count *= 10) {
        if (!wants_comparison(&name, "builders", variant, shrunk(count))) continue;
        bench_row(&(tree_row){name.text, {PK_UNIFORM, .count = count}, PK_BALANCED, .builder = builder});
    }
}

static void compare_traversal(const char *variant, pk_traversal traversal) {
    comparison_name name;
    tree_row row = {name.text, {.count = MILLION}, PK_BALANCED, .traversal = traversal};
    for (row.k = 1; row.k <= 16; row.k *= 4) {
        row.points.distribution = PK_UNIFORM;
        if (wants_comparison(&name, "traversals-uniform", variant, row.k)) bench_row(&row);
        row.points.distribution = PK_CLUSTERED;
        if (wants_comparison(&name, "traversals-clustered", variant, row.k)) bench_row(&row);
    }
}

void bench_trees(void) {
    for (size_t i = 0; i < sizeof ROWS / sizeof *ROWS; i++)
        if (is_wanted(ROWS[i].name)) bench_row(&ROWS[i]);
    compare_builder("fast", PK_FAST);
    compare_builder("lean", PK_LEAN);
    compare_builder("in-place", PK_IN_PLACE);
    compare_traversal("stack", PK_STACK);
    compare_traversal("stack-free", PK_STACK_FREE);
    compare_traversal("cct", PK_CCT);
}
