/* One thread's way through the points that might matter to one query, by any route. Both devices run this code.
 *
 * A walk is an iterator: start_route() begins it, and each next_run() gives some consecutive points to look at. The
 * caller passes in its worst neighbour so far, and the walk passes over whatever cannot come before that. */
#pragma once

#include "kdtree/balanced.h"
#include "kdtree/search/neighbours.h"
#include "kdtree/search/search.h"
#include "kdtree/spatial.h"

/* The points that a route leads to, in its own order. */
typedef struct {
    pk_points points;
    pk_field_array rows;
} point_cloud;

/* A spatial tree's points and rows are both strided views of its records. */
PK_INLINE point_cloud cloud_of(const pk_search *search) {
    const pk_spatial *tree = &search->spatial;
    size_t stride = (size_t)tree->width * sizeof(real);
    point_cloud cloud = {search->balanced.points, {search->balanced.rows, sizeof(int32_t), sizeof(int32_t)}};
    if (search->route == BY_SPATIAL_TREE || (search->route == BY_ALL_PAIRS && tree->records)) {
        point_cloud records = {{(const real *)tree->records + 1, tree->count, tree->dims, PK_FLOAT, stride},
                               {tree->records, stride, sizeof(int32_t)}};
        cloud = records;
    }
    cloud.points.type = REAL_IS_FLOAT ? PK_FLOAT : PK_DOUBLE; /* as it was, but now a constant */
    return cloud;
}

/* A row may lie in the place of a real, so it is copied as bytes. That compiles to one load. */
PK_INLINE int32_t row_in(const point_cloud *cloud, int32_t i) {
    int32_t row;
    memcpy(&row, __builtin_assume_aligned((const char *)cloud->rows.data + (size_t)i * cloud->rows.stride, sizeof row),
           sizeof row);
    return row;
}

/* ---- The spatial tree ---- */

/* The children of a node that are still to be visited: bit i stands for node first + i. */
typedef struct {
    int32_t first;
    uint32_t waiting;
} siblings;

PK_INLINE int lowest_bit(uint32_t bits) { return bit_length((bits - 1) & ~bits); }
PK_INLINE int32_t first_item_of(const pk_spatial *tree, int32_t node) { return tag_of(node_at(tree, node)); }
PK_INLINE int32_t items_of(const pk_spatial *tree, int32_t node) { return tag_of(node_at(tree, node) + tree->width); }

/* No point in the node is nearer than this: the distance to its box or, for the plain stack traversal, the widest
 * gap to it along one axis. */
PK_INLINE real least_distance2(const pk_search *search, int32_t node, const real *query) {
    const pk_spatial *tree = &search->spatial;
    if (!search->period && search->traversal != PK_STACK) return squared_distance_to_node(tree, node, query);
    const real *low = node_at(tree, node) + 1;
    const real *high = low + tree->width;
    const real *period = (const real *)search->period;
    real sum = 0;
    real widest = 0;
    for (int axis = 0; axis < tree->dims; axis++) {
        real gap = walk_periodic_gap(query[axis], low[axis], high[axis], period ? period[axis] : 0);
        sum = add_square(sum, gap);
        widest = real_max(widest, gap);
    }
    return search->traversal == PK_STACK ? widest * widest : sum;
}

/* No point in the node is farther, and going round a periodic box can only bring one nearer. */
PK_INLINE real most_distance2(const pk_spatial *tree, int32_t node, const real *query) {
    const real *low = node_at(tree, node) + 1;
    const real *high = low + tree->width;
    real sum = 0;
    for (int axis = 0; axis < tree->dims; axis++)
        sum = add_square(sum, real_max(query[axis] - low[axis], high[axis] - query[axis]));
    return sum;
}

/* Whether all of the node's points are duplicates of one. */
PK_INLINE bool is_one_point(const pk_spatial *tree, int32_t node) {
    const real *low = node_at(tree, node) + 1;
    const real *high = low + tree->width;
    for (int axis = 0; axis < tree->dims; axis++)
        if (low[axis] != high[axis]) return false;
    return true;
}

/* Drops the siblings that cannot hold a point before `worst`, and takes out the nearest of the rest, or gives -1. */
PK_INLINE int32_t take_nearest(const pk_search *search, siblings *open, const real *query, neighbour worst) {
    int nearest = -1;
    real least = REAL_INFINITY;
    /* The loop has no branches in it, because none of its outcomes could be predicted. */
    for (uint32_t left = open->waiting; left; left &= left - 1) {
        int i = lowest_bit(left) % FAN_OUT;
        neighbour best_possible = {least_distance2(search, open->first + i, query),
                                   search->spatial.lowest_rows[open->first + i]};
        bool wanted = precedes(best_possible, worst);
        bool nearer = wanted & (best_possible.distance2 < least);
        open->waiting ^= (uint32_t)!wanted << i;
        least = nearer ? best_possible.distance2 : least;
        nearest = nearer ? i : nearest;
    }
    if (nearest < 0) return -1;
    open->waiting ^= 1U << nearest;
    return open->first + nearest;
}

/* The points under a node are consecutive records, from its leftmost leaf to its rightmost. */
PK_INLINE int32_t first_point_under(const pk_spatial *tree, int32_t node) {
    while (node >= tree->leaves) node = first_item_of(tree, node);
    return first_item_of(tree, node);
}

PK_INLINE int32_t end_of_points_under(const pk_spatial *tree, int32_t node) {
    while (node >= tree->leaves) node = first_item_of(tree, node) + items_of(tree, node) - 1;
    return first_item_of(tree, node) + items_of(tree, node);
}

/* ---- Any route ---- */

/* Apart from the walk, so that the rest of that can stay in registers. */
typedef union {
    walk_stack balanced;
    siblings spatial[MAX_HEIGHT + 1];
} route_stack;

typedef struct {
    any_walk balanced;
    siblings *spatial; /* a stack, with an entry for each level down to the current one */
    int top;           /* of that stack; negative at the end of any route but the balanced one */
    int64_t allowance; /* of steps, if the search has one */
} route_walk;

/* Points of the cloud to look at. */
typedef struct {
    int32_t first, end;
    int32_t covered; /* the node that they are, if the goal can take them as one; otherwise -1 */
} point_run;

PK_INLINE int32_t points_taken_at_once(point_run run) { return run.covered >= 0 ? run.end - run.first : 1; }

PK_INLINE walk_tree balanced_view(const pk_search *search, const point_cloud *cloud) {
    walk_tree tree = {cloud->points, search->balanced.axes, (const real *)search->period,
                      (const real *)search->balanced.box};
    return tree;
}

PK_INLINE route_walk start_route(const pk_search *search, const point_cloud *cloud, const real *query,
                                 route_stack *stack) {
    walk_tree tree = balanced_view(search, cloud);
    int32_t home = search->route == BY_BALANCED_TREE ? walk_home(&tree, query) : -1;
    route_walk walk = {walk_from(home, &stack->balanced), stack->spatial, 0, search->allowance};
    if (search->route == BY_SPATIAL_TREE) {
        stack->spatial[0].first = search->spatial.root;
        stack->spatial[0].waiting = 1;
    }
    return walk;
}

/* A search within a radius need not open a node whose first point can stand for all. For a count or a group, that holds
 * if they all lie inside the radius. Duplicates serve a sum too, and may lie inside or outside. */
PK_INLINE bool is_taken_as_one(const pk_search *search, int32_t node, const real *query, real bound) {
    if (search->goal == FIND_NEAREST) return false;
    if (is_one_point(&search->spatial, node)) return true;
    return search->goal != SUM_WITHIN && most_distance2(&search->spatial, node, query) <= bound;
}

/* Goes down, nearest child first, to the next leaf, or to a node that is taken as one. */
PK_INLINE bool next_spatial_run(const pk_search *search, route_walk *walk, const real *query, neighbour worst,
                                point_run *run) {
    const pk_spatial *tree = &search->spatial;
    while (walk->top >= 0) {
        int32_t node = take_nearest(search, &walk->spatial[walk->top], query, worst);
        if (node < 0) {
            walk->top--;
            continue;
        }
        bool covered = is_taken_as_one(search, node, query, worst.distance2);
        if (covered || node < tree->leaves) {
            run->first = first_point_under(tree, node);
            run->end = end_of_points_under(tree, node);
            run->covered = covered ? node : -1;
            return true;
        }
        siblings children = {first_item_of(tree, node), UINT32_MAX >> (FAN_OUT - items_of(tree, node))};
        walk->spatial[++walk->top] = children;
    }
    return false;
}

/* The next points that may come before `worst`, which may be none; false at the end. */
PK_INLINE bool next_run(const pk_search *search, const point_cloud *cloud, route_walk *walk, const real *query,
                        neighbour worst, point_run *run) {
    worst.distance2 *= (real)search->shrink;
    if (search->route == BY_SPATIAL_TREE) return next_spatial_run(search, walk, query, worst, run);
    run->first = 0;
    run->end = (int32_t)cloud->points.count;
    run->covered = -1;
    if (search->route == BY_ALL_PAIRS) return walk->top-- == 0; /* one run of all the points */
    if (search->gave_up && walk->allowance-- < 0) {
        *search->gave_up = true;
        return false;
    }
    walk_tree tree = balanced_view(search, cloud);
    run->first = walk_next(&walk->balanced, search->traversal, &tree, query, worst.distance2);
    run->end = run->first + (run->first >= 0); /* one node, or none */
    return run->first != WALK_END;
}
