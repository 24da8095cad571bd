/* Sums that last from round to round. After the first rounds few labels change, so few points are added. */
#pragma once

#include "kmeans/lloyd/cpu/round.h"

/* Adds a point to a cluster's sums, or with a sign of -1 takes it out. */
PK_INLINE void count_point(const pk_kmeans_job *job, int64_t row, int sign, int64_t *restrict sums) {
    int dims = job->points.dims;
    real weight = weight_at(job, row);
    real highs[PK_MAX_DIMS];
    real lows[PK_MAX_DIMS];
    const real *point = point_at(&job->points, row);
    for (int axis = 0; axis < dims; axis++) {
        highs[axis] = weight * point[axis];
        lows[axis] = real_fma(weight, point[axis], -highs[axis]);
    }
    point_term total = term_of(job, weight, 0, dims);
    for (int limb = 0; limb < COORDINATE_LIMBS; limb++) {
        real rounder = limb_rounder(sum_top(job), limb);
        for (int axis = 0; axis < dims; axis++) sums[limb * dims + axis] += sign * take_digit(&highs[axis], rounder);
        if (!job->weights) continue; /* the products are then exact */
        for (int axis = 0; axis < dims; axis++) sums[limb * dims + axis] += sign * take_digit(&lows[axis], rounder);
        sums[total.first_word + limb] += sign * take_term_digit(&total, limb);
    }
    sums[count_word(dims)] += sign;
}

/* Gives a point its label, and moves it between the sums of this copy if that is new. */
PK_INLINE void settle_label(const pk_kmeans_job *job, int copy, int64_t row, int32_t label) {
    int32_t old = job->labels[row];
    if (label == old) return;
    if (old >= 0) count_point(job, row, -1, sums_at(job, copy, old));
    count_point(job, row, 1, sums_at(job, copy, label));
    job->labels[row] = label;
}
