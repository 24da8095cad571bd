/* Proves that a cell is out of a query's reach.
 *
 * Let i be the centre of the query's home, and j that of another cell. The function f(x) = |x - i|^2 - |x - j|^2 is
 * linear in x, with the slope 2 |i - j|. So its rise from the query to the cell's lowest point, over that slope, is a
 * distance within which the cell has no point. In many dimensions that rules out far more than a ball around the cell
 * does, because a cell's extent along one line is much less than its radius. The ball still helps with queries that are
 * far from every cell. */
#pragma once

#include "kdtree/search/screen/cells.h"
#include "space/tensor/rounding.cuh"

/* borders[i * cells + j] is for a query at home in cell i, and the points of cell j. */
struct __align__(2 * sizeof(real)) border {
    real gap;         /* between the centres, or more */
    real_bits lowest; /* value of f among the points, or less; as from to_ordered(), and inverted for atomic_max() */
};

/* Given a squared distance as computed, these bound the true one. Their allowance is twice what that needs, and the
 * rest covers the few roundings in the tests below. */
PK_DEVICE real distance2_below(real distance2, int dims) {
    return real_fma(distance2, 1 - distance_noise(dims), -distance_underflow(dims));
}

PK_DEVICE real distance2_above(real distance2, int dims) {
    return real_fma(distance2, 1 + distance_noise(dims), distance_underflow(dims));
}

/* `to_home2` and `reach` must not be too short, nor `to_cell2` too long. An infinite reach rules out nothing. */
PK_DEVICE bool is_out_of_reach(border between, real radius, real to_home2, real to_cell2, real reach) {
    real rise = from_ordered(~between.lowest) + (to_cell2 - to_home2);
    return (rise > 2 * reach * between.gap) | (to_cell2 > (radius + reach) * (radius + reach));
}
