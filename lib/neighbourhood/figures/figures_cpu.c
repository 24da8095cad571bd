/* Reducing lists on the CPU: those of a batch, or each as the radius walk makes it. */
#include "kdtree/search/call.h"
#include "neighbourhood/figures/shapes.h"
#include "space/directions.h"

enum { QUERIES_AT_ONCE = 256, QUERIES_AHEAD = 2, MOST_PREFETCHED = 32 };

/* Each call becomes a copy of the loops over the neighbours, without any test of type or space in them. */
PK_VECTORISED static void reduce_query(const pk_figure_batch *batch, int64_t query, const neighbour_list *list) {
    if (batch->has_others) reduce_list(batch, query, list);
    if (!batch->has_shapes) return;
    if (batch->is_periodic)
        reduce_shape(batch, query, list, batch->points.type, true);
    else if (batch->points.type == PK_FLOAT)
        reduce_shape(batch, query, list, PK_FLOAT, false);
    else
        reduce_shape(batch, query, list, PK_DOUBLE, false);
}

/* ---- A batch ---- */

/* Neighbours lie anywhere in memory, so they are asked for while earlier queries' eigenvectors are worked out. */
static void prefetch_neighbours(const pk_figure_batch *batch, int64_t query) {
    neighbour_list list = list_of(batch, query);
    for (int32_t i = 0; list.rows && i < PK_MIN(list.count, MOST_PREFETCHED); i++)
        __builtin_prefetch(point_address(&batch->points, list.rows[i]));
}

static void reduce_run(const pk_figure_batch *batch, int64_t first, int64_t end) {
    for (int64_t query = first; query < end; query++) {
        if (batch->has_shapes && query + QUERIES_AHEAD < end) prefetch_neighbours(batch, query + QUERIES_AHEAD);
        neighbour_list list = list_of(batch, query);
        reduce_query(batch, query, &list);
    }
}

/* Lists within a radius differ widely in length, so threads take runs as they become free. */
pk_status pk_reduce_lists_cpu(pk_context *context, const pk_figure_batch *batch) {
    int64_t count = batch->queries.count;
    int64_t places = batch->lists.starts ? batch->lists.starts[count] : count * batch->k;
    int threads = pk_threads_for(context, count + places);
    int64_t run = PK_MIN(divide_up(count, threads), QUERIES_AT_ONCE);
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (int64_t first = 0; first < count; first += run) reduce_run(batch, first, PK_MIN(first + run, count));
    return PK_OK;
}

/* ---- During the walk ---- */

typedef struct {
    const pk_figure_batch *batch;
    const pk_metric *metric;
    const int32_t *counts;
    int64_t room;
} walk_reduction;

static void reduce_found(const void *user, int thread, int64_t query, const int32_t *rows, void *distances) {
    const walk_reduction *job = user;
    const pk_figure_batch *batch = job->batch;
    neighbour_list list = {rows, distances, batch->lists.type, job->counts[query], .is_within = true};
    list.ballots = batch->ballots + batch->ballots_per_place * job->room * thread;
    for (int32_t i = 0; job->metric->kind != PK_EUCLIDEAN && i < list.count; i++)
        measure_chord(job->metric, list.type, distances, i);
    reduce_query(batch, query, &list);
}

pk_status pk_reduce_during_walk(pk_tree *tree, const pk_search_options *search, const pk_metric *metric,
                                const pk_figure_batch *batch, const int32_t *counts, int64_t room) {
    walk_reduction job = {batch, metric, counts, room};
    return pk_visit_lists(tree, &batch->queries, search, &(pk_list_visitor){counts, room, reduce_found, &job});
}
