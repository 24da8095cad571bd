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

/* A boid as it looks at others. It sees those whose bearing has a cosine that, times its own size, reaches `view`. */
typedef struct {
    float at[3], heading[3], view;
} viewer;

#define ALL_ROUND (-2.0F)

PK_INLINE viewer viewer_of(const pk_rules *rules, const pk_vector *position, const pk_vector *velocity) {
    const float *v = velocity->at;
    float speed = rules->view == ALL_ROUND ? 0 : sqrtf(add_square(add_square(v[0] * v[0], v[1]), v[2]));
    viewer own = {{position->at[0], position->at[1], position->at[2]}, {0, 0, 0}, speed > 0 ? rules->view : ALL_ROUND};
    for (int axis = 0; axis < 3; axis++) own.heading[axis] = speed > 0 ? v[axis] / speed : 0;
    return own;
}

/* A GPU predicates the additions of a rule that holds. A CPU always adds, under a mask, which its compiler vectorises.
 */
#ifdef __CUDA_ARCH__
PK_INLINE bool is_worth_adding(bool holds) { return holds; }
PK_INLINE uint32_t masked(bool, uint32_t term) { return term; }
#else
PK_INLINE bool is_worth_adding(bool holds) { return (void)holds, true; }
PK_INLINE uint32_t masked(bool holds, uint32_t term) { return term & -(uint32_t)holds; }
#endif

/* `plain` repeats rules->plain, as a constant that lets the compiler drop the rest. */
PK_INLINE void meet(const pk_rules *rules, bool plain, const viewer *own, const float *other, pk_words words,
                    bool present, tally *sums) {
    float offset[3], distance2 = 0, ahead = 0;
    for (int axis = 0; axis < 3; axis++) {
        distance2 = add_square(distance2, offset[axis] = other[axis] - own->at[axis]);
        ahead = fmaf(offset[axis], own->heading[axis], ahead);
    }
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
        sums->separation[axis] = sums->steer[axis] = sums->cohesion[axis] = 0;
    }
    totals->steering += sums->steering, totals->cohering += sums->cohering;
    sums->steering = sums->cohering = 0;
}

/* ---- A torus. Across its faces a boid sees shifted images of the box, numbered by three digits in base 3. ---- */

enum { OWN_IMAGE = 13 };

/* A bit for each image within the boid's reach. */
PK_INLINE uint32_t images_in_sight(const pk_rules *rules, const float *at) {
    uint32_t images = 1U << OWN_IMAGE;
    for (int axis = 0, digit = 1; axis < 3; axis++, digit *= 3)
        if (rules->boundary == PK_PERIODIC && axis < rules->dims &&
            rules->extent - fabsf(at[axis]) <= 1.001F * rules->radius)
            images |= at[axis] > 0 ? images << digit : images >> digit;
    return images;
}

/* Half of an image's shift. It is added to the others and taken from the viewer, which near the faces is exact. */
PK_INLINE float half_shift(const pk_rules *rules, int image, int axis) {
    return (float)((axis == 0 ? image : axis == 1 ? image / 3 : image / 9) % 3 - 1) * rules->extent;
}
