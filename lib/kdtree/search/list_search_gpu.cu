/* k nearest neighbours in a 3-D balanced tree: a thread for each query, with its sorted list in registers. */
#include "core/warp.cuh"
#include "kdtree/search/kernels.h"
#include "kdtree/search/warp/candidates.cuh"

enum { LIST_THREADS = 128 };
enum { SHALLOW_ENTRIES = 6 }; /* of a thread's stack are in shared memory; it seldom gets deeper */

/* Drops the worst, and lets the newcomer sink to its place. */
template <int K> PK_DEVICE void insert(candidate (&best)[K], candidate found) {
    best[0] = found;
    PK_UNROLL
    for (int i = 0; i + 1 < K; i++) swap_if_better(best[i + 1], best[i]);
}

/* A thread answers one query by one of the walks in pointkit_walks.h. The lanes of a warp take their steps together,
 * and a block only provides the shared memory for their stacks. The traversal and the length of the list are
 * constants, so that the other walks compile to nothing and the list can stay in registers. */
template <pk_traversal TRAVERSAL, int K>
static __global__ void __launch_bounds__(LIST_THREADS) walk_with_list(pk_search search) {
    int64_t query = query_at(&search, min(thread_index(), search.queries.count - 1)); /* spare lanes repeat the last */
    const real *from = point_at(&search.queries, query);
    const real at[FEW_DIMS] = {from[0], from[1], from[2]};
    /* The tree is described again with constants, which turns its strides and dimensions into immediate values. */
    const pk_points points = {search.balanced.points.data, search.balanced.points.count, FEW_DIMS,
                              REAL_IS_FLOAT ? PK_FLOAT : PK_DOUBLE, FEW_DIMS * sizeof(real)};
    const walk_tree tree = {points, {search.balanced.axes.data, sizeof(int32_t), sizeof(int32_t)}, NULL, NULL};
    const real shrink = (real)search.shrink;
    int32_t own_row = own_row_of(&search, query);
    candidate best[K];
    start_list(best, search.k, (real)search.bound);
    walk_stack stack;
    any_walk walk = walk_from(walk_home(&tree, at), &stack);
    __shared__ corner_entry shallow[SHALLOW_ENTRIES][LIST_THREADS];
    walk.with_stack.shallow = &shallow[0][threadIdx.x];
    walk.with_stack.shallow_entries = SHALLOW_ENTRIES;
    walk.with_stack.shallow_stride = LIST_THREADS;
    /* The vote brings the lanes back together after each step; left alone, they drift apart for good. */
    for (int32_t node = WALK_ON; any_lane(node != WALK_END);) {
        node = walk_next(&walk, TRAVERSAL, &tree, at, unpack(best[0]).distance2 * shrink);
        real distance2 = node >= 0 ? squared_distance(at, point_at(&points, node), FEW_DIMS) : NAN;
        if (!(distance2 <= unpack(best[0]).distance2)) continue;
        candidate found = make_candidate(distance2, search.balanced.rows[node]);
        if (found < best[0] && unpack(found).row != own_row) insert(best, found);
    }
    /* The list has its worst first, so it is written backward. */
    PK_UNROLL
    for (int i = 0; i < K; i++) {
        if (i >= search.k) break;
        int64_t place = (query + 1) * search.k - 1 - i;
        search.rows[place] = unpack(best[i]).row;
        ((real *)search.distances)[place] = reported_distance(unpack(best[i]));
    }
}

/* Takes the shortest list that holds k. */
template <int K, int... LONGER> static pk_status launch_walk(pk_context *context, const pk_search *search) {
    if constexpr (K < MOST_IN_REGISTERS)
        if (search->k > K) return launch_walk<LONGER...>(context, search);
    launch_shape shape = {divide_up(search->queries.count, LIST_THREADS), LIST_THREADS};
    switch (search->traversal) {
    case PK_STACK: return launch(context, walk_with_list<PK_STACK, K>, shape, *search);
    case PK_STACK_FREE: return launch(context, walk_with_list<PK_STACK_FREE, K>, shape, *search);
    default: return launch(context, walk_with_list<PK_CCT, K>, shape, *search);
    }
}

pk_status PK_TYPED(pk_list_search)(pk_context *context, const pk_search *search) {
    return launch_walk<1, 8, 16, 32>(context, search);
}
