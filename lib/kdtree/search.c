/* Checks a search and chooses how to run it. */
#include <inttypes.h>

#include "core/memory.h"
#include "kdtree/tree.h"

/* Walking a balanced tree needs no preparation, but a spatial tree over the same points is several times faster and
 * no data can slow it much. So the walk is for a few queries, and gives way once it has cost as much as building one.
 */
enum { POINTS_PER_FEW_QUERY = 32, VISITS_PER_BUILT_POINT = 8 };

static pk_status search_spatial(pk_tree *tree, const pk_search *search) {
    pk_context *context = tree->context;
    const pk_search_ops *ops = PK_BACKEND(context, pk_search, tree->shape.type);
    const pk_spatial *spatial = &tree->spatial;
    pk_pairs order;
    if (spatial->leaf_keys) {
        PK_TRY(pk_order_points(context, &search->queries, &spatial->region, spatial->key_bits, &order));
    } else {
        PK_TRY(pk_scratch_pairs(context, search->queries.count, sizeof(uint32_t), &order));
        PK_TRY(ops->order_by_leaf(context, spatial, &search->queries, &order));
    }
    return ops->search_spatial(context, spatial, search, &order);
}

static pk_status add_spatial_tree(pk_tree *tree) {
    pk_context *context = tree->context;
    size_t mark = pk_scratch_mark(context);
    pk_points points = tree->shape;
    void *by_row = pk_scratch(context, (size_t)points.count, points.stride);
    PK_TRY(context->status);
    points.data = by_row;
    PK_TRY(PK_BACKEND(context, pk_balanced, points.type)->restore_order(context, &tree->balanced, by_row));
    PK_TRY(pk_build_spatial(tree, &points));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

static pk_status run_search(pk_tree *tree, const pk_search *search) {
    if (tree->spatial.records) return search_spatial(tree, search);
    int64_t points = tree->shape.count, queries = search->queries.count;
    bool gave_up = true;
    /* An empty tree of either layout is an empty balanced one. */
    if (points == 0 || queries <= points / POINTS_PER_FEW_QUERY) {
        PK_TRY(PK_BACKEND(tree->context, pk_search, tree->shape.type)
                   ->search_balanced(tree->context, &tree->balanced, search, VISITS_PER_BUILT_POINT * points / queries,
                                     &gave_up));
    }
    if (!gave_up) return PK_OK;
    PK_TRY(add_spatial_tree(tree));
    return search_spatial(tree, search);
}

static pk_status check_search(const pk_tree *tree, const pk_points *queries, const pk_search_options *options) {
    pk_context *context = tree->context;
    if (options->k < 1) return pk_fail(context, PK_BAD_ARGUMENT, "k must be at least 1, not %d", options->k);
    if (queries->count && tree->shape.dims && queries->dims != tree->shape.dims)
        return pk_fail(context, PK_BAD_INPUT, "the queries have %d dimensions, but the points have %d", queries->dims,
                       tree->shape.dims);
    if (options->self_from >= 0 && options->self_from > tree->shape.count - queries->count)
        return pk_fail(context, PK_BAD_ARGUMENT, "the queries go past the tree's %" PRId64 " rows", tree->shape.count);
    return PK_OK;
}

static pk_status nearest(pk_tree *tree, const pk_points *queries, const pk_search_options *given, int32_t *rows,
                         void *distances) {
    pk_context *context = tree->context;
    pk_search_options options = PK_SEARCH_OPTIONS_INIT;
    pk_search search;
    PK_TRY(pk_adopt(context, &options, given));
    PK_TRY(pk_check_points(context, queries, &search.queries));
    PK_TRY(check_search(tree, &search.queries, &options));
    if (queries->count == 0) return PK_OK;
    double low[PK_MAX_DIMS], high[PK_MAX_DIMS];
    PK_TRY(pk_stage_points(context, tree->shape.type, &search.queries));
    PK_TRY(pk_survey(context, &search.queries, "a query", low, high));
    size_t answers = (size_t)queries->count * (size_t)options.k, distance_size = pk_type_size(tree->shape.type);
    search.k = options.k, search.self_from = options.self_from < 0 ? -1 : (int32_t)options.self_from;
    search.rows = pk_result_array(context, rows, answers, sizeof *rows);
    search.distances = pk_result_array(context, distances, answers, distance_size);
    PK_TRY(context->status);
    PK_TRY(run_search(tree, &search));
    PK_TRY(pk_deliver(context, rows, search.rows, answers * sizeof *rows));
    return pk_deliver(context, distances, search.distances, answers * distance_size);
}

pk_status pk_tree_nearest(pk_tree *tree, const pk_points *queries, const pk_search_options *options, int32_t *rows,
                          void *distances) {
    PK_TRY(pk_enter(tree->context));
    return pk_leave(tree->context, nearest(tree, queries, options, rows, distances));
}
