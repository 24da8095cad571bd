/* The exact sum of some of a tile's points. It has the words of a cluster's sums (sums.h), spread over a warp. */
#pragma once

#include "kmeans/lloyd/gpu/tiles/layout.cuh"

template <int DIMS, bool WEIGHTED> struct warp_words {
    static constexpr int MOST = COORDINATE_LIMBS * (DIMS + 1 + WEIGHTED);
    static constexpr int PER_THREAD = (MOST + WARP - 1) / WARP;

    int32_t held[PER_THREAD]; /* words lane, lane + 32 and so on */

    /* These are sum_dims() and sum_words(), which the compiler can know for the narrow tiles. */
    static __device__ int dims(const tiled_job &job) { return DIMS <= FEW_DIMS + 1 ? DIMS : job.points.dims; }
    static __device__ int count(const tiled_job &job) { return COORDINATE_LIMBS * (dims(job) + 1 + WEIGHTED); }

    static __device__ int word_in(int slot) { return slot * WARP + lane_index(); }

    static __device__ warp_words load(const tiled_job &job, const int32_t *words) {
        warp_words loaded;
        PK_UNROLL
        for (int slot = 0; slot < PER_THREAD; slot++)
            loaded.held[slot] = word_in(slot) < count(job) ? words[word_in(slot)] : 0;
        return loaded;
    }

    __device__ void store(const tiled_job &job, int32_t *words) const {
        PK_UNROLL
        for (int slot = 0; slot < PER_THREAD; slot++)
            if (word_in(slot) < count(job)) words[word_in(slot)] = held[slot];
    }

    __device__ void set(int word, int32_t value) {
        PK_UNROLL
        for (int slot = 0; slot < PER_THREAD; slot++)
            if (word_in(slot) == word) held[slot] = value;
    }

    __device__ void subtract(const warp_words &other) {
        PK_UNROLL
        for (int slot = 0; slot < PER_THREAD; slot++) held[slot] -= other.held[slot];
    }

    __device__ void add_to(int64_t *sums) const {
        PK_UNROLL
        for (int slot = 0; slot < PER_THREAD; slot++)
            if (held[slot]) atomic_add(&sums[word_in(slot)], held[slot]);
    }
};

/* Sets the limbs of one sum, which lie `step` words apart. Most tiles have digits in the first two only. If that is
 * known, nothing is left to look at after those. */
template <class Words>
PK_DEVICE void sum_column(real (&rests)[PER_LANE], bool has_two_limbs, int top, int first, int step, Words &words) {
    words.set(first, warp_take_digits(rests, limb_rounder(top, 0)));
    if (has_two_limbs) {
        words.set(first + step, warp_take_digits(rests, limb_rounder(top, 1)));
        return;
    }
    PK_ROLLED
    for (int limb = 1; limb < COORDINATE_LIMBS && warp_has_digits(rests); limb++)
        words.set(first + limb * step, warp_take_digits(rests, limb_rounder(top, limb)));
}

/* A bit for each axis along which the box stays so far from zero that a float's bits all lie in the first two limbs. */
template <int DIMS> PK_DEVICE unsigned axes_of_two_limbs(const tiled_job &job, const tile_box<DIMS> &box) {
    real least = power_of_two(sum_top(&job) - 2 * LIMB_BITS + REAL_DIGITS);
    unsigned axes = 0;
    PK_UNROLL
    for (int axis = 0; axis < DIMS; axis++)
        axes |= (unsigned)(real_max(box.low[axis], -box.high[axis]) >= least) << axis;
    return REAL_IS_FLOAT ? axes : 0;
}

/* The same for products, each of which is its rounded value and what that lost, as in term_of(). */
template <class Words>
PK_DEVICE void sum_products(const real (&values)[PER_LANE], const real (&weights)[PER_LANE], int top, int first,
                            int step, Words &words) {
    real rounded[PER_LANE], lost[PER_LANE];
    PK_UNROLL
    for (int j = 0; j < PER_LANE; j++) {
        rounded[j] = weights[j] * values[j];
        lost[j] = real_fma(weights[j], values[j], -rounded[j]);
    }
    PK_UNROLL
    for (int limb = 0; limb < COORDINATE_LIMBS; limb++) {
        bool more_rounded = limb < 2 || warp_has_digits(rounded);
        if (!more_rounded && !warp_has_digits(lost)) break;
        int32_t digits = warp_take_digits(lost, limb_rounder(top, limb));
        if (more_rounded) digits += warp_take_digits(rounded, limb_rounder(top, limb));
        words.set(first + limb * step, digits);
    }
}

/* The sums of the warp's member points. Without weights, `weights` is not read. `short_axes` are some of
 * axes_of_two_limbs(). */
template <int DIMS, bool WEIGHTED>
PK_DEVICE warp_words<DIMS, WEIGHTED> sum_members(const tiled_job &job, const lane_points<DIMS> &points,
                                                 const real (&weights)[PER_LANE], const bool (&member)[PER_LANE],
                                                 unsigned short_axes) {
    warp_words<DIMS, WEIGHTED> words = {};
    int dims = words.dims(job);
    int top = sum_top(&job);
    int32_t count = 0;
    real rests[PER_LANE];
    PK_UNROLL
    for (int j = 0; j < PER_LANE; j++) count += member[j];
    words.set(count_word(dims), warp_sum(count));
    PK_UNROLL
    for (int axis = 0; axis < DIMS; axis++) {
        if (axis == dims) break;
        PK_UNROLL
        for (int j = 0; j < PER_LANE; j++) rests[j] = member[j] ? points.along[axis][j] : 0;
        if (WEIGHTED)
            sum_products(rests, weights, top, axis, dims, words);
        else
            sum_column(rests, short_axes >> axis & 1, top, axis, dims, words);
    }
    if (WEIGHTED) {
        PK_UNROLL
        for (int j = 0; j < PER_LANE; j++) rests[j] = member[j] ? weights[j] : 0;
        sum_column(rests, false, 0, weight_word(dims), 1, words);
    }
    return words;
}
