/* Sums of a known number of terms between -1 and 1, which no order of addition can change. Each term is rounded to a
 * whole number of units by adding a large constant, and the bits of the result are summed as integers. So a list of
 * neighbours need not be sorted. */
#pragma once

#include "core/portable.h"

enum { MOST_FRACTION_BITS = 50, SUM_BITS = 62, DOUBLE_UNIT_BITS = 52, LEAST_SCALE_EXPONENT = -1000 };

typedef struct {
    double unit;    /* as fine as the count allows: 2^-50 for up to 4,095 terms */
    double rounder; /* a number whose last bit is worth one unit */
    uint64_t count;
} term_grid;

PK_INLINE term_grid grid_for_terms(int64_t count) {
    int fraction_bits = PK_MIN((int)MOST_FRACTION_BITS, SUM_BITS - bit_length((uint32_t)count));
    double unit = 1 / (double)((int64_t)1 << fraction_bits);
    term_grid grid = {unit, 1.5 * (double)((int64_t)1 << DOUBLE_UNIT_BITS) * unit, (uint64_t)count};
    return grid;
}

/* What a product adds to a sum. */
PK_INLINE uint64_t term_of(const term_grid *grid, double a, double b) {
    return bits_of_number(fma(a, b, grid->rounder));
}

/* The sum must have all its terms. The rounders' own bits have overflowed it, but taking them off again is exact. */
PK_INLINE double total_of_terms(const term_grid *grid, uint64_t sum) {
    return (double)(int64_t)(sum - grid->count * bits_of_number(grid->rounder)) * grid->unit;
}

/* A power of two that brings a size to below 1, so that scaling by it is exact. */
PK_INLINE double shrinking_factor(double size) {
    int exponent = 0;
    frexp(size, &exponent);
    return ldexp(1.0, -PK_MAX(exponent, (int)LEAST_SCALE_EXPONENT));
}
