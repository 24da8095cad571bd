/* Chooses between a tree and the screen by trying the tree on a few queries.
 *
 * How much a tree rules out depends on how many dimensions the points really fill, which may be far fewer than their
 * columns. The trial counts steps and reads no clock, so the same search always takes the same path. */
#include "kdtree/search/answer.h"
#include "kdtree/search/screen/screen.h"
#include "space/strips.h"

/* The trial is a small share of the queries, and stops as soon as the tree has lost, so it adds little to a search. */
enum { MOST_TRIED = 32, QUERIES_PER_TRIED = 128 };

/* Costs are counted in points that a walk looks at. A leaf must also be found among boxes. A node of a balanced tree
 * stands for the work of the spatial tree that would be built in its place. */
enum { LEAF_COST = 32, BALANCED_NODE_COST = 4 };

/* The screen passes over this many points in the time that a walk takes for one, in any number of dimensions. */
enum { SCREEN_ADVANTAGE = 6 };

/* A few queries leave most of the screen's lanes idle. A walk has lanes too, so that is worth only so much. */
enum { MOST_IDLE_FACTOR = 2 };

/* For one query. */
static double screen_cost(const pk_tree *tree, int64_t queries) {
    double lanes_per_query = (double)(divide_up(queries, STRIP) * STRIP) / (double)queries;
    return (double)tree->shape.count / SCREEN_ADVANTAGE * fmin(lanes_per_query, MOST_IDLE_FACTOR);
}

/* Searches for one query until the allowance is used up, and returns what is left of that. */
PK_VECTORISED static double try_query(const pk_search *search, int64_t query, double allowance) {
    const real *at = point_at(&search->queries, query);
    point_cloud cloud = cloud_of(search);
    route_stack stack;
    route_walk walk = start_route(search, &cloud, at, &stack);
    shortlist best = {.k = 0}; /* a count keeps no list, and so needs no distances to steer its walk */
    if (search->goal == FIND_NEAREST) best = start_shortlist(search, query);
    neighbour worst = cut_off(search);
    point_run run;
    while (allowance >= 0 && next_run(search, &cloud, &walk, at, worst, &run)) {
        int32_t points = run.covered < 0 ? run.end - run.first : 0;
        allowance -= search->route == BY_SPATIAL_TREE ? LEAF_COST + points : BALANCED_NODE_COST;
        for (int32_t i = run.first; i < run.end && best.k > 0; i++) {
            neighbour found = {squared_distance(at, point_at(&cloud.points, i), cloud.points.dims), row_in(&cloud, i)};
            if (precedes(found, worst) && found.row != own_row_of(search, query)) worst = admit(&best, found);
        }
    }
    return allowance;
}

static bool tree_beats_screen(const pk_tree *tree, const pk_search *search) {
    int64_t queries = search->queries.count;
    if (queries == 0 || tree->shape.count == 0) return false;
    pk_search trial = *search;
    trial.route = tree->spatial.records ? BY_SPATIAL_TREE : BY_BALANCED_TREE;
    trial.spatial = tree->spatial;
    trial.balanced = tree->balanced;

    int64_t tried = PK_MIN(MOST_TRIED, divide_up(queries, QUERIES_PER_TRIED));
    double allowance = (double)tried * screen_cost(tree, queries);
    for (int64_t i = 0; i < tried && allowance >= 0; i++) {
        int64_t query = (2 * i + 1) * queries / (2 * tried); /* the middle of its share */
        allowance = try_query(&trial, query, allowance);
    }
    return allowance >= 0;
}

static pk_status hold_trial(pk_tree *tree, const pk_search *search, pk_contender *winner) {
    *winner = tree_beats_screen(tree, search) ? TREE_WINS : SCREEN_WINS;
    return PK_OK;
}

const pk_screen_ops PK_TYPED(pk_screen_cpu) = {.fewest_dims = 7, .hold_trial = hold_trial};
