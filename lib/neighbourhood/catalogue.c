/* Sums up each group of labelled points. One thread goes through the rows in order, so the sums need no care for their
 * order. They are of offsets from a group's first point, so survey coordinates lose no digits, and the two points of a
 * pair are exactly as far from their mean. */
#include "core/memory.h"
#include "space/metric.h"
#include "space/sectors.h"

enum { CHUNK_BYTES = 1 << 18 };

/* What is known of a group along one axis. */
typedef struct {
    double origin; /* the coordinate of its first point */
    double mean;   /* of the offsets from there; until the second pass, their sum */
    union {
        uint64_t sectors; /* of the period, from the origin on, that hold its points */
        double cut;       /* then: offsets are taken from a period before this up to it */
    } wrapping;
    double central, central_offset; /* the coordinate of the central point so far, and the offset of the mean from it */
} axis_summary;

typedef struct {
    double weight, squares;
    double least2; /* the squared distance of the central point so far */
    double length; /* of the mean of directions */
} group_summary;

typedef struct {
    pk_context *context;
    pk_catalogue catalogue;
    const pk_feed *feed; /* of points, or of their directions */
    group_summary *groups;
    axis_summary *axes; /* dims for each group */
    void *chunk;
    int64_t chunk_rows;
} cataloguing;

typedef struct {
    int64_t row;
    int32_t group;
    double weight;
    const pk_points *chunk;
    int64_t place; /* in that */
} member;

static double period_along(const cataloguing *run, int axis) {
    return run->catalogue.period && run->catalogue.metric.kind == PK_EUCLIDEAN ? run->catalogue.period[axis] : 0;
}

static axis_summary *axes_of(const cataloguing *run, int32_t group) {
    return run->axes + (size_t)group * (size_t)run->feed->dims;
}

static double coordinate(const member *point, int axis) { return coordinate_of(point->chunk, point->place, axis); }

static pk_status visit_members(const cataloguing *run, void (*visit)(const cataloguing *, const member *)) {
    const pk_feed *feed = run->feed;
    for (int64_t first = 0; first < feed->count; first += run->chunk_rows) {
        pk_points chunk = pk_packed_points(run->chunk, PK_MIN(run->chunk_rows, feed->count - first),
                                           feed->dims + (feed->weighted != 0), feed->type);
        const char *fault = feed->fetch(feed->user, first, chunk.count, run->chunk);
        if (fault) return pk_fail(run->context, PK_IO_ERROR, "%s", fault);
        for (int64_t i = 0; i < chunk.count; i++) {
            member point = {first + i, run->catalogue.labels[first + i], 1, &chunk, i};
            if (point.group < 0) continue;
            if (point.group >= run->catalogue.group_count)
                return pk_fail(run->context, PK_BAD_ARGUMENT, "a label is %d, but there are only %d groups",
                               point.group, run->catalogue.group_count);
            if (feed->weighted) point.weight = coordinate(&point, feed->dims);
            visit(run, &point);
        }
    }
    return PK_OK;
}

/* Whichever pass comes first meets each group's first point. */
static void note_origin(const cataloguing *run, const member *point) {
    if (run->catalogue.central_rows[point->group] >= 0) return;
    run->catalogue.central_rows[point->group] = point->row;
    axis_summary *axes = axes_of(run, point->group);
    for (int axis = 0; axis < run->feed->dims; axis++) axes[axis].origin = coordinate(point, axis);
}

/* ---- In a periodic box, each group is cut open where it leaves the widest gap ---- */

static void mark_sectors(const cataloguing *run, const member *point) {
    note_origin(run, point);
    axis_summary *axes = axes_of(run, point->group);
    for (int axis = 0; axis < run->feed->dims; axis++) {
        if (period_along(run, axis) == 0) continue;
        double turns = (coordinate(point, axis) - axes[axis].origin) / period_along(run, axis);
        axes[axis].wrapping.sectors |= (uint64_t)1 << sector_of(turns);
    }
}

/* In turns from the origin. A group without a gap is cut opposite its origin. */
static double place_of_cut(uint64_t sectors) {
    sector_gap gap = widest_gap(sectors);
    return gap.width > 0 ? gap.middle : 0.5;
}

static pk_status cut_groups_open(const cataloguing *run) {
    bool is_periodic = false;
    for (int axis = 0; axis < run->feed->dims; axis++) is_periodic |= period_along(run, axis) > 0;
    if (!is_periodic) return PK_OK;
    PK_TRY(visit_members(run, mark_sectors));
    for (int32_t group = 0; group < run->catalogue.group_count; group++) {
        axis_summary *axes = axes_of(run, group);
        for (int axis = 0; axis < run->feed->dims; axis++)
            axes[axis].wrapping.cut = place_of_cut(axes[axis].wrapping.sectors) * period_along(run, axis);
    }
    return PK_OK;
}

static double offset_from_origin(const axis_summary *along, double period, double at) {
    double offset = at - along->origin;
    return period == 0 ? offset : offset - period * (floor((offset - along->wrapping.cut) / period) + 1);
}

/* ---- The mean ---- */

static void add_to_mean(const cataloguing *run, const member *point) {
    note_origin(run, point);
    run->catalogue.sizes[point->group]++;
    run->groups[point->group].weight += point->weight;
    axis_summary *axes = axes_of(run, point->group);
    for (int axis = 0; axis < run->feed->dims; axis++)
        axes[axis].mean +=
            point->weight * offset_from_origin(&axes[axis], period_along(run, axis), coordinate(point, axis));
}

static void finish_mean(const cataloguing *run, int32_t group) {
    group_summary *summary = &run->groups[group];
    axis_summary *axes = axes_of(run, group);
    double length2 = 0;
    double origin_length2 = 0; /* which is 1 but for rounding, and gives a lone point a distance of exactly 0 */
    for (int axis = 0; axis < run->feed->dims; axis++) {
        axes[axis].mean /= summary->weight;
        axes[axis].central = NAN; /* as it stays for a group without a mean */
        length2 += (axes[axis].origin + axes[axis].mean) * (axes[axis].origin + axes[axis].mean);
        origin_length2 += axes[axis].origin * axes[axis].origin;
    }
    summary->length = sqrt(length2 / origin_length2);
    summary->least2 = INFINITY;
}

/* ---- Distances from there ---- */

static double offset_from_mean(const cataloguing *run, const axis_summary *along, int axis, double at) {
    double period = period_along(run, axis);
    double offset = offset_from_origin(along, period, at) - along->mean;
    return period == 0 ? offset : offset - period * rint(offset / period);
}

/* The mean of directions lies inside the sphere. The distance is to where that points. */
static double distance_on_sphere(const cataloguing *run, const member *point) {
    const axis_summary *axes = axes_of(run, point->group);
    double length = run->groups[point->group].length;
    double chord2 = 0;
    for (int axis = 0; axis < run->feed->dims; axis++) {
        double offset = coordinate(point, axis) - (axes[axis].origin + axes[axis].mean) / length;
        chord2 += offset * offset;
    }
    return isnan(chord2) ? NAN : distance_of_chord(&run->catalogue.metric, sqrt(chord2));
}

static void add_to_spread(const cataloguing *run, const member *point) {
    group_summary *summary = &run->groups[point->group];
    axis_summary *axes = axes_of(run, point->group);
    double distance2 = 0;
    for (int axis = 0; axis < run->feed->dims; axis++) {
        double offset = offset_from_mean(run, &axes[axis], axis, coordinate(point, axis));
        if (run->catalogue.scales) offset /= run->catalogue.scales[axis];
        distance2 += offset * offset;
    }
    if (distance2 < summary->least2) {
        summary->least2 = distance2;
        run->catalogue.central_rows[point->group] = point->row;
        for (int axis = 0; axis < run->feed->dims; axis++) {
            axes[axis].central = coordinate(point, axis);
            axes[axis].central_offset = -offset_from_mean(run, &axes[axis], axis, axes[axis].central);
        }
    }
    if (run->catalogue.metric.kind != PK_EUCLIDEAN) {
        double distance = distance_on_sphere(run, point);
        distance2 = distance * distance;
    }
    summary->squares += point->weight * distance2;
}

/* ---- The call ---- */

static double with_usual_nan(double value) { return isnan(value) ? NAN : value; }

static void write_row(const cataloguing *run, int32_t group, int dims) {
    const pk_catalogue *catalogue = &run->catalogue;
    const group_summary *summary = &run->groups[group];
    const axis_summary *axes = axes_of(run, group);
    double *mean = catalogue->means + (size_t)group * (size_t)dims;
    double direction[SPHERE_DIMS] = {0};
    double *found = catalogue->metric.kind == PK_GREAT_CIRCLE ? direction : mean;
    for (int axis = 0; axis < run->feed->dims; axis++) {
        found[axis] = axes[axis].central + axes[axis].central_offset;
        if (catalogue->metric.kind == PK_COSINE) found[axis] /= summary->length;
    }
    if (found == direction) pk_place_of_direction(direction, mean);
    for (int axis = 0; axis < dims; axis++) mean[axis] = summary->weight > 0 ? with_usual_nan(mean[axis]) : NAN;
    catalogue->rms[group] = with_usual_nan(sqrt(summary->squares / summary->weight));
}

static pk_status check_catalogue(const cataloguing *run, const pk_feed *feed) {
    const pk_catalogue *catalogue = &run->catalogue;
    PK_TRY(pk_check_metric(run->context, &catalogue->metric, feed->dims, catalogue->period));
    bool has_arrays = catalogue->sizes && catalogue->means && catalogue->rms && catalogue->central_rows;
    const char *fault = NULL;
    if (catalogue->group_count < 0 || (catalogue->group_count && !has_arrays) || (feed->count && !catalogue->labels))
        fault = "a catalogue needs a count of groups, their labels, and all four of its arrays";
    if (catalogue->scales && catalogue->metric.kind != PK_EUCLIDEAN) fault = "only Euclidean distances take scales";
    for (int axis = 0; catalogue->period && axis < feed->dims; axis++)
        if (!(catalogue->period[axis] >= 0) || isinf(catalogue->period[axis])) fault = "a period must be 0 or positive";
    return fault ? pk_fail(run->context, PK_BAD_ARGUMENT, "%s", fault) : PK_OK;
}

static pk_status make_catalogue(cataloguing *run, int dims) {
    pk_context *context = run->context;
    const pk_catalogue *catalogue = &run->catalogue;
    size_t row_bytes = (size_t)(run->feed->dims + 1) * pk_type_size(run->feed->type);
    run->chunk_rows = (int64_t)(PK_MIN(CHUNK_BYTES, pk_memory_left(context) / 4) / row_bytes) + 1;
    run->chunk = pk_host_scratch(context, (size_t)run->chunk_rows, row_bytes);
    run->groups = PK_HOST_SCRATCH(context, group_summary, catalogue->group_count);
    run->axes = PK_HOST_SCRATCH(context, axis_summary, (int64_t)catalogue->group_count * run->feed->dims);
    PK_TRY(context->status);
    for (int32_t group = 0; group < catalogue->group_count; group++) {
        catalogue->sizes[group] = 0;
        catalogue->central_rows[group] = -1;
    }
    PK_TRY(cut_groups_open(run));
    PK_TRY(visit_members(run, add_to_mean));
    for (int32_t group = 0; group < catalogue->group_count; group++) finish_mean(run, group);
    PK_TRY(visit_members(run, add_to_spread));
    for (int32_t group = 0; group < catalogue->group_count; group++) write_row(run, group, dims);
    return PK_OK;
}

pk_status pk_make_catalogue(pk_context *context, const pk_feed *given, const pk_catalogue *catalogue) {
    cataloguing run = {.context = context, .catalogue = PK_CATALOGUE_INIT};
    pk_feed feed = PK_FEED_INIT;
    PK_TRY(pk_check_feed(context, given, &feed));
    PK_TRY(pk_adopt(context, &run.catalogue, catalogue));
    PK_TRY(check_catalogue(&run, &feed));
    pk_direction_feed adapter;
    run.feed = pk_feed_directions(&run.catalogue.metric, &feed, &adapter);
    PK_TRY(pk_enter(context));
    return pk_leave(context, make_catalogue(&run, feed.dims));
}
