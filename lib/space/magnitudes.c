/* The public call for the sizes of coordinates. */
#include "space/magnitudes.h"

static pk_status find_on_host(pk_context *context, const pk_points *points, pk_magnitudes *found) {
#pragma omp parallel num_threads(pk_threads_for(context, points->count))
    {
        pk_magnitudes own = {0, 0};
#pragma omp for nowait
        for (int64_t row = 0; row < points->count; row++)
            for (int axis = 0; axis < points->dims; axis++) add_magnitude(&own, coordinate_of(points, row, axis));
#pragma omp critical(magnitudes)
        {
            found->negated_least = PK_MAX(found->negated_least, own.negated_least);
            found->greatest = PK_MAX(found->greatest, own.greatest);
        }
    }
    return PK_OK;
}

static pk_status find_magnitudes(pk_context *context, const pk_points *given, double *least, double *greatest) {
    pk_points points;
    pk_magnitudes found = {0, 0};
    PK_TRY(pk_check_points(context, given, &points));
    if (!least || !greatest) return pk_fail(context, PK_BAD_ARGUMENT, "a place for a magnitude is NULL");
    PK_TRY(pk_stage_points(context, points.type, &points));
    if (points.count > 0) PK_TRY(PK_ON_DEVICE(context, find_on_host, pk_find_magnitudes_gpu)(context, &points, &found));
    *least = number_from_bits(0 - found.negated_least);
    *greatest = number_from_bits(found.greatest);
    return PK_OK;
}

pk_status pk_find_magnitudes(pk_context *context, const pk_points *points, double *least, double *greatest) {
    PK_TRY(pk_enter(context));
    return pk_leave(context, find_magnitudes(context, points, least, greatest));
}
