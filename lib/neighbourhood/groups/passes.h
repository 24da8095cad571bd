/* What one item does in each pass of groups.c, on either device. */
#pragma once

#include "neighbourhood/groups/groups.h"

PK_INLINE void pack_point(const pk_group_arrays *arrays, int32_t item) {
    const pk_points *points = &arrays->points;
    for (int axis = 0; axis < points->dims; axis++)
        store_number(arrays->packed, points->type, (size_t)item * (size_t)points->dims + (size_t)axis,
                     coordinate_of(points, arrays->rows[item], axis));
}

/* A size need be counted only until it is enough, and most rows come too late to be the first. So the points of a large
 * group mostly look, and do not queue for an atomic. */
PK_INLINE void measure_group(const pk_group_arrays *arrays, int32_t row) {
    int32_t group = arrays->labels[row];
    if (group == NO_GROUP) return;
    if (PEEK(arrays->sizes[group]) < arrays->min_size) count_one(&arrays->sizes[group]);
    if ((uint32_t)row < PEEK(arrays->first_rows[group])) lower_row(&arrays->first_rows[group], (uint32_t)row);
}

PK_INLINE bool begins_large_group(const pk_group_arrays *arrays, int32_t row) {
    int32_t group = arrays->labels[row];
    return group != NO_GROUP && arrays->first_rows[group] == (uint32_t)row && arrays->sizes[group] >= arrays->min_size;
}

PK_INLINE int32_t looked_up(const int32_t *table, int32_t index) { return index < 0 ? NO_GROUP : table[index]; }

PK_INLINE void make_group_pass(const pk_group_arrays *arrays, pk_group_pass pass, int32_t item) {
    int32_t *labels = arrays->labels;
    switch (pass) {
    case FLAG_CORES: arrays->flags[item] = arrays->counts[item] + 1 >= arrays->min_points; break;
    case FLAG_OTHERS: arrays->flags[item] = !arrays->flags[item]; break;
    case MEASURE_GROUPS: measure_group(arrays, item); break;
    case FLAG_FIRST_ROWS: arrays->flags[item] = begins_large_group(arrays, item); break;
    case RENUMBER: labels[item] = looked_up(arrays->numbers, labels[item]); break;
    case PACK: pack_point(arrays, item); break;
    case LABEL_CORES: labels[arrays->rows[item]] = arrays->core_labels[item]; break;
    case LABEL_OTHERS: labels[arrays->rows[item]] = looked_up(arrays->core_labels, arrays->nearest[item]); break;
    case NUMBER_GROUPS: arrays->numbers[labels[arrays->rows[item]]] = item; break;
    }
}
