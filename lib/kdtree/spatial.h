/* The spatial tree's records and nodes, and the steps of building it that both devices share.
 *
 * A record is `width` reals: an integer tag in the place of the first, then at least three coordinates. A point is one
 * record, tagged with its row. A node is two: its low corner tagged with its first item, its high one with their count.
 */
#pragma once

#include "kdtree/tree.h"
#include "space/curve.h"

enum { FEW_WIDTH = FEW_DIMS + 1 }; /* of a record in up to three dimensions */
enum { RUN_SHIFT = 33 };           /* in a later round of sorting, a key has its run's start above this many bits */

/* ---- Records and nodes ---- */

PK_INLINE int32_t tag_of(const real *record) { return (int32_t)bits_of(record[0]); }
PK_INLINE void set_tag(real *record, int32_t tag) { record[0] = real_from((uint32_t)tag); }
PK_INLINE real *record_at(const pk_spatial *tree, int64_t i) { return (real *)tree->records + i * tree->width; }
PK_INLINE real *node_at(const pk_spatial *tree, int64_t i) { return (real *)tree->nodes + 2 * i * tree->width; }

/* ---- Building ---- */

PK_INLINE void fill_record(const pk_spatial *tree, int64_t i, const pk_points *points, int32_t row) {
    real *record = record_at(tree, i);
    set_tag(record, row);
    for (int axis = 0; axis < tree->width - 1; axis++)
        record[1 + axis] = axis < points->dims ? point_at(points, row)[axis] : 0;
}

/* Sets the depth of the split before point i, unless an earlier round made that split. Equal keys are split by
 * position. True if i begins a crowd: more points with one key than fit in a leaf. */
PK_INLINE bool note_split(const pk_spatial *tree, const uint64_t *keys, int64_t i, int round, uint16_t *depths) {
    if (i == 0) depths[i] = 0;
    if (i > 0 && (round == 0 || depths[i] >= TIED)) {
        uint64_t difference = keys[i] ^ keys[i - 1];
        depths[i] = (uint16_t)(difference ? DEPTHS_PER_ROUND * round + leading_zeros(difference)
                                          : TIED + leading_zeros(i ^ (i - 1)));
    }
    return i + tree->leaf < tree->count && keys[i] == keys[i + tree->leaf];
}

/* An item begins one of the largest cells if the smallest cell around it and the item before is too large. */
PK_INLINE bool begins_group(const pk_grouping *grouping, int32_t i) {
    const uint16_t *depths = grouping->depths;
    if (grouping->rule == PLAIN_RUNS || i == 0) return i % grouping->capacity == 0;
    if (grouping->rule == TIED_RUNS) return depths[i] < TIED;
    /* That cell spreads over all the deeper splits on either side. It is measured only until it is too large. */
    int32_t first = i - 1;
    int32_t last = i;
    int32_t depth = depths[i];
    while (last - first < grouping->capacity && first > 0 && depths[first] >= depth) first--;
    while (last - first < grouping->capacity && last + 1 < grouping->items && depths[last + 1] >= depth) last++;
    return last - first >= grouping->capacity;
}

PK_INLINE int32_t group_end(const int32_t *starts, int32_t groups, int32_t items, int32_t group) {
    return group + 1 < groups ? starts[group + 1] : items;
}

/* The key of a point within its run of ties. A region of no size leaves the run as it is. */
PK_INLINE uint64_t refined_key(const pk_spatial *tree, const pk_region *region, int32_t run_start, int64_t i,
                               const uint8_t *steps) {
    curve_frame frame = frame_of(region);
    uint64_t key = curve_key(&frame, record_at(tree, i) + 1, levels_in_round(tree->dims, 1), steps);
    return (uint64_t)run_start << RUN_SHIFT | key >> (64 - RUN_SHIFT);
}

PK_INLINE bool has_size(const pk_region *region) {
    return region->low[0] < region->high[0] || region->low[1] < region->high[1] || region->low[2] < region->high[2];
}

/* Bounds some items, points or nodes, in the three axes from `axis` on. A point is its own low and high corner. */
PK_INLINE void fit_axes(const pk_spatial *tree, const real *item, int32_t count, bool points, int axis, real *node) {
    int width = tree->width;
    int to_high = points ? 0 : width;
    real low[FEW_DIMS], high[FEW_DIMS];
    for (int j = 0; j < FEW_DIMS; j++) {
        low[j] = REAL_INFINITY;
        high[j] = -REAL_INFINITY;
    }
    for (int32_t i = 0; i < count; i++, item += width + to_high)
        for (int j = 0; j < FEW_DIMS; j++) {
            low[j] = real_min(low[j], item[1 + axis + j]);
            high[j] = real_max(high[j], item[to_high + 1 + axis + j]);
        }
    for (int j = 0; j < FEW_DIMS; j++) {
        node[1 + axis + j] = low[j];
        node[width + 1 + axis + j] = high[j];
    }
}

/* In all axes. The last three may overlap those before them. */
PK_INLINE void fit_box(const pk_spatial *tree, const real *items, int32_t count, bool points, real *node) {
    int axes = tree->width - 1;
    for (int axis = 0; axis < axes; axis += FEW_DIMS)
        fit_axes(tree, items, count, points, PK_MIN(axis, axes - FEW_DIMS), node);
}

PK_INLINE int32_t lowest_row_among(const pk_spatial *tree, int32_t first, int32_t count, bool points) {
    int32_t lowest = INT32_MAX;
    for (int32_t i = first; i < first + count; i++) {
        int32_t row = points ? tag_of(record_at(tree, i)) : tree->lowest_rows[i];
        lowest = PK_MIN(lowest, row);
    }
    return lowest;
}

/* Fits a node's box, and returns its lowest row. */
PK_INLINE int32_t fit_items(const pk_spatial *tree, int32_t first, int32_t count, bool points, real *node) {
    fit_box(tree, points ? record_at(tree, first) : node_at(tree, first), count, points, node);
    return lowest_row_among(tree, first, count, points);
}

/* The same for points of up to three dimensions. Each record is read once, and on a GPU as one vector. */
PK_INLINE int32_t fit_few_points(const pk_spatial *tree, int32_t first, int32_t count, real *node) {
    real low[FEW_DIMS] = {REAL_INFINITY, REAL_INFINITY, REAL_INFINITY};
    real high[FEW_DIMS] = {-REAL_INFINITY, -REAL_INFINITY, -REAL_INFINITY};
    int32_t lowest = INT32_MAX;
    for (int64_t i = first; i < first + count; i++) {
        struct __attribute__((aligned(16), may_alias)) whole_record {
            real slots[FEW_WIDTH];
        } record = ((const struct whole_record *)tree->records)[i];
        lowest = PK_MIN(lowest, tag_of(record.slots));
        for (int axis = 0; axis < FEW_DIMS; axis++) {
            low[axis] = real_min(low[axis], record.slots[1 + axis]);
            high[axis] = real_max(high[axis], record.slots[1 + axis]);
        }
    }
    for (int axis = 0; axis < FEW_DIMS; axis++) {
        node[1 + axis] = low[axis];
        node[FEW_WIDTH + 1 + axis] = high[axis];
    }
    return lowest;
}

/* Makes one node of a level, and returns the depth of the split before it, or 0 for a tie. */
PK_INLINE uint32_t make_node(const pk_spatial *tree, const pk_level *level, int32_t cell, const uint8_t *steps) {
    int32_t begin = level->starts[cell];
    int32_t count = group_end(level->starts, level->cells, level->items, cell) - begin;
    int32_t first = level->first_item + begin;
    bool leaf = level->first_cell == 0;
    real *node = node_at(tree, level->first_cell + cell);
    bool is_few = leaf && tree->width == FEW_WIDTH;
    int32_t lowest = is_few ? fit_few_points(tree, first, count, node) : fit_items(tree, first, count, leaf, node);
    set_tag(node, first);
    set_tag(node + tree->width, count);
    tree->lowest_rows[level->first_cell + cell] = lowest;
    if (leaf && tree->leaf_keys) {
        curve_frame frame = frame_of(&tree->region);
        tree->leaf_keys[cell] = curve_key(&frame, record_at(tree, first) + 1, CURVE_LEVELS, steps);
    }
    uint16_t depth = level->depths[begin];
    level->cell_depths[cell] = depth;
    return depth < TIED ? depth : 0;
}

/* ---- Searching ---- */

PK_INLINE real squared_distance_to_node(const pk_spatial *tree, int32_t node, const real *query) {
    const real *low = node_at(tree, node) + 1;
    return squared_distance_to_box(query, low, low + tree->width, tree->dims);
}

/* The leaf reached by always taking the nearest child. */
PK_INLINE int32_t descend_to_leaf(const pk_spatial *tree, const real *query) {
    int32_t node = tree->root;
    while (node >= tree->leaves) {
        int32_t first = tag_of(node_at(tree, node));
        int32_t end = first + tag_of(node_at(tree, node) + tree->width);
        real least = REAL_INFINITY;
        node = first;
        for (int32_t child = first; child < end && least > 0; child++) {
            real distance2 = squared_distance_to_node(tree, child, query);
            if (distance2 < least) {
                least = distance2;
                node = child;
            }
        }
    }
    return node;
}

/* Bits enough to number the leaves. */
PK_INLINE int leaf_bits(const pk_spatial *tree) { return bit_length((uint32_t)tree->leaves); }
