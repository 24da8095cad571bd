/* The help and the options of points-filter. */
#include "settings.h"

#include <float.h>

static const command TOOL = {
    .name = "points-filter",
    .purpose = "drop outliers, thin out points, or choose rows by their values",
    .operands = "STEP... [POINTS]",
    .summary = "Filters the rows in steps, and writes those that remain with all their columns, in the input's order\n"
               "and format. The steps are --where, --outliers, --isolated and --voxel. They run in the order given.",
    .examples = "  points-filter --outliers 16,2 scan.ply -o clean.ply\n"
                "  points-filter --where classification!=7 --voxel 0.1 survey.laz -o thin.laz\n"
                "  points-filter --isolated 0.5,3 --mark ok table.csv\n",
    .most_operands = 1,
    .traits = READS_POINTS | COMPUTES};

static filter_step *add_step(const option_entry *option, const char *text) {
    settings *asked = option->target;
    if (asked->step_count == MOST_STEPS) usage_error("there can be at most %d steps", MOST_STEPS);
    filter_step *step = &asked->steps[asked->step_count++];
    *step = (filter_step){.option = option->name, .argument = text, .filter = PK_FILTER_OPTIONS_INIT};
    return step;
}

static void parse_where(const option_entry *option, const char *text) {
    filter_step *step = add_step(option, text);
    step->is_where = true;
    step->where = parse_condition(text);
}

/* Parses one of an option's numbers, with the option's name in any message. */
static void parse_part(const option_entry *option, option_parser *parse, void *target, double least_value,
                       double most_value, const char *text) {
    option_entry part = {.name = option->name, .target = target, .least = least_value, .most = most_value};
    parse(&part, text);
}

/* Copies the first of two numbers, and returns the second. */
static const char *split_pair(const option_entry *option, const char *text, char *first, size_t size) {
    const char *comma = cut_item(text, ',', first, size);
    if (!comma || !*comma)
        usage_error("--%s takes two numbers, %s, and not '%s'", option->name, option->argument, text);
    return comma + 1;
}

static void parse_outliers(const option_entry *option, const char *text) {
    pk_filter_options *filter = &add_step(option, text)->filter;
    char first[64];
    const char *second = split_pair(option, text, first, sizeof first);
    filter->rule = PK_OUTLIERS;
    parse_part(option, parse_int32, &filter->neighbours, 1, INT32_MAX, first);
    parse_part(option, parse_real, &filter->deviations, 0, DBL_MAX, second);
}

static void parse_isolated(const option_entry *option, const char *text) {
    pk_filter_options *filter = &add_step(option, text)->filter;
    char first[64];
    const char *second = split_pair(option, text, first, sizeof first);
    filter->rule = PK_ISOLATED;
    parse_part(option, parse_real, &filter->radius, 0, DBL_MAX, first);
    parse_part(option, parse_int32, &filter->neighbours, 0, INT32_MAX, second);
}

static void parse_voxel(const option_entry *option, const char *text) {
    pk_filter_options *filter = &add_step(option, text)->filter;
    filter->rule = PK_VOXELS;
    parse_part(option, parse_real, &filter->side, 0, DBL_MAX, text);
    if (filter->side == 0) usage_error("--voxel must be more than 0");
}

static void check_steps(settings *asked) {
    bool has_voxels = false;
    for (const filter_step *step = asked->steps; step < asked->steps + asked->step_count; step++) {
        asked->needs_all_points |= !step->is_where;
        has_voxels |= !step->is_where && step->filter.rule == PK_VOXELS;
    }
    if (asked->step_count == 0) usage_error("give at least one step: --where, --outliers, --isolated or --voxel");
    if (asked->centroids && !has_voxels) usage_error("--centroids needs --voxel");
    if (asked->invert && asked->mark) usage_error("give either --invert or --mark, not both");
    if (asked->mark && !*asked->mark) usage_error("--mark needs a name for its column");
}

run_state *parse_settings(settings *asked, int count, char **arguments) {
    run_state *run = new_run(&TOOL);
    const option_entry table[] = {
        {"where", 0, "COLUMN=VALUES", parse_where, asked,
         .help = "keep rows whose COLUMN has one of the values V,V... or lies in\nthe range A:B; COLUMN!=VALUES keeps "
                 "the other rows"},
        {"outliers", 0, "K,S", parse_outliers, asked,
         .help =
             "drop points whose mean distance to the K nearest is more\nthan S standard deviations above the average"},
        {"isolated", 0, "R,N", parse_isolated, asked, .help = "drop points with fewer than N others within distance R"},
        {"voxel", 0, "S", parse_voxel, asked,
         .help = "keep one point in each cube of side S: the nearest to its centre"},
        {"centroids", 0, NULL, parse_flag, &asked->centroids,
         .help = "with --voxel, move that point to the mean of its cube's points"},
        {"invert", 0, NULL, parse_flag, &asked->invert, .help = "write the dropped rows instead"},
        {"mark", 0, "NAME", parse_text, &asked->mark,
         .help = "drop nothing; add a column NAME that is 1 for the rows that pass"},
        {"period", 0, "L[,L...]", parse_period, &asked->period,
         "measure in a periodic box with these sides (default: the box that\nthe file records); 0 leaves a dimension "
         "open",
         0, DBL_MAX},
        metric_option(&asked->distance),
        sphere_option(&asked->distance),
        {0}};
    asked->distance = (metric_choice)METRIC_CHOICE_INIT;
    start_run(run, table, count, arguments);
    settle_metric(run, &asked->distance);
    check_steps(asked);
    return run;
}
