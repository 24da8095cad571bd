/* Bounding boxes and Hilbert order on the GPU. */
#include "core/launch.cuh"
#include "space/curve.h"
#include "space/wide_curve.h"

enum { KEYS_PER_THREAD = 4, THREADS_PER_MULTIPROCESSOR = 2048 };

/* Finds the least and greatest of each coordinate. A thread keeps to one axis and strides through the rows, so a warp
 * reads adjacent coordinates in any dimension. A block pools its threads' bounds in shared memory, and then makes only
 * one global update for each axis. The grid just fills the GPU, which keeps those updates few.
 *
 * Bounds are ordered integers, the low ones inverted, so that all of them start at zero and grow by atomic maximum. */
static __global__ void find_bounds(pk_points points, real_bits *bounds) {
    __shared__ real_bits of_block[BLOCK][2];
    int64_t row_step = (int64_t)gridDim.x * BLOCK / points.dims; /* whole rows that the grid reads at once */
    int64_t first = thread_index() / points.dims;
    int axis = (int)(thread_index() % points.dims);
    int slot = threadIdx.x % points.dims; /* the block's first thread with this axis */
    of_block[threadIdx.x][0] = of_block[threadIdx.x][1] = 0;
    __syncthreads();
    real_bits inverted_low = 0;
    real_bits high = 0;
    if (first >= row_step) first = points.count; /* the threads left over after the last whole row read nothing */
#pragma unroll 8
    for (int64_t row = first; row < points.count; row += row_step) {
        real_bits value = to_ordered(own_coordinate(&points, row, axis));
        inverted_low = max(inverted_low, ~value);
        high = max(high, value);
    }
    raise_to(&of_block[slot][0], inverted_low);
    raise_to(&of_block[slot][1], high);
    __syncthreads();
    if (threadIdx.x != slot) return;
    raise_to(&bounds[2 * axis], of_block[slot][0]);
    raise_to(&bounds[2 * axis + 1], of_block[slot][1]);
}

static pk_status bound(pk_context *context, const pk_points *points, double *low, double *high) {
    real_bits found[2 * PK_MAX_DIMS];
    real_bits *bounds = PK_SCRATCH(context, real_bits, 2 * points->dims);
    size_t bytes = 2 * points->dims * sizeof *bounds;
    PK_TRY(context->status);
    PK_TRY(pk_fill(context, bounds, 0, bytes));
    int64_t threads = PK_MIN(points->count * points->dims, THREADS_PER_MULTIPROCESSOR * context->gpu.multiprocessors);
    PK_TRY(launch(context, find_bounds, thread_per_item(PK_MAX(threads, points->dims)), *points, bounds));
    PK_TRY(pk_transfer(context, found, bounds, bytes));
    for (int axis = 0; axis < points->dims; axis++) {
        low[axis] = from_ordered(~found[2 * axis]);
        high[axis] = from_ordered(found[2 * axis + 1]);
    }
    return PK_OK;
}

/* Gives each point its Hilbert key and its row. A block first works out the curve's table in shared memory; a thread
 * then makes several keys, to spread that cost. They lie a block apart, so that a warp takes adjacent rows. */
static __global__ void make_keys(pk_points points, curve_frame frame, int levels, pk_pairs pairs) {
    int64_t first = (int64_t)blockIdx.x * BLOCK * KEYS_PER_THREAD + threadIdx.x;
    uint32_t positions[KEYS_PER_THREAD][CURVE_DIMS]; /* all loaded first, so that the waits overlap */
    PK_UNROLL
    for (int i = 0; i < KEYS_PER_THREAD; i++) {
        const real *point = point_at(&points, min(first + i * BLOCK, points.count - 1));
        for (int slot = 0; slot < CURVE_DIMS; slot++) positions[i][slot] = grid_position(&frame, point, slot);
    }
    const uint8_t *steps = shared_curve_steps();
    PK_UNROLL
    for (int i = 0; i < KEYS_PER_THREAD; i++) {
        int64_t row = first + i * BLOCK;
        if (row >= points.count) break;
        store_key(&pairs, row, key_of_position(positions[i], levels, steps));
        pairs.rows[row] = (int32_t)row;
    }
}

static pk_status order(pk_context *context, const pk_points *points, const pk_region *region, int bits,
                       pk_pairs *pairs) {
    PK_TRY(launch(context, make_keys, thread_per_item(divide_up(points->count, KEYS_PER_THREAD)), *points,
                  frame_of(region), levels_for_bits(bits), *pairs));
    return pk_sort_gpu(context, pairs, bits);
}

/* A thread gives one point its key along the wide curve, and its row. */
static __global__ void make_wide_keys(pk_points points, wide_frame frame, int bits, pk_pairs pairs) {
    int64_t row = thread_index();
    if (row >= points.count) return;
    store_key(&pairs, row, wide_curve_key(&frame, point_at(&points, row), points.dims, bits));
    pairs.rows[row] = (int32_t)row;
}

static pk_status order_wide(pk_context *context, const pk_points *points, const pk_wide_region *region, int bits,
                            pk_pairs *pairs) {
    PK_TRY(
        launch(context, make_wide_keys, thread_per_item(points->count), *points, wide_frame_of(region), bits, *pairs));
    return pk_sort_gpu(context, pairs, bits);
}

const pk_space_ops PK_TYPED(pk_space_gpu) = {bound, order, order_wide};
