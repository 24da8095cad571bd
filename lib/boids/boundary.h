/* What becomes of a boid that leaves the box. */
#pragma once

#include "boids/rules.h"

/* A remainder is exact, so a step of any length, in a box of any size, ends where it should. */
PK_INLINE float bring_inside(const pk_rules *rules, int axis, float outside, float *velocity) {
    float low = rules->low[axis];
    float high = rules->high[axis];
    if (rules->boundary == PK_WRAP) return outside > high ? low : high;
    float centre = (low + high) / 2;
    float side = high - low;
    /* Mirrors repeat after twice the box, and in the second half of that the boid travels backwards. */
    float folded = remainderf(outside - centre, rules->boundary == PK_PERIODIC ? side : 2 * side);
    if (fabsf(folded) > side / 2) {
        *velocity = -*velocity;
        folded = copysignf(side, folded) - folded;
    }
    return fminf(fmaxf(centre + folded, low), high); /* away from the origin, the sum is rounded */
}

/* Moves a boid by `move` times the time step. A mirror reverses that part of its velocity. */
PK_INLINE void move_along(const pk_rules *rules, int axis, float move, pk_vector *position, float *velocity) {
    float moved = fmaf(move, rules->dt, position->at[axis]);
    bool has_left = moved < rules->low[axis] || moved > rules->high[axis];
    position->at[axis] = has_left ? bring_inside(rules, axis, moved, velocity) : moved;
}
