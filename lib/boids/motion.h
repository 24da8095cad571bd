/* What becomes of one boid: its start, its move once its neighbours are summed, and its part in the census. */
#pragma once

#include "boids/rules.h"
#include "core/random.h"

/* A start has 2 or 4 columns in a plane, and 3 or 6 in space. The second half, if any, is the velocity. */
PK_INLINE int axes_of_start(const pk_points *boids) { return boids->dims % 3 ? 2 : 3; }

PK_INLINE void load_boid(const pk_points *boids, int32_t row, pk_vector *position, pk_vector *velocity) {
    const float *values = point_at(boids, row);
    int axes = axes_of_start(boids);
    for (int axis = 0; axis < 3; axis++) {
        position->at[axis] = axis < axes ? values[axis] : 0;
        velocity->at[axis] = axis < axes && boids->dims > axes ? values[axes + axis] : 0;
    }
    position->tag = row;
    velocity->tag = 0;
}

PK_INLINE bool owns(const pk_flock *flock, float x) { return x >= flock->slab.low && x < flock->slab.high; }

PK_INLINE pk_traveller traveller_of(const pk_vector *position, const pk_vector *velocity, int64_t row) {
    pk_traveller boid = {
        {position->at[0], position->at[1], position->at[2]}, {velocity->at[0], velocity->at[1], velocity->at[2]}, row};
    return boid;
}

PK_INLINE void load_traveller(const pk_flock *flock, int32_t i, pk_vector *position, pk_vector *velocity) {
    pk_traveller boid = flock->travellers[i];
    for (int axis = 0; axis < 3; axis++) {
        position->at[axis] = boid.at[axis];
        velocity->at[axis] = boid.velocity[axis];
    }
    position->tag = i;
    velocity->tag = 0;
}

typedef enum { DROPPED, STAYING, LEAVING } boid_fate;

/* Of boid i after a step. A copy of another rank's boid did not see all of its neighbours. */
PK_INLINE boid_fate fate_of(const pk_flock *flock, int32_t i, pk_traveller *boid) {
    float x = flock->positions[i].at[0];
    *boid = traveller_of(&flock->positions[i], &flock->velocities[i], flock->travellers[flock->positions[i].tag].row);
    if (!owns(flock, flock->seen_positions[i].at[0])) return DROPPED;
    return x > flock->slab.inner_low && x < flock->slab.inner_high ? STAYING : LEAVING;
}

PK_INLINE void write_boid(const pk_flock *flock, int32_t i, float *state) {
    int dims = flock->rules.dims;
    float *values = state + 2 * (size_t)dims * (size_t)flock->positions[i].tag;
    for (int axis = 0; axis < dims; axis++) {
        values[axis] = flock->positions[i].at[axis];
        values[dims + axis] = flock->velocities[i].at[axis];
    }
}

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
        float moved = fmaf(v[axis], rules->dt, position->at[axis]);
        bool has_left = moved < rules->low[axis] || moved > rules->high[axis];
        position->at[axis] = has_left ? bring_inside(rules, axis, moved, &v[axis]) : moved;
    }
}

/* Moves the copy's boid i on by a step. */
PK_INLINE void advance(const pk_flock *flock, int32_t i, const neighbourhood *totals, pk_vector *position,
                       pk_vector *velocity) {
    const pk_rules *rules = &flock->rules;
    float steer_unit = power_of_two(steer_exponent(rules, flock->clock->fastest[flock->turn]));
    *position = flock->seen_positions[i];
    *velocity = flock->seen_velocities[i];
    position->tag = velocity->tag; /* the row goes back to where the state has it */
    apply_rules(rules, totals, steer_unit, velocity->at);
    if (rules->noise > 0) {
        int64_t row = flock->travellers ? flock->travellers[position->tag].row : position->tag;
        kick(rules, flock->clock->step, row, velocity->at);
    }
    fly(rules, position, velocity->at);
}

/* A copy of another rank's boid is counted there. */
PK_INLINE uint32_t neighbours_to_count(const pk_flock *flock, int32_t i, const neighbourhood *totals) {
    return owns(flock, flock->seen_positions[i].at[0]) ? PK_MAX(totals->steering, 1) - 1 : 0;
}

/* A speed is less than twice the largest component, so in this unit it fits in CENSUS_BITS. */
PK_INLINE double census_speed_unit(uint32_t fastest) {
    return ldexp(1.0, exponent_above(real_from(fastest)) + 1 - CENSUS_BITS);
}

/* A boid's heading and speed. */
PK_INLINE pk_census census_of(const pk_flock *flock, int32_t i) {
    const float *v = flock->velocities[i].at;
    double speed = owns(flock, flock->positions[i].at[0])
                       ? sqrt((double)v[0] * v[0] + (double)v[1] * v[1] + (double)v[2] * v[2])
                       : 0;
    pk_census own = {{0, 0, 0}, llrint(speed / census_speed_unit(flock->clock->fastest[flock->turn])), 0};
    for (int axis = 0; speed > 0 && axis < 3; axis++) own.heading[axis] = llrint(v[axis] / speed * (1 << CENSUS_BITS));
    return own;
}
