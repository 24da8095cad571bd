/* The CPU's table of search kernels. Each deals batches of queries out to the threads as they become free, because
 * queries differ widely in cost. */
#include <omp.h>

#include "core/memory.h"
#include "kdtree/search/gang/visitors.h"
#include "kdtree/search/kernels.h"
#include "kdtree/search/screen/screen.h"
#include "space/strips.h"

enum { BATCH = STRIP };       /* the queries that a thread takes at a time */
enum { FEWEST_IN_STRIP = 4 }; /* fewer queries than this are faster one by one */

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

static pk_status order_as_records(pk_context *context, const pk_spatial *tree, pk_pairs *pairs) {
#pragma omp parallel for num_threads(pk_threads_for(context, tree->count))
    for (int32_t leaf = 0; leaf < tree->leaves; leaf++)
        for (int32_t place = first_item_of(tree, leaf); place < end_of_points_under(tree, leaf); place++) {
            store_key(pairs, place, (uint64_t)leaf << (64 - leaf_bits(tree)));
            pairs->rows[place] = tag_of(record_at(tree, place));
        }
    return PK_OK;
}

/* ---- The general kernel ---- */

PK_VECTORISED static void answer_turns(const pk_search *search, int64_t first, int64_t end) {
    for (int64_t turn = first; turn < end; turn++) answer_in_turn(search, turn);
}

static pk_status run_general(pk_context *context, const pk_search *search) {
    int64_t count = search->queries.count;
#pragma omp parallel for num_threads(threads_for_queries(context, count)) schedule(dynamic)
    for (int64_t first = 0; first < count; first += BATCH) answer_turns(search, first, PK_MIN(first + BATCH, count));
    return PK_OK;
}

/* ---- The tuned kernel ---- */

static pk_status run_tuned(pk_context *context, const pk_search *search) {
    if (search->goal == COUNT_WITHIN) return PK_TYPED(pk_gang_count)(context, search);
    if (search->goal == SUM_WITHIN) return PK_TYPED(pk_gang_sum)(context, search);
    if (search->goal == LINK_FRIENDS) return PK_TYPED(pk_gang_groups)(context, search);
    if (search->goal == VISIT_LISTS) return PK_TYPED(pk_gang_lists)(context, search);
    if (search->goal == BIN_PAIRS) return PK_TYPED(pk_gang_pairs)(context, search);
    return PK_TYPED(pk_gang_nearest)(context, search);
}

/* ---- The tiled kernel ---- */

/* A strip of queries meets every point, with a query in each vector lane. Most points improve on no query's list,
 * and one vectorised test passes over those. Spare lanes have a negative bound, which nothing is within. */
PK_VECTORISED static void compare_all_pairs(const pk_search *search, int64_t first, int count, real *strip) {
    point_cloud cloud = cloud_of(search);
    shortlist best[STRIP];
    real distances2[STRIP], bounds[STRIP];
    load_strip(&search->queries, NULL, first, strip);
    for (int i = 0; i < STRIP; i++) bounds[i] = i < count ? (real)search->bound : -1;
    for (int i = 0; i < count; i++) best[i] = start_shortlist(search, first + i);
    for (int32_t place = 0; place < cloud.points.count; place++) {
        int any = 0;
        strip_distances(strip, point_at(&cloud.points, place), cloud.points.dims, distances2);
        for (int i = 0; i < STRIP; i++) any |= distances2[i] <= bounds[i];
        for (int i = 0; any && i < count; i++) {
            neighbour found = {distances2[i], row_in(&cloud, place)};
            if (found.distance2 <= bounds[i] && precedes(found, entry_at(&best[i], 0)) &&
                found.row != own_row_of(search, first + i))
                bounds[i] = admit(&best[i], found).distance2;
        }
    }
    for (int i = 0; i < count; i++) finish_shortlist(&best[i]);
}

static pk_status run_tiled(pk_context *context, const pk_search *search) {
    int64_t count = search->queries.count;
    int threads = threads_for_queries(context, count);
    size_t strip_size = (size_t)STRIP * (size_t)search->queries.dims;
    real *strips = PK_SCRATCH(context, real, (size_t)threads * strip_size);
    PK_TRY(context->status);
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (int64_t first = 0; first < count; first += STRIP) {
        int queries = (int)PK_MIN(STRIP, count - first);
        if (queries >= FEWEST_IN_STRIP)
            compare_all_pairs(search, first, queries, strips + (size_t)omp_get_thread_num() * strip_size);
        else
            answer_turns(search, first, first + queries);
    }
    return PK_OK;
}

/* ---- Friends of friends ---- */

static pk_status link_covered(pk_context *context, const pk_search *search) {
#pragma omp parallel for num_threads(pk_threads_for(context, search->spatial.count))
    for (int32_t node = 0; node <= search->spatial.root; node++) link_items_if_covered(search, node);
    return PK_OK;
}

const pk_search_ops PK_TYPED(pk_search_cpu) = {
    .kernels = {[GENERAL_KERNEL] = {run_general, INT32_MAX},
                [TUNED_KERNEL] = {run_tuned, INT32_MAX},
                [TILED_KERNEL] = {run_tiled, INT32_MAX},
                [SCREEN_KERNEL] = {PK_TYPED(pk_screen_search), INT32_MAX}},
    .order_by_leaf = order_by_leaf,
    .order_as_records = order_as_records,
    .link_covered = link_covered,
};
