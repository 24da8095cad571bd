/* The disjoint sets of sets.h, for kernels in which very many threads look up the same few roots.
 *
 * Reads come through the L1 cache, where they may be stale. That is safe, since an old parent is still of the same set,
 * and the swap that joins two sets sees the truth. */
#pragma once

#include "core/launch.cuh"

/* Points each member on the way at its grandparent. A member that has a parent never becomes a root again, so a plain
 * store cannot undo a join. */
PK_DEVICE int32_t find_root(int32_t *parents, int32_t member) {
    for (int32_t parent = __ldca(parents + member); parent != member;) {
        int32_t above = __ldca(parents + parent);
        if (above != parent) parents[member] = above;
        member = parent;
        parent = above;
    }
    return member;
}

/* Hangs the higher root under the lower, and returns that. A swap that fails tells where the higher one hangs now. */
PK_DEVICE int32_t join_sets(int32_t *parents, int32_t a, int32_t b) {
    a = find_root(parents, a);
    b = find_root(parents, b);
    while (a != b) {
        int32_t higher = max(a, b);
        a = min(a, b);
        b = atomicCAS(parents + higher, higher, a);
        if (b == higher) break;
        b = find_root(parents, b);
    }
    return a;
}
