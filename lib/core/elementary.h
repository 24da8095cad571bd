/* Logarithm, exponential and sine from basic operations alone. The C library's versions round differently from one
 * machine to the next; these are good to about 1e-15 and the same everywhere. */
#pragma once

#include "core/portable.h"

#define PK_LN2 0.6931471805599453
#define PK_TWO_PI 6.283185307179586

/* For positive x, by the series of atanh. */
PK_INLINE double portable_log(double x) {
    int exponent = 0;
    frexp(x * 1.4142135623730951, &exponent);
    exponent--;
    double fraction = ldexp(x, -exponent); /* within a factor of the root of 2 from 1 */
    double ratio = (fraction - 1) / (fraction + 1), square = ratio * ratio, sum = 0;
    for (int term = 21; term > 0; term -= 2) sum = sum * square + 1.0 / term;
    return exponent * PK_LN2 + 2 * ratio * sum;
}

PK_INLINE double portable_exp(double x) {
    double halvings = floor(x / PK_LN2 + 0.5), rest = x - halvings * PK_LN2, sum = 1;
    for (int term = 14; term > 0; term--) sum = 1 + sum * rest * (1.0 / term);
    return ldexp(sum, (int)halvings);
}

/* The angle is in whole turns, which reduce exactly. */
PK_INLINE double sine_of_turns(double turns) {
    double part = turns - floor(turns + 0.5);
    if (fabs(part) > 0.25) part = copysign(0.5, part) - part;
    double angle = part * PK_TWO_PI, square = angle * angle, sum = 1;
    for (int term = 20; term > 0; term -= 2) sum = 1 - sum * square * (1.0 / (term * (term + 1)));
    return angle * sum;
}

PK_INLINE double cosine_of_turns(double turns) { return sine_of_turns(turns + 0.25); }
