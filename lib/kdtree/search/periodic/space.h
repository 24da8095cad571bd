/* Offsets from a query to a point or a box, in open and periodic space. The tuned path uses these on both devices, so
 * they have no branches, and vectorise. */
#pragma once

#include "space/distance.h"

typedef enum {
    OPEN_SPACE,  /* or no query is more than half a period from any point, so that no way round is shorter */
    ONE_PERIOD,  /* no query is more than a period from any point, along any axis */
    MANY_PERIODS /* a node's box then need only hold an image of each of its points (wrapped.h) */
} space_kind;

typedef struct {
    real low, high;
} interval;

/* Rounding is monotonic, so no offset between a coordinate in one and a coordinate in the other is larger. */
PK_INLINE real widest_offset(interval a, interval b) { return real_max(a.high - b.low, b.high - a.low); }

/* An axis of periodic space. An open one is a ring so long that the way round is never the shorter. */
typedef struct {
    real length;
    real turns_per_unit; /* a little over 1 / length, so that whole turns are never counted short */
    real exact_within;   /* the longest offset whose turns that counts to within one */
} ring;

PK_INLINE ring ring_of(real period) {
    const real endless = 1 / REAL_MIN;
    if (period == 0) return (ring){endless, 0, endless};
    if (period < REAL_MIN) return (ring){period, 0, 0}; /* its reciprocal could overflow */
    return (ring){period, (1 + 4 * REAL_EPSILON) / period, period / (16 * REAL_EPSILON)};
}

/* Whether going round this axis could bring a point between low and high within a squared distance. If no axis can,
 * open space gives the same answers. */
PK_INLINE bool may_reach_round(real at, real low, real high, real period, real bound) {
    real way_round = period - real_max(at - low, high - at);
    return period > 0 && (way_round <= 0 || way_round * way_round <= bound);
}

/* For an offset from 0 to the ring's length. */
PK_INLINE real shorter_way(real offset, const ring *axis) { return real_min(offset, axis->length - offset); }

/* The fma rounds nothing, so up to exact_within this is what walk_offset() gives. One turn too many leaves a negative
 * rest, which is the other way round. Beyond exact_within the result is still at most half of the length. */
PK_INLINE real shorter_way_after_turns(real offset, const ring *axis) {
    real turns = REAL_MATH(trunc)(offset * axis->turns_per_unit);
    return shorter_way(real_abs(real_fma(-turns, axis->length, offset)), axis);
}

PK_INLINE real offset_in(space_kind space, const ring *axis, real at, real point) {
    if (space == OPEN_SPACE) return at - point;
    if (space == ONE_PERIOD) return shorter_way(real_abs(at - point), axis);
    return shorter_way_after_turns(real_abs(at - point), axis);
}

/* Bounds on the size of the offset from a coordinate to any in an interval. */
typedef struct {
    real least, most;
} offset_range;

/* Rounding is monotonic, and within one period these are the steps of offset_in(), so they need no slack. Over many
 * periods the range is measured from the interval's middle. Its slack covers the rounding of that and of a point's own
 * offset, and exceeds half of the ring wherever the turns cannot be counted. */
PK_INLINE offset_range offsets_in(space_kind space, const ring *axis, real at, real low, real high) {
    if (space == MANY_PERIODS) {
        real middle = (low + high) / 2;
        real offset = real_abs(at - middle);
        real to_middle = shorter_way_after_turns(offset, axis);
        real slack = 8 * REAL_EPSILON * (offset + (high - low)) + 2 * REAL_EPSILON * real_abs(middle);
        real spread = (high - low) / 2 + slack;
        return (offset_range){real_max(to_middle - spread, 0), real_abs(to_middle) + spread};
    }
    real nearest = gap_to_interval(at, low, high);
    real farthest = real_max(at - low, high - at);
    if (space == OPEN_SPACE) return (offset_range){nearest, farthest};
    return (offset_range){real_min(nearest, axis->length - farthest), real_min(farthest, axis->length - nearest)};
}
