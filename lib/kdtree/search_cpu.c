#include "kdtree/walk.h"

enum { BATCH = 64 }; /* queries that a thread takes at a time */

static int threads_for_queries(const pk_context *context, int64_t queries) {
    return (int)PK_MIN((int64_t)context->threads, divide_up(queries, BATCH));
}

PK_VECTORISED static uint64_t leaf_key(const pk_spatial *tree, const real *query) {
    return (uint64_t)descend_to_leaf(tree, query) << (64 - leaf_bits(tree));
}

static pk_status order_by_leaf(pk_context *context, const pk_spatial *tree, const pk_points *queries, pk_pairs *pairs) {
#pragma omp parallel for num_threads(threads_for_queries(context, queries->count))
    for (int64_t row = 0; row < queries->count; row++) {
        store_key(pairs, row, leaf_key(tree, point_at(queries, row)));
        pairs->rows[row] = (int32_t)row;
    }
    return pk_sort_cpu(context, pairs, leaf_bits(tree));
}

/* The copy of the walk for three dimensions has them as constants, and is unrolled. */
PK_VECTORISED static void answer_from_spatial(const pk_spatial *tree, const pk_search *search, int32_t row) {
    probe query = start_probe(search, row);
    if (tree->dims <= FEW_DIMS) {
        pk_spatial few = *tree;
        real padded[FEW_DIMS];
        few.dims = FEW_DIMS, few.width = FEW_WIDTH;
        load_padded(&search->queries, row, padded);
        query.at = padded;
        walk_spatial(&few, &query);
    } else {
        walk_spatial(tree, &query);
    }
    finish_shortlist(&query.best);
}

static pk_status search_spatial(pk_context *context, const pk_spatial *tree, const pk_search *search,
                                const pk_pairs *order) {
#pragma omp parallel for num_threads(threads_for_queries(context, order->count)) schedule(dynamic, BATCH)
    for (int64_t i = 0; i < order->count; i++) answer_from_spatial(tree, search, order->rows[i]);
    return PK_OK;
}

PK_VECTORISED static bool answer_from_balanced(const pk_balanced *tree, const pk_search *search, int64_t row,
                                               int64_t allowance) {
    probe query = start_probe(search, row);
    bool finished = walk_balanced(tree, &query, allowance);
    finish_shortlist(&query.best);
    return finished;
}

static pk_status search_balanced(pk_context *context, const pk_balanced *tree, const pk_search *search,
                                 int64_t allowance, bool *gave_up) {
    bool failed = false;
#pragma omp parallel for num_threads(threads_for_queries(context, search->queries.count)) schedule(dynamic, BATCH)     \
    reduction(||                                                                                                       \
              : failed)
    for (int64_t row = 0; row < search->queries.count; row++)
        failed = failed || !answer_from_balanced(tree, search, row, allowance);
    *gave_up = failed;
    return PK_OK;
}

const pk_search_ops PK_TYPED(pk_search_cpu) = {order_by_leaf, search_spatial, search_balanced};
