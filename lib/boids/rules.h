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

/* Steer words count in units of 2^this, chosen so that the difference of two neighbours' words has TERM_BITS bits. It
 * is a function of the state alone, so that a run can be continued. */
PK_INLINE int steer_exponent(const pk_rules *rules, uint32_t fastest) {
    float greatest = fmaf(2 * fabsf(rules->alignment_weight), real_from(fastest), rules->merged_greatest);
    return PK_MAX(exponent_above(greatest * 1.001F) - TERM_BITS, -100);
}

/* As bits, which order as the magnitudes do, so that an integer atomic can find the greatest. */
PK_INLINE uint32_t fastest_component(const pk_vector *velocity) {
    return bits_of(real_max(real_max(fabsf(velocity->at[0]), fabsf(velocity->at[1])), fabsf(velocity->at[2])));
}

PK_INLINE pk_words steer_words_of(const pk_rules *rules, int exponent, const pk_vector *position,
                                  const pk_vector *velocity) {
    pk_words words = {{0, 0, 0}};
    for (int axis = 0; axis < 3; axis++) {
        double steer =
            (double)rules->merged_weight * position->at[axis] + (double)rules->alignment_weight * velocity->at[axis];
        /* The last bit of a double near 1.5 * 2^52 is worth 1, so adding that leaves an integer in the low bits. */
        double shifted = steer * power_of_two(-exponent) + 0x1.8p52;
        uint64_t bits;
        memcpy(&bits, &shifted, sizeof bits);
        words.of[axis] = (uint32_t)bits;
    }
    return words;
}

/* Puts together the three steer words that show_boid() stored apart. */
PK_INLINE pk_words words_from(pk_vector position, pk_word_pair others) {
    pk_words words = {{(uint32_t)position.tag, others.y, others.z}};
    return words;
}

/* Sums over a few hundred boids, in 32 bits. */
typedef struct {
    uint32_t separation[3]; /* of offsets */
    uint32_t steer[3];      /* of steer words */
    uint32_t steering;      /* boids in that sum */
    uint32_t cohesion[3];   /* of offsets */
    uint32_t cohering;      /* boids in that sum */
} tally;

/* Sums over all of a boid's neighbours, itself among them. */
typedef struct {
    int64_t separation[3], steer[3], cohesion[3];
    uint32_t steering, cohering;
} neighbourhood;

/* The offset as a whole number of units, in two's complement. */
PK_INLINE uint32_t rounded_offset(float offset, float rounder) { return bits_of(offset + rounder) - bits_of(rounder); }

/* A boid as it looks at others. It sees those whose bearing has a cosine that, times its own size, reaches `view`. */
typedef struct {
    float at[3], heading[3], view;
} viewer;

#define ALL_ROUND (-2.0F) /* below any cosine */

/* A boid at rest has no heading, and sees all round. */
PK_INLINE viewer viewer_of(const pk_rules *rules, const pk_vector *position, const pk_vector *velocity) {
    const float *v = velocity->at;
    float speed = rules->view == ALL_ROUND ? 0 : sqrtf(add_square(add_square(v[0] * v[0], v[1]), v[2]));
    viewer own = {{position->at[0], position->at[1], position->at[2]}, {0, 0, 0}, speed > 0 ? rules->view : ALL_ROUND};
    for (int axis = 0; axis < 3; axis++) own.heading[axis] = speed > 0 ? v[axis] / speed : 0;
    return own;
}

/* A GPU skips the additions of a rule that does not hold. A CPU always adds, but under a mask, because its compiler can
 * vectorise that. */
#ifdef __CUDA_ARCH__
PK_INLINE bool is_worth_adding(bool holds) { return holds; }
PK_INLINE uint32_t masked(bool, uint32_t term) { return term; }
#else
PK_INLINE bool is_worth_adding(bool holds) {
    (void)holds;
    return true;
}
PK_INLINE uint32_t masked(bool holds, uint32_t term) { return term & -(uint32_t)holds; }
#endif

/* Adds another boid to the sums of each rule that it is within sight and reach of. One that is not `present` adds
 * nothing. `plain` repeats rules->plain, as a constant that lets the compiler drop the rest. The conditions use & and
 * |, not && and ||, so that there are no branches. */
PK_INLINE void meet(const pk_rules *rules, bool plain, const viewer *own, const float *other, pk_words words,
                    bool present, tally *sums) {
    float offset[3];
    float distance2 = 0;
    float ahead = 0; /* how far the other lies along the heading */
    for (int axis = 0; axis < 3; axis++) {
        offset[axis] = other[axis] - own->at[axis];
        distance2 = add_square(distance2, offset[axis]);
        ahead = fmaf(offset[axis], own->heading[axis], ahead);
    }
    /* The cosine of the bearing is ahead / distance. Signed squares compare the same way, and need no root. */
    present &= plain | (ahead * fabsf(ahead) >= own->view * distance2);
    bool separating = present & (distance2 < rules->separation_reach2);
    bool steering = present & (distance2 < rules->alignment_reach2);
    bool cohering = !plain & present & (distance2 < rules->cohesion_reach2);
    if (is_worth_adding(separating))
        for (int axis = 0; axis < 3; axis++)
            sums->separation[axis] += masked(separating, rounded_offset(offset[axis], rules->separation_rounder));
    if (is_worth_adding(steering)) {
        for (int axis = 0; axis < 3; axis++) sums->steer[axis] += masked(steering, words.of[axis]);
        sums->steering += masked(steering, 1);
    }
    if (is_worth_adding(cohering)) {
        for (int axis = 0; axis < 3; axis++)
            sums->cohesion[axis] += masked(cohering, rounded_offset(offset[axis], rules->cohesion_rounder));
        sums->cohering += masked(cohering, 1);
    }
}

/* Empties a tally into the totals, with the steer words made relative to the boid's own. */
PK_INLINE void carry_over(tally *sums, const pk_words *own, neighbourhood *totals) {
    for (int axis = 0; axis < 3; axis++) {
        totals->separation[axis] += (int32_t)sums->separation[axis];
        totals->steer[axis] += (int32_t)(sums->steer[axis] - sums->steering * own->of[axis]);
        totals->cohesion[axis] += (int32_t)sums->cohesion[axis];
        sums->separation[axis] = 0;
        sums->steer[axis] = 0;
        sums->cohesion[axis] = 0;
    }
    totals->steering += sums->steering;
    totals->cohering += sums->cohering;
    sums->steering = 0;
    sums->cohering = 0;
}
