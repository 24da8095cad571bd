/* The GPU's radius walk: a warp goes through the spatial tree as one, depth first and nearest child first, and shows a
 * visitor what lies within its bound. The visitor is the job. Each lane tests one child of a node, or loads one point
 * of a leaf, so the lanes never go different ways.
 *
 * A visitor has the space `around` it, a `box` around its queries, and a squared radius `bound`, which it may lower.
 * All three are the same in every lane. It also has three functions:
 *
 *     settles(index, separation)     One lane asks: can this child, which is in reach, be dealt with unopened?
 *     wants(index, node, ticket)     The warp asks: does any query need this node opened?
 *     take(point, place, is_real)    The warp hands over a point in each lane. Past a leaf's end they are not real.
 *
 * packet.cuh has what visitors with a query in each lane share. gang/gang.h is the CPU's twin of this walk. */
#pragma once

#include "kdtree/search/radius/geometry.cuh"
#include "kdtree/search/warp/tickets.cuh"

/* In a block. They share nothing, and a small block frees its place as soon as its own warps are done. */
enum { WALK_WARPS = 2, WALK_THREADS = WALK_WARPS * WARP };

/* A walk mostly waits for loads, so a multiprocessor should hold many warps. Doubles need more registers, so fewer. */
constexpr int walk_blocks(int warps) {
    int blocks = (REAL_IS_FLOAT ? warps : warps * 4 / 5) / WALK_WARPS;
#if __CUDA_ARCH__ > 800 && __CUDA_ARCH__ < 890
    blocks = PK_MIN(blocks, 16); /* these cards hold no more, however small */
#endif
    return resident_blocks(blocks, WALK_THREADS);
}

template <class Dims, class Visitor>
PK_DEVICE void show_points(const pk_spatial &tree, const box_in<Dims> &leaf, Visitor &visitor) {
    uint32_t end = first_item(leaf) + item_count(leaf);
    PK_ROLLED
    for (uint32_t place = first_item(leaf) + lane_index(); any_lane(place < end); place += WARP)
        visitor.take(Dims::load(tree, tree.records, min(place, end - 1)), place, place < end);
}

template <class Dims, class Visitor>
PK_DEVICE tickets open_node(const pk_spatial &tree, const box_in<Dims> &node, Visitor &visitor) {
    uint32_t index = first_item(node) + min((uint32_t)lane_index(), item_count(node) - 1);
    separation apart = separation_of<Dims>(tree, visitor.around, visitor.box, node_in<Dims>(tree, index));
    bool is_open = lane_index() < item_count(node) && apart.least <= visitor.bound && !visitor.settles(index, apart);
    return {first_item(node), is_open ? ticket_for(apart.least) : NO_TICKET};
}

/* The votes and barriers here also show nvcc that the warp never splits, which spares many instructions. */
template <class Dims, class Visitor> PK_DEVICE void walk_from_root(const pk_spatial &tree, Visitor &visitor) {
    tickets stack[MAX_HEIGHT];
    tickets open = root_ticket(tree.root);
    for (int depth = 0;;) {
        uint32_t next = warp_min(open.ticket);
        if (is_beyond(next, visitor.bound)) { /* as is NO_TICKET; so are all other siblings, and the walk goes up */
            if (depth == 0) return;
            open = stack[--depth];
            continue;
        }
        uint32_t index = redeem(open, next);
        box_in<Dims> node = node_in<Dims>(tree, index);
        if (!visitor.wants(index, node, next)) continue;
        if (any_lane(index < tree.leaves)) {
            show_points<Dims>(tree, node, visitor);
        } else {
            stack[depth++] = open;
            open = open_node<Dims>(tree, node, visitor);
            __syncwarp();
        }
    }
}

/* The two calls are alike, but in the first nvcc knows that space is open. That copy of the walk has no trace of a
 * period, and so needs fewer registers. */
template <class Dims, class Visitor> PK_DEVICE void walk_radius(const pk_spatial &tree, Visitor &visitor) {
    if (visitor.around.kind == OPEN_SPACE) {
        visitor.around = {OPEN_SPACE, NULL};
        walk_from_root<Dims>(tree, visitor);
    } else {
        walk_from_root<Dims>(tree, visitor);
    }
}
