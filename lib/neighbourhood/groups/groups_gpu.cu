/* The passes of groups.c on a GPU. */
#include "core/launch.cuh"
#include "neighbourhood/groups/passes.h"

/* A thread takes an item. Threads meet only through the atomics of measure_group(). */
static __global__ void visit_items(pk_group_arrays arrays, pk_group_pass pass, int32_t items) {
    if (thread_index() < items) make_group_pass(&arrays, pass, (int32_t)thread_index());
}

pk_status pk_pass_over_groups_gpu(pk_context *context, const pk_group_arrays *arrays, pk_group_pass pass,
                                  int32_t items) {
    return launch(context, visit_items, thread_per_item(items), *arrays, pass, items);
}
