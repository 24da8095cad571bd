/* The flocking rules. Whether two boids are neighbours is decided by their float distance. What they add to each other
 * is rounded to integers, so that the order of meeting cannot change a bit:
 *  - for separation, each position is rounded to 21 bits of the radius, so that positions can be summed too;
 *  - for cohesion, an offset is rounded to 22 bits of the radius;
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

/* The last bit of a double near 1.5 * 2^52 is worth 1, so adding that leaves an integer in the low bits. */
PK_INLINE uint32_t steer_word_of(double steer, int exponent) {
    return (uint32_t)bits_of_number(steer * power_of_two(-exponent) + 0x1.8p52);
}

PK_INLINE pk_words steer_words_of(const pk_rules *rules, int exponent, const pk_vector *position,
                                  const pk_vector *velocity) {
    pk_words words = {{0, 0, 0}};
    for (int axis = 0; axis < 3; axis++) {
        double steer =
            (double)rules->merged_weight * position->at[axis] + (double)rules->alignment_weight * velocity->at[axis];
        words.of[axis] = steer_word_of(steer, exponent);
    }
    return words;
}

/* A boid of the copy. */
typedef struct {
    float at[3];
    pk_words words;
} seen_boid;

PK_INLINE seen_boid seen_from(pk_seen_plane plane, pk_seen_depth depth) {
    seen_boid boid = {{plane.x, plane.y, depth.z}, {{plane.x_word, plane.y_word, depth.z_word}}};
    return boid;
}

PK_INLINE seen_boid seen_at(const pk_flock *flock, int32_t i) {
    return seen_from(flock->seen_planes[i], flock->seen_depths[i]);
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

/* A boid as it looks at others. It sees those whose bearing has a cosine that, times its own size, reaches `view`. */
typedef struct {
    float at[3], heading[3], view;
    float anchors[3];    /* see place_viewer() */
    uint32_t rounded[3]; /* its own position, as rounded_position() gives it */
} viewer;

/* A position in separation's units, plus a constant. It must be within the radius of the viewer's. */
PK_INLINE uint32_t rounded_position(const viewer *own, int axis, float at) { return bits_of(at + own->anchors[axis]); }

/* An anchor carries the positions around the viewer to about the rounder, where a float's last bit is one unit. It is
 * an even number of units, so every viewer rounds a position alike. Far from the origin it may miss by the spacing of
 * floats, for which the rounder has room. */
#define SEPARATION_RANGE 2.002F /* in radii */

PK_INLINE void place_viewer(const pk_rules *rules, const float *at, const float *origin, viewer *own) {
    for (int axis = 0; axis < 3; axis++) {
        own->at[axis] = at[axis] - origin[axis];
        float pairs_of_units = (rules->separation_rounder - own->at[axis]) * (rules->per_separation_unit / 2);
        own->anchors[axis] = rintf(pairs_of_units) * (2 * rules->separation_unit);
        own->rounded[axis] = rounded_position(own, axis, own->at[axis]);
    }
}

#define ALL_ROUND (-2.0F) /* below any cosine */

/* Still to be placed. A boid at rest has no heading, and sees all round. */
PK_INLINE viewer viewer_of(const pk_rules *rules, int parts, const pk_vector *velocity) {
    const float *v = velocity->at;
    bool is_blinkered = parts & WITH_BLIND_ANGLE && rules->view != ALL_ROUND;
    float speed = is_blinkered ? sqrtf(add_square(add_square(v[0] * v[0], v[1]), v[2])) : 0;
    viewer own = {{0, 0, 0}, {0, 0, 0}, speed > 0 ? rules->view : ALL_ROUND, {0, 0, 0}, {0, 0, 0}};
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

/* ---- Meeting another boid ----
 *
 * `parts` has at least those of the rules, as a constant that lets the compiler drop the rest. Conditions use & and |,
 * not && and ||, so that there are no branches. */

typedef struct {
    float offset[3];
    float distance2;
    bool is_seen;
} sighting;

/* A boid that is not `present` is not seen. */
PK_INLINE sighting sight(int parts, const viewer *own, const seen_boid *other, bool present) {
    sighting found = {{0, 0, 0}, 0, present};
    float ahead = 0; /* how far the other lies along the heading */
    for (int axis = 0; axis < (parts & WITH_DEPTH ? 3 : 2); axis++) {
        found.offset[axis] = other->at[axis] - own->at[axis];
        found.distance2 = add_square(found.distance2, found.offset[axis]);
        ahead = fmaf(found.offset[axis], own->heading[axis], ahead);
    }
    /* The cosine of the bearing is ahead / distance. Signed squares compare the same way, and need no root. */
    if (parts & WITH_BLIND_ANGLE) found.is_seen &= ahead * fabsf(ahead) >= own->view * found.distance2;
    return found;
}

PK_INLINE bool is_within(const sighting *other, float reach2) { return other->is_seen & (other->distance2 < reach2); }

/* The offset as a whole number of units, in two's complement. */
PK_INLINE uint32_t rounded_offset(float offset, float rounder) { return bits_of(offset + rounder) - bits_of(rounder); }

/* Adds another boid to the sums of each rule that it is within sight and reach of. */
PK_INLINE void meet(const pk_reaches *reaches, int parts, const viewer *own, const seen_boid *other, bool present,
                    tally *sums) {
    sighting seen = sight(parts, own, other, present);
    bool steering = is_within(&seen, reaches->alignment2);
    bool separating = is_within(&seen, reaches->separation2);
    bool cohering = is_within(&seen, reaches->cohesion2);
    if (is_worth_adding(steering)) {
        for (int axis = 0; axis < 3; axis++) sums->steer[axis] += masked(steering, other->words.of[axis]);
        sums->steering += masked(steering, 1);
    }
    if (parts & WITH_SEPARATION && is_worth_adding(separating))
        for (int axis = 0; axis < 3; axis++)
            sums->separation[axis] +=
                masked(separating, rounded_position(own, axis, other->at[axis]) - own->rounded[axis]);
    if (parts & WITH_COHESION && is_worth_adding(cohering)) {
        for (int axis = 0; axis < 3; axis++)
            sums->cohesion[axis] += masked(cohering, rounded_offset(seen.offset[axis], reaches->cohesion_rounder));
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
