/* The public calls for figures of neighbours. They stage the caller's arrays once, and then reduce batches of lists. */
#include "neighbourhood/figures/figures.h"

#include "core/memory.h"
#include "kdtree/search/call.h"
#include "space/metric.h"
#include "space/order.h"

/* The most places in a batch of lists. Its queries lie closer together the more there are, which makes the search
 * faster; but the CPU soon gains less by that than it waits for fresh pages. */
enum { MOST_GPU_PLACES = 1 << 28, MOST_CPU_PLACES = 1 << 25 };
/* What a search takes for each of its queries, beside their lists. */
enum { SEARCH_BYTES_PER_QUERY = 64 };
/* Within a radius, a CPU thread makes the lists of so many queries together, if they take no more than so many places.
 */
enum { LISTS_AT_ONCE = 16, CACHED_PLACES = 1 << 20 };
/* The neighbours of fewer queries stay in a GPU's cache in any order. */
enum { FEWEST_TO_ORDER = 1 << 15, ORDER_KEY_BITS = 24 };

typedef struct {
    pk_context *context;
    pk_search_options search;
    pk_figure_options options;
    pk_points queries;
    pk_figure *staged; /* in host memory: the options' figures, with their arrays on the device */
    bool needs_rows;
    pk_figure_batch batch;
} reduction;

/* ---- Setting up ---- */

static pk_status check_figure(reduction *run, const pk_figure *figure) {
    const char *fault = NULL;
    if (!figure->results) fault = "a figure's results are NULL";
    if (is_of_values(figure->kind) && !figure->values && run->options.points.count)
        fault = "a figure's values are NULL";
    if ((unsigned)figure->kind > PK_PLANE_DISTANCE) fault = "no such figure";
    if (fault) return pk_fail(run->context, PK_BAD_ARGUMENT, "%s", fault);
    run->batch.has_shapes |= is_of_shape(figure->kind);
    run->batch.has_others |= !is_of_shape(figure->kind);
    run->needs_rows |= is_of_shape(figure->kind) || is_of_values(figure->kind);
    if (figure->kind == PK_COMMONEST_VALUE) run->batch.ballots_per_place = BALLOTS_PER_PLACE;
    return PK_OK;
}

static pk_status stage_figures(reduction *run) {
    pk_context *context = run->context;
    size_t count = (size_t)run->options.figure_count;
    run->staged = PK_HOST_SCRATCH(context, pk_figure, count);
    pk_figure *on_device = PK_SCRATCH(context, pk_figure, count);
    PK_TRY(context->status);
    for (size_t i = 0; i < count; i++) {
        pk_figure figure = run->options.figures[i];
        PK_TRY(check_figure(run, &figure));
        if (is_of_values(figure.kind))
            figure.values = pk_stage_array(context, figure.values, (size_t)run->options.points.count, sizeof(double));
        figure.results = pk_result_array(context, figure.results, (size_t)run->queries.count, sizeof(double));
        PK_TRY(context->status);
        run->staged[i] = figure;
    }
    run->batch.figures = on_device;
    run->batch.figure_count = (int32_t)count;
    return pk_transfer(context, on_device, run->staged, count * sizeof *on_device);
}

static pk_status stage_space(reduction *run, pk_type type) {
    pk_context *context = run->context;
    pk_figure_batch *batch = &run->batch;
    PK_TRY(pk_check_points(context, &run->options.points, &batch->points));
    bool is_solid = run->queries.dims == SHAPE_DIMS && (batch->points.dims == SHAPE_DIMS || batch->points.count == 0);
    if (!is_solid || run->options.metric.kind != PK_EUCLIDEAN)
        return pk_fail(context, PK_BAD_ARGUMENT,
                       "the shape of a neighbourhood needs 3 dimensions and Euclidean distances");
    batch->includes_query = run->search.self_from >= 0;
    batch->has_viewpoint = run->options.viewpoint != NULL;
    for (int axis = 0; axis < SHAPE_DIMS; axis++) {
        double period = run->search.period ? run->search.period[axis] : 0;
        batch->period[axis] = type == PK_FLOAT ? (float)period : period; /* as the search has it */
        batch->is_periodic |= period != 0;
        batch->viewpoint[axis] = batch->has_viewpoint ? run->options.viewpoint[axis] : 0;
    }
    return pk_stage_points(context, type, &batch->points);
}

/* Leaves the rest undone if there are no queries. */
static pk_status start_reduction(reduction *run, const pk_points *queries, const pk_search_options *search,
                                 const pk_figure_options *options, pk_type type) {
    pk_context *context = run->context;
    run->search = (pk_search_options)PK_SEARCH_OPTIONS_INIT;
    run->options = (pk_figure_options)PK_FIGURE_OPTIONS_INIT;
    PK_TRY(pk_adopt(context, &run->search, search));
    PK_TRY(pk_adopt(context, &run->options, options));
    PK_TRY(pk_check_points(context, queries, &run->queries));
    if (run->options.figure_count < 1 || !run->options.figures || run->options.points.count < 0 || run->search.k < 1)
        return pk_fail(context, PK_BAD_ARGUMENT, "there must be a figure, a count of points, and a k of at least 1");
    PK_TRY(pk_check_metric(context, &run->options.metric, 0, NULL));
    if (run->queries.count == 0) return PK_OK;
    run->batch.k = run->search.k;
    run->batch.lists.type = type;
    PK_TRY(stage_figures(run));
    return run->batch.has_shapes ? stage_space(run, type) : PK_OK;
}

static pk_status deliver_figures(const reduction *run) {
    size_t bytes = (size_t)run->queries.count * sizeof(double);
    for (int i = 0; i < run->options.figure_count; i++)
        PK_TRY(pk_deliver(run->context, run->options.figures[i].results, run->staged[i].results, bytes));
    return PK_OK;
}

/* The batch has its lists and its queries. */
static pk_status reduce_batch(reduction *run, int64_t places) {
    pk_context *context = run->context;
    run->batch.ballots = PK_SCRATCH(context, int32_t, run->batch.ballots_per_place * places);
    PK_TRY(context->status);
    return PK_ON_DEVICE(context, pk_reduce_lists_cpu, pk_reduce_lists_gpu)(context, &run->batch);
}

/* ---- From the caller's lists ---- */

static pk_status reduce_given_lists(reduction *run, const pk_neighbour_lists *given) {
    pk_context *context = run->context;
    pk_neighbour_lists *lists = &run->batch.lists;
    int64_t count = run->queries.count;
    lists->starts = given->starts;
    pk_list_extent extent = {.last = count * run->search.k};
    if (lists->starts) PK_TRY(pk_take_starts(context, &lists->starts, count, &extent));
    int64_t places = extent.last;
    if (places > 0 && (!given->distances || (run->needs_rows && !given->rows)))
        return pk_fail(context, PK_BAD_ARGUMENT, "the lists lack the rows or the distances that these figures need");
    lists->distances = pk_stage_array(context, given->distances, (size_t)places, pk_type_size(given->type));
    if (run->needs_rows) lists->rows = pk_stage_array(context, given->rows, (size_t)places, sizeof *given->rows);
    PK_TRY(context->status);
    run->batch.queries = run->queries;
    if (run->batch.has_shapes) PK_TRY(pk_stage_points(context, given->type, &run->batch.queries));
    PK_TRY(reduce_batch(run, places));
    return deliver_figures(run);
}

pk_status pk_figures_of_lists(pk_context *context, const pk_neighbour_lists *lists, const pk_points *queries,
                              const pk_search_options *search, const pk_figure_options *options) {
    if (!lists || (lists->type != PK_FLOAT && lists->type != PK_DOUBLE))
        return pk_fail(context, PK_BAD_ARGUMENT, "the lists' distances must be PK_FLOAT or PK_DOUBLE");
    PK_TRY(pk_enter(context));
    reduction run = {.context = context};
    pk_status status = start_reduction(&run, queries, search, options, lists->type);
    if (status == PK_OK && run.queries.count) status = reduce_given_lists(&run, lists);
    return pk_leave(context, status);
}

/* ---- From a tree ---- */

static int64_t bytes_per_place(const reduction *run) {
    size_t ballots = (size_t)run->batch.ballots_per_place * sizeof(int32_t);
    return (int64_t)(sizeof(int32_t) + pk_type_size(run->batch.lists.type) + ballots);
}

/* What a batch's lists and its search may take together: half of the memory that is left. */
static int64_t bytes_at_once(const reduction *run) { return (int64_t)(pk_memory_left(run->context) / 2); }

static int64_t most_places(const reduction *run) {
    return run->context->device == PK_GPU ? MOST_GPU_PLACES : MOST_CPU_PLACES;
}

static int64_t bytes_of_batch(const reduction *run, int64_t queries, int64_t places) {
    return queries * SEARCH_BYTES_PER_QUERY + places * bytes_per_place(run);
}

/* Queries that are near each other share neighbours. Taken together, they fetch each one's coordinates or values from
 * memory once, instead of once for every list. */
static pk_status order_queries(reduction *run) {
    pk_context *context = run->context;
    const pk_points *queries = &run->batch.queries;
    run->batch.order = NULL;
    if (context->device == PK_CPU || !run->needs_rows || queries->count < FEWEST_TO_ORDER) return PK_OK;
    double low[PK_MAX_DIMS], high[PK_MAX_DIMS];
    pk_pairs order;
    PK_TRY(pk_survey(context, queries, "a query", low, high));
    PK_TRY(pk_order_bulk(context, queries, low, high, 0, ORDER_KEY_BITS, &order));
    run->batch.order = order.rows;
    return PK_OK;
}

/* `starts` is in host memory, or NULL for the k nearest. */
static pk_status search_and_reduce(reduction *run, pk_tree *tree, int64_t first, int64_t count, const int64_t *starts) {
    pk_context *context = run->context;
    pk_figure_batch *batch = &run->batch;
    pk_search_options search = run->search;
    if (search.self_from >= 0) search.self_from += first;
    batch->first_result = first;
    batch->queries = run->queries;
    batch->queries.data = point_address(&run->queries, first);
    batch->queries.count = count;

    size_t mark = pk_scratch_mark(context);
    int64_t places = starts ? starts[count] : count * search.k;
    pk_type type = batch->lists.type;
    int32_t *rows = PK_SCRATCH(context, int32_t, places);
    void *distances = pk_scratch(context, (size_t)places, pk_type_size(type));
    starts = pk_stage_array(context, starts, (size_t)count + 1, sizeof *starts);
    PK_TRY(context->status);
    PK_TRY(starts ? pk_tree_within(tree, &batch->queries, &search, starts, rows, distances)
                  : pk_tree_nearest(tree, &batch->queries, &search, rows, distances));
    PK_TRY(pk_measure_chords(context, &run->options.metric, type, distances, places));
    batch->lists = (pk_neighbour_lists){starts, rows, distances, type};
    PK_TRY(order_queries(run));
    PK_TRY(reduce_batch(run, places));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

/* With one more place than there are points, the last is always empty, so further ones would change nothing. */
static pk_status reduce_nearest(reduction *run, pk_tree *tree) {
    run->search.k = (int32_t)PK_MIN(run->search.k, tree->shape.count + 1);
    run->batch.k = run->search.k;
    int64_t total = run->queries.count;
    int64_t fitting =
        PK_MIN(bytes_at_once(run) / bytes_of_batch(run, 1, run->search.k), most_places(run) / run->search.k);
    int64_t batches = divide_up(total, fitting + 1);
    int64_t each = divide_up(total, batches);
    for (int64_t first = 0; first < total; first += each)
        PK_TRY(search_and_reduce(run, tree, first, PK_MIN(each, total - first), NULL));
    return PK_OK;
}

/* The counts tell how many queries' lists fit in a batch. */
static pk_status reduce_sorted_lists(reduction *run, pk_tree *tree, const int32_t *counts) {
    int64_t total = run->queries.count;
    int64_t *starts = PK_HOST_SCRATCH(run->context, int64_t, total + 1);
    PK_TRY(run->context->status);
    int64_t room = bytes_at_once(run);
    for (int64_t first = 0, taken = 0; first < total; first += taken) {
        for (taken = 0; first + taken < total; taken++) {
            starts[taken + 1] = starts[taken] + counts[first + taken];
            bool fits =
                starts[taken + 1] <= most_places(run) && bytes_of_batch(run, taken + 1, starts[taken + 1]) <= room;
            if (taken > 0 && !fits) break;
        }
        PK_TRY(search_and_reduce(run, tree, first, taken, starts));
    }
    return PK_OK;
}

/* The places that each CPU thread gets for its lists, or 0 if there is no memory for the longest on all of them. */
static int64_t room_on_each_thread(const reduction *run, const int32_t *counts) {
    int64_t longest = 1;
    for (int64_t query = 0; query < run->queries.count; query++) longest = PK_MAX(longest, counts[query]);
    int64_t affordable = bytes_at_once(run) / bytes_per_place(run) / run->context->threads;
    int64_t useful = PK_MIN(longest * LISTS_AT_ONCE, CACHED_PLACES);
    return longest > affordable ? 0 : PK_MAX(longest, PK_MIN(useful, affordable));
}

static pk_status reduce_within(reduction *run, pk_tree *tree) {
    pk_context *context = run->context;
    int32_t *counts = PK_HOST_SCRATCH(context, int32_t, run->queries.count);
    PK_TRY(context->status);
    PK_TRY(pk_tree_count(tree, &run->queries, &run->search, counts));
    for (int64_t query = 0; query < run->queries.count; query++)
        if (counts[query] < 0) return pk_fail(context, PK_BAD_ARGUMENT, "a query is not the point that self_from says");
    /* The count has shown which path suits the data. */
    int64_t room = pk_can_visit_lists(tree, &run->search, pk_last_path(context)) ? room_on_each_thread(run, counts) : 0;
    if (room == 0) return reduce_sorted_lists(run, tree, counts);
    run->batch.queries = run->queries;
    run->batch.ballots = PK_SCRATCH(context, int32_t, run->batch.ballots_per_place * room * context->threads);
    PK_TRY(context->status);
    return pk_reduce_during_walk(tree, &run->search, &run->options.metric, &run->batch, counts, room);
}

static pk_status reduce_from_tree(reduction *run, pk_tree *tree) {
    if (run->needs_rows && run->options.points.count != tree->shape.count)
        return pk_fail(run->context, PK_BAD_ARGUMENT, "these figures need the points that the tree was built from");
    PK_TRY(pk_stage_points(run->context, tree->shape.type, &run->queries));
    PK_TRY(run->options.within ? reduce_within(run, tree) : reduce_nearest(run, tree));
    return deliver_figures(run);
}

pk_status pk_tree_figures(pk_tree *tree, const pk_points *queries, const pk_search_options *search,
                          const pk_figure_options *options) {
    PK_TRY(pk_enter(tree->context));
    reduction run = {.context = tree->context};
    pk_status status = start_reduction(&run, queries, search, options, tree->shape.type);
    if (status == PK_OK && run.queries.count) status = reduce_from_tree(&run, tree);
    return pk_leave(tree->context, status);
}
