/* A warp walks the spatial tree as one, with a query in each lane, and stops at each leaf that some lane needs.
 *
 * A lane's "ball" is the space around its query in which a better neighbour could lie; its squared radius is the
 * lane's "bound". The 32 queries are close together, so their balls overlap, and one walk serves all of them for
 * little more than the price of one. No lane ever goes its own way through the tree.
 *
 * The lanes alternate between two roles. As queries, each asks whether the current node meets its own ball, and
 * together they work out their "reach": a box around the parts of their balls that lie in the node. As helpers, each
 * tests one of the node's 32 children, or two of a leaf's 64 points, against that box. The points that survive are
 * "staged" in shared memory, where every lane can read them.
 *
 * All of the warp's lanes must call these functions together, apart from those that find where a query starts. */
#pragma once

#include "kdtree/search/warp/candidates.cuh"
#include "kdtree/search/warp/tickets.cuh"
#include "kdtree/spatial.cuh"

enum { SCAN_GROUP = 4 }; /* points that a lane takes at a time, so that their loads overlap */

template <int DIMS> struct position { real at[DIMS]; };

template <int DIMS> PK_DEVICE real squared_distance(const position<DIMS> &query, const padded_node<DIMS> &node) {
    return squared_distance_to_box(query.at, node.low.at, node.high.at, DIMS);
}

template <int DIMS> PK_DEVICE candidate candidate_for(const position<DIMS> &query, const padded_record<DIMS> &point) {
    return make_candidate(squared_distance(query.at, point.at, DIMS), tag_in(point));
}

/* ---- Where a query starts ---- */

struct point_range {
    uint32_t first, count;
};

/* The leaf that a query's key, its place along the curve, leads to. Any leaf would give right answers; a near one gives
 * a tight first bound. */
PK_DEVICE uint32_t leaf_of_key(const pk_spatial &tree, uint64_t key) {
    const uint64_t *keys = tree.leaf_keys;
    if (!keys) return (uint32_t)(key >> (64 - leaf_bits(&tree))); /* key_by_leaf() has put the leaf itself there */

    /* A binary search for the last leaf that begins at or before the key. */
    uint32_t leaf = 0;
    uint32_t last = tree.leaves - 1;
    for (uint32_t step = 1u << (leaf_bits(&tree) - 1); step; step /= 2)
        if (__ldg(keys + min(leaf + step, last)) <= key) leaf = min(leaf + step, last);

    /* The query may lie in the next leaf's cell, before its first point. It then shares more leading bits with that. */
    return leaf + (leaf < last && (keys[leaf + 1] ^ key) < (keys[leaf] ^ key));
}

/* A query's "home": the points of its leaf, and of as many leaves on either side as it takes to have `wanted` points,
 * so that they give a bound. Leaves lie in order, so these are one range of records. The nearer side is added first. */
template <int DIMS>
PK_DEVICE point_range home_range(const pk_spatial &tree, const position<DIMS> &query, uint32_t leaf, uint32_t wanted) {
    padded_node<DIMS> home = load_node<DIMS>(tree, leaf);
    point_range range = {first_item(home), item_count(home)};
    uint32_t left = leaf;
    uint32_t right = leaf;
    uint32_t last = tree.leaves - 1;
    while (range.count < wanted && right - left < last) {
        padded_node<DIMS> before = load_node<DIMS>(tree, max(left, 1u) - 1);
        padded_node<DIMS> after = load_node<DIMS>(tree, min(right + 1, last));
        if (right == last || (left > 0 && squared_distance(query, before) < squared_distance(query, after))) {
            left--;
            range = {first_item(before), range.count + item_count(before)};
        } else {
            right++;
            range.count += item_count(after);
        }
    }
    return range;
}

/* ---- What the warp can reach ---- */

/* The part of a node that some lane's ball may reach, as margins cut from its faces. Along one axis:
 *
 *     low                                               high
 *      |              (--- one ball ---)                  |
 *      |                       (--- another ---)          |
 *      |<- from_low ->|<-------- reach ------->|<-------->| from_high
 *
 * A negative margin cuts nothing. Margins are small beside coordinates, so a float holds them well enough even for a
 * tree of doubles. */
template <int DIMS> struct reach { real from_low[DIMS], from_high[DIMS]; };

/* The hardware's approximate root, in one instruction. warp_reach() inflates its argument by more than the error. A
 * negative value gives NaN. */
PK_DEVICE real rough_sqrt(real value) {
    float root = REAL_IS_FLOAT ? value : __double2float_ru(value);
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(root));
    return root;
}

/* A margin as the bits of a float, rounded down. NaN becomes the largest integer, as the GPU's own float NaN is. */
PK_DEVICE int margin_bits(real margin) {
    if (REAL_IS_FLOAT) return __float_as_int(margin);
    return isnan(margin) ? INT32_MAX : __float_as_int(__double2float_rd(margin));
}

/* The least margin of any lane, by an integer minimum, which a warp has as one instruction. Positive floats order as
 * their bits do, and NaN never wins. Negative ones order backward, but any of those is as good as another. */
PK_DEVICE real least_margin(real margin) { return __int_as_float(warp_min(margin_bits(margin))); }

/* A ball that only grazes the node reaches much less of it than its full radius suggests. Let gx, gy and gz be the gaps
 * between the query and the node's box, so that `distance2` is gx^2 + gy^2 + gz^2. A point in the node is at least gy
 * and gz away along y and z. To be within the bound, its offset dx along x must therefore have
 *
 *     dx^2 <= bound - gy^2 - gz^2 = (bound - distance2) + gx^2 = slack + gx^2
 *
 * The root of that is `radius`. A lane that does not want the node has a radius of NaN, and so no say. */
template <int DIMS>
PK_DEVICE reach<DIMS> warp_reach(const padded_node<DIMS> &node, const position<DIMS> &query, real distance2, real bound,
                                 bool wanted) {
    /* The bound is inflated to cover rounding, and tiny values that rough_sqrt() would flush to zero. */
    real slack = wanted ? real_fma(bound, (real)1.00001, (real)1e-36) - distance2 : -REAL_INFINITY;
    reach<DIMS> all;
    PK_UNROLL
    for (int axis = 0; axis < DIMS; axis++) {
        real at = query.at[axis];
        real low = node.low.at[axis];
        real high = node.high.at[axis];
        real radius = rough_sqrt(add_square(slack, gap_to_interval(at, low, high)));
        all.from_low[axis] = least_margin((at - radius) - low);
        all.from_high[axis] = least_margin(high - (at + radius));
    }
    return all;
}

/* Whether a box inside the node meets the warp's reach. Here and below, & stands for && to avoid a branch. */
template <int DIMS>
PK_DEVICE bool touches(const reach<DIMS> &all, const padded_node<DIMS> &node, const real *low, const real *high) {
    bool inside = true;
    PK_UNROLL
    for (int axis = 0; axis < DIMS; axis++)
        inside &= (high[axis] - node.low.at[axis] >= all.from_low[axis]) &
                  (node.high.at[axis] - low[axis] >= all.from_high[axis]);
    return inside;
}

/* ---- The walk ---- */

/* One lane's part in the walk, which is depth first. Going down saves the unvisited siblings on the stack, a ticket in
 * each lane, and going up takes them back. */
template <int DIMS> struct warp_walk {
    position<DIMS> query;
    point_range home;            /* which the lane has seen already */
    tickets open;                /* the siblings that the walk is among */
    int level;                   /* of those, from 0 for leaves; the same in every lane */
    bool wanted;                 /* whether the current node, and so what is staged of it, matters to this lane */
    tickets *stack;              /* stack[i] has the siblings to go back to when those of level i are done */
    padded_record<DIMS> *staged; /* the warp's place in shared memory */
};

/* The records of the lane's home, from the one with this number on. */
template <int DIMS> PK_DEVICE const real *home_from(const pk_spatial &tree, const warp_walk<DIMS> &walk, uint32_t i) {
    return (const real *)tree.records + (size_t)(walk.home.first + i) * width_of<DIMS>(tree);
}

/* Each lane tests one child of the node against the warp's reach. The warp must agree on an order, so children are
 * taken nearest first as seen by the "leader": the lane with the widest ball, which has the most to gain. */
template <int DIMS>
PK_DEVICE tickets open_children(const pk_spatial &tree, const warp_walk<DIMS> &walk, const padded_node<DIMS> &node,
                                real distance2, real bound) {
    uint32_t lane = lane_index();
    padded_node<DIMS> child = load_node<DIMS>(tree, first_item(node) + min(lane, item_count(node) - 1));
    reach<DIMS> all = warp_reach(node, walk.query, distance2, bound, walk.wanted);
    int leader = warp_max(walk.wanted ? ticket_for(bound) : 0) % WARP;
    position<DIMS> pivot;
    PK_UNROLL
    for (int axis = 0; axis < DIMS; axis++) pivot.at[axis] = from_lane(walk.query.at[axis], leader);
    bool reached = (lane < item_count(node)) & touches(all, node, child.low.at, child.high.at);
    return {first_item(node), reached ? ticket_for(squared_distance(pivot, child)) : NO_TICKET};
}

/* Copies the leaf's points that are in reach to shared memory, without gaps, and returns their number. NaN follows
 * them, so that a scan in groups may overrun. */
template <int DIMS>
PK_DEVICE int stage_leaf(const pk_spatial &tree, const warp_walk<DIMS> &walk, const padded_node<DIMS> &leaf,
                         real distance2, real bound) {
    uint32_t lane = lane_index();
    padded_record<DIMS> points[TUNED_LEAF / WARP];
    PK_UNROLL
    for (int j = 0; j < TUNED_LEAF / WARP; j++)
        points[j] =
            load_record<DIMS>(tree, tree.records, first_item(leaf) + min(lane + WARP * j, item_count(leaf) - 1));
    reach<DIMS> all = warp_reach(leaf, walk.query, distance2, bound, walk.wanted);
    int count = 0;
    __syncwarp(); /* every lane has finished with the previous leaf */
    PK_UNROLL
    for (int j = 0; j < TUNED_LEAF / WARP; j++) {
        bool keep = (lane + WARP * j < item_count(leaf)) & touches(all, leaf, points[j].at, points[j].at);
        unsigned kept = __ballot_sync(ALL_LANES, keep);
        /* A point's place is the number of points that lower lanes keep. */
        if (keep) walk.staged[count + lanes_before(kept)] = points[j];
        count += __popc(kept);
    }
    if (lane < SCAN_GROUP) walk.staged[count + lane].at[0] = NAN;
    __syncwarp();
    return count;
}

/* Walks on to the next leaf with points in reach and stages them. Returns their number, or 0 at the end. */
template <int DIMS> PK_DEVICE int stage_next_leaf(const pk_spatial &tree, warp_walk<DIMS> &walk, candidate worst) {
    real bound = unpack(worst).distance2;
    for (;;) {
        uint32_t next = warp_min(walk.open.ticket);
        if (next == NO_TICKET) { /* these siblings are done, so go up */
            if (walk.level == tree.height) return 0;
            walk.open = walk.stack[walk.level++];
            continue;
        }

        uint32_t index = redeem(walk.open, next);
        padded_node<DIMS> node = load_node<DIMS>(tree, index);

        /* A lane wants the node if the best point that it could hold beats the lane's worst. That point would be as
         * near as the box, and have the node's lowest row. Ties in distance go to the lower row, so most nodes full of
         * duplicates are passed over.
         *
         * A lane has seen a leaf that begins within its home. One unsigned comparison tests both ends of that range,
         * because for an earlier leaf the difference wraps around to a large number. */
        real distance2 = squared_distance(walk.query, node);
        bool seen = (walk.level == 0) & (first_item(node) - walk.home.first < walk.home.count);
        walk.wanted = (make_candidate(distance2, __ldg(tree.lowest_rows + index)) < worst) & !seen;
        if (!any_lane(walk.wanted)) continue;

        if (walk.level > 0) {
            walk.stack[--walk.level] = walk.open;
            walk.open = open_children(tree, walk, node, distance2, bound);
        } else if (int count = stage_leaf(tree, walk, node, distance2, bound)) {
            return count;
        }
    }
}
