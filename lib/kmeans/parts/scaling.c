/* Bringing points to the host, and scaling them. */
#include "kmeans/parts/scaling.h"

#include <inttypes.h>

#include "core/memory.h"
#include "kmeans/parts/transform.h"

pk_status pk_points_on_host(pk_context *context, const pk_points *points, pk_points *host) {
    pk_points given = *points;
    size_t count = (size_t)given.count;
    size_t bytes = (size_t)given.dims * pk_type_size(given.type);
    if (context->device == PK_GPU && context->ops->holds(context, given.data)) {
        void *copy = pk_host_scratch(context, count, bytes);
        PK_TRY(context->status);
        PK_TRY(context->ops->copy_rows(context, copy, given.data, given.stride, bytes, count));
        given = pk_packed_points(copy, given.count, given.dims, given.type);
    }
    *host = given;
    if (given.type != PK_INT32) return PK_OK;
    double *widened = PK_HOST_SCRATCH(context, double, count *(size_t)given.dims);
    PK_TRY(context->status);
    *host = pk_packed_points(widened, given.count, given.dims, PK_DOUBLE);
    return pk_device_cpu.convert(context, &given, PK_DOUBLE, widened);
}

/* In the form of pk_transform_gpu(). */
static pk_status transform_cpu(pk_context *context, const pk_points *points, const double *scales, bool cosine,
                               void *out, int64_t *first_zero) {
    int64_t first = *first_zero;
#pragma omp parallel for num_threads(pk_threads_for(context, points->count)) reduction(min : first)
    for (int64_t row = 0; row < points->count; row++)
        if (!transform_point(points, row, scales, cosine, out)) first = PK_MIN(first, row);
    *first_zero = first;
    return PK_OK;
}

static pk_status refuse_zeros(pk_context *context, const char *what, int64_t row) {
    return pk_fail(context, PK_BAD_INPUT, "%s %" PRId64 " is all zeros, so it has no direction for a cosine", what,
                   row);
}

pk_status pk_transform(pk_context *context, const double *scales, bool cosine, const char *what, int64_t first,
                       pk_points *points, void *out) {
    if (!scales && !cosine) return PK_OK;
    if (!out) out = pk_host_scratch(context, (size_t)points->count, (size_t)points->dims * pk_type_size(points->type));
    PK_TRY(context->status);
    int64_t first_zero = INT64_MAX;
    PK_TRY(transform_cpu(context, points, scales, cosine, out, &first_zero));
    *points = pk_packed_points(out, points->count, points->dims, points->type);
    return first_zero == INT64_MAX ? PK_OK : refuse_zeros(context, what, first + first_zero);
}

pk_status pk_transform_on_device(pk_context *context, const double *scales, bool cosine, pk_points *points) {
    if (!scales && !cosine) return PK_OK;
    pk_type type = working_type(points->type);
    void *out = pk_scratch(context, (size_t)points->count, (size_t)points->dims * pk_type_size(type));
    size_t mark = pk_scratch_mark(context);
    int64_t first_zero = INT64_MAX;
    PK_TRY(context->status);
    PK_TRY(pk_stage_points(context, type, points));
    PK_TRY(PK_ON_DEVICE(context, transform_cpu, pk_transform_gpu)(context, points, scales, cosine, out, &first_zero));
    pk_scratch_rewind(context, mark);
    *points = pk_packed_points(out, points->count, points->dims, type);
    return first_zero == INT64_MAX ? PK_OK : refuse_zeros(context, "point", first_zero);
}
