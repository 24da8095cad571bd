#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "searches.h"

static pk_search_options options = PK_SEARCH_OPTIONS_INIT;
static print_field field = PAIRS;
static bool self, summary;
static double period[PK_MAX_DIMS];
static int periods;

static void parse_period(const option_entry *option, const char *text) {
    periods = 0;
    for (const char *end = NULL; !end || *end; text = end + 1) {
        char number[64];
        end = cut_item(text, ',', number, sizeof number);
        if (periods == PK_MAX_DIMS || !end) usage_error("--period is too long");
        option_entry one = *option;
        one.target = &period[periods++];
        parse_real(&one, number);
    }
}

static const option_entry OPTIONS[] = {
    {NULL, 'k', "K", parse_int32, &options.k, "the K nearest points (1); missing ones are '-1 inf'", 1, INT32_MAX},
    {"radius", 'r', "R", parse_real, &options.radius, "alone: every point at distance R or less; with -k: a cut-off", 0,
     DBL_MAX},
    {"self", 0, NULL, parse_flag, &self, .help = "the queries are the points, each leaving out its own row"},
    {"print", 0, PRINT_CHOICES, parse_choice, &field,
     .help = "print that instead of pairs; group, with --self -r, is a\nfriends-of-friends label"},
    {"summary", 0, NULL, parse_flag, &summary,
     .help = "print only the count, mean, rms and max of the nearest distances"},
    {"keep", 0, "LIST|all", parse_text, &read_options.keep,
     .help = "the payload of plain points (all that is not a coordinate)"},
    {"period", 0, "L[,L...]", parse_period, period, "a periodic box; 0 leaves a dimension open", 0, DBL_MAX},
    {"eps", 0, "E", parse_real, &options.eps, "allow each distance to be 1+E times the true one", 0, DBL_MAX},
    {"traversal", 0, "auto|stack|stack-free|cct", parse_choice, &options.traversal,
     .help = "the answers are the same; cct tracks the closest corner"},
    {"candidates", 0, "auto|list|heap", parse_choice, &options.candidates, .help = "how the best so far are kept"},
    {0}};

static const command TOOL = {
    .name = "kdtree-query",
    .operands = "TREE|POINTS [QUERIES]",
    .summary = "Writes a line for each query: 'row distance row distance ...', nearest first, equal distances by row.\n"
               "Rows count from 0. Given points instead of a tree, it builds one first.",
    .examples = "  kdtree-query tree -k 8 < queries.txt\n"
                "  kdtree-query points.npy --self -k 16 -o neighbours.npy\n"
                "  kdtree-query before.txt after.txt --summary\n"
                "  kdtree-query halo.npy --self -r 0.2 --period 100 --print group\n",
    .options = OPTIONS,
    .most_operands = 2,
    .traits = READS_POINTS | COMPUTES};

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
    double per_query = fmin((1.1e-6 + 1.8e-7 * options.k) * pow(1.8, fmax(points->dims - 3, 0)),
                            5e-10 * (double)points->count * points->dims + 1e-7);
    return 4e-7 * (double)points->count + per_query * (double)queries;
}

static void check_usage(operands given) {
    if (given.count == 0 && !self) print_usage_and_exit(&TOOL);
    if (self && given.count > 1)
        usage_error("with --self, the points are the queries, so '%s' is one file too many", given.items[1]);
    if (!self && !strcmp(operand_or_stdin(given, 0), "-") && !strcmp(operand_or_stdin(given, 1), "-"))
        usage_error("the points and the queries cannot both be standard input");
    if (summary && field != PAIRS) usage_error("give either --summary or --print, not both");
    if (field == GROUP && (!self || !option_given(&options.radius) || option_given(&options.k)))
        usage_error("--print group needs --self and -r, and no -k");
    if (summary) field = SUMMARY;
    if (field == PAYLOAD && !read_options.keep) read_options.keep = "all";
}

/* One length serves every dimension. */
static void set_period(int dims) {
    if (periods > 1 && dims > 0 && periods != dims)
        usage_error("--period has %d lengths, but the points have %d dimension%s", periods, dims, dims == 1 ? "" : "s");
    for (int axis = 1; periods == 1 && axis < dims; axis++) period[axis] = period[0];
    options.period = periods ? period : NULL;
}

static printer make_printer(pk_writer *output, pk_reader *input, const pk_points *points) {
    printer print = {field, output, *points, pk_reader_payload(input), pk_reader_skipped(input), .summary = {0}};
    if (field == PAYLOAD && print.payload.columns == 0)
        fail(EXIT_BAD_INPUT, "%s: there is no payload to print; kdtree-build --keep carries columns along",
             pk_reader_name(input));
    return print;
}

/* The first batch of queries has been read. */
static void answer_all(search *run, pk_reader *queries, pk_points batch) {
    if (field == GROUP) answer_with_groups(run);
    while (field != GROUP && answer(run, &batch, pk_reader_skipped(queries)) && !self) {
        show_progress(pk_reader_progress(queries));
        batch = read_points(queries, run->batch_queries);
        if (!has_rows(queries, &batch)) break;
    }
    end_search(run);
    if (field == SUMMARY) print_summary(&run->print);
}

int main(int count, char **arguments) {
    operands given = start_tool(&TOOL, count, arguments);
    check_usage(given);
    pk_writer *output = open_output();
    pk_reader *input =
        self ? open_input(operand_or_stdin(given, 0)) : open_with(operand_or_stdin(given, 0), &read_options);
    read_options.keep = NULL;
    pk_reader *queries = self ? input : open_input(operand_or_stdin(given, 1));
    pk_type type = agree_on_precision(input, queries);
    pk_points points = pk_reader_shape(input);
    points.count = pk_reader_estimate(input);
    expect_work(core_seconds(&points, pk_reader_estimate(queries)));
    bool needs_row_order = !pk_reader_tree(input) || self || field == POINTS;
    points = needs_row_order ? read_points(input, -1) : pk_reader_tree(input)->points;
    set_period(points.dims);

    search run = {.options = options,
                  .self = self,
                  .type = type,
                  .input = input,
                  .queries_name = pk_reader_name(queries),
                  .radius_alone = option_given(&options.radius) && !option_given(&options.k) && field != SUMMARY,
                  .print = make_printer(output, input, &points)};
    plan_batches(&run);
    int64_t lines = self                      ? points.count + run.print.skipped.count
                    : pk_reader_tree(queries) ? -1
                                              : pk_reader_shape(queries).count;
    if (lines >= 0 && field != SUMMARY) pk_writer_expect(output, lines);
    pk_points batch = self ? points : read_points(queries, run.batch_queries);
    int64_t estimate = pk_reader_estimate(queries);
    begin_search(&run, choose_device(core_seconds(&points, estimate > batch.count ? estimate : batch.count)));
    answer_all(&run, queries, batch);

    report_problem(points.count, points.dims);
    report_integer("queries", run.answered);
    if (!run.radius_alone) report_integer("k", options.k);
    return finish_tool();
}
