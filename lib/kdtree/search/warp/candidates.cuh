/* Neighbours in registers: a list that stays sorted, and sorting networks that merge a batch into it.
 *
 * An array stays in registers only if every index is a constant. So there is no heap and no insertion point here, only
 * fixed sequences of compare-and-swap, which also do the same work in every lane of a warp. */
#pragma once

#include "core/warp.cuh"
#include "kdtree/search/neighbours.h"

/* ---- A candidate is a squared distance and a row, held so that `<` orders by distance and then by row ---- */

#if PK_REAL_BITS == 64
struct __align__(16) candidate {
    double distance2;
    int32_t row;
};
PK_DEVICE candidate make_candidate(real distance2, int32_t row) { return {distance2, row}; }
PK_DEVICE neighbour unpack(candidate c) { return {c.distance2, c.row}; }
PK_DEVICE bool operator<(candidate a, candidate b) { return precedes(unpack(a), unpack(b)); }
#elif __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
/* The packed pair: a float's bits in the upper half of a word, and the row in the lower. Positive floating-point
 * numbers order as their bits do, so the word can be compared as a double: one instruction, on these cards with fast
 * FP64. The double's own value means nothing. */
#define CANDIDATES_ARE_DOUBLES
typedef double candidate;
PK_DEVICE candidate make_candidate(real distance2, int32_t row) {
    return __hiloint2double(__float_as_int(distance2), row);
}
PK_DEVICE neighbour unpack(candidate c) { return {__int_as_float(__double2hiint(c)), __double2loint(c)}; }
#else
/* The same packed pair, compared as an integer. */
typedef int64_t candidate;
PK_DEVICE candidate make_candidate(real distance2, int32_t row) {
    return (int64_t)((uint64_t)bits_of(distance2) << 32 | (uint32_t)row);
}
PK_DEVICE neighbour unpack(candidate c) { return {real_from((uint32_t)(c >> 32)), (int32_t)c}; }
#endif

/* Loses to every other candidate. Row -1 is compared without its sign, so it loses every tie. */
PK_DEVICE candidate no_candidate() { return make_candidate(REAL_INFINITY, -1); }

/* The candidate of lane `lane ^ partner`. */
PK_DEVICE candidate from_partner(candidate own, int partner) {
#if PK_REAL_BITS == 64
    return {__shfl_xor_sync(ALL_LANES, own.distance2, partner), __shfl_xor_sync(ALL_LANES, own.row, partner)};
#else
    return __shfl_xor_sync(ALL_LANES, own, partner);
#endif
}

/* ---- The list ---- */

/* A list keeps its worst first, so best[0] is the one to beat whatever k is. Its first k places start at the bound. The
 * others hold a negative distance, which stays at the end because nothing can beat it. With K = 4 and k = 3:
 *
 *     at the start    bound  bound  bound  -1
 *     later             9      4      1    -1 */
template <int K> PK_DEVICE void start_list(candidate (&best)[K], int k, real bound) {
    PK_UNROLL
    for (int i = 0; i < K; i++) best[i] = i < k ? make_candidate(bound, -1) : make_candidate(-1, 0);
}

/* Compare-and-swap, without a branch. This form gives its results soonest, which counts where each waits for the last.
 */
PK_DEVICE void swap_if_better(candidate &low, candidate &high) {
    bool exchange = high < low;
    candidate least = exchange ? high : low;
    high = exchange ? low : high;
    low = least;
}

/* The same for a sorting network, where many are under way at once. */
PK_DEVICE void put_in_order(candidate &low, candidate &high) {
#ifdef CANDIDATES_ARE_DOUBLES
    /* A choice between two doubles is two instructions for the integer units, which would then be busy all the time. So
     * the idle FP64 units make one of the two copies, by adding zero. Only when it is written as a jump does that
     * become a single conditional instruction. */
    candidate least;
    asm("{ .reg .pred exchange;"
        "  setp.lt.f64 exchange, %1, %2;"
        "  selp.f64 %0, %1, %2, exchange;"
        "  @!exchange bra KEPT;"
        "  add.rn.f64 %1, %2, 0d0000000000000000;"
        "  KEPT: }"
        : "=&d"(least), "+d"(high)
        : "d"(low));
    low = least;
#else
    swap_if_better(low, high);
#endif
}

PK_DEVICE void put_in_order(uint32_t &low, uint32_t &high) {
    uint32_t least = min(low, high);
    high = max(low, high);
    low = least;
}

/* Batcher's odd-even merge sort of up to 16, best first. Each round merges sorted runs of 2^round in pairs, comparing
 * places 2^shift apart for ever smaller shifts. The loops unroll, and leave only the swaps. */
template <class Item, int COUNT> PK_DEVICE void sort_batch(Item (&batch)[COUNT]) {
    PK_UNROLL
    for (int round = 0; round < 4; round++) {
        PK_UNROLL
        for (int shift = 3; shift >= 0; shift--) {
            PK_UNROLL
            for (int i = 0; i < COUNT; i++) {
                int j = i + (1 << shift);
                bool in_one_merge = j < COUNT && (i ^ j) < 2 << round;
                /* A round's first step starts from the even blocks of 2^shift, and its later steps from the odd ones.
                 */
                bool starts_pair = (i >> shift & 1) == (shift < round);
                if (1 << round < COUNT && shift <= round && in_one_merge && starts_pair)
                    put_in_order(batch[i], batch[j]);
            }
        }
    }
}

/* Sorts a bitonic list, one that rises and then falls, so that its worst is first. Each step compares places STEP
 * apart. K need not be a power of two: think of the missing places as holding unbeatable candidates, which would never
 * move. It is a template, because with a loop over the steps nvcc leaves the list in local memory. */
template <int STEP, int K> PK_DEVICE void sort_bitonic(candidate (&best)[K]) {
    PK_UNROLL
    for (int i = 0; i < K; i++)
        if (!(i & STEP) && i + STEP < K) put_in_order(best[i + STEP], best[i]);
    if constexpr (STEP > 1) sort_bitonic<STEP / 2>(best);
}

/* Keeps the K best of both. The batch's best meets the list's worst, its second best the second worst, and so on. The
 * winners of those pairs are the best of both, and a rising batch against a falling list leaves them bitonic:
 *
 *     list       9 7 4 1
 *     batch      2 5 6 8
 *     winners    2 5 4 1
 *     sorted     5 4 2 1 */
template <int K, int COUNT> PK_DEVICE void merge_batch(candidate (&best)[K], candidate (&batch)[COUNT]) {
    static_assert(K <= 64 && COUNT <= 16, "the networks, and the registers, end here");
    sort_batch(batch);
    PK_UNROLL
    for (int i = 0; i < COUNT && i < K; i++) best[i] = batch[i] < best[i] ? batch[i] : best[i];
    sort_bitonic<32>(best);
}
