/* The model `boids`, after Reynolds (1987): three rules and any noise change a boid's velocity, and then it moves. */
#pragma once

#include "boids/boundary.h"
#include "core/random.h"

/* Adds noise to a velocity. It draws points of a cube until one lies in its ball, which needs no function that devices
 * round differently. */
PK_INLINE void kick(const pk_rules *rules, int64_t step, int64_t row, float *v) {
    enum { BITS = 21 }; /* of one draw for each axis */
    float push[3] = {0};
    float length2 = 1;
    for (uint64_t draw = random_bits(~rules->seed, (uint64_t)step, (uint64_t)row); length2 >= 1; draw++) {
        uint64_t bits = scramble(draw);
        length2 = 0;
        for (int axis = 0; axis < 3; axis++) {
            uint32_t odd = (uint32_t)bits % (1U << BITS) * 2 + 1; /* odd numbers lie evenly about the middle */
            push[axis] = axis < rules->dims ? (float)odd / (1 << BITS) - 1 : 0;
            length2 = add_square(length2, push[axis]);
            bits >>= BITS;
        }
    }
    for (int axis = 0; axis < 3; axis++) v[axis] = fmaf(push[axis], rules->noise, v[axis]);
}

/* Applies the three rules to a velocity. The counts include the boid itself, which adds nothing to the sums. */
PK_INLINE void apply_rules(const pk_rules *rules, const neighbourhood *totals, float steer_unit, float *v) {
    for (int axis = 0; axis < 3; axis++) {
        float change = (float)totals->separation[axis] * -rules->separation_gain;
        if (totals->cohering > 1)
            change = fmaf((float)totals->cohesion[axis], rules->cohesion_gain / (float)(totals->cohering - 1), change);
        if (totals->steering > 1) {
            change = fmaf((float)totals->steer[axis], steer_unit / (float)(totals->steering - 1), change);
            change = fmaf(v[axis], rules->own_weight, change);
        }
        v[axis] += change;
    }
}

/* Holds the velocity to the maximum speed, and moves the boid by it. */
PK_INLINE void fly(const pk_rules *rules, pk_vector *position, float *v) {
    float speed2 = 0;
    for (int axis = 0; axis < 3; axis++) speed2 = add_square(speed2, v[axis]);
    float speed = sqrtf(speed2);
    float brake = speed > rules->max_speed ? rules->max_speed / speed : 1;
    PK_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        v[axis] *= brake;
        move_along(rules, axis, v[axis], position, &v[axis]);
    }
}
