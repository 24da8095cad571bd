/* Checks the caller's points, and brings them to the device in the working precision. */
#include "core/points.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"

/* Two points within this limit differ by at most twice it on each axis, so their squared distance stays in range. */
double pk_coordinate_limit(pk_type type, int dims) {
    int exponent = type == PK_FLOAT ? FLOAT_DISTANCE_EXPONENT : DOUBLE_DISTANCE_EXPONENT;
    return sqrt(ldexp(1, exponent - 1) / PK_MAX(dims, 1)) / 2;
}

const char *pk_coordinate_fault(double value, pk_type type) {
    if (!isfinite(value)) return "is not a finite number";
    return type == PK_FLOAT ? "is so large that squared distances would overflow in single precision"
                            : "is so large that squared distances would overflow";
}

pk_points pk_packed_points(const void *data, int64_t count, int dims, pk_type type) {
    return (pk_points){data, count, dims, type, (size_t)dims * pk_type_size(type)};
}

/* Only an empty set may have no dimensions. */
static pk_status check_dims(pk_context *context, int dims, int64_t count) {
    int least = count > 0 ? 1 : 0;
    if (dims >= least && dims <= PK_MAX_DIMS) return PK_OK;
    return pk_fail(context, PK_BAD_INPUT, "%d dimensions; there must be 1 to %d", dims, PK_MAX_DIMS);
}

pk_status pk_check_points(pk_context *context, const pk_points *given, pk_points *checked) {
    if (!given) return pk_fail(context, PK_BAD_ARGUMENT, "the points are NULL");
    if (given->type != PK_FLOAT && given->type != PK_DOUBLE && given->type != PK_INT32)
        return pk_fail(context, PK_BAD_ARGUMENT, "the points' type must be PK_FLOAT, PK_DOUBLE or PK_INT32");
    if (given->count < 0 || given->count > PK_MAX_POINTS)
        return pk_fail(context, PK_BAD_INPUT, "%" PRId64 " points; the limit is %d", given->count, PK_MAX_POINTS);
    PK_TRY(check_dims(context, given->dims, given->count));
    if (given->count > 0 && !given->data) return pk_fail(context, PK_BAD_ARGUMENT, "the points' data is NULL");
    size_t size = pk_type_size(given->type);
    size_t packed = (size_t)given->dims * size;
    if (given->stride && given->stride < packed)
        return pk_fail(context, PK_BAD_ARGUMENT, "the stride, %zu bytes, is less than one point", given->stride);
    if (given->stride % size || (uintptr_t)given->data % size)
        return pk_fail(context, PK_BAD_ARGUMENT, "the points' address and stride must be multiples of %zu", size);
    *checked = *given;
    if (!checked->stride) checked->stride = packed;
    return PK_OK;
}

pk_status pk_check_feed(pk_context *context, const pk_feed *given, pk_feed *checked) {
    PK_TRY(pk_adopt(context, checked, given));
    if (!checked->fetch || checked->count < 0 || (checked->type != PK_FLOAT && checked->type != PK_DOUBLE))
        return pk_fail(context, PK_BAD_ARGUMENT,
                       "a feed needs a function, a count, and the type PK_FLOAT or PK_DOUBLE");
    return check_dims(context, checked->dims, checked->count);
}

pk_status pk_stage_points(pk_context *context, pk_type type, pk_points *points) {
    size_t count = (size_t)points->count;
    if (count && !context->ops->holds(context, points->data)) {
        size_t point_bytes = (size_t)points->dims * pk_type_size(points->type);
        void *copy = pk_scratch(context, count, point_bytes);
        PK_TRY(context->status);
        PK_TRY(context->ops->copy_rows(context, copy, points->data, points->stride, point_bytes, count));
        *points = pk_packed_points(copy, points->count, points->dims, points->type);
    }
    if (points->type == type) return PK_OK;
    void *converted = pk_scratch(context, count, (size_t)points->dims * pk_type_size(type));
    PK_TRY(context->status);
    if (count) PK_TRY(context->ops->convert(context, points, type, converted));
    *points = pk_packed_points(converted, points->count, points->dims, type);
    return PK_OK;
}

pk_status pk_gather_points(pk_context *context, const pk_points *points, const int64_t *rows, int64_t count,
                           pk_points *gathered) {
    size_t point_bytes = (size_t)points->dims * pk_type_size(points->type);
    bool is_on_device = context->ops->holds(context, points->data);
    void *packed = (is_on_device ? pk_scratch : pk_host_scratch)(context, (size_t)count, point_bytes);
    *gathered = pk_packed_points(packed, count, points->dims, points->type);
    PK_TRY(context->status);
    if (!is_on_device || context->device == PK_CPU) return pk_device_cpu.gather(context, points, rows, count, packed);
    int64_t *device_rows = PK_SCRATCH(context, int64_t, count);
    PK_TRY(context->status);
    PK_TRY(pk_transfer(context, device_rows, rows, (size_t)count * sizeof *rows));
    return context->ops->gather(context, points, device_rows, count, packed);
}

pk_status pk_find_bad_row(pk_context *context, const int32_t *rows, int64_t count, int64_t *index) {
    bool *seen = pk_host_array(context, (size_t)count, sizeof *seen);
    if (!seen) return PK_NO_MEMORY;
    *index = -1;
    for (int64_t i = 0; i < count; i++) {
        int32_t row = rows[i];
        if (row < 0 || row >= count || seen[row]) {
            *index = i;
            break;
        }
        seen[row] = true;
    }
    free(seen);
    return PK_OK;
}

void pk_scatter_points(const pk_context *context, const pk_points *points, const int32_t *rows, pk_type type,
                       void *packed) {
#pragma omp parallel for num_threads(pk_threads_for(context, points->count))
    for (int64_t i = 0; i < points->count; i++)
        for (int axis = 0; axis < points->dims; axis++)
            store_number(packed, type, (size_t)rows[i] * (size_t)points->dims + (size_t)axis,
                         coordinate_of(points, i, axis));
}
