/* The help and the options of kdtree-build. */
#include "settings.h"

static const command TOOL = {
    .name = "kdtree-build",
    .purpose = "put points in k-d tree order",
    .operands = "[POINTS]",
    .summary = "Builds a k-d tree that kdtree-query can search. As text, it has header lines that begin with '#',\n"
               "and then each point's coordinates and row, in tree order. -o FILE.kdt or --to kdt is binary.",
    .examples = "  kdtree-build < points.txt > tree\n"
                "  kdtree-build --layout spatial cloud.npy -o tree.kdt\n"
                "  kdtree-build --keep name,height trees.csv > tree\n",
    .most_operands = 1,
    .traits = READS_POINTS | COMPUTES};

static void check_usage(const command_line *line, const pk_tree_options *options) {
    bool is_spatial = options->layout == PK_SPATIAL;
    if (is_spatial && option_given(line, &options->split)) usage_error("--split is for --layout balanced");
    if (is_spatial && option_given(line, &options->builder)) usage_error("--builder is for --layout balanced");
    if (!is_spatial && option_given(line, &options->leaf)) usage_error("--leaf is for --layout spatial");
}

run_state *parse_settings(settings *asked, int count, char **arguments) {
    run_state *run = new_run(&TOOL);
    *asked = (settings){.options = PK_TREE_OPTIONS_INIT};
    asked->options.layout = PK_BALANCED;
    const option_entry table[] = {
        {"keep", 0, "LIST|all", parse_text, &run->read_options.keep,
         .help = "store these columns too, for kdtree-query --print payload"},
        {"layout", 0, "balanced|spatial", parse_choice, &asked->options.layout,
         .help = "balanced (default): node i has the children 2i+1 and 2i+2\n"
                 "spatial: cells are halved in space; it is faster to search"},
        {"split", 0, "cycle|widest", parse_choice, &asked->options.split,
         .help =
             "split a balanced tree along each dimension in turn (default),\nor along the widest side of each cell"},
        {"leaf", 0, "N", parse_int32, &asked->options.leaf, "the most points in a leaf of a spatial tree (default 64)",
         1, PK_MAX_LEAF},
        {"builder", 0, "fast|lean|in-place", parse_choice, &asked->options.builder,
         .help = "build a balanced tree fastest (default), with one extra integer\n"
                 "a point, or with no extra memory; the tree is the same"},
        {0}};
    start_run(run, table, count, arguments);
    check_usage(&run->line, &asked->options);
    asked->path = operand_or_stdin(&run->line, 0);
    return run;
}
