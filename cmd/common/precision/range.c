/* Refuses values that even double precision cannot compute with. The survey clears nearly every input; only a suspect
 * one is read again, by rank 0, to be sure and to find the row to name. */
#include "range.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "close_points.h"

/* Doubles of this size or more are multiples of 2^-537, so the squares of their differences never round to zero. */
static const double LEAST_SAFE_DOUBLE = 0x1p-485;
/* k-means sums doubles in 184 bits below the largest, and a double has 53 of its own. */
static const double WIDEST_DOUBLE_RANGE = 0x1p131;
/* A smaller value among ordinary ones, such as a probability, does no harm to a mean if it counts as zero. */
static const double LEAST_ORDINARY = 1e-19;

typedef struct {
    char text[1024];
} place;

/* Where a point stands, to begin a message with. Only the reader of points that are all in memory knows their lines. */
static place place_of(const surveyed_input *input, int64_t point) {
    place where;
    if (input->shared)
        snprintf(where.text, sizeof where.text, "%s: row %" PRId64, input->name,
                 pk_row_of_point(&input->shared->rows, point));
    else if (input->first_point < 0)
        snprintf(where.text, sizeof where.text, "%s", input->name);
    else
        snprintf(where.text, sizeof where.text, "%s", pk_reader_place(input->reader, input->first_point + point));
    return where;
}

/* ---- The largest value ---- */

typedef struct {
    int dims;
    const double *units; /* what each axis is measured in, or NULL */
    bool weighty_only;   /* passes over points whose weight, after their coordinates, is zero */
    double size, value;  /* in those units, and as it stands */
    int64_t point;
} largest_value;

static bool is_counted(const largest_value *largest, const double *row) {
    return !largest->weighty_only || row[largest->dims] > 0;
}

static double size_in_units(const largest_value *largest, const double *row, int axis) {
    return fabs(row[axis]) / (largest->units ? largest->units[axis] : 1);
}

static void find_largest(const pk_points *chunk, int64_t first, void *argument) {
    largest_value *largest = argument;
    for (int64_t i = 0; i < chunk->count; i++) {
        const double *row = point_at(chunk, i);
        for (int axis = 0; axis < largest->dims && is_counted(largest, row); axis++) {
            double size = size_in_units(largest, row, axis);
            if (size < largest->size || (size == largest->size && fabs(row[axis]) <= fabs(largest->value))) continue;
            largest->size = size;
            largest->value = row[axis];
            largest->point = first + i;
        }
    }
}

static _Noreturn void refuse_largest(const surveyed_input *input, const largest_value *largest, const char *cause) {
    fail(EXIT_BAD_INPUT, "%s: %g %s", place_of(input, largest->point).text, largest->value, cause);
}

void check_sizes(const surveyed_input *input, int dims) {
    if (input->run->rank > 0 || largest_size(&input->found, dims) <= pk_coordinate_limit(PK_DOUBLE, dims)) return;
    largest_value largest = {.dims = dims};
    each_chunk_of(input, find_largest, &largest);
    refuse_largest(input, &largest, "is so large that squared distances would overflow; scale the values down");
}

/* ---- Sums that would lose the small values ---- */

typedef struct {
    largest_value largest;
    double least_summed; /* the smallest size that keeps all its digits, in the same units */
    bool ordinary_lost;  /* a value of ordinary size is below that */
    int64_t lost;        /* points off the origin that lie wholly below it */
} lost_values;

static void find_lost(const pk_points *chunk, int64_t first, void *argument) {
    lost_values *found = argument;
    (void)first;
    for (int64_t i = 0; i < chunk->count; i++) {
        const double *row = point_at(chunk, i);
        double point_size = 0;
        for (int axis = 0; axis < found->largest.dims && is_counted(&found->largest, row); axis++) {
            double size = size_in_units(&found->largest, row, axis);
            if (size < found->least_summed && fabs(row[axis]) >= LEAST_ORDINARY) found->ordinary_lost = true;
            point_size = fmax(point_size, size);
        }
        found->lost += point_size > 0 && point_size < found->least_summed;
    }
}

/* Dividing a column by its deviation rounds each value, and the deviation comes from squares. */
static void check_scaling(const surveyed_input *input, int dims) {
    for (int axis = 0; axis < dims; axis++) {
        double extent = extent_along(&input->found, axis);
        double rounding = fmax(size_along(&input->found, axis) * DBL_EPSILON, LEAST_SAFE_DOUBLE);
        if (extent > 0 && extent < 1000 * rounding)
            fail(EXIT_BAD_INPUT,
                 "%s: coordinate %d varies by only %.2g, too little to be scaled in double precision; leave it out "
                 "with -c, or subtract its offset",
                 input->name, axis + 1, extent);
    }
}

/* Weights are summed as coordinates are, so they are judged as a column by themselves. */
static void find_lost_weight(const pk_points *chunk, int64_t first, void *argument) {
    lost_values *found = argument;
    for (int64_t i = 0; i < chunk->count; i++) {
        const double *row = point_at(chunk, i);
        double weight = row[found->largest.dims];
        if (weight == found->largest.value) found->largest.point = first + i;
        if (weight >= LEAST_ORDINARY && weight < found->least_summed) found->ordinary_lost = true;
    }
}

static void check_weights(const surveyed_input *input, int dims) {
    double heaviest = input->found.high[dims];
    lost_values found = {.largest = {.dims = dims, .value = heaviest}, .least_summed = heaviest / WIDEST_DOUBLE_RANGE};
    if (found.least_summed <= LEAST_ORDINARY) return;
    each_chunk_of(input, find_lost_weight, &found);
    if (found.ordinary_lost)
        refuse_largest(input, &found.largest,
                       "is a weight so far beyond the range of the others that sums in double precision would lose "
                       "those; if it marks missing data, write nan there and say --skip-invalid");
}

void check_sums(const surveyed_input *input, averaging job) {
    const survey *all = &input->found;
    if (input->run->rank > 0 || input->points->type != PK_DOUBLE) return;
    if (job.scaled) check_scaling(input, job.dims);
    if (all->dims > job.dims) check_weights(input, job.dims);
    bool suspect = all->least < fmax(largest_size(all, job.dims) / WIDEST_DOUBLE_RANGE, LEAST_SAFE_DOUBLE);
    if (job.cosine || !suspect) return;

    /* Scaling brings all columns to about one size. */
    double units[PK_MAX_DIMS];
    for (int axis = 0; axis < job.dims; axis++) units[axis] = fmax(size_along(all, axis), DBL_MIN);
    lost_values found = {.largest = {job.dims, job.scaled ? units : NULL, .weighty_only = all->dims > job.dims}};
    each_chunk_of(input, find_largest, &found.largest);
    found.least_summed = fmax(found.largest.size / WIDEST_DOUBLE_RANGE, LEAST_SAFE_DOUBLE);
    each_chunk_of(input, find_lost, &found);
    if (!found.ordinary_lost && found.lost < 2) return;
    if (found.least_summed == LEAST_SAFE_DOUBLE)
        fail(EXIT_BAD_INPUT,
             "%s: the values are so small that squared distances would vanish even in double precision; scale them up",
             input->name);
    refuse_largest(
        input, &found.largest,
        "is so far beyond the range of the other values that sums in double precision would lose those; if it "
        "marks missing data, write nan there and say --skip-invalid");
}

/* ---- Distances that would vanish ---- */

void check_gaps(const surveyed_input *input) {
    if (input->run->rank > 0 || input->found.least >= LEAST_SAFE_DOUBLE) return;
    int64_t point = find_close_point(input, LEAST_SAFE_DOUBLE, INT64_MAX);
    if (point >= 0)
        fail(EXIT_BAD_INPUT,
             "%s: a point differs from another only in values so small that their squared distance would vanish even "
             "in double precision; scale the values up",
             place_of(input, point).text);
}

/* ---- Points without a direction ---- */

enum { POLE_DEGREES = 90 };

typedef struct {
    const surveyed_input *input;
    int dims;
} directed_input;

static void refuse_zero_vectors(const pk_points *chunk, int64_t first, void *argument) {
    const directed_input *own = argument;
    for (int64_t i = 0; i < chunk->count; i++) {
        int axis = 0;
        while (axis < own->dims && number_at(point_at(chunk, i), chunk->type, axis) == 0) axis++;
        if (axis == own->dims)
            fail(EXIT_BAD_INPUT, "%s: the point is all zeros, so it has no direction for a cosine",
                 place_of(own->input, first + i).text);
    }
}

static void refuse_latitudes(const pk_points *chunk, int64_t first, void *argument) {
    const directed_input *own = argument;
    for (int64_t i = 0; i < chunk->count; i++) {
        double latitude = number_at(point_at(chunk, i), chunk->type, 1);
        if (fabs(latitude) > POLE_DEGREES)
            fail(EXIT_BAD_INPUT,
                 "%s: the latitude %g is beyond 90 degrees; the longitude comes first, so if the columns are in the "
                 "other order, say -c 2,1",
                 place_of(own->input, first + i).text, latitude);
    }
}

void check_directions(const surveyed_input *input, pk_metric_kind metric, int dims) {
    if (input->run->rank > 0 || dims == 0) return;
    directed_input own = {input, dims};
    if (metric == PK_COSINE) each_chunk_of(input, refuse_zero_vectors, &own);
    if (metric == PK_GREAT_CIRCLE && size_along(&input->found, 1) > POLE_DEGREES)
        each_chunk_of(input, refuse_latitudes, &own);
}
