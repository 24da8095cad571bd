/* Reducing lists on a GPU. A thread takes a query and goes through its list in order, as the CPU does, which is what
 * makes the sums the same. A list is contiguous, so the L1 cache serves all but its first loads. */
#include "core/launch.cuh"
#include "neighbourhood/figures/shapes.h"

/* Figures of distances and of values. Threads share nothing. */
static __global__ void reduce_each_list(pk_figure_batch batch) {
    if (thread_index() < batch.queries.count) reduce_list(&batch, thread_index());
}

static pk_status reduce_lists(pk_context *context, const pk_figure_batch *batch) {
    return launch(context, reduce_each_list, thread_per_item(batch->queries.count), *batch);
}

/* Figures of neighbourhoods. A thread keeps its moments and its eigenvectors in registers. */
static __global__ void __launch_bounds__(BLOCK) reduce_each_shape(pk_figure_batch batch) {
    if (thread_index() < batch.queries.count) reduce_shape(&batch, thread_index());
}

static pk_status reduce_shapes(pk_context *context, const pk_figure_batch *batch) {
    return launch(context, reduce_each_shape, thread_per_item(batch->queries.count), *batch);
}

const pk_figure_ops pk_figures_gpu = {reduce_lists, reduce_shapes};
