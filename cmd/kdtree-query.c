#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "answers.h"

/* A batch holds about this many values, or one query's if that is more. */
enum { BATCH_VALUES = 1 << 25, MOST_BATCH_QUERIES = 1 << 22 };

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
    .traits = READS_POINTS};

typedef struct {
    pk_context *device;
    pk_tree *tree;
    pk_type type;
    pk_reader *queries;
    printer print;
    bool radius_alone;
    int64_t batch_answers, batch_queries, answered;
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

/* ---- Answering. Each of these gives false if nobody reads the output any more. ---- */

static pk_points part_of(const pk_points *queries, int64_t first, int64_t count) {
    pk_points part = *queries;
    part.data = count ? (const char *)queries->data + (size_t)first * queries->stride : NULL, part.count = count;
    return part;
}

static void begin_search(const search *run) {
    options.self_from = self ? run->answered : -1;
    begin_phase("search");
}

static bool list_neighbours(search *run, const pk_points *queries, const int64_t *starts) {
    size_t count = (size_t)(starts ? starts[queries->count] : queries->count * options.k);
    int32_t *rows = allocate(count, sizeof *rows);
    void *distances = allocate(count, pk_type_size(run->type));
    begin_search(run);
    check(starts ? pk_tree_within(run->tree, queries, &options, starts, rows, distances)
                 : pk_tree_nearest(run->tree, queries, &options, rows, distances),
          run->device, pk_reader_name(run->queries));
    begin_phase("write");
    bool open = print_answers(&run->print, &(answers){queries->count, options.k, starts, rows, distances, run->type});
    run->answered += queries->count;
    free(rows), free(distances);
    return open;
}

/* The counts tell how many queries' answers fit in a batch. */
static bool list_by_counts(search *run, const pk_points *queries, const int32_t *counts) {
    int64_t *starts = allocate((size_t)queries->count + 1, sizeof *starts), first = 0;
    bool open = true;
    do {
        int64_t taken = 0;
        for (; first + taken < queries->count && starts[taken] < run->batch_answers; taken++)
            starts[taken + 1] = starts[taken] + counts[first + taken];
        pk_points part = part_of(queries, first, taken);
        open = list_neighbours(run, &part, starts);
        first += taken;
    } while (open && first < queries->count);
    free(starts);
    return open;
}

static bool answer_within_radius(search *run, const pk_points *queries) {
    int32_t *counts = allocate((size_t)queries->count, sizeof *counts);
    begin_search(run);
    check(pk_tree_count(run->tree, queries, &options, counts), run->device, pk_reader_name(run->queries));
    begin_phase("write");
    bool open = field == COUNT ? print_column(&run->print, "count", PK_INT32, counts, queries->count)
                               : list_by_counts(run, queries, counts);
    if (field == COUNT) run->answered += queries->count;
    free(counts);
    return open;
}

static bool answer(search *run, const pk_points *queries) {
    int64_t first = 0;
    do {
        pk_points part = part_of(queries, first, least(queries->count - first, run->batch_queries));
        if (!(run->radius_alone ? answer_within_radius(run, &part) : list_neighbours(run, &part, NULL))) return false;
        first += part.count;
    } while (first < queries->count);
    return true;
}

static void print_friends(search *run, int64_t count) {
    int32_t *labels = allocate((size_t)count, sizeof *labels);
    begin_phase("search");
    check(pk_tree_groups(run->tree, &options, labels), run->device, NULL);
    begin_phase("write");
    print_column(&run->print, "group", PK_INT32, labels, count);
    run->answered = count;
    free(labels);
}

/* ---- Setting out ---- */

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

static void plan_batches(search *run, pk_reader *input) {
    run->print.payload = pk_reader_payload(input);
    if (field == PAYLOAD && run->print.payload.columns == 0)
        fail(EXIT_BAD_INPUT, "%s: there is no payload to print; kdtree-build --keep carries columns along",
             pk_reader_name(input));
    int64_t width = field == POINTS ? run->print.points.dims : field == PAYLOAD ? run->print.payload.columns : 0;
    run->radius_alone = option_given(&options.radius) && !option_given(&options.k) && field != SUMMARY;
    run->batch_answers = BATCH_VALUES / (width + 1);
    run->batch_queries = least(run->batch_answers / options.k + 1, MOST_BATCH_QUERIES);
}

static void make_tree(search *run, pk_reader *input, const pk_points *points) {
    pk_tree_options build = PK_TREE_OPTIONS_INIT;
    if (options.traversal == PK_STACK_FREE) build.layout = PK_BALANCED;
    begin_phase("build");
    check(pk_reader_tree(input) ? pk_tree_import(run->device, pk_reader_tree(input), &run->tree)
                                : pk_tree_build(run->device, points, &build, &run->tree),
          run->device, pk_reader_name(input));
}

int main(int count, char **arguments) {
    operands given = start_tool(&TOOL, count, arguments);
    check_usage(given);
    search run = {.print = {.field = field, .output = open_output()}};
    pk_reader *input =
        self ? open_input(operand_or_stdin(given, 0)) : open_with(operand_or_stdin(given, 0), &read_options);
    read_options.keep = NULL;
    run.queries = self ? input : open_input(operand_or_stdin(given, 1));
    run.type = agree_on_precision(input, run.queries);
    bool needs_row_order = !pk_reader_tree(input) || self || field == POINTS;
    pk_points points = run.print.points = needs_row_order ? read_points(input, -1) : pk_reader_tree(input)->points;
    set_period(points.dims);
    plan_batches(&run, input);
    pk_points queries = self ? points : read_points(run.queries, run.batch_queries);

    int64_t promised = self ? points.count : pk_reader_shape(run.queries).count;
    run.device = choose_device(core_seconds(&points, promised > queries.count ? promised : queries.count));
    make_tree(&run, input, &points);
    if (promised >= 0 && field != SUMMARY) pk_writer_expect(run.print.output, promised);
    if (field == GROUP)
        print_friends(&run, points.count);
    else
        while (answer(&run, &queries) && !self && (queries = read_points(run.queries, run.batch_queries)).count > 0)
            continue;
    if (field == SUMMARY) print_summary(&run.print);
    pk_tree_destroy(run.tree);

    report_problem(points.count, points.dims);
    report_integer("queries", run.answered);
    if (!run.radius_alone) report_integer("k", options.k);
    return finish_tool();
}
