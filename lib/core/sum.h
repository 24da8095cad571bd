/* A running sum of non-negative doubles that no order of addition can change, and whose scale need not be known first.
 *
 * The exponents of doubles are cut into fixed places of 32 bits. A value has a digit in each place, and the digits of
 * one place are summed as a 64-bit integer, with no carry until the total is read. A sum keeps only a window of four
 * places, which slides up with the largest value. So it ends with the same four whatever the order, each holding
 * exactly the digits that belong there. What falls below is less than 2^-96 of the largest value, for each term.
 *
 * fixed.h is for signed values whose largest is known beforehand. */
#pragma once

#include "core/portable.h"

enum { SUM_PLACES = 4, SUM_PLACE_BITS = 32 };
enum { DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023 };

#define SUM_MOST_TERMS ((int64_t)1 << (64 - SUM_PLACE_BITS)) /* beyond this, a place could overflow */

typedef unsigned __int128 sum_window; /* a digit for each of the places */

/* A sum of no terms is all zeros. */
typedef struct {
    uint64_t places[SUM_PLACES]; /* the most significant first */
    int32_t top;                 /* the number of that place: the largest value's biased exponent, divided by 32 */
} pk_sum;

PK_INLINE pk_sum empty_sum(void) {
    pk_sum sum = {{0, 0, 0, 0}, 0};
    return sum;
}

/* One place at a time, so that only constants index the places, and a GPU can keep them in registers. */
PK_INLINE void slide_sum_up_to(pk_sum *sum, int32_t top) {
    if (top <= sum->top) return;
    PK_ROLLED
    for (int steps = PK_MIN(top - sum->top, (int)SUM_PLACES); steps > 0; steps--) {
        PK_UNROLL
        for (int place = SUM_PLACES - 1; place > 0; place--) sum->places[place] = sum->places[place - 1];
        sum->places[0] = 0;
    }
    sum->top = top;
}

/* The same as adding the value so many times, which must be at least once. The value must be finite, and +0 or more. */
PK_INLINE void add_to_sum_times(pk_sum *sum, double value, uint32_t times) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int32_t exponent = (int32_t)(bits >> DOUBLE_FRACTION_BITS);
    uint64_t leading_one = exponent > 0;
    uint64_t significand = leading_one << 63 | bits << (64 - DOUBLE_FRACTION_BITS) >> 1;
    exponent = PK_MAX(exponent, 1); /* a subnormal number has the scale of the least normal one */

    slide_sum_up_to(sum, exponent / SUM_PLACE_BITS);
    int32_t depth = (sum->top + 1) * SUM_PLACE_BITS - 1 - exponent; /* of the leading bit, within the window */
    if (depth >= SUM_PLACES * SUM_PLACE_BITS) return;
    sum_window digits = (sum_window)significand << 64 >> depth;
    PK_UNROLL
    for (int place = 0; place < SUM_PLACES; place++) {
        uint32_t digit = (uint32_t)(digits >> (SUM_PLACES - 1 - place) * SUM_PLACE_BITS);
        sum->places[place] += (uint64_t)digit * times;
    }
}

PK_INLINE void add_to_sum(pk_sum *sum, double value) { add_to_sum_times(sum, value, 1); }

/* The same as adding all the other sum's terms. */
PK_INLINE void merge_sums(pk_sum *sum, pk_sum other) {
    slide_sum_up_to(sum, other.top);
    slide_sum_up_to(&other, sum->top);
    PK_UNROLL
    for (int place = 0; place < SUM_PLACES; place++) sum->places[place] += other.places[place];
}

/* The places' exact total, rounded once to the nearest double. */
PK_INLINE double total_of_sum(const pk_sum *sum) {
    /* With its carries the total has up to 160 bits: these, and the last place's own digit. */
    sum_window upper = ((sum_window)sum->places[0] << 2 * SUM_PLACE_BITS) +
                       ((sum_window)sum->places[1] << SUM_PLACE_BITS) + sum->places[2] +
                       (sum->places[3] >> SUM_PLACE_BITS);
    int dropped = 64 - leading_zeros((uint64_t)(upper >> 64));
    uint64_t kept = (uint64_t)(upper >> dropped);
    /* A double has fewer bits than are kept, so the last one can stand for all that follow, and break a tie. */
    bool is_inexact = (sum_window)kept << dropped != upper || (uint32_t)sum->places[3] != 0;
    int exponent = (sum->top - 2) * SUM_PLACE_BITS + dropped - DOUBLE_BIAS;
    return ldexp((double)(kept | is_inexact), exponent);
}
