/* Groups of points that all lie on the device. DBSCAN is three searches: a count finds the core points, friends of
 * friends links those, and every other point asks for the nearest of them. */
#include "neighbourhood/groups/groups.h"

#include "core/memory.h"
#include "core/sort.h"
#include "kdtree/search/call.h"
#include "kdtree/search/paths.h"
#include "space/metric.h"

typedef struct {
    pk_context *context;
    pk_grouping_rules rules;
    pk_group_arrays arrays;
    int32_t count;
    pk_tree *tree; /* the latest, which is destroyed when the call ends */
} grouping;

/* ---- The rules ---- */

pk_status pk_take_grouping_rules(pk_context *context, const pk_points *shape, const pk_search_options *search,
                                 const pk_group_options *options, pk_grouping_rules *rules) {
    *rules = (pk_grouping_rules){PK_SEARCH_OPTIONS_INIT, PK_GROUP_OPTIONS_INIT};
    PK_TRY(pk_adopt(context, &rules->search, search));
    PK_TRY(pk_adopt(context, &rules->options, options));
    const pk_metric *metric = &rules->options.metric;
    PK_TRY(pk_check_metric(context, metric, shape->dims, rules->search.period));
    if (rules->options.min_points < 1 || rules->options.min_size < 1)
        return pk_fail(context, PK_BAD_ARGUMENT, "min_points and min_size must be at least 1");
    if (!(rules->search.radius >= 0))
        return pk_fail(context, PK_BAD_ARGUMENT, "the radius must be a number, at least 0");
    rules->search.radius = pk_chord_within(metric, pk_shape_of_directions(metric, shape).type, rules->search.radius);
    if (metric->kind != PK_EUCLIDEAN) rules->search.period = NULL;
    rules->search.k = 1;
    rules->search.self_from = -1;
    return PK_OK;
}

pk_status pk_build_for_grouping(pk_context *context, const pk_grouping_rules *rules, const pk_points *points,
                                pk_tree **tree) {
    pk_tree_options build = PK_TREE_OPTIONS_INIT;
    if (pk_needs_balanced_tree(&rules->search)) build.layout = PK_BALANCED;
    pk_tree_destroy(*tree);
    *tree = NULL;
    return pk_tree_build(context, points, &build, tree);
}

pk_search_options pk_helping_search(const pk_grouping_rules *rules) {
    pk_search_options search = PK_SEARCH_OPTIONS_INIT;
    search.radius = rules->search.radius;
    search.period = rules->search.period;
    return search;
}

/* ---- Passes ---- */

static pk_status make_pass(const grouping *run, pk_group_pass pass, int32_t items) {
    pk_context *context = run->context;
    return PK_ON_DEVICE(context, pk_pass_over_groups_cpu, pk_pass_over_groups_gpu)(context, &run->arrays, pass, items);
}

/* Makes the flagged points the chosen ones, in the order of their rows. */
static pk_status choose_flagged(grouping *run, int32_t *rows, int32_t *chosen) {
    pk_context *context = run->context;
    run->arrays.rows = rows;
    return PK_ON_DEVICE(context, pk_select_cpu, pk_select_gpu)(context, run->arrays.flags, run->count, rows, chosen);
}

static pk_status pack_flagged(grouping *run, int32_t *rows, pk_points *packed) {
    const pk_points *all = &run->arrays.points;
    int32_t chosen = 0;
    PK_TRY(choose_flagged(run, rows, &chosen));
    *packed = pk_packed_points(NULL, chosen, all->dims, all->type);
    run->arrays.packed = pk_scratch(run->context, (size_t)chosen, packed->stride);
    packed->data = run->arrays.packed;
    PK_TRY(run->context->status);
    return make_pass(run, PACK, chosen);
}

/* ---- DBSCAN ---- */

static pk_status flag_cores(grouping *run) {
    pk_search_options search = pk_helping_search(&run->rules);
    search.self_from = 0;
    run->arrays.min_points = run->rules.options.min_points;
    run->arrays.counts = run->arrays.labels; /* which are not needed yet */
    PK_TRY(pk_count_until(run->tree, &run->arrays.points, &search, run->arrays.min_points - 1, run->arrays.labels));
    return make_pass(run, FLAG_CORES, run->count);
}

/* Leaves a tree of the core points. They keep their order, so it breaks ties by row. */
static pk_status link_cores(grouping *run, int32_t *rows, int32_t *core_labels) {
    size_t mark = pk_scratch_mark(run->context);
    pk_points cores;
    PK_TRY(pack_flagged(run, rows, &cores));
    PK_TRY(pk_build_for_grouping(run->context, &run->rules, &cores, &run->tree));
    pk_scratch_rewind(run->context, mark);
    if (cores.count == 0) return PK_OK;
    PK_TRY(pk_tree_groups(run->tree, &run->rules.search, core_labels));
    return make_pass(run, LABEL_CORES, (int32_t)cores.count);
}

static pk_status attach_others(grouping *run, int32_t *rows) {
    pk_points others;
    PK_TRY(make_pass(run, FLAG_OTHERS, run->count));
    PK_TRY(pack_flagged(run, rows, &others));
    int32_t *nearest = PK_SCRATCH(run->context, int32_t, others.count);
    PK_TRY(run->context->status);
    pk_search_options search = pk_helping_search(&run->rules);
    PK_TRY(pk_tree_nearest(run->tree, &others, &search, nearest, NULL));
    run->arrays.nearest = nearest;
    return make_pass(run, LABEL_OTHERS, (int32_t)others.count);
}

static pk_status label_by_density(grouping *run) {
    pk_context *context = run->context;
    size_t mark = pk_scratch_mark(context);
    PK_TRY(flag_cores(run));
    int32_t *rows = PK_SCRATCH(context, int32_t, run->count);
    int32_t *core_labels = PK_SCRATCH(context, int32_t, run->count);
    PK_TRY(context->status);
    run->arrays.core_labels = core_labels;
    PK_TRY(link_cores(run, rows, core_labels));
    const char *linking_path = context->path;
    PK_TRY(attach_others(run, rows));
    context->path = linking_path;
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

/* ---- The call ---- */

/* Lists the first rows of the groups that are large enough. A group's place in that list is its number. */
static pk_status number_groups(grouping *run, int32_t *group_count) {
    pk_context *context = run->context;
    pk_group_arrays *arrays = &run->arrays;
    size_t bytes = (size_t)run->count * sizeof(int32_t);
    arrays->min_size = run->rules.options.min_size;
    arrays->sizes = pk_scratch(context, bytes, 1);
    arrays->first_rows = pk_scratch(context, bytes, 1);
    arrays->numbers = pk_scratch(context, bytes, 1);
    int32_t *rows = pk_scratch(context, bytes, 1);
    PK_TRY(context->status);
    PK_TRY(pk_fill(context, arrays->sizes, 0, bytes));
    PK_TRY(pk_fill(context, arrays->first_rows, 0xff, bytes));
    PK_TRY(pk_fill(context, arrays->numbers, 0xff, bytes));
    PK_TRY(make_pass(run, MEASURE_GROUPS, run->count));
    PK_TRY(make_pass(run, FLAG_FIRST_ROWS, run->count));
    PK_TRY(choose_flagged(run, rows, group_count));
    PK_TRY(make_pass(run, NUMBER_GROUPS, *group_count));
    return make_pass(run, RENUMBER, run->count);
}

static pk_status find_groups(grouping *run, int32_t *labels, int32_t *group_count) {
    pk_context *context = run->context;
    pk_group_arrays *arrays = &run->arrays;
    const pk_group_options *options = &run->rules.options;
    if (!labels) return pk_fail(context, PK_BAD_ARGUMENT, "the array of labels is NULL");
    arrays->labels = pk_result_array(context, labels, (size_t)run->count, sizeof *labels);
    arrays->flags = PK_SCRATCH(context, uint8_t, run->count);
    PK_TRY(context->status);
    PK_TRY(pk_stage_for_metric(context, &options->metric, &arrays->points));
    PK_TRY(pk_build_for_grouping(context, &run->rules, &arrays->points, &run->tree));
    PK_TRY(options->min_points > 1 ? label_by_density(run)
                                   : pk_tree_groups(run->tree, &run->rules.search, arrays->labels));
    pk_tree_destroy(run->tree);
    run->tree = NULL;
    int32_t groups = 0;
    if (options->min_points > 1 || options->min_size > 1 || group_count) PK_TRY(number_groups(run, &groups));
    if (group_count) *group_count = groups;
    return pk_deliver(context, labels, arrays->labels, (size_t)run->count * sizeof *labels);
}

pk_status pk_find_groups(pk_context *context, const pk_points *points, const pk_search_options *search,
                         const pk_group_options *options, int32_t *labels, int32_t *group_count) {
    grouping run = {.context = context};
    PK_TRY(pk_check_points(context, points, &run.arrays.points));
    PK_TRY(pk_take_grouping_rules(context, points, search, options, &run.rules));
    run.count = (int32_t)points->count;
    if (group_count) *group_count = 0;
    if (run.count == 0) return PK_OK;
    PK_TRY(pk_enter(context));
    pk_status status = find_groups(&run, labels, group_count);
    pk_tree_destroy(run.tree);
    return pk_leave(context, status);
}
