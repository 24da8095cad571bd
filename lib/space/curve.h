/* Hilbert keys. Each bit of a key halves a cell along one axis, so key prefixes are the cells of a k-d tree; and the
 * curve never jumps, so any run of points in key order has a tight box. */
#pragma once

#include "space/distance.h"
#include "space/order.h"

enum {
    CURVE_LEVELS = 21,   /* of three bits each, in a key of 64 */
    CURVE_STEPS = 24 * 8 /* ways for the curve to lie in a cube, times the cube's octants */
};

/* A region as a cubic grid. */
typedef struct {
    int axes[CURVE_DIMS];
    real low[CURVE_DIMS], high[CURVE_DIMS], side;
} curve_frame;

PK_INLINE curve_frame frame_of(const pk_region *region) {
    curve_frame frame;
    frame.side = 0;
    for (int slot = 0; slot < CURVE_DIMS; slot++) {
        frame.axes[slot] = PK_MAX(region->axes[slot], 0); /* clamping to [0, 0] makes a missing axis zero */
        frame.low[slot] = (real)region->low[slot];
        frame.high[slot] = (real)region->high[slot];
        frame.side = real_max(frame.side, frame.high[slot] - frame.low[slot]);
    }
    if (frame.side == 0) frame.side = 1;
    return frame;
}

/* These rotate three bits by 0 to 3 places. Multiplying by 9 writes the bits twice, side by side. */
PK_INLINE int octant_turned_right(int bits, int places) { return (bits * 9 >> places) & 7; }
PK_INLINE int octant_turned_left(int bits, int places) { return (bits * 9 >> (3 - places)) & 7; }

/* One level of the curve. A state says how the curve lies in a cube: it is 8 * axis + the corner where it enters. Step
 * 8 * state + octant gives 8 * the state within that octant + the octant's place along the curve, its digit. */
PK_INLINE uint8_t curve_step(int step) {
    /* Tables with a hexadecimal place for each digit, lowest first: the corner at which the standard curve enters that
     * octant, and how far its axes turn there. */
    enum { ENTRY_CORNERS = 0x56633000, AXIS_TURNS = 0x01122110 };
    int octant = step % 8;
    int corner = step / 8 % 8;
    int turn = step / 64 + 1;

    /* Reflected and turned into the standard position, the curve visits the octants in the order of a Gray code. */
    int gray = octant_turned_right(octant ^ corner, turn);
    int digit = gray ^ (gray >> 1) ^ (gray >> 2);

    int next_corner = corner ^ octant_turned_left((ENTRY_CORNERS >> 4 * digit) & 7, turn);
    int next_axis = (turn + ((AXIS_TURNS >> 4 * digit) & 3)) % 3;
    return (uint8_t)((next_axis * 8 + next_corner) * 8 + digit);
}

/* The point's cell along one axis of the grid, left-aligned. Positions outside the region are clamped to it. */
PK_INLINE uint32_t grid_position(const curve_frame *frame, const real *point, int slot) {
    const uint32_t cells = 1u << CURVE_LEVELS;
    real inside = real_min(real_max(point[frame->axes[slot]], frame->low[slot]), frame->high[slot]);
    uint32_t cell = (uint32_t)((inside - frame->low[slot]) / frame->side * (real)cells);
    return PK_MIN(cell, cells - 1) << (32 - CURVE_LEVELS);
}

PK_INLINE int levels_for_bits(int bits) { return (bits + CURVE_DIMS - 1) / CURVE_DIMS; }

/* A left-aligned key of three bits a level. `steps` holds curve_step() of every step. */
PK_INLINE uint64_t key_of_position(const uint32_t *position, int levels, const uint8_t *steps) {
    uint32_t state = 0;
    uint64_t key = 0;
    PK_UNROLL
    for (int level = 0; level < CURVE_LEVELS; level++) {
        if (level == levels) break;
        /* This level's bit of each position, appended to the state, makes 8 * state + octant. */
        uint32_t step = state;
        PK_UNROLL
        for (int slot = 0; slot < CURVE_DIMS; slot++) step = (step << 1) | (position[slot] << level >> 31);
        key |= (uint64_t)(steps[step] % 8) << (61 - 3 * level);
        state = steps[step] / 8;
    }
    return key;
}

PK_INLINE uint64_t curve_key(const curve_frame *frame, const real *point, int levels, const uint8_t *steps) {
    uint32_t position[CURVE_DIMS];
    PK_UNROLL
    for (int slot = 0; slot < CURVE_DIMS; slot++) position[slot] = grid_position(frame, point, slot);
    return key_of_position(position, levels, steps);
}

/* Short keys keep the leading bits. */
PK_INLINE void store_key(const pk_pairs *pairs, int64_t i, uint64_t key) {
    if (pairs->key_size == 8) ((uint64_t *)pairs->keys)[i] = key;
    if (pairs->key_size == 4) ((uint32_t *)pairs->keys)[i] = (uint32_t)(key >> 32);
    if (pairs->key_size == 2) ((uint16_t *)pairs->keys)[i] = (uint16_t)(key >> 48);
}

PK_INLINE uint64_t load_key(const pk_pairs *pairs, int64_t i) {
    return pairs->key_size == 8 ? ((uint64_t *)pairs->keys)[i] : (uint64_t)((uint32_t *)pairs->keys)[i] << 32;
}

#ifdef __CUDACC__
/* The whole block calls this, and shares the table. */
static __device__ __forceinline__ const uint8_t *shared_curve_steps() {
    __shared__ uint8_t steps[CURVE_STEPS];
    for (int step = threadIdx.x; step < CURVE_STEPS; step += blockDim.x) steps[step] = curve_step(step);
    __syncthreads();
    return steps;
}
#else
PK_INLINE void list_curve_steps(uint8_t steps[CURVE_STEPS]) {
    for (int step = 0; step < CURVE_STEPS; step++) steps[step] = curve_step(step);
}
#endif
