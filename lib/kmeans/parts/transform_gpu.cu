/* Scaling points on the GPU. */
#include "kmeans/parts/transform.h"

#include "core/launch.cuh"

/* A thread takes a point, since its length must be summed in order. Rows are counted back from the end, so that a
 * maximum from zero finds the first. */
static __global__ void transform_points(pk_points points, const double *scales, bool cosine, void *out,
                                        uint32_t *rows_from_zero) {
    int64_t row = thread_index();
    if (row < points.count && !transform_point(&points, row, scales, cosine, out))
        raise_to(rows_from_zero, (uint32_t)(points.count - row));
}

pk_status pk_transform_gpu(pk_context *context, const pk_points *points, const double *scales, bool cosine, void *out,
                           int64_t *first_zero) {
    double *staged_scales = scales ? PK_SCRATCH(context, double, points->dims) : NULL;
    uint32_t *on_device = PK_SCRATCH(context, uint32_t, 1);
    uint32_t rows_from_zero;
    PK_TRY(context->status);
    if (scales) PK_TRY(pk_transfer(context, staged_scales, scales, points->dims * sizeof *scales));
    PK_TRY(pk_fill(context, on_device, 0, sizeof *on_device));
    PK_TRY(launch(context, transform_points, thread_per_item(points->count), *points, staged_scales, cosine, out,
                  on_device));
    PK_TRY(pk_transfer(context, &rows_from_zero, on_device, sizeof rows_from_zero));
    if (rows_from_zero) *first_zero = points->count - rows_from_zero;
    return PK_OK;
}
