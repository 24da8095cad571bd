/* Each point's distance from its cluster's centre. It is one cheap pass, so the host makes it, in double precision. */
#include "core/memory.h"
#include "space/metric.h"

enum { ROWS_AT_ONCE = 1024 };

typedef struct {
    pk_metric metric;
    const double *scales;
    int dims;              /* of what is compared: points, or their directions */
    const double *centres; /* as they are compared */
} measuring;

/* Gives a point as it is compared: scaled, and under another metric turned into its direction, which may be NaN.
 * Returns its dimensions. */
static int prepare(const measuring *job, const pk_points *points, int64_t row, double *prepared) {
    double scaled[PK_MAX_DIMS];
    double *own = job->metric.kind == PK_EUCLIDEAN ? prepared : scaled;
    int dims = points->dims;
    for (int axis = 0; axis < dims; axis++)
        own[axis] = coordinate_of(points, row, axis) / (job->scales ? job->scales[axis] : 1);
    if (own == prepared) return dims;
    pk_points one = pk_packed_points(own, 1, dims, PK_DOUBLE);
    if (!find_direction(job->metric.kind, &one, 0, prepared)) prepared[0] = NAN;
    return job->dims;
}

static double distance_of(const measuring *job, const pk_points *points, int64_t row, int32_t label) {
    double point[PK_MAX_DIMS];
    int dims = prepare(job, points, row, point);
    const double *centre = job->centres + (size_t)label * (size_t)dims;
    double sum = 0;
    for (int axis = 0; axis < dims; axis++) sum += (point[axis] - centre[axis]) * (point[axis] - centre[axis]);
    return isnan(sum) ? NAN : distance_of_chord(&job->metric, sqrt(sum));
}

static pk_status measure(pk_context *context, measuring *job, const pk_points *points, const pk_points *centres,
                         const int32_t *labels, double *distances) {
    size_t dims = (size_t)job->dims;
    double *prepared = PK_HOST_SCRATCH(context, double, (size_t)centres->count *dims);
    PK_TRY(context->status);
    for (int64_t centre = 0; centre < centres->count; centre++) prepare(job, centres, centre, prepared + centre * dims);
    job->centres = prepared;
#pragma omp parallel for num_threads(pk_threads_for(context, points->count * points->dims))                            \
    schedule(static, ROWS_AT_ONCE)
    for (int64_t row = 0; row < points->count; row++) {
        bool has_centre = labels[row] >= 0 && labels[row] < centres->count;
        distances[row] = has_centre ? distance_of(job, points, row, labels[row]) : NAN;
    }
    return PK_OK;
}

pk_status pk_distances_to_centres(pk_context *context, const pk_points *given_points, const pk_points *given_centres,
                                  const int32_t *labels, const pk_metric *metric, const double *scales,
                                  double *distances) {
    pk_points points;
    pk_points centres;
    PK_TRY(pk_check_points(context, given_points, &points));
    PK_TRY(pk_check_points(context, given_centres, &centres));
    PK_TRY(pk_check_metric(context, metric, points.dims, NULL));
    if (points.count == 0) return PK_OK;
    if (points.dims != centres.dims || !labels || !distances)
        return pk_fail(context, PK_BAD_ARGUMENT,
                       "distances need labels, an array, and centres of the points' dimensions");
    measuring job = {*metric, scales, pk_shape_of_directions(metric, &points).dims, NULL};
    PK_TRY(pk_enter(context));
    return pk_leave(context, measure(context, &job, &points, &centres, labels, distances));
}
