/* Assigns points of many dimensions on the CPU. A score, |c|^2 - 2 x.c about the centres' own middle, takes half the
 * work of a distance. Only the centres that score within all rounding of the best get their exact distance. As in
 * Hamerly's method, a point is not scored again until the centres have drifted enough to use up its centre's lead. */
#include "kmeans/many_dims.h"

#include "core/memory.h"

enum { PANEL = 128 / sizeof(real), ROWS = 6 }; /* centres and points whose scores stay in vector registers */

enum { BATCH = 8 * ROWS };

/* Leads and drifts are floats, kept in range by counting in units of the largest coordinate. These cover their
 * rounding. */
static const double SHORTER = 0.999, LONGER = 1.001, LEAST_DRIFT = 1e-30;

static int64_t padded_k(const pk_kmeans_job *job) { return divide_up(job->k, PANEL) * PANEL; }

/* The workspace of a copy: its points about the origin, then their scores. */
static size_t share_size(const pk_kmeans_job *job) { return BATCH * (size_t)(job->points.dims + padded_k(job)); }

/* A panel has a row for each axis, and a last one for the squared lengths. */
static real *panel_at(const pk_kmeans_job *job, int64_t first) {
    return (real *)job->screen.centres + (size_t)first * (size_t)(job->points.dims + 1);
}

pk_status PK_TYPED(pk_prepare_many_dims)(pk_context *context, pk_kmeans_job *job) {
    job->screen.centres = PK_SCRATCH(context, real, padded_k(job) * (job->points.dims + 1));
    job->screen.origin = PK_SCRATCH(context, real, job->points.dims + 1); /* and the longest centre's length */
    job->screen.points = PK_SCRATCH(context, real, (size_t)job->copies * share_size(job));
    job->screen.drifts = PK_SCRATCH(context, float, job->k + 1); /* and the largest */
    job->screen.leads = PK_SCRATCH(context, float, job->points.count);
    job->screen.previous = PK_SCRATCH(context, real, (size_t)job->k * (size_t)job->points.dims);
    PK_TRY(context->status);
    memset(job->screen.previous, 0, (size_t)job->k * (size_t)job->points.dims * sizeof(real));
    return PK_OK;
}

PK_INLINE double in_units(const pk_kmeans_job *job, double length) {
    return job->largest > 0 ? length / job->largest : 0;
}
PK_INLINE real underflow_of(const pk_kmeans_job *job) { return (real)job->points.dims * REAL_MIN; }

PK_INLINE void measure_drifts(const pk_kmeans_job *job, int current) {
    size_t dims = (size_t)job->points.dims;
    float *drifts = job->screen.drifts;
    drifts[job->k] = 0;
    for (int32_t c = 0; c < job->k; c++) {
        real drift2 =
            squared_distance(centre_at(job, current, c), (real *)job->screen.previous + (size_t)c * dims, (int)dims);
        drifts[c] = (float)PK_MIN(LONGER * in_units(job, real_sqrt(drift2 + underflow_of(job))) + LEAST_DRIFT, FLT_MAX);
        drifts[job->k] = PK_MAX(drifts[job->k], drifts[c]);
    }
    memcpy(job->screen.previous, centre_at(job, current, 0), (size_t)job->k * dims * sizeof(real));
}

PK_VECTORISED void PK_TYPED(pk_arrange_centres)(const pk_kmeans_job *job, int current) {
    measure_drifts(job, current);
    int dims = job->points.dims;
    real *origin = job->screen.origin;
    memset(origin, 0, (size_t)(dims + 1) * sizeof *origin);
    for (int32_t c = 0; c < job->k; c++)
        for (int axis = 0; axis < dims; axis++) origin[axis] += centre_at(job, current, c)[axis] / (real)job->k;
    for (int64_t c = 0; c < padded_k(job); c++) {
        real *column = panel_at(job, c - c % PANEL) + c % PANEL, length2 = 0;
        for (int axis = 0; axis < dims; axis++) {
            real offset = c < job->k ? centre_at(job, current, (int32_t)c)[axis] - origin[axis] : 0;
            column[axis * PANEL] = -2 * offset, length2 = add_square(length2, offset);
        }
        column[dims * PANEL] = c < job->k ? length2 : REAL_INFINITY;
        origin[dims] = real_max(origin[dims], real_sqrt(length2));
    }
}

/* A function of its own, so that all the vector registers are free for the sums. */
PK_VECTORISED static void score_panel(const real *restrict panel, const real *restrict points, int dims,
                                      real *restrict scores, size_t stride) {
    real sums[ROWS][PANEL];
    for (int row = 0; row < ROWS; row++)
        for (int c = 0; c < PANEL; c++) sums[row][c] = panel[dims * PANEL + c];
    for (int axis = 0; axis < dims; axis++, panel += PANEL)
#pragma GCC unroll 6
        for (int row = 0; row < ROWS; row++)
            for (int c = 0; c < PANEL; c++) sums[row][c] = real_fma(points[row * dims + axis], panel[c], sums[row][c]);
    for (int row = 0; row < ROWS; row++)
        for (int c = 0; c < PANEL; c++) scores[(size_t)row * stride + c] = sums[row][c];
}

/* Two scores and two distances decide, each within dims + 4 roundings of the square of the two vectors' lengths
 * together. */
PK_INLINE int32_t nearest_by_scores(const pk_kmeans_job *job, int current, int64_t row, const real *centred,
                                    const real *scores) {
    int dims = job->points.dims;
    real length2 = 0, least = REAL_INFINITY;
#pragma omp simd reduction(+ : length2)
    for (int axis = 0; axis < dims; axis++) length2 += centred[axis] * centred[axis];
    real_bits lowest = ~(real_bits)0; /* compared as integers, which vectorises */
    for (int32_t c = 0; c < job->k; c++) lowest = PK_MIN(lowest, to_ordered(scores[c]));
    real span = real_sqrt(length2) + ((const real *)job->screen.origin)[dims];
    real margin = (real)(3 * (dims + 4)) * REAL_EPSILON * span * span + underflow_of(job),
         limit = from_ordered(lowest) + margin;
    real_bits second = to_ordered(REAL_INFINITY);
    for (int32_t c = 0; c < job->k; c++)
        second = PK_MIN(second, to_ordered(scores[c]) | (to_ordered(scores[c]) == lowest ? ~(real_bits)0 : 0));
    int32_t contenders = 0, label = 0;
    for (int32_t c = 0; c < job->k; c++) contenders += scores[c] <= limit, label ^= scores[c] <= limit ? c : 0;
    double lead = SHORTER * real_sqrt(real_max(length2 + from_ordered(second) - margin, 0)) -
                  LONGER * real_sqrt(real_max(length2 + limit, 0));
    job->screen.leads[row] = contenders == 1 ? (float)PK_MAX(PK_MIN(in_units(job, lead), 1e30), 0) : 0;
    for (int32_t c = 0; contenders != 1 && c < job->k; c++) {
        if (scores[c] > limit) continue;
        real distance2 = squared_distance(point_at(&job->points, row), centre_at(job, current, c), dims);
        if (distance2 < least) least = distance2, label = c;
    }
    return label;
}

/* Adds a point to a cluster's sums, or with a sign of -1 takes it out. */
PK_INLINE void count_point(const pk_kmeans_job *job, int64_t row, int sign, int64_t *restrict sums) {
    int dims = job->points.dims;
    real weight = weight_at(job, row), highs[PK_MAX_DIMS], lows[PK_MAX_DIMS];
    const real *point = point_at(&job->points, row);
    for (int axis = 0; axis < dims; axis++)
        highs[axis] = weight * point[axis], lows[axis] = real_fma(weight, point[axis], -highs[axis]);
    point_term total = term_of(job, weight, 0, dims);
    for (int limb = 0; limb < COORDINATE_LIMBS; limb++) {
        real rounder = limb_rounder(sum_top(job), limb);
        for (int axis = 0; axis < dims; axis++)
            sums[limb * dims + axis] += sign * (take_digit(&highs[axis], rounder) + take_digit(&lows[axis], rounder));
        if (job->weights) sums[total.first_word + limb] += sign * take_term_digit(&total, limb);
    }
    sums[count_word(dims)] += sign;
}

PK_INLINE void relabel(const pk_kmeans_job *job, int current, int copy, const int64_t *rows, int count) {
    int dims = job->points.dims;
    size_t stride = (size_t)padded_k(job);
    real *centred = (real *)job->screen.points + (size_t)copy * share_size(job), *scores = centred + BATCH * dims;
    for (int i = 0; i < divide_up(count, ROWS) * ROWS; i++) {
        const real *point = point_at(&job->points, rows[PK_MIN(i, count - 1)]), *origin = job->screen.origin;
        for (int axis = 0; axis < dims; axis++) centred[i * dims + axis] = point[axis] - origin[axis];
    }
    for (int64_t c = 0; c < job->k; c += PANEL)
        for (int i = 0; i < count; i += ROWS)
            score_panel(panel_at(job, c), centred + i * dims, dims, scores + (size_t)i * stride + c, stride);
    for (int i = 0; i < count; i++) {
        int32_t old = job->labels[rows[i]],
                label = nearest_by_scores(job, current, rows[i], centred + i * dims, scores + (size_t)i * stride);
        if (label != old && old >= 0) count_point(job, rows[i], -1, sums_at(job, copy, old));
        if (label != old) count_point(job, rows[i], 1, sums_at(job, copy, label));
        job->labels[rows[i]] = label;
    }
}

/* Takes this round's drift off the point's lead, rounding down. */
PK_INLINE bool keeps_label(const pk_kmeans_job *job, int64_t row) {
    if (job->labels[row] < 0) return false;
    float *lead = &job->screen.leads[row];
    *lead = (*lead - (job->screen.drifts[job->labels[row]] + job->screen.drifts[job->k])) * (1 - FLT_EPSILON);
    return *lead > 0;
}

PK_VECTORISED void PK_TYPED(pk_assign_many_dims)(const pk_kmeans_job *job, int current, int copy, int64_t first,
                                                 int64_t *error) {
    int count = (int)PK_MIN(POINTS_AT_ONCE, job->points.count - first), unsure = 0;
    int64_t rows[POINTS_AT_ONCE] = {0};
    for (int i = 0; i < count; i++) rows[unsure] = first + i, unsure += !keeps_label(job, first + i);
    for (int done = 0; done < unsure; done += BATCH)
        relabel(job, current, copy, rows + done, PK_MIN(BATCH, unsure - done));
    if (!error) return;
    real distances2[POINTS_AT_ONCE];
    for (int i = 0; i < count; i++)
        distances2[i] = weight_at(job, first + i) * squared_distance(point_at(&job->points, first + i),
                                                                     centre_at(job, current, job->labels[first + i]),
                                                                     job->points.dims);
    add_distances(error, distances2, count);
}
