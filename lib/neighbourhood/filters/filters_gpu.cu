/* The filters' passes on a GPU. Unless a kernel says otherwise, a thread takes a row, and threads share nothing. */
#include "core/launch.cuh"
#include "neighbourhood/filters/spread.h"
#include "neighbourhood/filters/voxels.h"

enum { BLOCKS_PER_MULTIPROCESSOR = 4 };

/* A thread strides through the rows. The block then merges its threads' spreads in shared memory, half into half. */
static __global__ void __launch_bounds__(BLOCK)
    spread_by_block(const double *values, int64_t count, double centre, pk_spread *of_block) {
    __shared__ pk_spread of_thread[BLOCK];
    pk_spread own = empty_spread();
    for (int64_t row = thread_index(); row < count; row += (int64_t)gridDim.x * BLOCK)
        add_to_spread(&own, values[row], centre);
    for (int half = BLOCK / 2; half > 0; half /= 2) {
        if (threadIdx.x >= half && threadIdx.x < 2 * half) of_thread[threadIdx.x] = own;
        __syncthreads();
        if (threadIdx.x < half) merge_spreads(&own, &of_thread[threadIdx.x + half]);
    }
    if (threadIdx.x == 0) of_block[blockIdx.x] = own;
}

static pk_status find_spread(pk_context *context, const double *values, int64_t count, double centre,
                             pk_spread *spread) {
    launch_shape shape = filling_card(context, thread_per_item(count), BLOCKS_PER_MULTIPROCESSOR);
    pk_spread *of_block = PK_SCRATCH(context, pk_spread, shape.blocks);
    pk_spread *on_host = PK_HOST_SCRATCH(context, pk_spread, shape.blocks);
    PK_TRY(context->status);
    PK_TRY(launch(context, spread_by_block, shape, values, count, centre, of_block));
    PK_TRY(pk_transfer(context, on_host, of_block, shape.blocks * sizeof *of_block));
    *spread = empty_spread();
    for (int64_t block = 0; block < shape.blocks; block++) merge_spreads(spread, &on_host[block]);
    return PK_OK;
}

/* For outliers. */
static __global__ void mark_at_most(const double *values, int64_t count, double limit, uint8_t *kept) {
    if (thread_index() < count) kept[thread_index()] = values[thread_index()] <= limit;
}

static pk_status keep_at_most(pk_context *context, const double *values, int64_t count, double limit, uint8_t *kept) {
    return launch(context, mark_at_most, thread_per_item(count), values, count, limit, kept);
}

/* For isolated points. */
static __global__ void mark_at_least(const int32_t *counts, int64_t count, int32_t least, uint8_t *kept) {
    if (thread_index() < count) kept[thread_index()] = counts[thread_index()] >= least;
}

static pk_status keep_at_least(pk_context *context, const int32_t *counts, int64_t count, int32_t least,
                               uint8_t *kept) {
    return launch(context, mark_at_least, thread_per_item(count), counts, count, least, kept);
}

/* Threads meet only through the atomics of voxels.h. */
static __global__ void visit_voxels(pk_voxels voxels, pk_voxel_pass pass) {
    if (thread_index() < voxels.points.count) make_voxel_pass(&voxels, pass, (uint32_t)thread_index());
}

static pk_status pass_over_voxels(pk_context *context, const pk_voxels *voxels, pk_voxel_pass pass) {
    return launch(context, visit_voxels, thread_per_item(voxels->points.count), *voxels, pass);
}

const pk_filter_ops pk_filters_gpu = {find_spread, keep_at_most, keep_at_least, pass_over_voxels};
