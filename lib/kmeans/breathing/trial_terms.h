/* What one point adds to a draw and to a cut, on either device. */
#pragma once

#include "core/random.h"
#include "kmeans/breathing/trials.h"
#include "kmeans/lloyd/centres.h"

/* The terms of (point - mean) . direction for the axes from `first` on, `step` apart. Without a direction, it is the
 * squared distance from the mean. */
PK_INLINE real partial_dot(const real *point, const real *mean, const real *direction, int dims, int first, int step) {
    real sum = 0;
    for (int axis = first; axis < dims; axis += step) {
        real offset = point[axis] - mean[axis];
        sum = real_fma(offset, direction ? direction[axis] : offset, sum);
    }
    return sum;
}

PK_INLINE const real *vector_of(const void *vectors, const pk_kmeans_job *job, int32_t cluster) {
    return (const real *)vectors + (size_t)cluster * (size_t)job->points.dims;
}

/* A point is drawn by about its weight times the fourth power of its distance, so a few far ones outweigh many near. */
PK_INLINE pk_draw draw_of_point(const pk_kmeans_job *job, const pk_trial *trial, int64_t row, real distance2) {
    double luck = 1 - random_unit(trial->seed, 0, (uint64_t)(trial->first_row + row));
    double priority = distance2 * sqrt(weight_at(job, row) / luck);
    pk_draw draw = {bits_of_number(priority) >> 32 << 32 | (uint64_t)row, bits_of_number(distance2)};
    return draw;
}

PK_INLINE int64_t *cut_words(const pk_kmeans_job *job, const pk_trial *trial, int copy, int32_t cluster) {
    return trial->sums + ((size_t)copy * (size_t)job->k + (size_t)cluster) * (size_t)(CUT_OFFSETS + job->points.dims);
}

typedef struct {
    bool is_above;
    int64_t share, saving;
    double per_offset;
} cut_terms;

/* `along` is the point's dot product. A centre at mean + direction is nearer by 2 along - length2. The terms
 * of a point below the plane are zeros. */
PK_INLINE cut_terms terms_of_cut(const pk_plane *plane, real weight, real along) {
    bool is_above = along > plane->height;
    double share = (double)is_above * weight * plane->per_mass * CUT_UNIT;
    double saving = PK_MAX(2.0 * along - plane->length2, 0);
    double per_offset = share * plane->per_length;
    cut_terms terms = {is_above, (int64_t)share, (int64_t)(saving * plane->per_length * per_offset), per_offset};
    return terms;
}

PK_INLINE int64_t offset_term(cut_terms terms, real coordinate, real mean) {
    return (int64_t)((coordinate - mean) * terms.per_offset);
}
