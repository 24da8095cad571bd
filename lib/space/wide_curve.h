/* Hilbert keys through all of four to eight dimensions. A table like that of curve.h would be too large, so each key is
 * worked out by reflecting and exchanging axes (Skilling, "Programming the Hilbert curve", 2004). */
#pragma once

#include "space/distance.h"
#include "space/order.h"

enum { WIDE_CURVE_LEVELS = 8 };

/* A wide region as a cubic grid. */
typedef struct {
    real low[MOST_CURVE_DIMS], high[MOST_CURVE_DIMS], side;
} wide_frame;

PK_INLINE wide_frame wide_frame_of(const pk_wide_region *region) {
    wide_frame frame;
    frame.side = 0;
    for (int axis = 0; axis < MOST_CURVE_DIMS; axis++) {
        frame.low[axis] = (real)region->low[axis];
        frame.high[axis] = (real)region->high[axis];
        frame.side = real_max(frame.side, frame.high[axis] - frame.low[axis]);
    }
    if (frame.side == 0) frame.side = 1;
    return frame;
}

/* Positions outside the region are clamped to it. */
PK_INLINE uint32_t wide_grid_position(const wide_frame *frame, const real *point, int axis) {
    const uint32_t cells = 1u << WIDE_CURVE_LEVELS;
    real inside = real_min(real_max(point[axis], frame->low[axis]), frame->high[axis]);
    uint32_t cell = (uint32_t)((inside - frame->low[axis]) / frame->side * (real)cells);
    return PK_MIN(cell, cells - 1);
}

/* A left-aligned key of at least `bits`, of which each level has one for every axis. */
PK_INLINE uint64_t wide_curve_key(const wide_frame *frame, const real *point, int dims, int bits) {
    uint32_t position[MOST_CURVE_DIMS];
    PK_UNROLL
    for (int axis = 0; axis < MOST_CURVE_DIMS; axis++)
        position[axis] = axis < dims ? wide_grid_position(frame, point, axis) : 0;
    uint64_t key = 0;
    int length = 0;
    for (int level = WIDE_CURVE_LEVELS - 1; level >= 0 && length < bits; level--, length += dims) {
        uint32_t finer = (1u << level) - 1;
        PK_UNROLL
        for (int axis = 0; axis < MOST_CURVE_DIMS; axis++) {
            if (axis == dims) break;
            /* The levels' bits make a Gray code, so a bit of the key is the parity of all of them so far. */
            uint32_t upper = position[axis] >> level & 1;
            key = key << 1 | ((key & 1) ^ upper);
            /* In an upper half the curve is reflected in the first axis. In a lower one, the two axes change places. */
            uint32_t reflected = finer & -upper;
            uint32_t exchanged = (position[0] ^ position[axis]) & finer & ~reflected;
            position[0] ^= reflected | exchanged;
            position[axis] ^= exchanged;
        }
    }
    return key << (64 - length);
}
