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
#include "kdtree/spatial.cuh"

enum { SCAN_GROUP = 4 }; /* points that a lane takes at a time, so that their loads overlap */

struct position {
    real at[FEW_DIMS];
};

PK_DEVICE real squared_distance(const position &query, const few_node &node) {
    return squared_distance_to_box(query.at, node.low.at, node.high.at, FEW_DIMS);
}

PK_DEVICE candidate candidate_for(const position &query, const few_record &point) {
    return make_candidate(squared_distance(query.at, point.at, FEW_DIMS), tag_of(point));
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
PK_DEVICE point_range home_range(const pk_spatial &tree, const position &query, uint32_t leaf, uint32_t wanted) {
    few_node home = load_node(tree, leaf);
    point_range range = {first_item(home), item_count(home)};
    uint32_t left = leaf;
    uint32_t right = leaf;
    uint32_t last = tree.leaves - 1;
    while (range.count < wanted && right - left < last) {
        few_node before = load_node(tree, max(left, 1u) - 1);
        few_node after = load_node(tree, min(right + 1, last));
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

/* The part of a node that some lane's ball may reach, as margins cut from its six faces. Along one axis:
 *
 *     low                                               high
 *      |              (--- one ball ---)                  |
 *      |                       (--- another ---)          |
 *      |<- from_low ->|<-------- reach ------->|<-------->| from_high
 *
 * A negative margin cuts nothing. Margins are small beside coordinates, so a float holds them well enough even for a
 * tree of doubles. */
struct reach {
    real from_low[FEW_DIMS], from_high[FEW_DIMS];
};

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
PK_DEVICE reach warp_reach(const few_node &node, const position &query, real distance2, real bound, bool wanted) {
    /* The bound is inflated to cover rounding, and tiny values that rough_sqrt() would flush to zero. */
    real slack = wanted ? real_fma(bound, (real)1.00001, (real)1e-36) - distance2 : -REAL_INFINITY;
    reach all;
    PK_UNROLL
    for (int axis = 0; axis < FEW_DIMS; axis++) {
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
PK_DEVICE bool touches(const reach &all, const few_node &node, const real *low, const real *high) {
    bool inside = true;
    PK_UNROLL
    for (int axis = 0; axis < FEW_DIMS; axis++)
        inside &= (high[axis] - node.low.at[axis] >= all.from_low[axis]) &
                  (node.high.at[axis] - low[axis] >= all.from_high[axis]);
    return inside;
}

/* ---- The walk ---- */

/* The children of a node that are still to be visited, spread over the warp: lane i speaks for node first + i. Its
 * "ticket" is that child's squared distance, as a float whose five lowest bits are replaced by i. So the least ticket
 * in the warp is the nearest child's, and also says which child that is. Tickets only set the order of the visits, so
 * the lost bits cannot change an answer. */
struct tickets {
    uint32_t first;
    uint32_t ticket;
};

constexpr uint32_t NO_TICKET = ~0u; /* the lane's child has been visited, is out of reach, or does not exist */

/* One lane's part in the walk, which is depth first. Going down saves the unvisited siblings on the stack, a ticket in
 * each lane, and going up takes them back. */
struct warp_walk {
    position query;
    point_range home;   /* which the lane has seen already */
    tickets open;       /* the siblings that the walk is among */
    int level;          /* of those, from 0 for leaves; the same in every lane */
    bool wanted;        /* whether the current node, and so what is staged of it, matters to this lane */
    tickets *stack;     /* stack[i] has the siblings to go back to when those of level i are done */
    few_record *staged; /* the warp's place in shared memory */
};

PK_DEVICE uint32_t ticket_for(real distance2) {
    return (__float_as_uint((float)distance2) & ~(WARP - 1)) | lane_index();
}

/* Each lane tests one child of the node against the warp's reach. The warp must agree on an order, so children are
 * taken nearest first as seen by the "leader": the lane with the widest ball, which has the most to gain. */
PK_DEVICE tickets open_children(const pk_spatial &tree, const warp_walk &walk, const few_node &node, real distance2,
                                real bound) {
    uint32_t lane = lane_index();
    few_node child = load_node(tree, first_item(node) + min(lane, item_count(node) - 1));
    reach all = warp_reach(node, walk.query, distance2, bound, walk.wanted);
    int leader = warp_max(walk.wanted ? ticket_for(bound) : 0) % WARP;
    position pivot;
    PK_UNROLL
    for (int axis = 0; axis < FEW_DIMS; axis++) pivot.at[axis] = from_lane(walk.query.at[axis], leader);
    bool reached = (lane < item_count(node)) & touches(all, node, child.low.at, child.high.at);
    return {first_item(node), reached ? ticket_for(squared_distance(pivot, child)) : NO_TICKET};
}

/* Copies the leaf's points that are in reach to shared memory, without gaps, and returns their number. NaN follows
 * them, so that a scan in groups may overrun. */
PK_DEVICE int stage_leaf(const pk_spatial &tree, const warp_walk &walk, const few_node &leaf, real distance2,
                         real bound) {
    uint32_t lane = lane_index();
    few_record points[TUNED_LEAF / WARP];
    PK_UNROLL
    for (int j = 0; j < TUNED_LEAF / WARP; j++)
        points[j] = load_record(tree.records, first_item(leaf) + min(lane + WARP * j, item_count(leaf) - 1));
    reach all = warp_reach(leaf, walk.query, distance2, bound, walk.wanted);
    int count = 0;
    __syncwarp(); /* every lane has finished with the previous leaf */
    PK_UNROLL
    for (int j = 0; j < TUNED_LEAF / WARP; j++) {
        bool keep = (lane + WARP * j < item_count(leaf)) & touches(all, leaf, points[j].at, points[j].at);
        unsigned kept = __ballot_sync(ALL_LANES, keep);
        /* A point's place is the number of points that lower lanes keep. */
        if (keep) walk.staged[count + __popc(kept & ((1u << lane) - 1))] = points[j];
        count += __popc(kept);
    }
    if (lane < SCAN_GROUP) walk.staged[count + lane].at[0] = NAN;
    __syncwarp();
    return count;
}

/* Walks on to the next leaf with points in reach and stages them. Returns their number, or 0 at the end. */
PK_DEVICE int stage_next_leaf(const pk_spatial &tree, warp_walk &walk, candidate worst) {
    real bound = unpack(worst).distance2;
    for (;;) {
        uint32_t next = warp_min(walk.open.ticket);
        if (next == NO_TICKET) { /* these siblings are done, so go up */
            if (walk.level == tree.height) return 0;
            walk.open = walk.stack[walk.level++];
            continue;
        }

        /* The lane with the least ticket gives it up, and every lane loads that node. */
        if (walk.open.ticket == next) walk.open.ticket = NO_TICKET;
        uint32_t index = walk.open.first + next % WARP;
        few_node node = load_node(tree, index);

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
