/* A GPU's kernels around the steps in wrapping.h. Their threads share nothing. */
#include "core/launch.cuh"
#include "kdtree/search/periodic/wrapping.h"

/* A thread wraps one coordinate, so that a warp writes adjacent numbers in any dimension. */
static __global__ void wrap_coordinates(pk_points points, const real *period, const double *centre, real *images) {
    int64_t i = thread_index();
    if (i < points.count * points.dims) images[i] = image_of_coordinate(&points, period, centre, i);
}

static pk_status wrap(pk_context *context, const pk_points *points, const void *period, const double *centre,
                      void *images) {
    return launch(context, wrap_coordinates, thread_per_item(points->count * points->dims), *points,
                  (const real *)period, centre, (real *)images);
}

/* A thread fetches one record. */
static __global__ void fetch_records(pk_spatial ordinary, pk_spatial wrapped) {
    if (thread_index() < wrapped.count) restore_record(&ordinary, &wrapped, thread_index());
}

static pk_status restore_records(pk_context *context, const pk_spatial *ordinary, const pk_spatial *wrapped) {
    return launch(context, fetch_records, thread_per_item(wrapped->count), *ordinary, *wrapped);
}

/* A thread refits one node, going through its points or children in turn. */
static __global__ void refit_nodes(pk_spatial wrapped, int32_t first, int32_t end, real *true_boxes) {
    int64_t node = first + thread_index();
    if (node < end) refit_node(&wrapped, (int32_t)node, true_boxes);
}

static pk_status refit(pk_context *context, const pk_spatial *wrapped, int32_t first, int32_t end, void *true_boxes) {
    return launch(context, refit_nodes, thread_per_item(end - first), *wrapped, first, end, (real *)true_boxes);
}

const pk_wrapping_ops PK_TYPED(pk_wrapping_gpu) = {wrap, restore_records, refit};
