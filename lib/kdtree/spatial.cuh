/* Records and nodes in registers. Kernels are compiled for a few numbers of dimensions, and points that have fewer are
 * padded with zeros, which change no distance. */
#pragma once

#include "core/warp.cuh"
#include "kdtree/spatial.h"

template <int DIMS> struct __align__(16) padded_record { real tag, at[DIMS]; };

/* In up to three dimensions, a record lies in memory just as it does here. */
typedef padded_record<FEW_DIMS> few_record;

/* A box. If it is a node, the tags say what its items are. */
template <class Record> struct corners { Record low, high; };

template <int DIMS> using padded_node = corners<padded_record<DIMS>>;

template <class Record> PK_DEVICE int32_t tag_in(const Record &record) { return tag_of(&record.tag); }

/* A leaf's items are points, and any other node's are its children. Either kind lie side by side. */
template <class Record> PK_DEVICE uint32_t first_item(const corners<Record> &node) { return tag_in(node.low); }
template <class Record> PK_DEVICE uint32_t item_count(const corners<Record> &node) { return tag_in(node.high); }

/* Through the read-only cache, in one load for floats and two for doubles. */
PK_DEVICE few_record load_few(const few_record *record) {
#if PK_REAL_BITS == 64
    double2 front = __ldg((const double2 *)record);
    double2 back = __ldg((const double2 *)record + 1);
    return {front.x, {front.y, back.x, back.y}};
#else
    float4 whole = __ldg((const float4 *)record);
    return {whole.x, {whole.y, whole.z, whole.w}};
#endif
}

template <int DIMS> PK_DEVICE int width_of(const pk_spatial &tree) { return DIMS == FEW_DIMS ? FEW_WIDTH : tree.width; }

/* Record i of an array of the tree's records or corners. Wider ones are not aligned, so they come a number at a time.
 * They have at least four axes, so only the later axes need a test. */
template <int DIMS> PK_DEVICE padded_record<DIMS> load_record(const pk_spatial &tree, const void *records, size_t i) {
    if constexpr (DIMS == FEW_DIMS) {
        return load_few((const few_record *)records + i);
    } else {
        const real *from = (const real *)records + i * tree.width;
        padded_record<DIMS> record;
        record.tag = __ldg(from);
        PK_UNROLL
        for (int axis = 0; axis < DIMS; axis++)
            record.at[axis] = axis <= FEW_DIMS || axis < tree.dims ? __ldg(from + 1 + axis) : 0;
        return record;
    }
}

template <int DIMS> PK_DEVICE padded_node<DIMS> load_node(const pk_spatial &tree, uint32_t i) {
    const real *node = (const real *)tree.nodes + (size_t)i * (2 * width_of<DIMS>(tree));
    return {load_record<DIMS>(tree, node, 0), load_record<DIMS>(tree, node, 1)};
}
