#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tool.h"

static pk_kmeans_options options = PK_KMEANS_OPTIONS_INIT;
static const char *centres_path;

static const option_entry OPTIONS[] = {
    {NULL, 'k', "K", parse_int32, &options.k, "the number of clusters (3); the same as a first operand", 1,
     PK_MAX_POINTS},
    {"init", 0, "kmeans++|first", parse_choice, &options.init,
     .help = "start from greedy k-means++ (default), or the first K points"},
    {"seed", 0, "S", parse_seed, &options.seed, .help = "for the random starts (0)"},
    {"restarts", 0, "N", parse_int32, &options.restarts, "the best of N runs wins (1)", 1, INT32_MAX},
    {"max-iter", 0, "N", parse_int32, &options.max_iterations, "stop after N updates of the centres (300)", 0,
     INT32_MAX},
    {"tol", 0, "T", parse_real, &options.tolerance,
     "stop when the centres' mean squared shift is below T\n(default: 1e-8 of the error per point)", 0, DBL_MAX},
    {"centres", 0, "FILE", parse_text, &centres_path, .help = "write the centres, one a line (also --centers)"},
    {"centers", 0, "FILE", parse_text, &centres_path, .help = NULL},
    {0}};

static const option_entry K_OPERAND = {.target = &options.k, .help = "K", .least = 1, .most = PK_MAX_POINTS};

static const command TOOL = {
    .name = "kmeans",
    .operands = "[K] [POINTS]",
    .summary = "Clusters the points and writes one label a line. Labels are numbered by first appearance,\n"
               "except that starts given by --init first keep their order.",
    .examples = "  kmeans 4 < chainlink.data > labels.txt\n"
                "  kmeans 64 cloud.npy --restarts 5 --centres centres.txt -o labels.npy\n",
    .options = OPTIONS,
    .most_operands = 2,
    .traits = READS_POINTS};

/* A first operand that is a number is K. */
static const char *take_operands(operands given) {
    double number = 0;
    bool has_k = given.count == 2 || (given.count == 1 && pk_parse_number(given.items[0], &number) && isfinite(number));
    int32_t from_option = options.k;
    if (has_k) parse_int32(&K_OPERAND, given.items[0]);
    if (option_given(&options.k) && options.k != from_option)
        usage_error("K is given twice, as %d and as %d", from_option, options.k);
    return operand_or_stdin(given, has_k);
}

static double core_seconds(const pk_points *points) {
    double rounds = fmin(options.max_iterations, 100),
           centres_met = points->dims <= 3 ? fmin(options.k, 20) : options.k;
    double seeding = options.init == PK_INIT_FIRST ? 0 : options.k * (3 + log(options.k));
    return (double)points->count *
           (5e-8 + 1e-10 * points->dims * (seeding + rounds * centres_met) * fmax(options.restarts, 1));
}

static void write_results(pk_writer *labels, pk_writer *centres, const pk_points *points,
                          const pk_kmeans_result *result) {
    pk_column column = {"label", PK_INT32, result->labels, sizeof *result->labels};
    pk_records records = {sizeof records, points->count, &column, 1, 0, NULL};
    pk_points means = {result->centres, options.k, points->dims, points->type, 0};
    begin_phase("write");
    if (centres) written(centres, pk_write_points(centres, &means));
    pk_writer_expect(labels, points->count);
    written(labels, pk_write_records(labels, &records));
}

static void describe(const pk_points *points, const pk_kmeans_result *result) {
    int32_t filled = 0;
    for (int32_t c = 0; c < options.k; c++) filled += result->sizes[c] > 0;
    if (filled < options.k && result->sse == 0)
        note("only %d distinct point%s for %d clusters, so some are empty", filled, filled == 1 ? "" : "s", options.k);
    if (!result->converged)
        note("not converged after %d iteration%s; --max-iter allows more", result->iterations,
             result->iterations == 1 ? "" : "s");
    report_problem(points->count, points->dims);
    report_integer("k", options.k);
    report_real("sse", result->sse);
    report_integer("iterations", result->iterations);
    report_flag("converged", result->converged);
    report_list("sizes", result->sizes, options.k);
}

int main(int count, char **arguments) {
    const char *path = take_operands(start_tool(&TOOL, count, arguments));
    pk_writer *centres = centres_path ? open_side_output(centres_path) : NULL, *labels = open_output();
    pk_reader *input = open_input(path);
    pk_points points = read_points(input, -1);

    size_t clusters = (size_t)(options.k < points.count ? options.k : points.count); /* more than that is refused */
    pk_kmeans_result result = PK_KMEANS_RESULT_INIT;
    result.labels = allocate((size_t)points.count, sizeof *result.labels);
    result.centres = allocate(clusters, points.stride);
    result.sizes = allocate(clusters, sizeof *result.sizes);
    pk_context *device = choose_device(core_seconds(&points));
    begin_phase("cluster");
    check(pk_kmeans(device, &points, &options, &result), device, pk_reader_name(input));

    write_results(labels, centres, &points, &result);
    describe(&points, &result);
    free(result.labels), free(result.centres), free(result.sizes);
    return finish_tool();
}
