/* The filters' passes on the CPU. */
#include "neighbourhood/filters/spread.h"
#include "neighbourhood/filters/voxels.h"

static pk_status find_spread(pk_context *context, const double *values, int64_t count, double centre,
                             pk_spread *spread) {
    *spread = empty_spread();
#pragma omp parallel num_threads(pk_threads_for(context, count))
    {
        pk_spread own = empty_spread();
#pragma omp for nowait
        for (int64_t row = 0; row < count; row++) add_to_spread(&own, values[row], centre);
#pragma omp critical
        merge_spreads(spread, &own);
    }
    return PK_OK;
}

static pk_status keep_at_most(pk_context *context, const double *values, int64_t count, double limit, uint8_t *kept) {
    (void)context;
    for (int64_t row = 0; row < count; row++) kept[row] = values[row] <= limit;
    return PK_OK;
}

static pk_status keep_at_least(pk_context *context, const int32_t *counts, int64_t count, int32_t least,
                               uint8_t *kept) {
    (void)context;
    for (int64_t row = 0; row < count; row++) kept[row] = counts[row] >= least;
    return PK_OK;
}

PK_VECTORISED static void pass_over_rows(const pk_voxels *voxels, pk_voxel_pass pass, int64_t first, int64_t end) {
    for (int64_t row = first; row < end; row++) make_voxel_pass(voxels, pass, (uint32_t)row);
}

static pk_status pass_over_voxels(pk_context *context, const pk_voxels *voxels, pk_voxel_pass pass) {
    enum { ROWS_AT_ONCE = 4096 };
    int64_t count = voxels->points.count;
#pragma omp parallel for num_threads(pk_threads_for(context, count))
    for (int64_t first = 0; first < count; first += ROWS_AT_ONCE)
        pass_over_rows(voxels, pass, first, PK_MIN(first + ROWS_AT_ONCE, count));
    return PK_OK;
}

const pk_filter_ops pk_filters_cpu = {find_spread, keep_at_most, keep_at_least, pass_over_voxels};
