/* Atomics for passes that both devices compile. PEEK reads a word that other threads may be changing. */
#pragma once

#include "core/portable.h"

#define NO_ROW UINT32_MAX

#ifdef __CUDA_ARCH__
PK_INLINE uint32_t found_if_free(uint32_t *founder, uint32_t row) { return atomicCAS(founder, NO_ROW, row); }
PK_INLINE void lower_row(uint32_t *least, uint32_t row) { atomicMin(least, row); }
PK_INLINE void lower_bits(uint64_t *least, uint64_t bits) { atomicMin((unsigned long long *)least, bits); }
PK_INLINE void add_digit(int64_t *sum, int64_t digit) { atomicAdd((unsigned long long *)sum, digit); }
PK_INLINE void count_one(int32_t *count) { atomicAdd(count, 1); }
#define PEEK(word) (*(volatile decltype(word + 0) *)&(word))
#else
#define PEEK(word) __atomic_load_n(&(word), __ATOMIC_RELAXED)
#define REPLACE(place, seen, value)                                                                                    \
    __atomic_compare_exchange_n(place, seen, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)

/* Returns who had the place, or NO_ROW if this row now has. */
PK_INLINE uint32_t found_if_free(uint32_t *founder, uint32_t row) {
    uint32_t seen = NO_ROW;
    REPLACE(founder, &seen, row);
    return seen;
}

PK_INLINE void lower_row(uint32_t *least, uint32_t row) {
    for (uint32_t seen = PEEK(*least); row < seen && !REPLACE(least, &seen, row);) continue;
}

PK_INLINE void lower_bits(uint64_t *least, uint64_t bits) {
    for (uint64_t seen = PEEK(*least); bits < seen && !REPLACE(least, &seen, bits);) continue;
}

PK_INLINE void add_digit(int64_t *sum, int64_t digit) { __atomic_fetch_add(sum, digit, __ATOMIC_RELAXED); }
PK_INLINE void count_one(int32_t *count) { __atomic_fetch_add(count, 1, __ATOMIC_RELAXED); }
#endif
