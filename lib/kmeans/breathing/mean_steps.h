/* The steps of vectors.h that move and merge means. All of a warp's lanes work out and store the same figure. */
#pragma once

#include "kmeans/breathing/axes.h"
#include "kmeans/breathing/vectors.h"

PK_INLINE size_t start_of_vector(const pk_vectors *vectors, int32_t cluster) {
    return (size_t)cluster * (size_t)vectors->dims;
}

PK_INLINE double typed_number(const pk_vectors *vectors, const void *array, size_t index) {
    return vectors->type == PK_FLOAT ? ((const float *)array)[index] : ((const double *)array)[index];
}

/* What a cluster's error rises by, for each unit of weight, when its centre must lie on the unit sphere and not at a
 * mean of this length. It is 0 unless the metric is the cosine. */
PK_INLINE double cost_of_sphere(const pk_vectors *vectors, vector_length *of_mean) {
    if (!vectors->on_sphere) return 0;
    double gap = 1 - sqrt(square_of_length(of_mean));
    return gap * gap;
}

PK_INLINE double cost_of_sphere_at(const pk_vectors *vectors, const double *mean) {
    vector_length length = {{0}};
    for (int axis = first_axis(); vectors->on_sphere && axis < vectors->dims; axis += AXIS_STEP)
        add_axis(&length, axis, mean[axis]);
    return cost_of_sphere(vectors, &length);
}

/* ---- Moving ---- */

/* A centre stays within the points' box, where no distance overflows. A new cluster has no earlier mean, and no
 * momentum either. */
PK_INLINE double ahead_of_mean(const pk_vectors *vectors, size_t first, int axis, double momentum) {
    double mean = vectors->means[first + axis];
    double ahead = momentum > 0 ? mean + momentum * (mean - vectors->earlier[first + axis]) : mean;
    return PK_MIN(PK_MAX(ahead, vectors->low[axis]), vectors->high[axis]);
}

/* On a sphere, a centre without a direction gets the first axis. */
PK_INLINE void place_centre(const pk_vector_work *work, int32_t cluster) {
    const pk_vectors *vectors = &work->vectors;
    size_t first = start_of_vector(vectors, cluster);
    vector_length of_centre = {{0}};
    for (int axis = first_axis(); vectors->on_sphere && axis < vectors->dims; axis += AXIS_STEP)
        add_axis(&of_centre, axis, ahead_of_mean(vectors, first, axis, work->momentum));
    double length = vectors->on_sphere ? sqrt(square_of_length(&of_centre)) : 1;
    for (int axis = first_axis(); axis < vectors->dims; axis += AXIS_STEP) {
        double at = ahead_of_mean(vectors, first, axis, work->momentum);
        if (vectors->on_sphere) at = length > 0 ? at / length : axis == 0;
        store_number(work->placed, vectors->type, first + axis, at);
    }
}

/* The error falls when the centre goes to the mean, or as near as a sphere allows. */
PK_INLINE void take_mean(const pk_vectors *vectors, int32_t cluster) {
    size_t first = start_of_vector(vectors, cluster);
    vector_length move = {{0}};
    for (int axis = first_axis(); axis < vectors->dims; axis += AXIS_STEP) {
        double mean = typed_number(vectors, vectors->typed, first + axis);
        add_axis(&move, axis, mean - typed_number(vectors, vectors->centres, first + axis));
        vectors->earlier[first + axis] = vectors->means[first + axis];
        vectors->means[first + axis] = mean;
    }
    vectors->figures[cluster] = square_of_length(&move) - cost_of_sphere_at(vectors, vectors->means + first);
}

PK_INLINE void round_mean(const pk_vectors *vectors, int32_t cluster) {
    size_t first = start_of_vector(vectors, cluster);
    for (int axis = first_axis(); axis < vectors->dims; axis += AXIS_STEP)
        store_number(vectors->typed, vectors->type, first + axis, vectors->means[first + axis]);
}

/* ---- Merging ---- */

PK_INLINE double blended(double kept, double leaving, double share) { return kept + share * (leaving - kept); }

/* What the error rises by when two clusters become one (Ward). */
PK_INLINE double cost_of_merger(const pk_vector_work *work, int32_t cluster, int32_t partner) {
    const pk_vectors *vectors = &work->vectors;
    double mass = work->masses[cluster];
    double partner_mass = work->masses[partner];
    if (mass == 0 || partner_mass == 0) return 0;
    const double *leaving = vectors->means + start_of_vector(vectors, cluster);
    const double *kept = vectors->means + start_of_vector(vectors, partner);
    double share = mass / (mass + partner_mass);
    vector_length apart = {{0}};
    vector_length of_merged = {{0}};
    for (int axis = first_axis(); axis < vectors->dims; axis += AXIS_STEP) {
        add_axis(&apart, axis, leaving[axis] - kept[axis]);
        add_axis(&of_merged, axis, blended(kept[axis], leaving[axis], share));
    }
    double cost = share * partner_mass * square_of_length(&apart);
    cost += (mass + partner_mass) * cost_of_sphere(vectors, &of_merged);
    cost -= mass * cost_of_sphere_at(vectors, leaving);
    return cost - partner_mass * cost_of_sphere_at(vectors, kept);
}

PK_INLINE void blend_means(const pk_vectors *vectors, pk_blend blend, int32_t place) {
    const double *kept = vectors->means + start_of_vector(vectors, blend.kept);
    const double *leaving = vectors->means + start_of_vector(vectors, blend.leaving);
    double *merged = vectors->earlier + start_of_vector(vectors, place);
    for (int axis = first_axis(); axis < vectors->dims; axis += AXIS_STEP)
        merged[axis] = blended(kept[axis], leaving[axis], blend.share);
}
