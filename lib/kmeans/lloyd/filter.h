/* Ruling out centres for a whole box of points. The box's owner is any centre near it. Every other centre is a rival,
 * and is ruled out if it loses to the owner all over the box. */
#pragma once

#include "space/distance.h"

PK_INLINE real squared_distance_to_middle(const real *low, const real *high, const real *centre, int dims) {
    real sum = 0;
    for (int axis = 0; axis < dims; axis++) sum = add_square(sum, (real)0.5 * (low[axis] + high[axis]) - centre[axis]);
    return sum;
}

/* A computed distance is within dims + 2 roundings of the true one, and four of them matter: the rival's and the
 * owner's, at a corner and at the point. The last term covers underflow. */
PK_INLINE real rounding_margin(const real *low, const real *high, const real *owner, int dims) {
    real farthest = 0;
    for (int axis = 0; axis < dims; axis++)
        farthest = add_square(farthest, real_max(owner[axis] - low[axis], high[axis] - owner[axis]));
    return farthest * ((real)(2 * (dims + 5)) * REAL_EPSILON) + REAL_MIN;
}

/* The difference of two squared distances is linear in the point, so the rival's best chance is at one corner. */
PK_INLINE bool may_win(const real *low, const real *high, const real *rival, const real *owner, real margin, int dims) {
    real to_rival = 0;
    real to_owner = 0;
    for (int axis = 0; axis < dims; axis++) {
        real corner = rival[axis] > owner[axis] ? high[axis] : low[axis];
        to_rival = add_square(to_rival, corner - rival[axis]);
        to_owner = add_square(to_owner, corner - owner[axis]);
    }
    return to_rival - to_owner <= margin;
}
