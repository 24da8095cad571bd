/* What the host does to points before they are clustered: scaling them, and drawing some of them. */
#include <inttypes.h>

#include "core/memory.h"
#include "core/random.h"
#include "kmeans/engine.h"

pk_status pk_points_on_host(pk_context *context, const pk_points *points, pk_points *host) {
    pk_points given = *host = *points;
    size_t count = (size_t)given.count, bytes = (size_t)given.dims * pk_type_size(given.type);
    if (context->device == PK_GPU && context->ops->holds(context, given.data)) {
        void *copy = pk_host_scratch(context, count, bytes);
        PK_TRY(context->status);
        PK_TRY(context->ops->copy_rows(context, copy, given.data, given.stride, bytes, count));
        given = *host = pk_packed_points(copy, given.count, given.dims, given.type);
    }
    if (given.type != PK_INT32) return PK_OK;
    double *widened = PK_HOST_SCRATCH(context, double, count *(size_t)given.dims);
    PK_TRY(context->status);
    *host = pk_packed_points(widened, given.count, given.dims, PK_DOUBLE);
    return pk_device_cpu.convert(context, &given, PK_DOUBLE, widened);
}

/* Adds up each column's offsets from `centre`, or their squares, in row order, so that threads cannot change a bit. */
static void add_offsets(const pk_dataset *data, const double *centre, bool squared, double *sums) {
    const pk_points *points = &data->points;
    memset(sums, 0, (size_t)points->dims * sizeof *sums);
    for (int64_t row = 0; row < points->count; row++)
        for (int axis = 0; axis < points->dims; axis++) {
            double offset = coordinate_of(points, row, axis) - centre[axis];
            sums[axis] += (data->weights ? data->weights[row] : 1) * offset * (squared ? offset : 1);
        }
}

pk_status pk_find_scales(pk_context *context, const pk_dataset *data, double *scales) {
    const pk_points *points = &data->points;
    double *mean = PK_HOST_SCRATCH(context, double, points->dims), total = 0;
    PK_TRY(context->status);
    int64_t first = 0; /* offsets from a real point make a constant column's deviation exactly zero */
    while (data->weights && data->weights[first] == 0) first++;
    for (int64_t row = 0; row < points->count; row++) total += data->weights ? data->weights[row] : 1;
    for (int axis = 0; axis < points->dims; axis++) mean[axis] = coordinate_of(points, first, axis);
    add_offsets(data, mean, false, scales);
    for (int axis = 0; axis < points->dims; axis++) mean[axis] += scales[axis] / total;
    add_offsets(data, mean, true, scales);
    for (int axis = 0; axis < points->dims; axis++)
        scales[axis] = scales[axis] > 0 && isfinite(scales[axis]) ? sqrt(scales[axis] / total) : 1;
    return PK_OK;
}

/* Returns false for a point with no direction, under `cosine`. */
static bool transform_point(const pk_points *points, int64_t row, const double *scales, bool cosine, void *out) {
    double values[PK_MAX_DIMS], largest = 0, length2 = 0;
    for (int axis = 0; axis < points->dims; axis++) {
        values[axis] = coordinate_of(points, row, axis) / (scales ? scales[axis] : 1);
        largest = PK_MAX(largest, fabs(values[axis]));
    }
    if (cosine && largest == 0) return false;
    for (int axis = 0; cosine && axis < points->dims; axis++)
        values[axis] /= largest, length2 += values[axis] * values[axis];
    for (int axis = 0; axis < points->dims; axis++)
        store_number(out, points->type, (size_t)(row * points->dims + axis),
                     cosine ? values[axis] / sqrt(length2) : values[axis]);
    return true;
}

pk_status pk_transform(pk_context *context, const double *scales, bool cosine, const char *what, pk_points *points) {
    if (!scales && !cosine) return PK_OK;
    void *out = pk_host_scratch(context, (size_t)points->count, (size_t)points->dims * pk_type_size(points->type));
    PK_TRY(context->status);
    int64_t first_zero = INT64_MAX;
#pragma omp parallel for num_threads(pk_threads_for(context, points->count)) reduction(min : first_zero)
    for (int64_t row = 0; row < points->count; row++)
        if (!transform_point(points, row, scales, cosine, out)) first_zero = PK_MIN(first_zero, row);
    *points = pk_packed_points(out, points->count, points->dims, points->type);
    return first_zero == INT64_MAX
               ? PK_OK
               : pk_fail(context, PK_BAD_INPUT, "%s %" PRId64 " is all zeros, so it has no direction for a cosine",
                         what, first_zero);
}

pk_status pk_draw_rows(pk_context *context, const pk_dataset *data, double *chances, uint64_t seed,
                       pk_dataset *sample) {
    const pk_points *points = &data->points;
    int64_t count = 0;
#pragma omp parallel for num_threads(pk_threads_for(context, points->count)) reduction(+ : count)
    for (int64_t row = 0; row < points->count; row++) {
        chances[row] = chances[row] > random_unit(seed, 0, (uint64_t)row) ? PK_MIN(chances[row], 1) : 0;
        count += chances[row] > 0;
    }
    size_t bytes = (size_t)points->dims * pk_type_size(points->type);
    char *drawn = pk_host_scratch(context, (size_t)count, bytes);
    double *weights = PK_HOST_SCRATCH(context, double, count);
    PK_TRY(context->status);
    for (int64_t row = 0, taken = 0; taken < count; row++) {
        if (chances[row] == 0) continue;
        memcpy(drawn + (size_t)taken * bytes, point_address(points, row), bytes);
        weights[taken++] = (data->weights ? data->weights[row] : 1) / chances[row];
    }
    *sample = (pk_dataset){pk_packed_points(drawn, count, points->dims, points->type), weights};
    return PK_OK;
}
