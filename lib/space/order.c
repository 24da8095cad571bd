/* The host's part in looking over points and ordering them: checking their bounds, and choosing the region that the
 * curve fills. */
#include "space/order.h"

#include <stdlib.h>

#include "core/memory.h"

enum {
    SAMPLE = 512,  /* points, from which the bulk is judged */
    TRIMMED = 4,   /* from either end of a full sample, as possible outliers */
    MANY_DIMS = 32 /* above which the sample is smaller */
};

pk_status pk_survey(pk_context *context, const pk_points *points, const char *what, double *low, double *high) {
    PK_TRY(PK_BACKEND(context, pk_space, points->type)->bound(context, points, low, high));
    double limit = pk_coordinate_limit(points->type, points->dims);
    for (int axis = 0; axis < points->dims; axis++) {
        /* Both tests are written so that a NaN fails them. */
        double extreme = fabs(low[axis]) <= limit ? high[axis] : low[axis];
        if (!(fabs(extreme) <= limit))
            return pk_fail(context, PK_BAD_INPUT, "coordinate %d of %s %s", axis + 1, what,
                           pk_coordinate_fault(extreme, points->type));
        /* Adding zero turns -0 into 0, whichever of them the device met first. */
        low[axis] += 0;
        high[axis] += 0;
    }
    return PK_OK;
}

/* The value that `rank` others exceed, once all are multiplied by the sign. */
static double near_extreme(const pk_points *sample, int axis, int rank, double sign) {
    double largest[TRIMMED + 1];
    for (int i = 0; i <= rank; i++) largest[i] = -INFINITY;
    for (int64_t row = 0; row < sample->count; row++) {
        double value = sign * coordinate_of(sample, row, axis);
        if (value <= largest[rank]) continue;
        int place = rank;
        for (; place > 0 && largest[place - 1] < value; place--) largest[place] = largest[place - 1];
        largest[place] = value;
    }
    return sign * largest[rank];
}

/* Trims the bounds to the sample's bulk, and its slack. If the bulk is a single point, they stay whole. */
static void trim_bounds(const pk_points *sample, double slack, double *low, double *high) {
    double bulk_low[PK_MAX_DIMS], bulk_high[PK_MAX_DIMS];
    int rank = (int)(sample->count * TRIMMED / SAMPLE);
    double side = 0;
    for (int axis = 0; axis < sample->dims; axis++) {
        bulk_low[axis] = near_extreme(sample, axis, rank, -1);
        bulk_high[axis] = near_extreme(sample, axis, rank, 1);
        side = fmax(side, bulk_high[axis] - bulk_low[axis]);
    }
    for (int axis = 0; axis < sample->dims && side > 0; axis++) {
        low[axis] = fmax(bulk_low[axis] - slack * side, low[axis]);
        high[axis] = fmin(bulk_high[axis] + slack * side, high[axis]);
    }
}

/* Copies the bounds to `bulk_low` and `bulk_high`, trimmed by a sample of evenly spaced rows. */
static pk_status bound_bulk(pk_context *context, const pk_points *points, const double *low, const double *high,
                            double slack, double *bulk_low, double *bulk_high) {
    int64_t wanted = points->dims > MANY_DIMS ? SAMPLE / TRIMMED : SAMPLE;
    size_t count = (size_t)PK_MIN(points->count, wanted);
    size_t step = (size_t)points->count / count;
    size_t point_bytes = (size_t)points->dims * pk_type_size(points->type);
    memcpy(bulk_low, low, (size_t)points->dims * sizeof *low);
    memcpy(bulk_high, high, (size_t)points->dims * sizeof *high);
    void *copy = pk_host_array(context, count, point_bytes);
    PK_TRY(context->status);
    pk_status status = context->ops->copy_rows(context, copy, points->data, step * points->stride, point_bytes, count);
    pk_points sample = pk_packed_points(copy, (int64_t)count, points->dims, points->type);
    if (status == PK_OK) trim_bounds(&sample, slack, bulk_low, bulk_high);
    free(copy);
    return status;
}

pk_status pk_bulk_region(pk_context *context, const pk_points *points, const double *low, const double *high,
                         double slack, pk_region *region) {
    double bulk_low[PK_MAX_DIMS], bulk_high[PK_MAX_DIMS];
    PK_TRY(bound_bulk(context, points, low, high, slack, bulk_low, bulk_high));
    *region = empty_region();
    for (int axis = 0; axis < points->dims; axis++) offer_axis(region, axis, bulk_low[axis], bulk_high[axis]);
    return PK_OK;
}

static pk_status take_pairs(pk_context *context, const pk_points *points, int bits, pk_pairs *pairs) {
    return pk_scratch_pairs(context, points->count, bits <= 32 ? 4 : 8, pairs);
}

pk_status pk_order_points(pk_context *context, const pk_points *points, const pk_region *region, int bits,
                          pk_pairs *pairs) {
    PK_TRY(take_pairs(context, points, bits, pairs));
    return PK_BACKEND(context, pk_space, points->type)->order(context, points, region, bits, pairs);
}

pk_status pk_order_bulk(pk_context *context, const pk_points *points, const double *low, const double *high,
                        double slack, int bits, pk_pairs *pairs) {
    if (points->dims <= CURVE_DIMS || points->dims > MOST_CURVE_DIMS) {
        pk_region region;
        PK_TRY(pk_bulk_region(context, points, low, high, slack, &region));
        if (bits > 16 || context->device == PK_CPU) return pk_order_points(context, points, &region, bits, pairs);
        PK_TRY(pk_scratch_pairs(context, points->count, sizeof(uint16_t), pairs));
        return PK_BACKEND(context, pk_space, points->type)->order(context, points, &region, bits, pairs);
    }
    pk_wide_region region = {{0}, {0}};
    PK_TRY(bound_bulk(context, points, low, high, slack, region.low, region.high));
    PK_TRY(take_pairs(context, points, bits, pairs));
    return PK_BACKEND(context, pk_space, points->type)->order_wide(context, points, &region, bits, pairs);
}
