/* The steps of vectors.h on a GPU. */
#include "core/launch.cuh"
#include "kmeans/breathing/steps.h"

/* A warp takes an item, and a lane every 32nd axis, so that the warp's loads lie together. Warps share nothing. */
static __global__ void step_vectors(const __grid_constant__ pk_vector_work work, int32_t items) {
    int64_t item = thread_index() / DOT_LANES;
    if (item < items) take_vector_step(&work, (int32_t)item);
}

pk_status pk_take_vector_step_gpu(pk_context *context, const pk_vector_work *work, int32_t items) {
    return launch(context, step_vectors, thread_per_item((int64_t)items * DOT_LANES), *work, items);
}
