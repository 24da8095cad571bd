/* What a GPU's screen keeps with a tree: the points, cut into cells and rounded to float16 about each cell's centre.
 *
 * A cell holds the points that are nearest to its centre. That does two things. A tight clump keeps its digits, because
 * it is rounded about a centre of its own; and a query can pass over the cells that are provably out of its reach.
 * Within a cell the points lie in random order, so its first few are a fair sample, and equal points share one slot. */
#pragma once

#include "kdtree/tree.h"

enum { CELL_BITS = 12, MOST_CELLS = 1 << CELL_BITS };

/* A distinct point. */
typedef struct __attribute__((aligned(16))) {
    int32_t place;              /* among the tree's points; -1 in the padding at the end of a cell */
    int32_t row;                /* the lowest that has these coordinates */
    int32_t first_copy, copies; /* where copy_rows has all of those rows, in ascending order */
} pk_cell_slot;

struct pk_cells {
    /* In the device's memory. */
    pk_points points;    /* the tree's own */
    pk_points centres;   /* their count is that of the cells */
    void *radii;         /* that hold each cell's points */
    int *unit_exponents; /* as in space/tensor/rounding.cuh */
    void *borders;       /* for each pair of cells: see gpu/borders.cuh */
    void *tiles;         /* as in space/tensor/tiles.cuh. Each cell begins a new one. */
    pk_cell_slot *slots; /* for each row of the tiles */
    int32_t *copy_rows;

    int32_t distinct; /* points in all */
    int32_t sizes[MOST_CELLS], first_tiles[MOST_CELLS];
    double cost;        /* of a typical query, as in gpu/costs.cuh */
    int32_t most_tried; /* the largest number of cells that has been tried for this tree */
};
