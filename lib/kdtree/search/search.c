/* The public searches of a tree. Each checks its arguments, puts them on the device as a pk_search, has paths.c run
 * that, and delivers the results. */

#include <float.h>
#include <inttypes.h>

#include "core/memory.h"
#include "core/sort.h"
#include "kdtree/search/call.h"
#include "kdtree/search/paths.h"

/* Beyond this, a tolerance makes no difference, and its square could overflow. */
static const double LARGEST_EPS = 1e6;

/* For queries that count as lying in the tree's own period. */
static const double MOST_PERIODS_OFF_CENTRE = 0.55;

/* ---- The radius. These three work in the tree's precision, on values held as doubles. ---- */

static double rounded_to(pk_type type, double value) { return type == PK_FLOAT ? (float)value : value; }

static double root_in(pk_type type, double value) { return type == PK_FLOAT ? sqrtf((float)value) : sqrt(value); }

static double next_in(pk_type type, double value, double toward) {
    return type == PK_FLOAT ? nextafterf((float)value, (float)toward) : nextafter(value, toward);
}

double pk_squared_radius(double radius, pk_type type) {
    double limit = rounded_to(type, radius);
    double bound = rounded_to(type, limit * limit);
    if (isinf(bound)) return bound;
    while (root_in(type, bound) > limit) bound = next_in(type, bound, 0);
    while (root_in(type, next_in(type, bound, INFINITY)) <= limit) bound = next_in(type, bound, INFINITY);
    return bound;
}

/* ---- Arguments ---- */

static pk_status check_options(const pk_tree *tree, const pk_search_options *options) {
    pk_context *context = tree->context;
    if (options->k < 1) return pk_fail(context, PK_BAD_ARGUMENT, "k must be at least 1, not %d", options->k);
    if (!(options->radius >= 0)) return pk_fail(context, PK_BAD_ARGUMENT, "the radius must be a number, at least 0");
    if (!(options->eps >= 0)) return pk_fail(context, PK_BAD_ARGUMENT, "eps must be a number, at least 0");
    if ((unsigned)options->traversal > PK_CCT || (unsigned)options->candidates > PK_HEAP)
        return pk_fail(context, PK_BAD_ARGUMENT, "no such traversal or kind of candidates");
    if (options->traversal == PK_STACK_FREE && tree->options.layout != PK_BALANCED)
        return pk_fail(context, PK_BAD_ARGUMENT,
                       "the stack-free traversal needs a balanced tree, and this one is spatial");
    return PK_OK;
}

/* Leaves the search without a period if every dimension is open. */
static pk_status upload_period(const pk_tree *tree, const double *period, pk_search *search) {
    pk_context *context = tree->context;
    double typed[PK_MAX_DIMS] = {0};
    bool any = false;
    for (int axis = 0; period && axis < tree->shape.dims; axis++) {
        double length = rounded_to(tree->shape.type, period[axis]);
        if (!isfinite(length) || !(length > 0 || period[axis] == 0))
            return pk_fail(context, PK_BAD_ARGUMENT,
                           "a period must be 0, or a positive number that the tree's precision can hold");
        store_number(typed, tree->shape.type, (size_t)axis, length);
        any |= length > 0;
    }
    if (!any) return PK_OK;
    size_t bytes = (size_t)PK_MAX(tree->shape.dims, CURVE_DIMS) * pk_type_size(tree->shape.type);
    search->period = pk_scratch(context, bytes, 1);
    PK_TRY(context->status);
    return pk_transfer(context, (void *)search->period, typed, bytes);
}

/* An approximate search passes over a cell that is not 1 + eps times nearer than the worst neighbour so far. The factor
 * is for squared distances, and a little too large, to cover rounding. */
static double shrink_for(const pk_search_options *options) {
    if (!isinf(options->radius)) return 1;
    double stretch = 1 + fmin(options->eps, LARGEST_EPS);
    return fmin(1, 1.00001 / (stretch * stretch));
}

pk_status pk_take_options(const pk_tree *tree, const pk_search_options *given, pk_goal goal, pk_search_call *call) {
    pk_search_options options = PK_SEARCH_OPTIONS_INIT;
    PK_TRY(pk_adopt(tree->context, &options, given));
    PK_TRY(check_options(tree, &options));
    call->path = options.path;
    call->period = options.period;
    call->search = (pk_search){.goal = goal,
                               .traversal = options.traversal,
                               .candidates = options.candidates,
                               .k = options.k,
                               .longest = options.k,
                               .self_from = (int32_t)PK_MAX(PK_MIN(options.self_from, INT32_MAX), -1),
                               .enough = INT32_MAX,
                               .bound = pk_squared_radius(options.radius, tree->shape.type),
                               .shrink = shrink_for(&options)};
    PK_TRY(upload_period(tree, options.period, &call->search));
    if (!call->path && !pk_tolerance_pays(tree, &call->search)) call->search.shrink = 1;
    return PK_OK;
}

/* Notes how the queries' box, from low to high, lies among the periods around the tree's. */
static void place_in_periods(const pk_tree *tree, const double *period, const double *low, const double *high,
                             pk_search *search) {
    search->is_within_box = true;
    for (int axis = 0; axis < tree->shape.dims; axis++) {
        double length = rounded_to(tree->shape.type, period[axis]);
        if (length == 0) continue;
        double middle = (tree->low[axis] + tree->high[axis]) / 2;
        double off_centre = fmax(middle - low[axis], high[axis] - middle);
        if (off_centre > MOST_PERIODS_OFF_CENTRE * length) search->is_within_box = false;
        double longest = fmax(tree->high[axis] - low[axis], high[axis] - tree->low[axis]);
        bool has_reciprocal = length >= FLT_MIN; /* without one, turns cannot be counted */
        search->periods_apart = fmax(search->periods_apart, has_reciprocal ? longest / length : INFINITY);
    }
}

pk_status pk_take_queries(const pk_tree *tree, const pk_points *given, pk_search_call *call) {
    pk_context *context = tree->context;
    pk_search *search = &call->search;
    pk_points *queries = &search->queries;
    PK_TRY(pk_check_points(context, given, queries));
    if (queries->count == 0) return PK_OK;
    if (tree->shape.dims && queries->dims != tree->shape.dims)
        return pk_fail(context, PK_BAD_INPUT, "the queries have %d dimension%s, but the points have %d", queries->dims,
                       queries->dims == 1 ? "" : "s", tree->shape.dims);
    if (search->self_from >= 0 && search->self_from > tree->shape.count - queries->count)
        return pk_fail(context, PK_BAD_ARGUMENT, "the queries go past the tree's %" PRId64 " rows", tree->shape.count);
    double low[PK_MAX_DIMS], high[PK_MAX_DIMS];
    PK_TRY(pk_stage_points(context, tree->shape.type, queries));
    PK_TRY(pk_survey(context, queries, "a query", low, high));
    if (search->period) place_in_periods(tree, call->period, low, high, search);
    return PK_OK;
}

pk_status pk_take_starts(pk_context *context, const int64_t **starts, int64_t count, pk_list_extent *extent) {
    *starts = pk_stage_array(context, *starts, (size_t)count + 1, sizeof **starts);
    PK_TRY(context->status);
    PK_TRY(PK_ON_DEVICE(context, pk_measure_lists_cpu, pk_measure_lists_gpu)(context, *starts, count, extent));
    if (extent->first == 0 && extent->longest <= PK_MAX_POINTS) return PK_OK;
    return pk_fail(context, PK_BAD_ARGUMENT, "the starts must be a running total of counts, from 0");
}

/* ---- Lists of neighbours ---- */

/* Without `starts`, each query has k places. */
static pk_status list(pk_tree *tree, const pk_points *queries, const pk_search_options *options, const int64_t *starts,
                      int32_t *rows, void *distances) {
    pk_context *context = tree->context;
    pk_search_call call;
    pk_search *search = &call.search;
    PK_TRY(pk_take_options(tree, options, FIND_NEAREST, &call));
    PK_TRY(pk_take_queries(tree, queries, &call));
    if (queries->count == 0) return pk_check_path(tree, call.path, search);
    pk_list_extent extent = {0, queries->count * search->k, (uint64_t)search->k};
    if (starts) PK_TRY(pk_take_starts(context, &starts, queries->count, &extent));
    search->starts = starts;
    search->longest = (int32_t)extent.longest;
    size_t answers = (size_t)extent.last;

    size_t distance_size = pk_type_size(tree->shape.type);
    search->rows = pk_result_array(context, rows, answers, sizeof *rows);
    search->distances = pk_result_array(context, distances, answers, distance_size);
    PK_TRY(context->status);
    PK_TRY(pk_run_search(tree, call.path, search));
    PK_TRY(pk_deliver(context, rows, search->rows, answers * sizeof *rows));
    return pk_deliver(context, distances, search->distances, answers * distance_size);
}

pk_status pk_tree_nearest(pk_tree *tree, const pk_points *queries, const pk_search_options *options, int32_t *rows,
                          void *distances) {
    PK_TRY(pk_enter(tree->context));
    return pk_leave(tree->context, list(tree, queries, options, NULL, rows, distances));
}

pk_status pk_tree_within(pk_tree *tree, const pk_points *queries, const pk_search_options *options,
                         const int64_t *starts, int32_t *rows, void *distances) {
    PK_TRY(pk_enter(tree->context));
    pk_status status = starts ? list(tree, queries, options, starts, rows, distances)
                              : pk_fail(tree->context, PK_BAD_ARGUMENT, "the starts are NULL");
    return pk_leave(tree->context, status);
}

bool pk_can_visit_lists(const pk_tree *tree, const pk_search_options *options, const char *path) {
    pk_search search = {.goal = VISIT_LISTS, .traversal = options->traversal, .candidates = options->candidates};
    return pk_suits_tuned_walk(tree, path, &search);
}

pk_status pk_visit_lists(pk_tree *tree, const pk_points *queries, const pk_search_options *options,
                         const pk_list_visitor *visitor) {
    pk_search_call call;
    PK_TRY(pk_take_options(tree, options, VISIT_LISTS, &call));
    PK_TRY(pk_take_queries(tree, queries, &call));
    call.search.list_visitor = visitor;
    return pk_run_search(tree, PK_TUNED_PATH, &call.search);
}

/* ---- Counts ---- */

static pk_status count(pk_tree *tree, const pk_points *queries, const pk_search_options *options, int32_t enough,
                       int32_t *counts) {
    pk_search_call call;
    pk_search *search = &call.search;
    PK_TRY(pk_take_options(tree, options, COUNT_WITHIN, &call));
    PK_TRY(pk_take_queries(tree, queries, &call));
    if (queries->count == 0) return pk_check_path(tree, call.path, search);
    search->enough = enough;
    search->rows = pk_result_array(tree->context, counts, (size_t)queries->count, sizeof *counts);
    PK_TRY(tree->context->status);
    PK_TRY(pk_run_search(tree, call.path, search));
    return pk_deliver(tree->context, counts, search->rows, (size_t)queries->count * sizeof *counts);
}

pk_status pk_count_until(pk_tree *tree, const pk_points *queries, const pk_search_options *options, int32_t enough,
                         int32_t *counts) {
    PK_TRY(pk_enter(tree->context));
    return pk_leave(tree->context, count(tree, queries, options, enough, counts));
}

pk_status pk_tree_count(pk_tree *tree, const pk_points *queries, const pk_search_options *options, int32_t *counts) {
    return pk_count_until(tree, queries, options, INT32_MAX, counts);
}

static pk_status count_into_starts(pk_tree *tree, const pk_points *queries, const pk_search_options *options,
                                   int64_t *starts, int64_t *total) {
    pk_context *context = tree->context;
    pk_points checked;
    PK_TRY(pk_check_points(context, queries, &checked));
    size_t lists = (size_t)checked.count;
    int32_t *counts = PK_SCRATCH(context, int32_t, lists);
    PK_TRY(context->status);
    PK_TRY(pk_tree_count(tree, queries, options, counts));
    int64_t *made = pk_result_array(context, starts, lists + 1, sizeof *starts);
    PK_TRY(context->status);
    PK_TRY(PK_ON_DEVICE(context, pk_make_starts_cpu, pk_make_starts_gpu)(context, counts, checked.count, made));
    PK_TRY(pk_deliver(context, starts, made, (lists + 1) * sizeof *starts));
    return pk_deliver(context, total, made + lists, sizeof *total);
}

pk_status pk_tree_starts(pk_tree *tree, const pk_points *queries, const pk_search_options *options, int64_t *starts,
                         int64_t *total) {
    PK_TRY(pk_enter(tree->context));
    return pk_leave(tree->context, count_into_starts(tree, queries, options, starts, total));
}

/* ---- Sums of distances ---- */

pk_status pk_check_summand(pk_context *context, pk_summand summand) {
    if (summand == PK_DISTANCES || summand == PK_SQUARED_DISTANCES) return PK_OK;
    return pk_fail(context, PK_BAD_ARGUMENT, "the summand must be PK_DISTANCES or PK_SQUARED_DISTANCES");
}

/* The caller's arrays. */
typedef struct {
    int32_t *counts;
    void *sums; /* pk_sum if they stay open, and otherwise doubles */
    double *farthest;
    bool stay_open;
} sum_arrays;

static pk_status add_up(pk_tree *tree, const pk_points *queries, const pk_search_options *options, pk_summand summand,
                        sum_arrays wanted) {
    pk_context *context = tree->context;
    pk_search_call call;
    pk_search *search = &call.search;
    PK_TRY(pk_check_summand(context, summand));
    PK_TRY(pk_take_options(tree, options, SUM_WITHIN, &call));
    PK_TRY(pk_take_queries(tree, queries, &call));
    if (queries->count == 0) return pk_check_path(tree, call.path, search);

    size_t answers = (size_t)queries->count;
    size_t sum_size = wanted.stay_open ? sizeof(pk_sum) : sizeof(double);
    void *written = pk_result_array(context, wanted.sums, answers, sum_size);
    search->rows = pk_result_array(context, wanted.counts, answers, sizeof(int32_t));
    if (wanted.farthest) search->farthest = pk_result_array(context, wanted.farthest, answers, sizeof(double));
    PK_TRY(context->status);
    search->squares = summand == PK_SQUARED_DISTANCES;
    if (wanted.stay_open)
        search->open_sums = written;
    else
        search->distances = written;
    PK_TRY(pk_run_search(tree, call.path, search));
    PK_TRY(pk_deliver(context, wanted.counts, search->rows, answers * sizeof(int32_t)));
    PK_TRY(pk_deliver(context, wanted.farthest, search->farthest, answers * sizeof(double)));
    return pk_deliver(context, wanted.sums, written, answers * sum_size);
}

pk_status pk_tree_sum(pk_tree *tree, const pk_points *queries, const pk_search_options *options, pk_summand summand,
                      int32_t *counts, double *sums, double *farthest) {
    sum_arrays wanted = {counts, sums, farthest, .stay_open = false};
    PK_TRY(pk_enter(tree->context));
    return pk_leave(tree->context, add_up(tree, queries, options, summand, wanted));
}

pk_status pk_tree_open_sums(pk_tree *tree, const pk_points *queries, const pk_search_options *options,
                            pk_summand summand, int32_t *counts, pk_sum *sums, double *farthest) {
    sum_arrays wanted = {counts, sums, farthest, .stay_open = true};
    PK_TRY(pk_enter(tree->context));
    return pk_leave(tree->context, add_up(tree, queries, options, summand, wanted));
}
