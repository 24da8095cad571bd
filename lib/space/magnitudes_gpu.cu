/* The sizes of coordinates on a GPU. */
#include "core/warp.cuh"
#include "space/magnitudes.h"

enum { BLOCKS_PER_MULTIPROCESSOR = 8 };

/* A thread keeps to one axis and strides through the rows, so a warp reads adjacent coordinates in any dimension. A
 * warp then pools what it has found. The grid just fills the card, so few warps meet at the totals. */
static __global__ void find_magnitudes(pk_points points, pk_magnitudes *found) {
    int64_t row_step = (int64_t)gridDim.x * BLOCK / points.dims; /* whole rows that the grid reads at once */
    int axis = (int)(thread_index() % points.dims);
    pk_magnitudes own = {0, 0};
#pragma unroll 8
    for (int64_t row = thread_index() / points.dims; row < points.count; row += row_step)
        add_magnitude(&own, coordinate_of(&points, row, axis));
    own = {warp_max(own.negated_least), warp_max(own.greatest)};
    if (lane_index() > 0) return;
    raise_to(&found->negated_least, own.negated_least);
    raise_to(&found->greatest, own.greatest);
}

pk_status pk_find_magnitudes_gpu(pk_context *context, const pk_points *points, pk_magnitudes *found) {
    pk_magnitudes *totals = PK_SCRATCH(context, pk_magnitudes, 1);
    PK_TRY(context->status);
    PK_TRY(pk_fill(context, totals, 0, sizeof *totals));
    launch_shape shape =
        filling_card(context, thread_per_item(points->count * points->dims), BLOCKS_PER_MULTIPROCESSOR);
    shape.blocks = PK_MAX(shape.blocks, divide_up(points->dims, BLOCK));
    PK_TRY(launch(context, find_magnitudes, shape, *points, totals));
    return pk_transfer(context, found, totals, sizeof *found);
}
