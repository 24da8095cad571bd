/* Lets the data choose between a tree, the screen and plain all pairs. */
#include "kdtree/search/screen/gpu/costs.cuh"
#include "kdtree/search/screen/gpu/homes.cuh"
#include "kdtree/search/screen/gpu/screen.cuh"
#include "kdtree/search/screen/screen.h"
#include "kdtree/search/warp/methods.cuh"

/* ---- What a tree would cost ----
 *
 * Walking it for a few queries would leave the card idle for as long as the slowest of them took. So the trial guesses
 * each one's reach, and then counts the nodes within that, both with all of the card's threads. Open space stands in
 * for periodic space, since the points fill as many dimensions in both. */

enum { TRIAL_QUERIES = PAIR_POINTS };

struct tree_findings {
    real_bits nearest2[TRIAL_QUERIES]; /* squared distances, as from to_ordered(), and inverted for atomic_max() */
    int64_t opened;                    /* records of the points and children in the nodes that a query's ball cuts */
    int64_t enclosed;                  /* points in the leaves that it holds whole */
};

/* The nearest of every k-th point is about as far as the k-th nearest of all. A thread takes one point of that sample
 * past the chosen queries. A point at a query's very place is left out if the query is one of the points, since it is
 * probably the query itself. */
static __global__ void __launch_bounds__(PAIR_THREADS)
    guess_reaches(pk_points sample, pk_points chosen, bool is_self, tree_findings *found) {
    real distances2[TRIAL_QUERIES];
    distances_to_batch(sample, first_of_block(), chosen, 0, distances2);
    real_bits own = 0;
    PK_UNROLL
    for (int j = 0; j < TRIAL_QUERIES; j++) {
        real_bits least = warp_min(to_ordered(is_self && distances2[j] == 0 ? REAL_INFINITY : distances2[j]));
        if (j == lane_index()) own = least;
    }
    raise_to(&found->nearest2[lane_index()], (real_bits)~own);
}

/* A warp takes a node, with a lane for each chosen query. */
static __global__ void count_nodes(pk_search search, pk_points chosen, tree_findings *found) {
    const pk_spatial *tree = &search.spatial;
    const real *query = point_at(&chosen, min((int64_t)lane_index(), chosen.count - 1));
    real_bits nearest2 = found->nearest2[lane_index()];
    real reach2 = nearest2 ? real_min((real)search.bound, from_ordered(~nearest2)) : (real)search.bound;
    int64_t opened = 0;
    int64_t enclosed = 0;
    for (int64_t i = thread_index() / WARP; i <= tree->root; i += gridDim.x * (BLOCK / WARP)) {
        int32_t node = (int32_t)i;
        if (squared_distance_to_node(tree, node, query) > reach2) continue;
        bool is_leaf = node < tree->leaves;
        if (most_distance2(tree, node, query) > reach2)
            opened += items_of(tree, node) * (is_leaf ? 1 : 2);
        else if (is_leaf)
            enclosed += items_of(tree, node);
    }
    opened = warp_sum(opened);
    enclosed = warp_sum(enclosed);
    if (lane_index() > 0) return;
    if (opened) atomic_add(&found->opened, opened);
    if (enclosed) atomic_add(&found->enclosed, enclosed);
}

/* For one query. */
struct tree_work {
    double opened, enclosed;
};

static pk_status measure_tree(const pk_tree *tree, pk_search search, tree_work *work) {
    pk_context *context = tree->context;
    size_t mark = pk_scratch_mark(context);
    tree_findings *found = PK_SCRATCH(context, tree_findings, 1);
    PK_TRY(context->status);
    PK_TRY(pk_fill(context, found, 0, sizeof *found));
    search.spatial = tree->spatial;
    pk_points chosen = every_nth(search.queries, TRIAL_QUERIES);
    if (shrinks_reach(search)) {
        pk_points sample =
            every_nth(whole_cloud_of(tree).points, divide_up(tree->shape.count, PK_MAX(search.longest, 1)));
        PK_TRY(launch(context, guess_reaches, thread_per_vector(sample.count), sample, chosen, search.self_from >= 0,
                      found));
    }
    int64_t blocks = PK_MIN(divide_up(tree->spatial.leaves, BLOCK / WARP), 8 * context->gpu.multiprocessors);
    PK_TRY(launch(context, count_nodes, {blocks, BLOCK}, search, chosen, found));
    tree_findings totals;
    PK_TRY(pk_transfer(context, &totals, found, sizeof totals));
    *work = {(double)totals.opened / TRIAL_QUERIES, (double)totals.enclosed / TRIAL_QUERIES};
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

/* ---- The trial. Costs are for the whole search. ---- */

enum { FEWEST_SCREENED_DIMS = 5 };
constexpr double TRIAL_COST = 1e8;

/* A way to walk a tree. */
struct walker {
    double slowness;  /* how many exact pairs a record costs as much as */
    double full_card; /* fewer queries a multiprocessor than this take no less time */
};

constexpr walker SHARED_WALK = {4.5, 1100}; /* a warp's 32 queries go together */
constexpr walker WARP_PER_QUERY = {22, 40};
constexpr walker THREAD_PER_QUERY = {100, 1100};

static walker walker_for(const pk_search &search, int dims) {
    if (search.goal != FIND_NEAREST) return dims <= MOST_PACKET_DIMS ? SHARED_WALK : THREAD_PER_QUERY;
    if (search.starts) return dims <= MOST_PACKET_DIMS ? SHARED_WALK : WARP_PER_QUERY;
    /* In this many dimensions, most queries of a periodic search reach round the box, and need a warp for that. */
    return lanes_hold(dims, search.k) && !search.period ? SHARED_WALK : WARP_PER_QUERY;
}

/* Counts and groups take an enclosed node whole. A search for the nearest needs only k of its points, if they are
 * duplicates; and if they are not, there are about k. */
static double tree_cost(const pk_tree *tree, const pk_search &search, tree_work work) {
    walker walk = walker_for(search, tree->shape.dims);
    double queries = fmax((double)search.queries.count, walk.full_card * tree->context->gpu.multiprocessors);
    double records = work.opened;
    if (search.goal == SUM_WITHIN) records += work.enclosed;
    if (search.goal == FIND_NEAREST) records += fmin(work.enclosed, search.longest);
    if (search.goal == LINK_FRIENDS) records /= 2; /* a pair is met from one side only */
    return queries * records * walk.slowness * exact_pair_cost(tree->shape.dims);
}

/* A thread has a query, so fewer queries than fill the card take no less time. */
static double all_pairs_cost(const pk_tree *tree, const pk_search &search) {
    if (!wants_k_each(&search)) return INFINITY;
    double points = (double)tree->shape.count;
    double queries = fmax((double)search.queries.count, 2.0 * PAIR_THREADS * tree->context->gpu.multiprocessors);
    double keeping = fmin(points, usual_rechecks(search.k)) * admitting_cost(search.k);
    double wrapping = !search.period ? 1 : search.periods_apart <= 1 ? 2 : 4; /* the instructions of an offset */
    return queries * (points * exact_pair_cost(tree->shape.dims) * wrapping + keeping);
}

/* What the screen costs, however good its cells are. Within a radius it rechecks every point that is found, and needs
 * only two rounds. */
static double least_screen_cost(const pk_tree *tree, const pk_search &search, tree_work work) {
    double rechecks = shrinks_reach(search) ? usual_rechecks(search.longest) : usual_rechecks(0) + work.enclosed;
    rechecks = fmin(rechecks, (double)tree->shape.count);
    double rounds = shrinks_reach(search) ? USUAL_ROUNDS : 2;
    return rounds * ROUND_COST + (double)search.queries.count * rechecks * recheck_cost(tree->shape.dims);
}

/* The queries so far share the cost of the first cells, so a long series of small searches gets them in the end. */
static double share_of_making(const pk_tree *tree, const pk_search &search) {
    if (tree->cells) return 0;
    double share = (double)search.queries.count / (double)PK_MAX(search.queries.count, tree->queries_so_far);
    return share * PK_TYPED(pk_cost_of_first_cells)(tree);
}

/* Without a spatial tree to measure, a tree is taken to rule out much if it is deep enough to have split every
 * dimension, and otherwise nothing. */
static tree_work guess_tree(const pk_tree *tree) {
    bool is_deep = tree->shape.dims <= bit_length((uint32_t)(tree->shape.count / TUNED_LEAF));
    return {is_deep ? 0 : (double)tree->shape.count, 0};
}

static pk_status hold_trial(pk_tree *tree, const pk_search *search, pk_contender *winner) {
    double by_all_pairs = all_pairs_cost(tree, *search);
    *winner = ALL_PAIRS_WIN;
    if (by_all_pairs < TRIAL_COST) return PK_OK;
    tree_work work = guess_tree(tree);
    if (tree->spatial.records) PK_TRY(measure_tree(tree, *search, &work));
    double by_tree = tree_cost(tree, *search, work);
    if (by_tree < by_all_pairs) *winner = TREE_WINS;
    if (search->period) return PK_OK; /* dot products say nothing about the short way round */

    double left_for_cells = fmin(by_tree, by_all_pairs) - least_screen_cost(tree, *search, work);
    if (tree->screen_lacks_room || left_for_cells <= share_of_making(tree, *search)) return PK_OK;
    PK_TRY(PK_TYPED(pk_refine_cells)(tree, search, left_for_cells));
    if ((double)search->queries.count * tree->cells->cost < left_for_cells) *winner = SCREEN_WINS;
    return PK_OK;
}

static pk_status prepare(pk_tree *tree, const pk_search *search) {
    return tree->shape.count > 0 ? PK_TYPED(pk_refine_cells)(tree, search, INFINITY) : PK_OK;
}

const pk_screen_ops PK_TYPED(pk_screen_gpu) = {FEWEST_SCREENED_DIMS, hold_trial, prepare};
