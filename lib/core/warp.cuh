/* Operations that all 32 lanes of a warp make together. From sm_80 on, a 32-bit reduction is one instruction. */
#pragma once

#include "core/launch.cuh"

constexpr unsigned ALL_LANES = ~0u;
constexpr int WARP = 32;

PK_DEVICE int lane_index() { return threadIdx.x % WARP; }
/* The shuffle tells the compiler that the value is the same in every lane. */
PK_DEVICE int warp_index() { return __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0); }
PK_DEVICE bool any_lane(bool condition) { return __any_sync(ALL_LANES, condition); }
/* How many of these lanes are lower than this one. */
PK_DEVICE int lanes_before(unsigned lanes) { return __popc(lanes & ((1u << lane_index()) - 1)); }
template <class T> PK_DEVICE T from_lane(T value, int lane) { return __shfl_sync(ALL_LANES, value, lane); }

/* Lanes combine with partners 1, 2, 4, 8 and 16 apart, after which every lane holds the result for the whole warp. */
template <class T, class Combine> PK_DEVICE T butterfly(T value, Combine combine) {
    PK_UNROLL
    for (int step = 1; step < WARP; step *= 2) value = combine(value, __shfl_xor_sync(ALL_LANES, value, step));
    return value;
}

template <class T> PK_DEVICE T warp_min(T value) {
    return butterfly(value, [](T a, T b) { return b < a ? b : a; });
}

template <class T> PK_DEVICE T warp_max(T value) {
    return butterfly(value, [](T a, T b) { return b > a ? b : a; });
}

template <class T> PK_DEVICE T warp_sum(T value) {
    return butterfly(value, [](T a, T b) { return a + b; });
}

template <class T> PK_DEVICE T warp_or(T bits) {
    return butterfly(bits, [](T a, T b) { return a | b; });
}

#if __CUDA_ARCH__ >= 800
PK_DEVICE unsigned warp_or(unsigned bits) { return __reduce_or_sync(ALL_LANES, bits); }
PK_DEVICE int warp_min(int value) { return __reduce_min_sync(ALL_LANES, value); }
PK_DEVICE int warp_max(int value) { return __reduce_max_sync(ALL_LANES, value); }
PK_DEVICE int warp_sum(int value) { return __reduce_add_sync(ALL_LANES, value); }
PK_DEVICE unsigned warp_min(unsigned value) { return __reduce_min_sync(ALL_LANES, value); }
PK_DEVICE unsigned warp_max(unsigned value) { return __reduce_max_sync(ALL_LANES, value); }
#endif
