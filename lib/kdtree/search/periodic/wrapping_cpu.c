/* The CPU's loops around the steps in wrapping.h. */
#include "kdtree/search/periodic/wrapping.h"

static pk_status wrap(pk_context *context, const pk_points *points, const void *period, const double *centre,
                      void *images) {
    int64_t coordinates = points->count * points->dims;
#pragma omp parallel for num_threads(pk_threads_for(context, coordinates))
    for (int64_t i = 0; i < coordinates; i++) ((real *)images)[i] = image_of_coordinate(points, period, centre, i);
    return PK_OK;
}

static pk_status restore_records(pk_context *context, const pk_spatial *ordinary, const pk_spatial *wrapped) {
#pragma omp parallel for num_threads(pk_threads_for(context, wrapped->count))
    for (int64_t i = 0; i < wrapped->count; i++) restore_record(ordinary, wrapped, i);
    return PK_OK;
}

static pk_status refit(pk_context *context, const pk_spatial *wrapped, int32_t first, int32_t end, void *true_boxes) {
#pragma omp parallel for num_threads(pk_threads_for(context, (int64_t)(end - first) * FAN_OUT))
    for (int32_t node = first; node < end; node++) refit_node(wrapped, node, true_boxes);
    return PK_OK;
}

const pk_wrapping_ops PK_TYPED(pk_wrapping_cpu) = {wrap, restore_records, refit};
