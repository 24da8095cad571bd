/* Searches in which one thread answers one query. Both devices run this code. */
#pragma once

#include "kdtree/balanced.h"
#include "kdtree/neighbours.h"
#include "kdtree/spatial.h"

typedef struct {
    const real *at;
    int32_t own_row; /* which is no neighbour; -1 for none */
    shortlist best;
    neighbour worst;
} probe;

PK_INLINE probe start_probe(const pk_search *search, int64_t query) {
    size_t answer = (size_t)query * (size_t)search->k;
    probe found = {point_at(&search->queries, query),
                   search->self_from < 0 ? -1 : (int32_t)(search->self_from + query),
                   {(real *)search->distances + answer, search->rows + answer, search->k, search->k > LONGEST_LIST},
                   {REAL_INFINITY, -1}};
    fill_shortlist(&found.best, found.worst);
    return found;
}

PK_INLINE void consider(probe *query, real distance2, int32_t row) {
    neighbour candidate = {distance2, row};
    if (distance2 <= query->worst.distance2 && precedes(candidate, query->worst) && row != query->own_row)
        query->worst = admit(&query->best, candidate);
}

/* ---- The spatial tree ---- */

/* Some of the children of a node: a bit for each. */
typedef struct {
    int32_t first;
    uint32_t waiting;
} siblings;

PK_INLINE int lowest_bit(uint32_t bits) { return bit_length((bits - 1) & ~bits); }

/* Drops the siblings that cannot hold a better neighbour, and takes out the nearest of the rest, or gives -1. */
PK_INLINE int32_t take_nearest(const pk_spatial *tree, siblings *open, const probe *query) {
    int nearest = -1;
    real least = REAL_INFINITY;
    for (uint32_t left = open->waiting; left; left &= left - 1) {
        int i = lowest_bit(left);
        neighbour at_best = {squared_distance_to_node(tree, open->first + i, query->at),
                             tree->lowest_rows[open->first + i]};
        bool wanted = precedes(at_best, query->worst), nearer = wanted & (at_best.distance2 < least);
        open->waiting ^= (uint32_t)!wanted << i;
        least = nearer ? at_best.distance2 : least, nearest = nearer ? i : nearest;
    }
    if (nearest < 0) return -1;
    open->waiting ^= 1u << nearest;
    return open->first + nearest;
}

PK_INLINE void walk_spatial(const pk_spatial *tree, probe *query) {
    siblings stack[MAX_HEIGHT + 1];
    stack[0].first = tree->root, stack[0].waiting = 1;
    for (int top = 0; top >= 0;) {
        int32_t node = take_nearest(tree, &stack[top], query);
        if (node < 0) {
            top--;
            continue;
        }
        int32_t first = tag_of(node_at(tree, node)), count = tag_of(node_at(tree, node) + tree->width);
        if (node >= tree->leaves) {
            top++;
            stack[top].first = first, stack[top].waiting = UINT32_MAX >> (FAN_OUT - count);
            continue;
        }
        for (int32_t i = first; i < first + count; i++)
            consider(query, squared_distance(query->at, record_at(tree, i) + 1, tree->dims),
                     tag_of(record_at(tree, i)));
    }
}

/* ---- The balanced tree ---- */

enum { MAX_DEPTH = 31 };

/* Goes down the near side of each plane and stacks the far one. False if it would visit more nodes than allowed. */
PK_INLINE bool walk_balanced(const pk_balanced *tree, probe *query, int64_t allowance) {
    struct {
        uint32_t node;
        real distance2;
    } stack[MAX_DEPTH];
    uint32_t count = (uint32_t)tree->points.count, node = 0;
    for (int top = 0;;) {
        for (; node < count; allowance--) {
            const real *point = node_point(tree, node);
            consider(query, squared_distance(query->at, point, tree->points.dims), tree->rows[node]);
            int axis = split_axis(tree, node);
            real offset = query->at[axis] - point[axis];
            uint32_t near = 2 * node + 1 + (offset > 0), far = 2 * node + 2 - (offset > 0);
            if (far < count) stack[top].node = far, stack[top++].distance2 = offset * offset;
            node = near;
        }
        while (top > 0 && stack[top - 1].distance2 > query->worst.distance2) top--;
        if (top == 0 || allowance < 0) return top == 0;
        node = stack[--top].node;
    }
}
