/* The path "screen" on the CPU, for many dimensions, where boxes rule nothing out.
 *
 * |x - c|^2 = |x|^2 + |c|^2 - 2 x.c, and |x|^2 is the same for every centre. So a point's nearest centre has the lowest
 * score, |c|^2 - 2 x.c. Points and centres are rounded to 16-bit integers about the centres' own middle, where a score
 * takes a quarter of the work of a distance. The centres that score within all rounding of the lowest are contenders,
 * and if there are several, their distances decide.
 *
 * As in Hamerly's method, a point remembers how far its own centre is at most, and all the others at least. It is not
 * scored again until the centres have drifted enough to close that gap. Often a few centres drift much farther than
 * the rest. A point whose gap outlasts all but these "movers" is scored with them alone. */
#include <stdlib.h>

#include "kmeans/lloyd/cpu/running_sums.h"
#include "space/short_vectors.h"
#include "space/strips.h"

enum {
    POINTS_PER_THREAD = 256, /* at least */
    CENTRES_FOR_MIDDLE = 15,
    POINTS_AT_ONCE = 240,  /* that a thread takes */
    BATCH = 8 * DOT_ROWS,  /* of those that it scores together */
    MEASURED_TOGETHER = 8, /* of those */
    CENTRES_PER_MOVER = 8,
    STRIP_COST = 8 /* of its exact distances, in rough ones */
};

/* Some centres, rounded. */
typedef struct {
    int32_t count;
    pk_short_pair *panels; /* see short_dots.h */
    real *units;           /* what each one's integers count in */
    real *lengths2;        /* each one's squared length before rounding */
    real shortest, longest;
} rounded_centres;

typedef struct {
    float drift;
    int32_t cluster;
} mover;

typedef struct {
    float own;    /* the distance of a point's own centre, at most */
    float others; /* and of any other, at least */
} standing;

typedef struct {
    /* The centres as this round uses them: */
    real *origin; /* their middle, which is taken off every vector before it is rounded */
    rounded_centres all, movers;
    real *strips; /* not rounded, for exact distances */

    /* What lets a point keep its label: */
    real *previous;  /* the centres of the round before */
    float *drifts;   /* how far each has moved since */
    mover *by_drift; /* the largest first */
    standing *standings;

    /* Each thread's own: */
    pk_short_pair *batches; /* rounded points */
    int32_t *dots;          /* of a batch with every centre */
    real *scores;           /* of one point */
} screen_state;

/* Standings and drifts are floats, kept in range by counting in units of the largest coordinate. These cover their
 * rounding. */
static const double SHORTER = 0.999;

static const double LONGER = 1.001;

static const double LEAST_DRIFT = 1e-30;

PK_INLINE const screen_state *state_of(const pk_kmeans_job *job) { return job->state; }
PK_INLINE int64_t padded_k(const pk_kmeans_job *job) { return divide_up(job->k, STRIP) * STRIP; }

PK_INLINE int pairs_of(const pk_kmeans_job *job) { return pairs_in(job->points.dims); }

PK_INLINE double in_units(const pk_kmeans_job *job, double length) {
    return job->largest > 0 ? length / job->largest : 0;
}

PK_INLINE float bound_above(const pk_kmeans_job *job, double length) {
    return (float)PK_MIN(LONGER * in_units(job, length) + LEAST_DRIFT, FLT_MAX);
}

PK_INLINE float bound_below(const pk_kmeans_job *job, double length) {
    return (float)PK_MIN(SHORTER * in_units(job, length), FLT_MAX);
}

PK_INLINE real underflow_of(const pk_kmeans_job *job) { return underflow_in(job->points.dims); }

/* The number of movers, in whole panels. It is 0 for a small k, where rounding a point would take most of the time. */
PK_INLINE int32_t movers_among(int32_t k) {
    return k < 4 * DOT_COLUMNS ? 0 : (int32_t)divide_up(k / CENTRES_PER_MOVER, DOT_COLUMNS) * DOT_COLUMNS;
}

static rounded_centres room_for_centres(pk_context *context, const pk_kmeans_job *job, int64_t count) {
    return (rounded_centres){.panels = PK_SCRATCH(context, pk_short_pair, count * pairs_of(job)),
                             .units = PK_SCRATCH(context, real, count),
                             .lengths2 = PK_SCRATCH(context, real, count)};
}

static pk_status prepare(pk_context *context, pk_kmeans_job *job) {
    screen_state *state = PK_HOST_SCRATCH(context, screen_state, 1);
    PK_TRY(context->status);
    job->state = state;
    job->running_sums = true;
    job->copies = threads_for_job(context, job, POINTS_PER_THREAD);
    int64_t k = padded_k(job);
    int64_t dims = job->points.dims;
    int64_t threads = job->copies;
    state->origin = PK_SCRATCH(context, real, dims);
    state->all = room_for_centres(context, job, k);
    state->movers = room_for_centres(context, job, movers_among(job->k));
    state->strips = PK_SCRATCH(context, real, k * dims);
    state->drifts = PK_SCRATCH(context, float, job->k);
    state->by_drift = PK_SCRATCH(context, mover, job->k);
    state->standings = PK_SCRATCH(context, standing, job->points.count);
    state->dots = PK_SCRATCH(context, int32_t, threads * BATCH * k);
    state->scores = PK_SCRATCH(context, real, threads * k);
    /* These two are read before they are wholly written, so they start as zeros. */
    state->previous = PK_HOST_SCRATCH(context, real, k * dims);
    state->batches = PK_HOST_SCRATCH(context, pk_short_pair, threads * BATCH * pairs_of(job));
    return context->status;
}

/* ---- Rounding ---- */

static int by_falling_drift(const void *left, const void *right) {
    float a = ((const mover *)left)->drift;
    float b = ((const mover *)right)->drift;
    return (a < b) - (a > b);
}

/* Bounds how far each centre has moved from `previous`, and then remembers where it is now. */
PK_INLINE void measure_drifts(const pk_kmeans_job *job, int current, real *previous) {
    size_t dims = (size_t)job->points.dims;
    float *drifts = state_of(job)->drifts;
    mover *by_drift = state_of(job)->by_drift;
    for (int32_t c = 0; c < job->k; c++) {
        real drift2 = squared_distance(centre_at(job, current, c), previous + (size_t)c * dims, (int)dims);
        drifts[c] = bound_above(job, real_sqrt(drift2 + underflow_of(job)));
        by_drift[c] = (mover){drifts[c], c};
    }
    qsort(by_drift, (size_t)job->k, sizeof *by_drift, by_falling_drift);
    memcpy(previous, centre_at(job, current, 0), (size_t)job->k * dims * sizeof(real));
}

/* The median of a few of them, which a centre on an outlier cannot drag away. */
static real middle_of_centres(const pk_kmeans_job *job, int current, int axis) {
    real sorted[CENTRES_FOR_MIDDLE] = {0};
    int count = PK_MIN(job->k, CENTRES_FOR_MIDDLE);
    for (int i = 0; i < count; i++) {
        real value = centre_at(job, current, (int32_t)((int64_t)i * job->k / count))[axis];
        int place = i;
        for (; place > 0 && sorted[place - 1] > value; place--) sorted[place] = sorted[place - 1];
        sorted[place] = value;
    }
    return sorted[count / 2];
}

/* Takes the centres in this order, or their own if it is NULL. The last one fills up the last panel. */
PK_INLINE void round_centres(const pk_kmeans_job *job, const mover *order, int32_t count, rounded_centres *centres) {
    const screen_state *state = job->state;
    int dims = job->points.dims;
    pk_short_pair rounded[PK_MAX_DIMS / 2] = {{{0}}};
    centres->count = count;
    centres->shortest = REAL_INFINITY;
    centres->longest = 0;
    for (int64_t place = 0; place < divide_up(count, DOT_COLUMNS) * DOT_COLUMNS; place++) {
        int64_t last = PK_MIN(place, count - 1);
        const real *values = state->previous + (order ? order[last].cluster : last) * dims;
        rounded_vector centre = round_vector(values, state->origin, dims, (int16_t *)rounded);
        set_column(centres->panels, place, rounded, pairs_of(job));
        centres->units[place] = centre.unit;
        centres->lengths2[place] = centre.length2;
        centres->shortest = real_min(centres->shortest, centre.unit * ROUNDED_LENGTH);
        centres->longest = real_max(centres->longest, centre.unit * ROUNDED_LENGTH);
    }
}

/* Before each round. */
PK_VECTORISED static void arrange_centres(const pk_kmeans_job *job, int current) {
    screen_state *state = job->state;
    int dims = job->points.dims;
    measure_drifts(job, current, state->previous);
    for (int axis = 0; axis < dims; axis++) state->origin[axis] = middle_of_centres(job, current, axis);
    round_centres(job, NULL, job->k, &state->all);
    round_centres(job, state->by_drift, movers_among(job->k), &state->movers);
    pk_points centres = pk_packed_points(state->previous, job->k, dims, job->points.type);
    for (int64_t c = 0; c < job->k; c += STRIP) load_strip(&centres, NULL, c, state->strips + c * dims);
}

/* ---- Scoring ---- */

PK_INLINE real score_of(int32_t dot, rounded_vector point, real unit, real length2) {
    return real_fma((real)dot * unit, -2 * point.unit, length2);
}

/* Two scores and two distances decide. Each is within dims + 4 roundings of the square of the two vectors' lengths
 * together; and in each score, twice over, either vector is off by up to half a unit in every dimension. */
PK_INLINE real score_margin(const pk_kmeans_job *job, rounded_vector point, real longest) {
    real dims = (real)job->points.dims;
    real span = point.unit * ROUNDED_LENGTH + longest;
    return 3 * (dims + 4) * REAL_EPSILON * span * span + (real)4.1 * real_sqrt(dims) * point.unit * longest +
           underflow_of(job);
}

/* A strip of distances takes little longer than one, so that a point is never slow, however many centres contend. */
PK_INLINE int32_t nearest_contender(const pk_kmeans_job *job, int64_t row, const real *scores, real limit) {
    const screen_state *state = job->state;
    real least = REAL_INFINITY;
    real distances2[STRIP];
    int32_t label = 0;
    for (int64_t first = 0; first < job->k; first += STRIP) {
        int count = (int)PK_MIN(STRIP, job->k - first);
        int contenders = 0;
        for (int i = 0; i < count; i++) contenders += scores[first + i] <= limit;
        if (!contenders) continue;
        strip_distances(state->strips + first * job->points.dims, point_at(&job->points, row), job->points.dims,
                        distances2);
        for (int i = 0; i < count; i++)
            if (distances2[i] < least) {
                least = distances2[i];
                label = (int32_t)first + i;
            }
    }
    return label;
}

/* Summed in any order, so that it vectorises. */
PK_INLINE real rough_distance2(const pk_kmeans_job *job, int64_t row, int32_t cluster) {
    int dims = job->points.dims;
    const real *point = point_at(&job->points, row);
    const real *centre = state_of(job)->previous + (size_t)cluster * (size_t)dims;
    real distance2 = 0;
#pragma omp simd reduction(+ : distance2)
    for (int axis = 0; axis < dims; axis++) distance2 += (point[axis] - centre[axis]) * (point[axis] - centre[axis]);
    return distance2;
}

/* The two least distances of some centres, summed in any order. */
typedef struct {
    real least, second;
    int32_t label;
} rough_leaders;

/* Unlike a score, a distance loses no digits in a tight clump far from the origin. So a few contenders are nearly
 * always told apart by distances that vectorise. */
PK_INLINE rough_leaders measure_contenders(const pk_kmeans_job *job, int64_t row, const real *scores, real limit) {
    rough_leaders top = {REAL_INFINITY, REAL_INFINITY, 0};
    for (int32_t first = 0; first < job->k; first += 32) {
        uint32_t contending = 0;
        uint32_t count = (uint32_t)PK_MIN(32, job->k - first);
        for (uint32_t i = 0; i < count; i++) contending |= (uint32_t)(scores[first + i] <= limit) << i;
        for (; contending; contending &= contending - 1) {
            int32_t c = first + __builtin_ctz(contending);
            real distance2 = rough_distance2(job, row, c);
            top.second = real_min(top.second, real_max(top.least, distance2));
            top.label = distance2 < top.least ? c : top.label;
            top.least = real_min(top.least, distance2);
        }
    }
    return top;
}

/* Finds a point's label from its dot products with the centres, and sets its standing. */
PK_INLINE int32_t nearest_by_dots(const pk_kmeans_job *job, int64_t row, rounded_vector point,
                                  const int32_t *restrict dots, real *restrict scores) {
    const screen_state *state = job->state;
    const real *units = state->all.units;
    const real *lengths2 = state->all.lengths2;
    int32_t k = job->k;
    int32_t contenders = 0;
    int32_t label = 0;
    real lowest = REAL_INFINITY;
#pragma omp simd reduction(min : lowest)
    for (int32_t c = 0; c < k; c++) {
        scores[c] = score_of(dots[c], point, units[c], lengths2[c]);
        lowest = real_min(lowest, scores[c]);
    }

    /* A centre beyond the horizon loses to the shortest by far more than any rounding, so the margin need not cover it.
     * That keeps a centre on an outlier from widening every point's margin. */
    real length = point.unit * ROUNDED_LENGTH;
    real horizon = 4 * (length + state->all.shortest);
    real margin = score_margin(job, point, real_min(state->all.longest, horizon));
    real limit = lowest + margin;

    /* The loop has no branches: a lone contender's number is left in `label`, and `second` is the best of the rest. */
    real second = REAL_INFINITY;
#pragma omp simd reduction(+ : contenders) reduction(^ : label) reduction(min : second)
    for (int32_t c = 0; c < k; c++) {
        bool contends = scores[c] <= limit;
        contenders += contends;
        label ^= contends ? c : 0;
        second = real_min(second, contends ? REAL_INFINITY : scores[c]);
    }
    double to_others = real_sqrt(real_max(point.length2 + second - margin, 0));
    if (state->all.longest > horizon) to_others = PK_MIN(to_others, horizon - length);
    double to_own = real_sqrt(real_max(point.length2 + limit, 0));
    bool decided = contenders == 1;
    if (!decided && contenders <= STRIP_COST * divide_up(k, STRIP)) {
        rough_leaders top = measure_contenders(job, row, scores, limit);
        /* Both of these distances, and both of those that decide, are within dims + 2 roundings of the true ones. */
        real rounding = 4 * (real)(job->points.dims + 4) * REAL_EPSILON;
        decided = top.second > top.least * (1 + rounding) + 4 * underflow_of(job);
        label = top.label;
        to_others = PK_MIN(to_others, real_sqrt(real_max(top.second - 2 * underflow_of(job), 0)));
        to_own = real_sqrt(top.least + 2 * underflow_of(job));
    }
    state->standings[row] = (standing){bound_above(job, to_own), decided ? bound_below(job, to_others) : 0};
    return decided ? label : nearest_contender(job, row, scores, limit);
}

/* Takes the movers into a point's standing, from its dot products with them. Says whether any gap is left. */
PK_INLINE bool leads_movers(const pk_kmeans_job *job, int64_t row, rounded_vector point, const int32_t *restrict dots) {
    const screen_state *state = job->state;
    const rounded_centres *movers = &state->movers;
    int32_t own = job->labels[row];
    real lowest = REAL_INFINITY;
#pragma omp simd reduction(min : lowest)
    for (int32_t i = 0; i < movers->count; i++) {
        real score = score_of(dots[i], point, movers->units[i], movers->lengths2[i]);
        lowest = real_min(lowest, state->by_drift[i].cluster == own ? REAL_INFINITY : score);
    }
    real distance2 = point.length2 + lowest - score_margin(job, point, movers->longest);
    standing *known = &state->standings[row];
    float to_movers = bound_below(job, real_sqrt(real_max(distance2, 0)));
    known->others = PK_MIN(known->others, to_movers);
    return known->own < known->others;
}

/* ---- Assigning ---- */

typedef struct {
    int count;
    int64_t rows[POINTS_AT_ONCE];
} row_list;

/* Rounds a batch of rows. Returns their dot products with the centres, a row's being padded_k() after the last one's.
 */
PK_INLINE const int32_t *multiply_batch(const worker *work, const row_list *list, int first,
                                        const rounded_centres *centres, rounded_vector *points) {
    const pk_kmeans_job *job = work->job;
    const screen_state *state = job->state;
    int count = PK_MIN(BATCH, list->count - first);
    int64_t k = padded_k(job);
    int64_t pairs = pairs_of(job);
    pk_short_pair *batch = state->batches + pairs * BATCH * work->copy;
    int32_t *dots = state->dots + k * BATCH * work->copy;
    for (int i = 0; i < count; i++) {
        points[i] = round_vector(point_at(&job->points, list->rows[first + i]), state->origin, job->points.dims,
                                 (int16_t *)(batch + i * pairs));
    }
    for (int64_t c = 0; c < centres->count; c += DOT_COLUMNS)
        for (int i = 0; i < count; i += DOT_ROWS)
            pk_short_dots(batch + i * pairs, centres->panels + c * pairs, (int)pairs, dots + i * k + c, (size_t)k);
    return dots;
}

/* Adds the rows that a mover may have won to the unsure ones. */
PK_INLINE void meet_movers(const worker *work, const row_list *list, row_list *unsure) {
    const pk_kmeans_job *job = work->job;
    rounded_vector points[BATCH];
    for (int first = 0; first < list->count; first += BATCH) {
        const int32_t *dots = multiply_batch(work, list, first, &state_of(job)->movers, points);
        for (int i = 0; i < PK_MIN(BATCH, list->count - first); i++) {
            int64_t row = list->rows[first + i];
            if (!leads_movers(job, row, points[i], dots + i * padded_k(job))) unsure->rows[unsure->count++] = row;
        }
    }
}

/* Scores the rows, and moves those whose label changes from one cluster's running sums to another's. */
PK_INLINE void relabel(const worker *work, const row_list *list) {
    const pk_kmeans_job *job = work->job;
    real *scores = state_of(job)->scores + padded_k(job) * work->copy;
    rounded_vector points[BATCH];
    for (int first = 0; first < list->count; first += BATCH) {
        const int32_t *dots = multiply_batch(work, list, first, &state_of(job)->all, points);
        for (int i = 0; i < PK_MIN(BATCH, list->count - first); i++) {
            int64_t row = list->rows[first + i];
            settle_label(job, work->copy, row, nearest_by_dots(job, row, points[i], dots + i * padded_k(job), scores));
        }
    }
}

typedef enum { KEEPS_LABEL, MEETS_MOVERS, MEETS_ALL } point_need;

/* The point's own centre may have moved away by its drift, and any other may have come nearer by the largest. In many
 * dimensions a centre seldom moves straight away from a point, so measuring that distance often opens the gap again.
 * If the gap stays closed, `others` covers only the centres that are not movers. */
PK_INLINE point_need update_standing(const pk_kmeans_job *job, int64_t row) {
    int32_t label = job->labels[row];
    if (label < 0) return MEETS_ALL;
    const screen_state *state = job->state;
    standing *known = &state->standings[row];
    float to_all = (known->others - state->by_drift[0].drift) * (1 - FLT_EPSILON);
    float to_rest = (known->others - state->by_drift[state->movers.count].drift) * (1 - FLT_EPSILON);
    known->own = (known->own + state->drifts[label]) * (1 + 2 * FLT_EPSILON);
    if (known->own >= to_all && to_rest > 0)
        known->own = bound_above(job, real_sqrt(rough_distance2(job, row, label) + 2 * underflow_of(job)));
    known->others = known->own < to_all ? to_all : to_rest;
    if (known->own < to_all) return KEEPS_LABEL;
    return known->own < to_rest ? MEETS_MOVERS : MEETS_ALL;
}

/* The squared distances of some rows from their centres; the last row stands in for any that are missing. Each sum must
 * be taken in order, so several go side by side, and none waits for its own latest term. */
PK_INLINE void measure_rows(const worker *work, int64_t first, real *distances2) {
    const pk_kmeans_job *job = work->job;
    const real *points[MEASURED_TOGETHER], *centres[MEASURED_TOGETHER];
    real sums[MEASURED_TOGETHER] = {0};
    for (int i = 0; i < MEASURED_TOGETHER; i++) {
        int64_t row = PK_MIN(first + i, job->points.count - 1);
        points[i] = point_at(&job->points, row);
        centres[i] = centre_at(job, work->current, job->labels[row]);
    }
    for (int axis = 0; axis < job->points.dims; axis++) {
#pragma GCC unroll 8
        for (int i = 0; i < MEASURED_TOGETHER; i++) sums[i] = add_square(sums[i], points[i][axis] - centres[i][axis]);
    }
    memcpy(distances2, sums, sizeof sums);
}

/* Relabels the points from `first` on whose gap has closed. */
PK_VECTORISED static void assign_points(worker *work, int64_t first) {
    const pk_kmeans_job *job = work->job;
    int count = (int)PK_MIN(POINTS_AT_ONCE, job->points.count - first);
    row_list doubted = {0};
    row_list unsure = {0};
    for (int64_t row = first; row < first + count; row++) {
        point_need need = update_standing(job, row);
        doubted.rows[doubted.count] = row; /* the next row overwrites it, unless it is counted */
        doubted.count += need == MEETS_MOVERS;
        unsure.rows[unsure.count] = row;
        unsure.count += need == MEETS_ALL;
    }
    meet_movers(work, &doubted, &unsure);
    relabel(work, &unsure);
    if (!work->measuring) return;

    real errors[POINTS_AT_ONCE];
    for (int i = 0; i < count; i += MEASURED_TOGETHER) measure_rows(work, first + i, errors + i);
    for (int i = 0; job->weights && i < count; i++) errors[i] *= weight_at(job, first + i);
    add_distances(work->totals.error, errors, count);
}

static void assign(worker *work) {
#pragma omp for schedule(dynamic) nowait
    for (int64_t first = 0; first < work->job->points.count; first += POINTS_AT_ONCE) assign_points(work, first);
}

const pk_cpu_path PK_TYPED(pk_screen_path) = {.prepare = prepare, .begin_round = arrange_centres, .assign = assign};
