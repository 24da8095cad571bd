/* The help and the options of points-gen. */
#include "settings.h"

static const command TOOL = {
    .name = "points-gen",
    .purpose = "write random points",
    .operands = "KIND N",
    .summary = "Writes N random points, in single precision unless --precision says otherwise. KIND is one of\n"
               "  uniform     spread evenly in the unit cube\n"
               "  clustered   Gaussian clumps in that cube, whose widths span a factor of 100\n"
               "  scan        rolling ground seen from one laser scanner\n"
               "  mixture     unit Gaussians that overlap",
    .examples = "  points-gen uniform 1000 --dims 2 > points.txt\n"
                "  points-gen scan 1e7 -o ground.npy\n",
    .most_operands = 2};

static void take_operands(const run_state *run, settings *asked) {
    option_entry kind = {
        .argument = "uniform|clustered|scan|mixture", .target = &asked->options.distribution, .help = "KIND"};
    option_entry count = {.target = &asked->count, .help = "N", .most = 1e15};
    if (run->line.operand_count == 0) print_usage_and_exit(run);
    parse_choice(&kind, run->line.operands[0]);
    if (run->line.operand_count == 1) usage_error("N, the number of points, is missing");
    parse_int64(&count, run->line.operands[1]);
}

run_state *parse_settings(settings *asked, int count, char **arguments) {
    run_state *run = new_run(&TOOL);
    *asked = (settings){.options = PK_GENERATE_OPTIONS_INIT};
    const option_entry table[] = {
        {"dims", 0, "D", parse_int32, &asked->options.dims, "the number of dimensions (default 3)", 1, PK_MAX_DIMS},
        {"seed", 0, "S", parse_seed, &asked->options.seed,
         .help = "random seed (default 0); the clumps stay in the same places"},
        {"blobs", 0, "B", parse_int32, &asked->options.blobs,
         "the number of clumps in clustered and mixture (default 1000)", 1, INT32_MAX},
        {0}};
    start_run(run, table, count, arguments);
    take_operands(run, asked);
    asked->options.type = run->read_options.precision == PK_DOUBLE_PRECISION ? PK_DOUBLE : PK_FLOAT;
    return run;
}
