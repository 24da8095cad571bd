/* Friends of friends, as disjoint sets that many threads join without locks.
 *
 * Every row has a parent: a lower row of its group, or itself if it is the group's root. A parent is only ever replaced
 * by a lower row of the same group, so there are no cycles, and a stale read costs a retry but does no harm. The root
 * ends up as the group's lowest row in whatever order the links are made. */
#pragma once

#include "kdtree/search/walk.h"

/* The load bypasses a GPU's L1 cache, where another multiprocessor's write would never show. */
PK_INLINE int32_t parent_of(const int32_t *parents, int32_t row) {
#ifdef __CUDA_ARCH__
    return __ldcg(parents + row);
#else
    return __atomic_load_n(parents + row, __ATOMIC_RELAXED);
#endif
}

/* Fails if another thread has changed the parent first. */
PK_INLINE bool replace_parent(int32_t *parents, int32_t row, int32_t old, int32_t parent) {
#ifdef __CUDA_ARCH__
    return atomicCAS(parents + row, old, parent) == old;
#else
    return __atomic_compare_exchange_n(parents + row, &old, parent, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
#endif
}

/* Points every other row on the way at its grandparent, which halves the way for the next caller. */
PK_INLINE int32_t root_of(int32_t *parents, int32_t row) {
    for (;;) {
        int32_t parent = parent_of(parents, row);
        int32_t above = parent_of(parents, parent);
        if (above == parent) return parent;
        replace_parent(parents, row, parent, above);
        row = above;
    }
}

/* Hangs the higher root under the lower, and tries again if it has ceased to be a root meanwhile. */
PK_INLINE void link_rows(int32_t *parents, int32_t a, int32_t b) {
    do {
        a = root_of(parents, a);
        b = root_of(parents, b);
    } while (a != b && !replace_parent(parents, PK_MAX(a, b), PK_MAX(a, b), PK_MIN(a, b)));
}

/* Several threads may set a flag, and one that is read too early is read again in the next sweep. */
PK_INLINE void set_covered(uint8_t *covered, int32_t node) {
#ifdef __CUDA_ARCH__
    covered[node] = 1;
#else
    __atomic_store_n(covered + node, 1, __ATOMIC_RELAXED);
#endif
}

/* A covered node lies wholly within some point's radius, so all of its points are of one group. This links the first
 * point of each of its items to its own first point, and marks those items that are nodes for the next sweep. */
PK_INLINE void link_items_if_covered(const pk_search *search, int32_t node) {
    const pk_spatial *tree = &search->spatial;
    if (!((volatile uint8_t *)search->covered)[node]) return;
    int32_t first = first_item_of(tree, node);
    int32_t first_row = tag_of(record_at(tree, first_point_under(tree, node)));
    for (int32_t item = first; item < first + items_of(tree, node); item++) {
        if (node >= tree->leaves) set_covered(search->covered, item);
        int32_t point = node < tree->leaves ? item : first_point_under(tree, item);
        link_rows(search->rows, first_row, tag_of(record_at(tree, point)));
    }
}
