/* A periodic box. Across its faces a boid sees shifted copies of the box, called images. An image's number has a digit
 * in base 3 for each axis: 0, 1 or 2 for a shift of minus one box, none, or plus one. */
#pragma once

#include "boids/rules.h"

enum { OWN_IMAGE = 13 }; /* 111 in base 3 */

/* A bit for each image within the boid's reach. */
PK_INLINE uint32_t images_in_sight(const pk_rules *rules, const float *at) {
    uint32_t images = 1U << OWN_IMAGE;
    for (int axis = 0, digit = 1; axis < 3; axis++, digit *= 3) {
        if (rules->boundary != PK_PERIODIC || axis >= rules->dims) continue;
        /* Near a face, every image found so far has a neighbour across it, whose number differs by `digit`. */
        float to_low = at[axis] - rules->low[axis];
        float to_high = rules->high[axis] - at[axis];
        bool near_face = fminf(to_low, to_high) <= 1.001F * rules->radius;
        if (near_face) images |= to_high < to_low ? images << digit : images >> digit;
    }
    return images;
}

PK_INLINE int image_digit(int image, int axis) {
    if (axis == 0) return image % 3;
    if (axis == 1) return image / 3 % 3;
    return image / 9 % 3;
}

/* Across a face, the viewer is measured from that face and the others from the opposite one, which near the faces is
 * exact. Along an axis that the image is not shifted on, both are measured from 0. */
PK_INLINE float own_face(const pk_rules *rules, int image, int axis) {
    int digit = image_digit(image, axis);
    if (digit == 1) return 0;
    return digit == 2 ? rules->high[axis] : rules->low[axis];
}

PK_INLINE float opposite_face(const pk_rules *rules, int image, int axis) {
    int digit = image_digit(image, axis);
    if (digit == 1) return 0;
    return digit == 2 ? rules->low[axis] : rules->high[axis];
}

/* How the boids of an image are compared with a viewer. */
typedef struct {
    float own_origin[3], origin[3]; /* that the viewer and they are measured from */
    pk_words shift;                 /* that the way round the box adds to their steer words */
} image_frame;

PK_INLINE uint32_t steer_shift_of(const pk_flock *flock, double period) {
    int exponent = steer_exponent(&flock->rules, flock->clock->fastest[flock->turn]);
    return steer_word_of(flock->rules.merged_weight * period, exponent);
}

PK_INLINE image_frame frame_of_image(const pk_flock *flock, int image) {
    const pk_rules *rules = &flock->rules;
    image_frame frame;
    PK_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        frame.own_origin[axis] = own_face(rules, image, axis);
        frame.origin[axis] = opposite_face(rules, image, axis);
        frame.shift.of[axis] = steer_shift_of(flock, (double)frame.own_origin[axis] - frame.origin[axis]);
    }
    return frame;
}

PK_INLINE void bring_into_frame(const image_frame *frame, seen_boid *other) {
    PK_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        other->at[axis] -= frame->origin[axis];
        other->words.of[axis] += frame->shift.of[axis];
    }
}
