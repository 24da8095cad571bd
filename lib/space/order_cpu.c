/* Bounding boxes and Hilbert order on the CPU. */
#include "core/memory.h"
#include "space/curve.h"
#include "space/wide_curve.h"

/* Ordered integers, unlike floats, let a NaN through as an extreme. */
static void bound_rows(pk_points points, int64_t begin, int64_t end, real_bits *restrict low,
                       real_bits *restrict high) {
    for (int64_t row = begin; row < end; row++)
        for (int axis = 0; axis < points.dims; axis++) {
            real_bits value = to_ordered(own_coordinate(&points, row, axis));
            if (value < low[axis]) low[axis] = value;
            if (value > high[axis]) high[axis] = value;
        }
}

/* Each thread bounds its own share of the rows, and the shares' boxes are then merged into the first. */
static pk_status bound(pk_context *context, const pk_points *points, double *low, double *high) {
    int shares = pk_threads_for(context, points->count);
    size_t mark = pk_scratch_mark(context);
    size_t dims = (size_t)points->dims;
    real_bits *lows = PK_SCRATCH(context, real_bits, shares * dims);
    real_bits *highs = PK_SCRATCH(context, real_bits, shares * dims);
    PK_TRY(context->status);
    memset(lows, 0xff, shares * dims * sizeof *lows);
    memset(highs, 0, shares * dims * sizeof *highs);
#pragma omp parallel for num_threads(shares)
    for (int share = 0; share < shares; share++) {
        int64_t begin = points->count * share / shares;
        int64_t end = points->count * (share + 1) / shares;
        bound_rows(*points, begin, end, lows + share * dims, highs + share * dims);
    }
    for (size_t axis = 0; axis < dims; axis++) {
        for (int share = 1; share < shares; share++) {
            lows[axis] = PK_MIN(lows[axis], lows[share * dims + axis]);
            highs[axis] = PK_MAX(highs[axis], highs[share * dims + axis]);
        }
        low[axis] = from_ordered(lows[axis]);
        high[axis] = from_ordered(highs[axis]);
    }
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

static pk_status order(pk_context *context, const pk_points *points, const pk_region *region, int bits,
                       pk_pairs *pairs) {
    curve_frame frame = frame_of(region);
    uint8_t steps[CURVE_STEPS];
    list_curve_steps(steps);
#pragma omp parallel for num_threads(pk_threads_for(context, points->count))
    for (int64_t row = 0; row < points->count; row++) {
        store_key(pairs, row, curve_key(&frame, point_at(points, row), levels_for_bits(bits), steps));
        pairs->rows[row] = (int32_t)row;
    }
    return pk_sort_cpu(context, pairs, bits);
}

static pk_status order_wide(pk_context *context, const pk_points *points, const pk_wide_region *region, int bits,
                            pk_pairs *pairs) {
    wide_frame frame = wide_frame_of(region);
#pragma omp parallel for num_threads(pk_threads_for(context, points->count))
    for (int64_t row = 0; row < points->count; row++) {
        store_key(pairs, row, wide_curve_key(&frame, point_at(points, row), points->dims, bits));
        pairs->rows[row] = (int32_t)row;
    }
    return pk_sort_cpu(context, pairs, bits);
}

const pk_space_ops PK_TYPED(pk_space_cpu) = {bound, order, order_wide};
