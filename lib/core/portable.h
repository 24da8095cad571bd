/* What lets one header serve the C compiler and nvcc alike. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* PK_INLINE marks a function that both devices compile, so that their arithmetic stands in one place. */
#ifdef __CUDACC__
#define PK_INLINE static __host__ __device__ __forceinline__
#define PK_BEGIN_C extern "C" {
#define PK_END_C }
#else
#define PK_INLINE static inline __attribute__((always_inline, unused))
#define PK_BEGIN_C
#define PK_END_C
#endif

#ifdef __CUDA_ARCH__
/* Before a loop, these tell nvcc to unroll it, or not to. The host's compiler decides for itself. */
#define PK_UNROLL _Pragma("unroll")
#define PK_ROLLED _Pragma("unroll 1")
#else
#define PK_UNROLL
#define PK_ROLLED
#endif

/* Compiles a function for AVX-512, AVX2 and plain x86-64; the loader picks one. OpenMP moves a parallel region into a
 * function of its own, so this belongs on what the region calls. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
#define PK_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#elif defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define PK_VECTORISED __attribute__((target_clones("avx512f", "fma", "default")))
#else
#define PK_VECTORISED
#endif

#define PK_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PK_MAX(a, b) ((a) > (b) ? (a) : (b))
#define PK_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

PK_INLINE int64_t divide_up(int64_t count, int64_t per_part) { return (count + per_part - 1) / per_part; }

PK_INLINE uint64_t bits_of_number(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

PK_INLINE double number_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

PK_INLINE int leading_zeros(uint64_t bits) {
#ifdef __CUDA_ARCH__
    return __clzll((long long)bits);
#else
    return bits ? __builtin_clzll(bits) : 64;
#endif
}

/* The bits needed to write the number: 0 for 0, and 3 for 4 to 7. */
PK_INLINE int bit_length(uint32_t bits) {
#ifdef __CUDA_ARCH__
    return 32 - __clz((int)bits);
#else
    return bits ? 32 - __builtin_clz(bits) : 0;
#endif
}
