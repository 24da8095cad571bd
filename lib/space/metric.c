/* The public calls on metrics. directions.h has their arithmetic. */
#include "space/metric.h"

#include <inttypes.h>

#include "core/memory.h"

/* Longer than any chord between directions, however they were rounded. */
static const double BEYOND_ALL_CHORDS = 4;

static const pk_metric_ops *ops_of(const pk_context *context) {
    return PK_ON_DEVICE(context, &pk_metric_cpu, &pk_metric_gpu);
}

static pk_status check_kind(pk_context *context, const pk_metric *metric) {
    if (!metric || (unsigned)metric->kind > PK_GREAT_CIRCLE) return pk_fail(context, PK_BAD_ARGUMENT, "no such metric");
    if (metric->kind == PK_GREAT_CIRCLE && !(metric->sphere > 0 && isfinite(metric->sphere * PK_TWO_PI)))
        return pk_fail(context, PK_BAD_ARGUMENT, "the radius of the sphere must be a positive number");
    return PK_OK;
}

pk_status pk_check_metric(pk_context *context, const pk_metric *metric, int dims, const double *period) {
    PK_TRY(check_kind(context, metric));
    if (metric->kind == PK_GREAT_CIRCLE && dims != 0 && dims != 2)
        return pk_fail(context, PK_BAD_INPUT, "a place has 2 coordinates, its longitude and latitude, and not %d",
                       dims);
    for (int axis = 0; period && metric->kind != PK_EUCLIDEAN && axis < dims; axis++)
        if (period[axis] != 0) return pk_fail(context, PK_BAD_ARGUMENT, "only Euclidean distances take a period");
    return PK_OK;
}

/* ---- From points to directions ---- */

static const char *why_no_direction(pk_metric_kind kind) {
    return kind == PK_COSINE ? "a point is all zeros or is not finite, so it has no direction for a cosine"
                             : "a place has a latitude beyond 90 degrees, or is not finite";
}

pk_points pk_shape_of_directions(const pk_metric *metric, const pk_points *points) {
    if (metric->kind == PK_GREAT_CIRCLE) return pk_packed_points(NULL, points->count, SPHERE_DIMS, PK_DOUBLE);
    return pk_packed_points(NULL, points->count, points->dims, working_type(points->type));
}

/* `points` become their directions: in `wanted` if the device can write there, or else in scratch. */
static pk_status stage_directions(pk_context *context, const pk_metric *metric, pk_points *points, void *wanted) {
    pk_direction_pass pass = {metric->kind, *points, pk_shape_of_directions(metric, points), NULL};
    pass.directions.data = pk_result_array(context, wanted, (size_t)points->count, pass.directions.stride);
    size_t mark = pk_scratch_mark(context);
    pass.first_bad_row = PK_SCRATCH(context, uint32_t, 1);
    PK_TRY(context->status);
    PK_TRY(pk_stage_points(context, points->type, &pass.points));
    PK_TRY(pk_fill(context, pass.first_bad_row, 0xff, sizeof *pass.first_bad_row));
    PK_TRY(ops_of(context)->find_directions(context, &pass));
    uint32_t bad_row = NO_ROW;
    PK_TRY(pk_transfer(context, &bad_row, pass.first_bad_row, sizeof bad_row));
    pk_scratch_rewind(context, mark);
    *points = pass.directions;
    if (bad_row == NO_ROW) return PK_OK;
    return pk_fail(context, PK_BAD_INPUT, "row %" PRIu32 ": %s", bad_row, why_no_direction(metric->kind));
}

pk_status pk_stage_for_metric(pk_context *context, const pk_metric *metric, pk_points *points) {
    if (metric->kind == PK_EUCLIDEAN) return pk_stage_points(context, working_type(points->type), points);
    return stage_directions(context, metric, points, NULL);
}

static pk_status write_directions(pk_context *context, const pk_metric *metric, const pk_points *given,
                                  void *directions) {
    pk_points points;
    PK_TRY(pk_check_points(context, given, &points));
    PK_TRY(pk_check_metric(context, metric, points.dims, NULL));
    if (metric->kind == PK_EUCLIDEAN)
        return pk_fail(context, PK_BAD_ARGUMENT, "a Euclidean search needs no directions");
    if (points.count == 0) return PK_OK;
    if (!directions) return pk_fail(context, PK_BAD_ARGUMENT, "the array of directions is NULL");
    PK_TRY(stage_directions(context, metric, &points, directions));
    return pk_deliver(context, directions, points.data, (size_t)points.count * points.stride);
}

pk_status pk_find_directions(pk_context *context, const pk_metric *metric, const pk_points *points, void *directions) {
    PK_TRY(pk_enter(context));
    return pk_leave(context, write_directions(context, metric, points, directions));
}

/* The source writes its rows where the directions will be. Those are no shorter, so the last goes first. */
static const char *fetch_directions(void *user, int64_t first, int64_t count, void *rows) {
    const pk_direction_feed *adapter = user;
    const pk_feed *source = &adapter->source;
    const pk_feed *target = &adapter->directions;
    if (adapter->metric.kind == PK_GREAT_CIRCLE && source->dims != 2 && count > 0)
        return "a place has 2 coordinates, its longitude and latitude";
    const char *fault = source->fetch(source->user, first, count, rows);
    if (fault) return fault;
    int weights = source->weighted != 0;
    pk_points points = pk_packed_points(rows, count, source->dims + weights, source->type);
    pk_points directions = pk_packed_points(rows, count, target->dims + weights, target->type);
    points.dims = source->dims;
    for (int64_t row = count - 1; row >= 0; row--) {
        union {
            float narrow[PK_MAX_DIMS + 1];
            double wide[PK_MAX_DIMS + 1];
        } own; /* the row overlaps its direction, which may be of another type */
        memcpy(&own, point_address(&points, row), points.stride);
        pk_points copy = {&own, 1, points.dims, points.type, points.stride};
        void *direction = (void *)point_address(&directions, row);
        if (!find_direction(adapter->metric.kind, &copy, 0, direction)) return why_no_direction(adapter->metric.kind);
        if (weights) store_number(direction, target->type, (size_t)target->dims, coordinate_of(&copy, 0, source->dims));
    }
    return NULL;
}

const pk_feed *pk_feed_directions(const pk_metric *metric, const pk_feed *source, pk_direction_feed *adapter) {
    if (metric->kind == PK_EUCLIDEAN) return source;
    pk_points shape = pk_shape_of_directions(metric, &(pk_points){.dims = source->dims, .type = source->type});
    *adapter = (pk_direction_feed){*source, *source, *metric};
    adapter->directions.dims = shape.dims;
    adapter->directions.type = shape.type;
    adapter->directions.fetch = fetch_directions;
    adapter->directions.user = adapter;
    return &adapter->directions;
}

void pk_place_of_direction(const double direction[3], double degrees[2]) {
    double from_axis = sqrt(direction[0] * direction[0] + direction[1] * direction[1]);
    degrees[0] = DEGREES_IN_TURN * turns_toward(direction[0], direction[1]);
    degrees[1] = DEGREES_IN_TURN * turns_toward(from_axis, direction[2]);
}

/* ---- Between chords and distances ---- */

static double rounded_to(pk_type type, double value) { return type == PK_FLOAT ? (float)value : value; }

/* Bisects for the longest chord whose distance, as it would be reported, is within the limit. */
double pk_chord_within(const pk_metric *metric, pk_type type, double distance) {
    if (metric->kind == PK_EUCLIDEAN || !(distance >= 0) || isinf(distance)) return distance;
    double limit = rounded_to(type, distance);
    double within = 0;
    double beyond = BEYOND_ALL_CHORDS;
    for (;;) {
        double middle = rounded_to(type, (within + beyond) / 2);
        if (middle == within || middle == beyond) return within;
        if (rounded_to(type, distance_of_chord(metric, middle)) <= limit)
            within = middle;
        else
            beyond = middle;
    }
}

static pk_status measure(pk_context *context, const pk_metric *metric, pk_type type, void *chords, int64_t count) {
    PK_TRY(check_kind(context, metric));
    if ((type != PK_FLOAT && type != PK_DOUBLE) || count < 0 || (count > 0 && !chords))
        return pk_fail(context, PK_BAD_ARGUMENT, "chords need an array, a count, and the type PK_FLOAT or PK_DOUBLE");
    if (metric->kind == PK_EUCLIDEAN || count == 0) return PK_OK;
    void *staged = (void *)pk_stage_array(context, chords, (size_t)count, pk_type_size(type));
    PK_TRY(context->status);
    PK_TRY(ops_of(context)->measure_chords(context, metric, type, staged, count));
    return pk_deliver(context, chords, staged, (size_t)count * pk_type_size(type));
}

pk_status pk_measure_chords(pk_context *context, const pk_metric *metric, pk_type type, void *chords, int64_t count) {
    PK_TRY(pk_enter(context));
    return pk_leave(context, measure(context, metric, type, chords, count));
}
