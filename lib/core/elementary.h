/* Logarithm, exponential, sine and arcsine from basic operations alone. The C library's versions round differently from
 * one machine to the next; these are good to about 1e-15 and the same everywhere. */
#pragma once

#include "core/portable.h"

#define PK_ROOT2 1.4142135623730951
#define PK_LN2 0.6931471805599453
#define PK_TWO_PI 6.283185307179586

/* For positive x. With r = (f - 1) / (f + 1), log f is 2 (r + r^3/3 + r^5/5 + ...), which converges fast near 1. */
PK_INLINE double portable_log(double x) {
    int exponent = 0;
    frexp(x * PK_ROOT2, &exponent);
    exponent--;
    double fraction = ldexp(x, -exponent); /* within a factor of the root of 2 from 1 */
    double ratio = (fraction - 1) / (fraction + 1);
    double square = ratio * ratio;
    double sum = 0;
    for (int term = 21; term > 0; term -= 2) sum = sum * square + 1.0 / term;
    return exponent * PK_LN2 + 2 * ratio * sum;
}

/* Splits x into n log 2 and a small rest. The answer is 2^n times the Taylor series of the rest. */
PK_INLINE double portable_exp(double x) {
    double doublings = floor(x / PK_LN2 + 0.5);
    double rest = x - doublings * PK_LN2;
    double sum = 1;
    for (int term = 14; term > 0; term--) sum = 1 + sum * rest * (1.0 / term);
    return ldexp(sum, (int)doublings);
}

/* The angle is in whole turns, which reduce exactly to within a quarter turn of zero. A Taylor series does the rest. */
PK_INLINE double sine_of_turns(double turns) {
    double part = turns - floor(turns + 0.5);
    if (fabs(part) > 0.25) part = copysign(0.5, part) - part;
    double angle = part * PK_TWO_PI;
    double square = angle * angle;
    double sum = 1;
    for (int term = 20; term > 0; term -= 2) sum = 1 - sum * square * (1.0 / (term * (term + 1)));
    return angle * sum;
}

PK_INLINE double cosine_of_turns(double turns) { return sine_of_turns(turns + 0.25); }

/* For x from 0 to 1/2, by the Taylor series: each term is the one before times x^2 (2n - 1)^2 / (2n (2n + 1)). */
PK_INLINE double small_arcsine(double x) {
    double square = x * x;
    double sum = 1;
    /* Below 2^-12, as for most neighbours on a globe, all later terms are lost in rounding. */
    if (square < 0x1p-24) return x * (1 + square * (1.0 / 6) * (1 + square * (9.0 / 20)));
    PK_UNROLL
    for (int even = 50; even > 0; even -= 2) sum = 1 + square * ((even - 1.0) * (even - 1) / (even * (even + 1))) * sum;
    return x * sum;
}

/* For x from 0 to 1. The upper half is folded onto the lower, where the series converges fast. */
PK_INLINE double portable_arcsine(double x) {
    return x <= 0.5 ? small_arcsine(x) : PK_TWO_PI / 4 - 2 * small_arcsine(sqrt((1 - x) / 2));
}

/* As atan2(y, x), in turns. The arcsine is taken of the shorter side, where it loses no digits. */
PK_INLINE double turns_toward(double x, double y) {
    double length = sqrt(x * x + y * y);
    if (length == 0) return 0;
    double turns = portable_arcsine(fmin(fabs(x), fabs(y)) / length) / PK_TWO_PI;
    if (fabs(y) > fabs(x)) turns = 0.25 - turns;
    if (x < 0) turns = 0.5 - turns;
    return y < 0 ? -turns : turns;
}
