/* The help and the options of kdtree-query. */
#include "settings.h"

#include <float.h>
#include <string.h>

static const command TOOL = {
    .name = "kdtree-query",
    .purpose = "find the neighbours of points",
    .operands = "TREE|POINTS [QUERIES]",
    .summary = "Writes a line for each query: 'row distance row distance ...', nearest first, equal distances by row.\n"
               "Rows count from 0. Given points instead of a tree, it builds one first.",
    .examples = "  kdtree-query tree -k 8 < queries.txt\n"
                "  kdtree-query points.npy --self -k 16 -o neighbours.npy\n"
                "  kdtree-query before.txt after.txt --summary\n"
                "  kdtree-query halo.npy --self -r 0.2 --period 100 --print group\n",
    .most_operands = 2,
    .traits = READS_POINTS | COMPUTES | SHARES_WORK};

static void take_operands(const run_state *run, settings *asked) {
    const command_line *line = &run->line;
    asked->points_path = operand_or_stdin(line, 0);
    if (asked->self) {
        if (asked->query_columns || asked->query_format)
            usage_error("with --self, the points are the queries, so say -c and --from for both");
        if (line->operand_count > 1)
            usage_error("with --self, the points are the queries, so '%s' is one file too many", line->operands[1]);
        return;
    }
    if (line->operand_count == 0) print_usage_and_exit(run);
    asked->queries_path = operand_or_stdin(line, 1);
    if (strcmp(asked->points_path, "-") == 0 && strcmp(asked->queries_path, "-") == 0)
        usage_error("the points and the queries cannot both be standard input");
}

static void take_field(run_state *run, settings *asked, bool summary) {
    if (summary && asked->field != PAIRS) usage_error("give either --summary or --print, not both");
    if (summary) asked->field = SUMMARY;
    asked->has_radius = option_given(&run->line, &asked->options.radius);
    asked->radius_alone = asked->has_radius && !option_given(&run->line, &asked->options.k) && !summary;
    if (asked->field == GROUP && !(asked->self && asked->radius_alone))
        usage_error("--print group needs --self and -r, and no -k");
    refuse_on_ranks(run, asked->field == GROUP, "--print group");
    refuse_on_ranks(run, asked->field == POINTS, "--print points");
    refuse_on_ranks(run, asked->field == PAYLOAD, "--print payload");
    if (asked->field == PAYLOAD && !run->read_options.keep) run->read_options.keep = "all";
}

run_state *parse_settings(settings *asked, int count, char **arguments) {
    run_state *run = new_run(&TOOL);
    *asked = (settings){.options = PK_SEARCH_OPTIONS_INIT, .field = PAIRS};
    bool summary = false;
    const option_entry table[] = {
        {NULL, 'k', "K", parse_int32, &asked->options.k, "the K nearest points (1); missing ones are '-1 inf'", 1,
         INT32_MAX},
        {"radius", 'r', "R", parse_real, &asked->options.radius,
         "alone: every point at distance R or less; with -k: a cut-off", 0, DBL_MAX},
        {"self", 0, NULL, parse_flag, &asked->self, .help = "the queries are the points, each leaving out its own row"},
        {"print", 0, PRINT_CHOICES, parse_choice, &asked->field,
         .help = "print that instead of pairs; group, with --self -r, is a\nfriends-of-friends label"},
        {"summary", 0, NULL, parse_flag, &summary,
         .help = "print only the count, mean, rms and max of the nearest distances"},
        {"keep", 0, "LIST|all", parse_text, &run->read_options.keep,
         .help = "the payload of plain points (all that is not a coordinate)"},
        {"query-columns", 0, "LIST", parse_text, &asked->query_columns, .help = "as -c, for the queries alone"},
        {"query-from", 0, "FORMAT", parse_text, &asked->query_format, .help = "as --from, for the queries alone"},
        {"period", 0, "L[,L...]", parse_period, &asked->period,
         "a periodic box (the file's); 0 leaves a dimension open", 0, DBL_MAX},
        {"eps", 0, "E", parse_real, &asked->options.eps, "allow each distance to be 1+E times the true one", 0,
         DBL_MAX},
        {"traversal", 0, "auto|stack|stack-free|cct", parse_choice, &asked->options.traversal,
         .help = "the answers are the same; cct tracks the closest corner"},
        {"candidates", 0, "auto|list|heap", parse_choice, &asked->options.candidates,
         .help = "how the best so far are kept"},
        {"path", 0, "NAME", parse_text, &asked->options.path,
         .help = "force the code path that the report calls NAME;\nthe answers are the same"},
        {0}};
    start_run(run, table, count, arguments);
    take_operands(run, asked);
    take_field(run, asked, summary);
    return run;
}
