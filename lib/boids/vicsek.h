/* The model `vicsek` (Vicsek, Czirok, Ben-Jacob, Cohen and Shochet, 1995). Every boid has the same speed. It moves
 * along its old heading, and takes the mean heading of its neighbours, turned at random.
 *
 * The neighbours' sum is that of alignment in rules.h, so the grid and the searches serve as they are. */
#pragma once

#include "boids/boundary.h"
#include "core/elementary.h"

/* In a plane, the range of the random turn, in whole turns. In space, the depth of its cone: 1 - cos of the half-angle.
 */
PK_INLINE double spread_of_noise(double radians, int dims) {
    double turns = radians / PK_TWO_PI;
    double sine = sine_of_turns(fmin(turns, 1.0) / 4);
    return dims == 2 ? turns : 2 * sine * sine;
}

PK_INLINE void turn_in_plane(double turns, double *heading) {
    double sine = sine_of_turns(turns);
    double cosine = cosine_of_turns(turns);
    double x = heading[0];
    heading[0] = cosine * x - sine * heading[1];
    heading[1] = sine * x + cosine * heading[1];
}

/* Tilts the heading until its cosine with the old one has fallen by `drop`, toward the side that `turns` picks. The two
 * axes across the heading are those of Duff et al. (2017), which are sound for every heading. */
PK_INLINE void tilt_in_space(double drop, double turns, double *heading) {
    double x = heading[0];
    double y = heading[1];
    double sign = heading[2] < 0 ? -1 : 1;
    double a = -1 / (sign + heading[2]);
    const double first[3] = {1 + sign * x * x * a, sign * x * y * a, -sign * x};
    const double second[3] = {x * y * a, sign + y * y * a, -y};
    double aside = sqrt(drop * (2 - drop));
    double along_first = aside * cosine_of_turns(turns);
    double along_second = aside * sine_of_turns(turns);
    PK_UNROLL
    for (int axis = 0; axis < 3; axis++)
        heading[axis] = (1 - drop) * heading[axis] + along_first * first[axis] + along_second * second[axis];
}

/* Equal depths of a sphere have equal areas, so a uniform drop is uniform in the cone. */
PK_INLINE void turn_at_random(int dims, double spread, uint64_t draw, double *heading) {
    double first = ((double)(uint32_t)(draw >> 32) + 0.5) * 0x1p-32;
    double second = (double)(uint32_t)draw * 0x1p-32;
    if (dims == 2)
        turn_in_plane((first - 0.5) * spread, heading);
    else
        tilt_in_space(first * spread, second, heading);
}

PK_INLINE double length_of(const double *vector) {
    return sqrt(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2]);
}

/* The totals are of differences from the boid's own words. Headings that cancel exactly leave a boid its own. */
PK_INLINE void take_vicsek_step(const pk_rules *rules, const neighbourhood *totals, const pk_words *own, uint64_t draw,
                                pk_vector *position, float *velocity) {
    double heading[3];
    PK_UNROLL
    for (int axis = 0; axis < 3; axis++)
        heading[axis] = (double)(totals->steer[axis] + (int64_t)totals->steering * (int32_t)own->of[axis]);
    bool keeps_own = totals->steering <= 1 || (heading[0] == 0 && heading[1] == 0 && heading[2] == 0);
    PK_UNROLL
    for (int axis = 0; axis < 3; axis++) heading[axis] = keeps_own ? velocity[axis] : heading[axis];
    double per_length = 1 / length_of(heading);
    PK_UNROLL
    for (int axis = 0; axis < 3; axis++) heading[axis] *= per_length;
    if (rules->noise > 0) turn_at_random(rules->dims, rules->noise_spread, draw, heading);
    PK_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        float old = velocity[axis];
        float turned = (float)(heading[axis] * rules->max_speed);
        move_along(rules, axis, old, position, &velocity[axis]);
        /* A wall sends the boid inward. Reversing the new heading would pin one that has already turned that way. */
        velocity[axis] = velocity[axis] == old ? turned : copysignf(turned, velocity[axis]);
    }
}
