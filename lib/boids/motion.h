/* What becomes of one boid: its start, its move once its neighbours are summed, and its part in the census. */
#pragma once

#include "boids/reynolds.h"
#include "boids/vicsek.h"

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
    if (!owns(flock, flock->seen_planes[i].x)) return DROPPED;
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

PK_INLINE int64_t row_of_boid(const pk_flock *flock, const pk_vector *position) {
    return flock->travellers ? flock->travellers[position->tag].row : position->tag;
}

PK_INLINE void take_reynolds_step(const pk_flock *flock, const neighbourhood *totals, pk_vector *position,
                                  pk_vector *velocity) {
    const pk_rules *rules = &flock->rules;
    float steer_unit = power_of_two(steer_exponent(rules, flock->clock->fastest[flock->turn]));
    apply_rules(rules, totals, steer_unit, velocity->at);
    if (rules->noise > 0) kick(rules, flock->clock->step, row_of_boid(flock, position), velocity->at);
    fly(rules, position, velocity->at);
}

/* Moves the copy's boid i on by a step. `model` repeats that of the rules, as a constant. */
PK_INLINE void advance(const pk_flock *flock, pk_model model, int32_t i, const seen_boid *own,
                       const neighbourhood *totals, pk_vector *position, pk_vector *velocity) {
    for (int axis = 0; axis < 3; axis++) position->at[axis] = own->at[axis];
    *velocity = flock->seen_velocities[i];
    position->tag = velocity->tag; /* the row goes back to where the state has it */
    if (model == PK_BOIDS) {
        take_reynolds_step(flock, totals, position, velocity);
        return;
    }
    uint64_t draw =
        random_bits(~flock->rules.seed, (uint64_t)flock->clock->step, (uint64_t)row_of_boid(flock, position));
    take_vicsek_step(&flock->rules, totals, &own->words, draw, position, velocity->at);
}

PK_INLINE uint32_t others_among(const neighbourhood *totals) { return PK_MAX(totals->steering, 1) - 1; }

/* A copy of another rank's boid is counted there. */
PK_INLINE uint32_t neighbours_to_count(const pk_flock *flock, int32_t i, const neighbourhood *totals) {
    return owns(flock, flock->seen_planes[i].x) ? others_among(totals) : 0;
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

/* These two take the census of so many boids. */
PK_INLINE double polarisation_of(const pk_census *sums, double count) {
    double length2 = 0;
    for (int axis = 0; axis < 3; axis++) length2 += (double)sums->heading[axis] * (double)sums->heading[axis];
    return fmin(ldexp(sqrt(length2) / count, -CENSUS_BITS), 1.0);
}

PK_INLINE double mean_speed_of(const pk_census *sums, double count, uint32_t fastest) {
    return (double)sums->speed * census_speed_unit(fastest) / count;
}
