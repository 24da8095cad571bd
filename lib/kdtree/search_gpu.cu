/* Searches with a thread for each query, for whatever the warp search does not serve. */
#include "core/launch.cuh"
#include "kdtree/walk.h"
#include "kdtree/warp_search.h"

static __global__ void key_by_leaf(pk_spatial tree, pk_points queries, pk_pairs pairs) {
    int64_t row = thread_index();
    if (row >= queries.count) return;
    store_key(&pairs, row, (uint64_t)descend_to_leaf(&tree, point_at(&queries, row)) << (64 - leaf_bits(&tree)));
    pairs.rows[row] = (int32_t)row;
}

static pk_status order_by_leaf(pk_context *context, const pk_spatial *tree, const pk_points *queries, pk_pairs *pairs) {
    PK_TRY(launch(context, key_by_leaf, thread_per_item(queries->count), *tree, *queries, *pairs));
    return pk_sort_gpu(context, pairs, leaf_bits(tree));
}

static __global__ void answer_from_spatial(pk_spatial tree, pk_search search, const int32_t *order) {
    if (thread_index() >= search.queries.count) return;
    probe query = start_probe(&search, order[thread_index()]);
    walk_spatial(&tree, &query);
    finish_shortlist(&query.best);
}

static pk_status search_spatial(pk_context *context, const pk_spatial *tree, const pk_search *search,
                                const pk_pairs *order) {
    if (PK_TYPED(pk_warp_search_serves)(tree, search)) return PK_TYPED(pk_warp_search)(context, tree, search, order);
    return launch(context, answer_from_spatial, thread_per_item(order->count), *tree, *search, order->rows);
}

static __global__ void answer_from_balanced(pk_balanced tree, pk_search search, int64_t allowance, bool *gave_up) {
    if (thread_index() >= search.queries.count) return;
    probe query = start_probe(&search, thread_index());
    if (!walk_balanced(&tree, &query, allowance)) *gave_up = true;
    finish_shortlist(&query.best);
}

static pk_status search_balanced(pk_context *context, const pk_balanced *tree, const pk_search *search,
                                 int64_t allowance, bool *gave_up) {
    bool *failed = PK_SCRATCH(context, bool, 1);
    PK_TRY(context->status);
    PK_TRY(pk_fill(context, failed, 0, sizeof *failed));
    PK_TRY(launch(context, answer_from_balanced, thread_per_item(search->queries.count), *tree, *search, allowance,
                  failed));
    return pk_transfer(context, gave_up, failed, sizeof *failed);
}

const pk_search_ops PK_TYPED(pk_search_gpu) = {order_by_leaf, search_spatial, search_balanced};
