/* The steps of making a wrapped tree, which both devices share. It is first built over the points' images, and then
 * turned into a tree of the points themselves. */
#pragma once

#include "kdtree/search/periodic/wrapped.h"
#include "kdtree/spatial.h"

/* Coordinate i of the packed images. With a centre of 0 it is exact. */
PK_INLINE real image_of_coordinate(const pk_points *points, const real *period, const double *centre, int64_t i) {
    int axis = (int)(i % points->dims);
    real coordinate = point_at(points, i / points->dims)[axis];
    double offset = coordinate - centre[axis];
    if (period[axis] == 0 || fabs(offset) <= period[axis] / 2) return coordinate;
    return (real)(centre[axis] + remainder(offset, (double)period[axis]));
}

/* The images were in the order of the ordinary tree's records, so their rows are places among those. */
PK_INLINE void restore_record(const pk_spatial *ordinary, const pk_spatial *wrapped, int64_t i) {
    real *record = record_at(wrapped, i);
    const real *original = record_at(ordinary, tag_of(record));
    for (int slot = 0; slot < wrapped->width; slot++) record[slot] = original[slot];
}

/* Fits a node's true box, the one around its points' own coordinates, and its lowest row. Its children have theirs. */
PK_INLINE const real *fit_true_box(const pk_spatial *tree, int32_t node, real *true_boxes) {
    size_t box_reals = 2 * (size_t)tree->width;
    int32_t first = tag_of(node_at(tree, node));
    int32_t count = tag_of(node_at(tree, node) + tree->width);
    bool is_leaf = node < tree->leaves;
    const real *items = is_leaf ? record_at(tree, first) : true_boxes + (size_t)first * box_reals;
    real *box = true_boxes + (size_t)node * box_reals;
    fit_box(tree, items, count, is_leaf, box);
    tree->lowest_rows[node] = lowest_row_among(tree, first, count, is_leaf);
    return box;
}

PK_INLINE void refit_node(const pk_spatial *tree, int32_t node, real *true_boxes) {
    const real *true_low = fit_true_box(tree, node, true_boxes) + 1;
    const real *true_high = true_low + tree->width;
    real *low = node_at(tree, node) + 1;
    real *high = low + tree->width;
    bool is_one_point = true;
    for (int axis = 0; axis < tree->dims; axis++) is_one_point &= true_low[axis] == true_high[axis];
    for (int axis = 0; axis < tree->dims; axis++) {
        /* At least the smallest normal number, so that only duplicates have a box without size. */
        real size = real_max(real_abs(true_low[axis]), real_abs(true_high[axis]));
        real padding = real_max(2 * REAL_EPSILON * size, REAL_MIN);
        low[axis] = is_one_point ? true_low[axis] : low[axis] - padding;
        high[axis] = is_one_point ? true_low[axis] : high[axis] + padding;
    }
}
