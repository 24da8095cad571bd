/* What one row does in each pass over the voxels, on either device. Which place a cube gets depends on timing, but
 * minima and integer sums do not, so the results are always the same. */
#pragma once

#include "core/atomics.h"
#include "core/random.h"
#include "neighbourhood/filters/filters.h"

/* An offset within a cube is summed as two digits of this size, which 2^31 points cannot overflow. */
#define OFFSET_DIGIT 0x1p30

/* ---- Cubes ---- */

/* A whole number. Adding zero turns -0 into 0, which must hash alike. */
PK_INLINE double cube_along(const pk_voxels *voxels, int64_t row, int axis) {
    return floor(coordinate_of(&voxels->points, row, axis) / voxels->side) + 0.0;
}

PK_INLINE bool share_a_cube(const pk_voxels *voxels, int64_t row, int64_t other) {
    bool same = true;
    for (int axis = 0; axis < voxels->points.dims; axis++)
        same &= cube_along(voxels, row, axis) == cube_along(voxels, other, axis);
    return same;
}

/* The bits of its square, in sides, which order as the distance does. */
PK_INLINE uint64_t distance_from_centre(const pk_voxels *voxels, int64_t row) {
    double sum = 0;
    for (int axis = 0; axis < voxels->points.dims; axis++) {
        double sides = coordinate_of(&voxels->points, row, axis) / voxels->side;
        double offset = sides - floor(sides) - 0.5;
        sum += offset * offset;
    }
    return bits_of_number(sum);
}

/* ---- The passes. Most rows of a full cube come too late to change anything, so they look before each atomic. ---- */

PK_INLINE void place_in_voxel(const pk_voxels *voxels, uint32_t row) {
    uint64_t hash = 0;
    for (int axis = 0; axis < voxels->points.dims; axis++)
        hash = scramble(hash + bits_of_number(cube_along(voxels, row, axis)) + 1);
    uint32_t place = (uint32_t)((hash >> 32) * voxels->place_count >> 32);
    for (;; place = place + 1 == voxels->place_count ? 0 : place + 1) {
        uint32_t founder = PEEK(voxels->founders[place]);
        if (founder == NO_ROW) founder = found_if_free(&voxels->founders[place], row);
        if (founder == NO_ROW || share_a_cube(voxels, row, founder)) break;
    }
    voxels->places[row] = place;
    uint64_t distance = distance_from_centre(voxels, row);
    if (distance < PEEK(voxels->nearest[place])) lower_bits(&voxels->nearest[place], distance);
}

PK_INLINE void claim_voxel(const pk_voxels *voxels, uint32_t row) {
    uint32_t place = voxels->places[row];
    if (distance_from_centre(voxels, row) == voxels->nearest[place] && row < PEEK(voxels->winners[place]))
        lower_row(&voxels->winners[place], row);
}

PK_INLINE int64_t *sums_of_winner(const pk_voxels *voxels, uint32_t winner) {
    return voxels->sums + (size_t)winner * (size_t)(1 + 2 * voxels->points.dims);
}

/* Offsets are from the cube's winner, so survey coordinates lose no digits, and a lone point stays where it is. */
PK_INLINE void add_to_centroid(const pk_voxels *voxels, uint32_t row) {
    uint32_t winner = voxels->winners[voxels->places[row]];
    int64_t *sums = sums_of_winner(voxels, winner);
    add_digit(&sums[0], 1);
    for (int axis = 0; axis < voxels->points.dims && row != winner; axis++) {
        double offset = coordinate_of(&voxels->points, row, axis) - coordinate_of(&voxels->points, winner, axis);
        double units = offset / voxels->unit * OFFSET_DIGIT;
        int64_t high = (int64_t)units;
        add_digit(&sums[1 + 2 * axis], high);
        add_digit(&sums[2 + 2 * axis], (int64_t)((units - (double)high) * OFFSET_DIGIT));
    }
}

/* A row that is not kept has no sums, and so keeps its own position. */
PK_INLINE void finish_centroid(const pk_voxels *voxels, uint32_t row) {
    const int64_t *sums = sums_of_winner(voxels, row);
    for (int axis = 0; axis < voxels->points.dims; axis++) {
        double units = (double)sums[1 + 2 * axis] + (double)sums[2 + 2 * axis] / OFFSET_DIGIT;
        double own = coordinate_of(&voxels->points, row, axis);
        voxels->centroids[(size_t)row * (size_t)voxels->points.dims + (size_t)axis] =
            units == 0 ? own : own + units / (double)sums[0] / OFFSET_DIGIT * voxels->unit;
    }
}

PK_INLINE void make_voxel_pass(const pk_voxels *voxels, pk_voxel_pass pass, uint32_t row) {
    switch (pass) {
    case PLACE_IN_VOXEL: place_in_voxel(voxels, row); break;
    case CLAIM_VOXEL: claim_voxel(voxels, row); break;
    case MARK_WINNERS: voxels->kept[row] = voxels->winners[voxels->places[row]] == row; break;
    case ADD_TO_CENTROID: add_to_centroid(voxels, row); break;
    case FINISH_CENTROID: finish_centroid(voxels, row); break;
    }
}
