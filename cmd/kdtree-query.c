#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tool.h"

/* A batch holds this many answers, or one query's if that is more. */
enum { BATCH_ANSWERS = 1 << 25, MOST_BATCH_QUERIES = 1 << 22 };

static pk_search_options options = PK_SEARCH_OPTIONS_INIT;
static bool self;

static const option_entry OPTIONS[] = {
    {NULL, 'k', "K", parse_int32, &options.k, "the K nearest points (1); missing ones are '-1 inf'", 1, INT32_MAX},
    {"self", 0, NULL, parse_flag, &self, .help = "the queries are the points, each leaving out its own row"},
    {0}};

static const command TOOL = {
    .name = "kdtree-query",
    .operands = "TREE|POINTS [QUERIES]",
    .summary = "Writes a line for each query: 'row distance row distance ...', nearest first, equal distances by row.\n"
               "Rows count from 0. Given points instead of a tree, it builds one first.",
    .examples = "  kdtree-query tree -k 8 < queries.txt\n"
                "  kdtree-query points.npy --self -k 16 -o neighbours.npy\n",
    .options = OPTIONS,
    .most_operands = 2,
    .traits = READS_POINTS};

typedef struct {
    pk_context *device;
    pk_tree *tree;
    pk_type type;
    pk_reader *queries;
    pk_writer *output;
    int64_t per_batch, answered;
} search;

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

/* A tree file keeps its precision; between two point files the wider wins. */
static pk_type agree_on_precision(pk_reader *points, pk_reader *queries) {
    const pk_tree_image *image = pk_reader_tree(points);
    pk_type type = pk_reader_shape(points).type;
    if (image && type != image->points.type)
        usage_error("%s is a tree in %s precision; build it again to change that", pk_reader_name(points),
                    type == PK_FLOAT ? "double" : "single");
    if (!image && pk_reader_shape(queries).dims && pk_reader_shape(queries).type == PK_DOUBLE) type = PK_DOUBLE;
    pk_precision precision = type == PK_FLOAT ? PK_SINGLE_PRECISION : PK_DOUBLE_PRECISION;
    pk_reader_set_precision(points, precision), pk_reader_set_precision(queries, precision);
    return type;
}

static double core_seconds(const pk_points *points, int64_t queries) {
    double per_query = fmin((4e-7 + 6e-8 * options.k) * pow(1.8, fmax(points->dims - 3, 0)),
                            5e-10 * (double)points->count * points->dims + 1e-7);
    return 1e-7 * (double)points->count + per_query * (double)queries;
}

static void answer_batch(search *run, const pk_points *queries) {
    size_t answers = (size_t)queries->count * (size_t)options.k, size = pk_type_size(run->type);
    int32_t *rows = allocate(answers, sizeof *rows);
    void *distances = allocate(answers, size);
    options.self_from = self ? run->answered : -1;
    begin_phase("search");
    check(pk_tree_nearest(run->tree, queries, &options, rows, distances), run->device, pk_reader_name(run->queries));
    pk_column columns[] = {{"row", PK_INT32, rows, sizeof *rows}, {"distance", run->type, distances, size}};
    pk_records records = {sizeof records, queries->count, columns, 2, options.k};
    begin_phase("write");
    check(pk_write_records(run->output, &records), host, NULL);
    run->answered += queries->count;
    free(rows), free(distances);
}

static void answer(search *run, pk_points queries) {
    for (int64_t left = queries.count;;
         queries.data = (const char *)queries.data + (size_t)queries.count * queries.stride) {
        queries.count = least(left, run->per_batch);
        answer_batch(run, &queries);
        left -= queries.count;
        if (left == 0) return;
    }
}

int main(int count, char **arguments) {
    operands given = start_tool(&TOOL, count, arguments);
    const char *points_path = operand_or_stdin(given, 0), *queries_path = operand_or_stdin(given, 1);
    if (given.count == 0 && !self) print_usage_and_exit(&TOOL);
    if (self && given.count > 1)
        usage_error("with --self, the points are the queries, so '%s' is one file too many", queries_path);
    if (!self && !strcmp(points_path, "-") && !strcmp(queries_path, "-"))
        usage_error("the points and the queries cannot both be standard input");
    search run = {.output = open_output(), .per_batch = least(BATCH_ANSWERS / options.k + 1, MOST_BATCH_QUERIES)};
    pk_reader *input = open_input(points_path);
    run.queries = self ? input : open_input(queries_path);
    run.type = agree_on_precision(input, run.queries);
    const pk_tree_image *image = pk_reader_tree(input);
    pk_points points = image && !self ? image->points : read_points(input, -1);
    pk_points queries = self ? points : read_points(run.queries, run.per_batch);

    int64_t promised = pk_reader_shape(run.queries).count;
    run.device = choose_device(core_seconds(&points, promised > queries.count ? promised : queries.count));
    begin_phase("build");
    check(image ? pk_tree_import(run.device, image, &run.tree) : pk_tree_build(run.device, &points, NULL, &run.tree),
          run.device, pk_reader_name(input));
    if (self || promised >= 0) pk_writer_expect(run.output, self ? points.count : promised);
    do answer(&run, queries);
    while (!self && (queries = read_points(run.queries, run.per_batch)).count > 0);
    pk_tree_destroy(run.tree);

    report_problem(points.count, points.dims);
    report_integer("queries", run.answered);
    report_integer("k", options.k);
    return finish_tool();
}
