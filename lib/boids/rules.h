/* The flocking rules. Whether two boids are neighbours is decided by their float distance. What they add to each other
 * is rounded to integers, so that the order of meeting cannot change a bit:
 *  - an offset is rounded to 22 bits of its rule's radius;
 *  - a "steer word" is a boid's weighted velocity, plus its weighted position if cohesion is merged in, modulo 2^32.
 *    Only differences between neighbours are used, so the words lose nothing however far from the origin they are. */
#pragma once

#include "boids/flock.h"
#include "space/distance.h"

enum {
    TERM_BITS = 22,
    TERMS_PER_TALLY = (1 << (31 - TERM_BITS)) - 1 /* that 32 bits can hold */
};

/* A float whose last bit is one unit of an offset within the radius. Adding it rounds the offset to whole units. */
PK_INLINE float offset_rounder(float radius) { return 1.5F * power_of_two(exponent_above(radius) + 1); }
PK_INLINE float offset_unit(float radius) { return power_of_two(exponent_above(radius) - TERM_BITS); }

typedef struct {
    uint32_t of[3];
} pk_words;

/* Steer words count in units of 2^this: a function of the state alone, so that a run can be continued. */
PK_INLINE int steer_exponent(const pk_rules *rules, uint32_t fastest) {
    float greatest = fmaf(2 * fabsf(rules->alignment_weight), real_from(fastest), rules->merged_greatest);
    return PK_MAX(exponent_above(greatest * 1.001F) - TERM_BITS, -100);
}

PK_INLINE uint32_t fastest_component(const pk_vector *velocity) {
    return bits_of(real_max(real_max(fabsf(velocity->at[0]), fabsf(velocity->at[1])), fabsf(velocity->at[2])));
}

PK_INLINE pk_words steer_words_of(const pk_rules *rules, int exponent, const pk_vector *position,
                                  const pk_vector *velocity) {
    pk_words words = {{0, 0, 0}};
    for (int axis = 0; axis < 3; axis++) {
        double steer =
            (double)rules->merged_weight * position->at[axis] + (double)rules->alignment_weight * velocity->at[axis];
        double shifted = steer * power_of_two(-exponent) + 0x1.8p52; /* leaves the integer in the low bits */
        uint64_t bits;
        memcpy(&bits, &shifted, sizeof bits);
        words.of[axis] = (uint32_t)bits;
    }
    return words;
}

/* Sums over a few hundred boids, in 32 bits. */
typedef struct {
    uint32_t separation[3], steer[3], steering, cohesion[3], cohering;
} tally;

/* Sums over all of a boid's neighbours, itself among them. */
typedef struct {
    int64_t separation[3], steer[3], cohesion[3];
    uint32_t steering, cohering;
} neighbourhood;

PK_INLINE uint32_t rounded_offset(float offset, float rounder) { return bits_of(offset + rounder) - bits_of(rounder); }

/* `merged` repeats rules->merged, as a constant that lets the compiler drop a rule. */
PK_INLINE void meet(const pk_rules *rules, bool merged, const float *own, const float *other, pk_words words,
                    bool present, tally *sums) {
    float offset[3], distance2 = 0;
    for (int axis = 0; axis < 3; axis++) distance2 = add_square(distance2, offset[axis] = other[axis] - own[axis]);
    if (present & (distance2 < rules->separation_reach2))
        for (int axis = 0; axis < 3; axis++)
            sums->separation[axis] += rounded_offset(offset[axis], rules->separation_rounder);
    if (present & (distance2 < rules->alignment_reach2)) {
        for (int axis = 0; axis < 3; axis++) sums->steer[axis] += words.of[axis];
        sums->steering++;
    }
    if (!merged & present & (distance2 < rules->cohesion_reach2)) {
        for (int axis = 0; axis < 3; axis++)
            sums->cohesion[axis] += rounded_offset(offset[axis], rules->cohesion_rounder);
        sums->cohering++;
    }
}

/* Empties a tally into the totals, with the steer words made relative to the boid's own. */
PK_INLINE void carry_over(tally *sums, const pk_words *own, neighbourhood *totals) {
    for (int axis = 0; axis < 3; axis++) {
        totals->separation[axis] += (int32_t)sums->separation[axis];
        totals->steer[axis] += (int32_t)(sums->steer[axis] - sums->steering * own->of[axis]);
        totals->cohesion[axis] += (int32_t)sums->cohesion[axis];
        sums->separation[axis] = sums->steer[axis] = sums->cohesion[axis] = 0;
    }
    totals->steering += sums->steering, totals->cohering += sums->cohering;
    sums->steering = sums->cohering = 0;
}

PK_INLINE void advance(const pk_rules *rules, int exponent, const neighbourhood *totals, pk_vector *position,
                       pk_vector *velocity) {
    float speed2 = 0, *v = velocity->at;
    for (int axis = 0; axis < 3; axis++) {
        float change = (float)totals->separation[axis] * -rules->separation_gain;
        if (totals->cohering > 1)
            change = fmaf((float)totals->cohesion[axis], rules->cohesion_gain / (float)(totals->cohering - 1), change);
        if (totals->steering > 1) {
            change = fmaf((float)totals->steer[axis], power_of_two(exponent) / (float)(totals->steering - 1), change);
            change = fmaf(v[axis], rules->alignment_weight, change);
        }
        speed2 = add_square(speed2, v[axis] += change);
    }
    float speed = sqrtf(speed2), brake = speed > rules->max_speed ? rules->max_speed / speed : 1, face = rules->extent;
    for (int axis = 0; axis < 3; axis++) {
        v[axis] *= brake;
        float moved = fmaf(v[axis], rules->dt, position->at[axis]);
        position->at[axis] = moved > face ? -face : moved < -face ? face : moved;
    }
}
