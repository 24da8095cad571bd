/* The arithmetic of a Lloyd round: which centres can be ruled out for a box, the sums, and when to stop. */
#pragma once

#include "core/fixed.h"
#include "kmeans/job.h"
#include "space/distance.h"

PK_INLINE real *centre_at(const pk_kmeans_job *job, int set, int32_t cluster) {
    return (real *)(set ? job->centres[1] : job->centres[0]) + (size_t)cluster * (size_t)job->points.dims;
}

PK_INLINE bool is_nearer(real distance2, int32_t cluster, real least, int32_t label) {
    return (distance2 < least) | ((distance2 == least) & (cluster < label));
}

/* ---- Filtering. A box's owner is any centre near it; a rival is ruled out if it loses to the owner all over it. ----
 */

PK_INLINE real squared_distance_to_middle(const real *low, const real *high, const real *centre, int dims) {
    real sum = 0;
    for (int axis = 0; axis < dims; axis++) sum = add_square(sum, (real)0.5 * (low[axis] + high[axis]) - centre[axis]);
    return sum;
}

/* A computed distance is within dims + 2 roundings of the true one, and four of them matter: the rival's and the
 * owner's, at a corner and at the point. The last term covers underflow. */
PK_INLINE real rounding_margin(const real *low, const real *high, const real *owner, int dims) {
    real farthest = 0;
    for (int axis = 0; axis < dims; axis++)
        farthest = add_square(farthest, real_max(owner[axis] - low[axis], high[axis] - owner[axis]));
    return farthest * ((real)(2 * (dims + 5)) * REAL_EPSILON) + REAL_MIN;
}

/* The difference of two squared distances is linear in the point, so the rival's best chance is at one corner. */
PK_INLINE bool may_win(const real *low, const real *high, const real *rival, const real *owner, real margin, int dims) {
    real to_rival = 0, to_owner = 0;
    for (int axis = 0; axis < dims; axis++) {
        real corner = rival[axis] > owner[axis] ? high[axis] : low[axis];
        to_rival = add_square(to_rival, corner - rival[axis]), to_owner = add_square(to_owner, corner - owner[axis]);
    }
    return to_rival - to_owner <= margin;
}

/* ---- A cluster's sums: every axis of the first limb, then of the next, and so on, and last the count. ---- */

PK_INLINE int sum_dims(const pk_kmeans_job *job) { return PK_MAX(job->points.dims, FEW_DIMS); }
PK_INLINE int count_word(int dims) { return COORDINATE_LIMBS * dims; }
PK_INLINE int sum_words(int dims) { return count_word(dims) + COORDINATE_LIMBS; } /* rounded up to whole sectors */
PK_INLINE int sum_top(const pk_kmeans_job *job) { return coordinate_top((real)job->largest); }

PK_INLINE int64_t *sums_at(const pk_kmeans_job *job, int copy, int32_t cluster) {
    return job->sums + ((size_t)copy * (size_t)job->k + (size_t)cluster) * (size_t)sum_words(sum_dims(job));
}

/* One coordinate of a cluster's mean goes into the other set of centres. Returns its squared shift. */
PK_INLINE real place_mean(const pk_kmeans_job *job, int current, int32_t cluster, int axis, const int64_t *limbs,
                          int64_t size) {
    real old = centre_at(job, current, cluster)[axis];
    real mean = size ? (real)limbs_over(limbs, COORDINATE_LIMBS, sum_top(job), (double)size) : old;
    centre_at(job, !current, cluster)[axis] = mean;
    return (mean - old) * (mean - old);
}

/* ---- Stopping ---- */

/* What a round adds up besides the clusters' sums. */
typedef struct {
    int64_t error[DISTANCE_LIMBS], shift[DISTANCE_LIMBS];
    int32_t empty;
} round_totals;

PK_INLINE double shift_tolerance(const pk_lloyd *lloyd, const pk_kmeans_job *job) {
    return lloyd->tolerance >= 0 ? lloyd->tolerance : 1e-8 * lloyd->sse / (double)job->points.count;
}

/* Decides what follows a round, which has assigned the points to the current centres and worked out their means.
 *
 * Measuring reads every point, which filtering otherwise avoids, so it waits for a round that may be the last. The
 * error only falls, so its last known value tells when the shift may have come within the tolerance. */
PK_INLINE void conclude_round(pk_lloyd *lloyd, const pk_kmeans_job *job, const round_totals *totals) {
    double shift = limbs_over(totals->shift, DISTANCE_LIMBS, DISTANCE_TOP, job->k);
    if (lloyd->measuring) {
        lloyd->sse = limbs_over(totals->error, DISTANCE_LIMBS, DISTANCE_TOP, 1);
        bool refill = totals->empty > 0 && lloyd->sse > 0;
        if (refill) lloyd->outcome = LLOYD_STALLED;
        if (lloyd->iterations >= lloyd->max_iterations) lloyd->outcome = LLOYD_EXHAUSTED;
        if (!refill && (shift == 0 || lloyd->shift < shift_tolerance(lloyd, job))) lloyd->outcome = LLOYD_CONVERGED;
        if (lloyd->outcome != LLOYD_RUNNING) return;
    } else if (shift == 0 || totals->empty > 0) {
        lloyd->measuring = true;
        return;
    }
    lloyd->iterations++, lloyd->current = !lloyd->current, lloyd->shift = shift;
    lloyd->measuring = lloyd->iterations >= lloyd->max_iterations || shift < shift_tolerance(lloyd, job);
}
