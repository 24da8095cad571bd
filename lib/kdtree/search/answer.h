/* The general kernel: how one thread answers one query, for each goal. Both devices run this code. */
#pragma once

#include "kdtree/search/friends/sets.h"
#include "kdtree/search/tally.h"
#include "kdtree/search/walk.h"

/* Queries are answered in spatial order. This is the query whose turn it is. */
PK_INLINE int64_t query_at(const pk_search *search, int64_t turn) {
    return search->order.rows ? search->order.rows[turn] : turn;
}

/* The row that a query must leave out, or -1. */
PK_INLINE int32_t own_row_of(const pk_search *search, int64_t query) {
    return search->self_from < 0 ? -1 : (int32_t)(search->self_from + query);
}

/* What every neighbour must come before. */
PK_INLINE neighbour cut_off(const pk_search *search) {
    neighbour none = {(real)search->bound, -1};
    return none;
}

PK_INLINE real distance2_in(const pk_search *search, const point_cloud *cloud, int32_t i, const real *query) {
    return search->period ? walk_distance2(&cloud->points, (uint32_t)i, query, (const real *)search->period)
                          : squared_distance(query, point_at(&cloud->points, i), cloud->points.dims);
}

/* ---- Nearest ---- */

PK_INLINE bool prefers_heap(const pk_search *search, int32_t k) {
    return search->candidates == PK_HEAP || (search->candidates == PK_ANY_CANDIDATES && k > LONGEST_LIST);
}

/* The query's part of the answers. */
PK_INLINE shortlist answers_to(const pk_search *search, int64_t query) {
    int64_t first = search->starts ? search->starts[query] : query * search->k;
    int32_t k = search->starts ? (int32_t)(search->starts[query + 1] - first) : search->k;
    shortlist best = {(real *)search->distances + first, search->rows + first, k, prefers_heap(search, k)};
    return best;
}

PK_INLINE shortlist start_shortlist(const pk_search *search, int64_t query) {
    shortlist best = answers_to(search, query);
    fill_shortlist(&best, cut_off(search));
    return best;
}

/* Gives the points that come before `worst`, one at a time. */
typedef struct {
    point_cloud cloud;
    route_walk walk;
    point_run run;
    const real *query;
    int32_t own_row;
} improver;

PK_INLINE improver start_improver(const pk_search *search, int64_t query, const real *at, route_stack *stack) {
    point_cloud cloud = cloud_of(search);
    improver points = {cloud, start_route(search, &cloud, at, stack), {0, 0, -1}, at, own_row_of(search, query)};
    return points;
}

/* Finds the next point that comes before `worst`; false at the end. One loop takes both the points of a run and the
 * steps between runs, which keeps the lanes of a warp together. */
PK_INLINE bool next_better(const pk_search *search, improver *points, neighbour worst, neighbour *found) {
    while (points->run.first < points->run.end ||
           next_run(search, &points->cloud, &points->walk, points->query, worst, &points->run)) {
        if (points->run.first == points->run.end) continue;
        int32_t i = points->run.first++;
        found->distance2 = distance2_in(search, &points->cloud, i, points->query);
        if (found->distance2 > worst.distance2) continue;
        found->row = row_in(&points->cloud, i);
        if (precedes(*found, worst) && found->row != points->own_row) return true;
    }
    return false;
}

/* A GPU interleaves its threads' own arrays, so a warp reads them in one piece, which it cannot do with the answers. */
enum { LONGEST_OWN_LIST = 128 };

PK_INLINE void find_nearest_to(const pk_search *search, int64_t query, const real *at, route_stack *stack) {
    real own_distances[LONGEST_OWN_LIST];
    int32_t own_rows[LONGEST_OWN_LIST];
    shortlist answers = answers_to(search, query);
    shortlist best = answers;
    if (best.k == 0) return;
    if (best.k <= LONGEST_OWN_LIST) {
        best.distances = own_distances;
        best.rows = own_rows;
    }
    fill_shortlist(&best, cut_off(search));
    improver points = start_improver(search, query, at, stack);
    neighbour worst = cut_off(search);
    neighbour found;
    while (next_better(search, &points, worst, &found)) worst = admit(&best, found);
    finish_shortlist(&best);
    for (int32_t i = 0; best.rows == own_rows && i < best.k; i++) set_entry(&answers, i, entry_at(&best, i));
}

/* ---- Within a radius. Nodes are taken as one where they can be, so a dense clump is not quadratic. ---- */

/* Counts the points within the radius or, for friends of friends, links the query to them. */
PK_INLINE void visit_within(const pk_search *search, int64_t query, const real *at, route_stack *stack) {
    point_cloud cloud = cloud_of(search);
    route_walk walk = start_route(search, &cloud, at, stack);
    bool linking = search->goal == LINK_FRIENDS;
    int32_t count = 0;
    int32_t own_row = linking ? row_in(&cloud, (int32_t)query) : -1;
    point_run run;
    while (next_run(search, &cloud, &walk, at, cut_off(search), &run)) {
        int32_t copies = points_taken_at_once(run);
        for (int32_t i = run.first; i < run.end; i += copies) {
            if (linking && run.covered < 0 && i >= query) continue; /* a pair is linked by its later point */
            if (distance2_in(search, &cloud, i, at) > (real)search->bound) continue;
            count += copies;
            if (!linking) continue;
            link_rows(search->rows, own_row, row_in(&cloud, i));
            /* One link will do: link_items_if_covered() joins the node's points to each other afterward. */
            if (run.covered >= 0) set_covered(search->covered, run.covered);
        }
    }
    if (!linking) write_count(search, query, count);
}

PK_INLINE void sum_within(const pk_search *search, int64_t query, const real *at, route_stack *stack) {
    point_cloud cloud = cloud_of(search);
    route_walk walk = start_route(search, &cloud, at, stack);
    distance_tally tally = empty_tally();
    point_run run;
    while (next_run(search, &cloud, &walk, at, cut_off(search), &run)) {
        int32_t copies = points_taken_at_once(run);
        for (int32_t i = run.first; i < run.end; i += copies) {
            real distance2 = distance2_in(search, &cloud, i, at);
            if (distance2 <= (real)search->bound) tally_distance(&tally, search->squares, distance2, copies);
        }
    }
    write_tally(search, query, &tally);
}

PK_INLINE void answer(const pk_search *search, int64_t query, const real *at) {
    route_stack stack;
    if (search->goal == FIND_NEAREST)
        find_nearest_to(search, query, at, &stack);
    else if (search->goal == SUM_WITHIN)
        sum_within(search, query, at, &stack);
    else
        visit_within(search, query, at, &stack);
}

/* The commonest case has a copy of the code in which its dimensions and route are constants, and is unrolled. */
PK_INLINE void answer_in_turn(const pk_search *search, int64_t turn) {
    int64_t query = query_at(search, turn);
    if (search->route != BY_SPATIAL_TREE || search->spatial.width != FEW_WIDTH) {
        answer(search, query, point_at(&search->queries, query));
        return;
    }
    pk_search few = *search;
    real padded[FEW_DIMS];
    few.route = BY_SPATIAL_TREE;
    few.spatial.dims = FEW_DIMS;
    few.spatial.width = FEW_WIDTH;
    load_padded(&search->queries, query, padded);
    answer(&few, query, padded);
}
