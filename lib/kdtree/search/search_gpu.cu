/* The GPU's table of search kernels, and those of them that serve any dimension. */
#include "kdtree/search/kernels.h"
#include "kdtree/search/periodic/space.h"
#include "kdtree/search/screen/screen.h"
#include "space/pairs.cuh"

enum { QUERY_THREADS = PAIR_THREADS };

static launch_shape thread_per_query(const pk_search *search) {
    return {divide_up(search->queries.count, QUERY_THREADS), QUERY_THREADS};
}

/* The general kernel. A thread answers one query with the code that the CPU runs, and threads share nothing, which is
 * what lets it serve every goal, dimension and k. Queries are taken in spatial order, so the lanes of a warp mostly
 * load the same nodes. */
static __global__ void __launch_bounds__(QUERY_THREADS) answer_queries(pk_search search) {
    if (thread_index() < search.queries.count) answer_in_turn(&search, thread_index());
}

static pk_status run_general(pk_context *context, const pk_search *search) {
    return launch(context, answer_queries, thread_per_query(search), *search);
}

template <space_kind SPACE> struct offsets_round {
    const real *period;

    __device__ real operator()(int axis, real at, real point) const {
        ring along = ring_of(SPACE == OPEN_SPACE ? 0 : __ldg(period + axis));
        return offset_in(SPACE, &along, at, point);
    }
};

/* The tiled kernel. A thread has one query, which meets every point, 32 at a time. The block stages those points in
 * shared memory, so each is read from global memory once for all of its queries. A thread without a query must still
 * help with that, and has a negative bound, which nothing is within. */
template <space_kind SPACE>
static __global__ void __launch_bounds__(QUERY_THREADS) compare_all_pairs(pk_search search) {
    point_cloud cloud = cloud_of(&search);
    int64_t query = thread_index();
    bool present = query < search.queries.count;
    shortlist best = present ? start_shortlist(&search, query) : shortlist{};
    neighbour worst = present ? cut_off(&search) : neighbour{-1, 0};
    for (int64_t first = 0; first < cloud.points.count; first += PAIR_POINTS) {
        real sums[PAIR_POINTS];
        distances_to_batch(search.queries, first_of_block(), cloud.points, first, sums, NULL,
                           offsets_round<SPACE>{(const real *)search.period});
        PK_UNROLL
        for (int j = 0; j < PAIR_POINTS; j++) {
            if (sums[j] > worst.distance2 || first + j >= cloud.points.count) continue;
            neighbour found = {sums[j], row_in(&cloud, (int32_t)first + j)};
            if (precedes(found, worst) && found.row != own_row_of(&search, query)) worst = admit(&best, found);
        }
    }
    if (present) finish_shortlist(&best);
}

static pk_status run_tiled(pk_context *context, const pk_search *search) {
    launch_shape shape = thread_per_query(search);
    if (!search->period) return launch(context, compare_all_pairs<OPEN_SPACE>, shape, *search);
    if (search->periods_apart <= 1) return launch(context, compare_all_pairs<ONE_PERIOD>, shape, *search);
    return launch(context, compare_all_pairs<MANY_PERIODS>, shape, *search);
}

/* A tree without points has no cells. */
static pk_status run_screen(pk_context *context, const pk_search *search) {
    return search->cells ? PK_TYPED(pk_tensor_search)(context, search) : run_general(context, search);
}

/* A thread takes one node of the spatial tree. Few nodes are covered, so most threads only read a flag. */
static __global__ void link_covered_nodes(pk_search search) {
    if (thread_index() <= search.spatial.root) link_items_if_covered(&search, (int32_t)thread_index());
}

static pk_status link_covered(pk_context *context, const pk_search *search) {
    return launch(context, link_covered_nodes, thread_per_item((int64_t)search->spatial.root + 1), *search);
}

const pk_search_ops PK_TYPED(pk_search_gpu) = {
    {
        {run_general, INT32_MAX},                      /* GENERAL_KERNEL */
        {PK_TYPED(pk_warp_search), INT32_MAX},         /* TUNED_KERNEL */
        {PK_TYPED(pk_list_search), MOST_IN_REGISTERS}, /* REGISTER_KERNEL */
        {run_tiled, INT32_MAX},                        /* TILED_KERNEL */
        {run_screen, INT32_MAX},                       /* SCREEN_KERNEL */
    },
    PK_TYPED(pk_order_by_leaf_gpu),
    PK_TYPED(pk_order_as_records_gpu),
    link_covered,
};
