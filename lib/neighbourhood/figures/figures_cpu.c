/* Reducing lists on the CPU. Lists within a radius differ widely in length, so threads take runs as they become free.
 */
#include "neighbourhood/figures/shapes.h"

enum { QUERIES_AT_ONCE = 256, QUERIES_AHEAD = 2 };

PK_VECTORISED static void reduce_some_lists(const pk_figure_batch *batch, int64_t first, int64_t end) {
    for (int64_t query = first; query < end; query++) reduce_list(batch, query);
}

/* Neighbours lie anywhere in memory, so they are asked for while earlier queries' eigenvectors are worked out. */
PK_INLINE void prefetch_neighbours(const pk_figure_batch *batch, int64_t query) {
    enum { MOST_PREFETCHED = 32 };
    neighbour_list list = list_of(batch, query);
    for (int64_t place = list.first; place < PK_MIN(list.end, list.first + MOST_PREFETCHED); place++)
        __builtin_prefetch(point_address(&batch->points, batch->lists.rows[place]));
}

PK_VECTORISED static void reduce_some_shapes(const pk_figure_batch *batch, int64_t first, int64_t end) {
    for (int64_t query = first; query < end; query++) {
        if (query + QUERIES_AHEAD < end) prefetch_neighbours(batch, query + QUERIES_AHEAD);
        reduce_shape(batch, query);
    }
}

static pk_status reduce_in_runs(const pk_context *context, const pk_figure_batch *batch,
                                void (*reduce)(const pk_figure_batch *, int64_t, int64_t)) {
    int64_t count = batch->queries.count;
    int64_t places = batch->lists.starts ? batch->lists.starts[count] : count * batch->k;
    int threads = pk_threads_for(context, count + places);
    int64_t run = PK_MIN(divide_up(count, threads), QUERIES_AT_ONCE);
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (int64_t first = 0; first < count; first += run) reduce(batch, first, PK_MIN(first + run, count));
    return PK_OK;
}

static pk_status reduce_lists(pk_context *context, const pk_figure_batch *batch) {
    return reduce_in_runs(context, batch, reduce_some_lists);
}

static pk_status reduce_shapes(pk_context *context, const pk_figure_batch *batch) {
    return reduce_in_runs(context, batch, reduce_some_shapes);
}

const pk_figure_ops pk_figures_cpu = {reduce_lists, reduce_shapes};
