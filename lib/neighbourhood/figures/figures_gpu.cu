/* Reducing lists on a GPU. A thread takes a query and goes through its list with the code that the CPU runs. A list is
 * contiguous, so the L1 cache serves all but its first loads. */
#include "core/launch.cuh"
#include "neighbourhood/figures/shapes.h"

PK_DEVICE int64_t query_of_thread(const pk_figure_batch &batch) {
    return batch.order ? batch.order[thread_index()] : thread_index();
}

/* Figures of distances and of values. Threads share nothing. */
static __global__ void reduce_each_list(pk_figure_batch batch) {
    if (thread_index() >= batch.queries.count) return;
    int64_t query = query_of_thread(batch);
    neighbour_list list = list_of(&batch, query);
    reduce_list(&batch, query, &list);
}

/* Figures of neighbourhoods. A thread keeps its moments and its eigenvectors in registers. It needs many, which is why
 * this kernel is apart from the first. */
static __global__ void __launch_bounds__(BLOCK) reduce_each_shape(pk_figure_batch batch) {
    if (thread_index() >= batch.queries.count) return;
    int64_t query = query_of_thread(batch);
    neighbour_list list = list_of(&batch, query);
    reduce_shape(&batch, query, &list, batch.points.type, batch.is_periodic);
}

pk_status pk_reduce_lists_gpu(pk_context *context, const pk_figure_batch *batch) {
    launch_shape shape = thread_per_item(batch->queries.count);
    if (batch->has_others) PK_TRY(launch(context, reduce_each_list, shape, *batch));
    return batch->has_shapes ? launch(context, reduce_each_shape, shape, *batch) : PK_OK;
}
