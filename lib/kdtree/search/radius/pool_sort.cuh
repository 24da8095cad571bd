/* A warp sorts a pool of candidates, of any length, with a bitonic network.
 *
 * Every comparison in this form of the network puts the better candidate first. So places past the end, which count as
 * the worst, never move, and the length need not be a power of two. Two sorted runs are merged by comparing each place
 * with its mirror image, which leaves the better half and the worse half each bitonic, and then halving those:
 *
 *     two runs    1 4 6 7 | 2 3 5 8
 *     mirrored    1 4 3 2 | 7 6 5 8
 *     halved      1 2 3 4 | 5 6 7 8
 *
 * Steps within a chunk of 128 are made in registers, and only wider ones in the pool's memory. */
#pragma once

#include "kdtree/search/warp/candidates.cuh"

enum { MOST_PER_LANE = 4, CHUNK = MOST_PER_LANE * WARP };

PK_INLINE uint32_t whole_chunks(uint32_t count) { return (count + CHUNK - 1) / CHUNK * CHUNK; }

/* ---- In registers ---- */

/* A lane has EACH adjacent places, so the steps that come most often need no shuffle. */
template <int EACH, class Item = candidate> struct __align__(EACH > 1 ? 16 : sizeof(Item)) lane_share {
    Item at[EACH];
};

PK_DEVICE uint32_t from_partner(uint32_t own, int partner) { return __shfl_xor_sync(ALL_LANES, own, partner); }
PK_DEVICE uint32_t one_of(uint32_t a, uint32_t b, bool worse) { return worse ? max(a, b) : min(a, b); }
PK_DEVICE candidate one_of(candidate a, candidate b, bool worse) { return (a < b) != worse ? a : b; }

/* Meets the counterparts in lane `lane ^ partner`. The lane without `upper_bit` keeps the better of each pair. */
template <int EACH, class Item>
PK_DEVICE void meet_partner(lane_share<EACH, Item> &own, int partner, int upper_bit, bool mirrored) {
    lane_share<EACH, Item> theirs;
    PK_UNROLL
    for (int i = 0; i < EACH; i++) theirs.at[i] = from_partner(own.at[mirrored ? EACH - 1 - i : i], partner);
    PK_UNROLL
    for (int i = 0; i < EACH; i++) own.at[i] = one_of(theirs.at[i], own.at[i], lane_index() & upper_bit);
}

/* Sorts bitonic runs that each fill so many lanes. */
template <int EACH, class Item> PK_DEVICE void halve_runs(lane_share<EACH, Item> &own, int lanes) {
    PK_UNROLL
    for (int step = WARP / 2; step > 0; step /= 2)
        if (step < lanes) meet_partner(own, step, step, false);
    PK_UNROLL
    for (int step = EACH / 2; step > 0; step /= 2) {
        PK_UNROLL
        for (int i = 0; i < EACH; i++)
            if (!(i & step)) put_in_order(own.at[i], own.at[i | step]);
    }
}

/* Sorts each lane's share, and then merges runs of 1, 2, 4, ... lanes in pairs. It stops once a run has the first
 * `count` places, so those after that run must hold losers. */
template <int EACH, class Item> PK_DEVICE void sort_across_lanes(lane_share<EACH, Item> &own, int count) {
    sort_batch(own.at);
    PK_UNROLL
    for (int lanes = 1; lanes < WARP; lanes *= 2) {
        if (lanes * EACH >= count) break;
        meet_partner(own, 2 * lanes - 1, lanes, true);
        halve_runs(own, lanes);
    }
}

/* ---- A chunk ---- */

/* A candidate is two or three words, and a step of the network takes five to nine instructions for it. So the warp
 * first sorts keys of one word, which takes two. A key is a distance, as a fraction of the greatest, above its place in
 * the chunk. That order is the right one unless two of the fractions are equal, in which case this gives false and
 * changes nothing. */
template <int EACH> PK_DEVICE bool sort_by_keys(candidate *chunk, int count) {
    constexpr float STEPS = 1 << 24;
    float distances2[EACH];
    uint32_t greatest = __float_as_uint(STEPS * FLT_MIN); /* so that the scale cannot overflow */
    PK_UNROLL
    for (int i = 0; i < EACH; i++) {
        int place = i * WARP + lane_index();
        distances2[i] = place < count ? (float)unpack(chunk[place]).distance2 : 0;
        greatest = max(greatest, __float_as_uint(distances2[i]));
    }
    greatest = warp_max(greatest);
    if (greatest >= __float_as_uint(FLT_MAX / 8)) return false;
    float scale = __fdividef(STEPS, __uint_as_float(greatest));

    /* Keys are dealt to the lanes like cards, so that the loads above were adjacent. That is not the network's order of
     * places, but with EACH > 1 more than half of them are in use, so its last run takes in all lanes. */
    lane_share<EACH, uint32_t> keys;
    PK_UNROLL
    for (int i = 0; i < EACH; i++) {
        int place = i * WARP + lane_index();
        keys.at[i] = place < count ? (uint32_t)(distances2[i] * scale) * CHUNK + place : UINT32_MAX;
    }
    sort_across_lanes(keys, count);

    bool has_tie = false;
    uint32_t following = __shfl_down_sync(ALL_LANES, keys.at[0], 1);
    lane_share<EACH> sorted;
    PK_UNROLL
    for (int i = 0; i < EACH; i++) {
        uint32_t next = i + 1 < EACH ? keys.at[i + 1] : following;
        has_tie |= (lane_index() * EACH + i + 1 < count) & ((keys.at[i] ^ next) < CHUNK);
        sorted.at[i] = chunk[keys.at[i] % CHUNK];
    }
    if (any_lane(has_tie)) return false;
    __syncwarp();
    ((lane_share<EACH> *)chunk)[lane_index()] = sorted;
    return true;
}

/* The slower way, which compares whole candidates and so settles ties. */
PK_DEVICE void sort_candidates(candidate *chunk, int count) {
    __syncwarp();
    lane_share<MOST_PER_LANE> *in_memory = (lane_share<MOST_PER_LANE> *)chunk + lane_index();
    lane_share<MOST_PER_LANE> own = *in_memory;
    PK_UNROLL
    for (int i = 0; i < MOST_PER_LANE; i++)
        if (lane_index() * MOST_PER_LANE + i >= count) own.at[i] = no_candidate();
    sort_across_lanes(own, count);
    *in_memory = own;
}

/* Leaves anything in the chunk's places from `count` on. */
PK_DEVICE void sort_chunk(candidate *chunk, int count) {
    bool is_sorted;
    if (count <= WARP)
        is_sorted = sort_by_keys<1>(chunk, count);
    else if (count <= 2 * WARP)
        is_sorted = sort_by_keys<2>(chunk, count);
    else
        is_sorted = sort_by_keys<MOST_PER_LANE>(chunk, count);
    if (!is_sorted) sort_candidates(chunk, count);
}

/* Sorts a whole chunk that is bitonic. */
PK_DEVICE void halve_chunk(candidate *chunk) {
    lane_share<MOST_PER_LANE> *in_memory = (lane_share<MOST_PER_LANE> *)chunk + lane_index();
    lane_share<MOST_PER_LANE> own = *in_memory;
    halve_runs(own, WARP);
    *in_memory = own;
}

/* ---- In memory ---- */

/* Compares each place that has the bit `step` with the one whose number differs in the bits of `flip`. */
PK_DEVICE void compare_in_memory(candidate *pool, uint32_t count, uint32_t step, uint32_t flip) {
    __syncwarp();
    PK_ROLLED
    for (uint32_t pair = lane_index();; pair += WARP) {
        uint32_t upper = pair + (pair & -step) + step; /* the pair's number, with that bit put in */
        if (upper >= count) break;
        put_in_order(pool[upper ^ flip], pool[upper]);
    }
    __syncwarp();
}

/* Leaves the best `wanted` of the `count` candidates first, in order. The pool must have room for whole chunks. */
PK_DEVICE void sort_pool(candidate *pool, uint32_t count, uint32_t wanted) {
    __syncwarp();
    PK_ROLLED
    for (uint32_t first = 0; first < count; first += CHUNK)
        sort_chunk(pool + first, min(count - first, (uint32_t)CHUNK));
    __syncwarp();
    if (count <= CHUNK) return;

    for (uint32_t i = count + lane_index(); i < whole_chunks(count); i += WARP) pool[i] = no_candidate();
    PK_ROLLED
    for (uint32_t run = CHUNK;; run *= 2) {
        compare_in_memory(pool, count, run, 2 * run - 1);
        for (uint32_t step = run / 2; step >= CHUNK; step /= 2) compare_in_memory(pool, count, step, step);
        bool is_last_merge = run >= count - run;
        uint32_t end = is_last_merge ? min(count, wanted) : count;
        PK_ROLLED
        for (uint32_t first = 0; first < end; first += CHUNK) halve_chunk(pool + first);
        if (is_last_merge) break;
    }
    __syncwarp();
}
