/* Puts queries in the order of a spatial tree's leaves, where keys along the curve do not do that. The key of each is
 * then the number of its leaf. */
#include "kdtree/search/kernels.h"
#include "kdtree/search/radius/geometry.cuh"
#include "kdtree/search/warp/tickets.cuh"

PK_DEVICE void set_turn(const pk_spatial &tree, const pk_pairs &pairs, int64_t turn, int32_t row, uint32_t leaf) {
    store_key(&pairs, turn, (uint64_t)leaf << (64 - leaf_bits(&tree)));
    pairs.rows[turn] = row;
}

/* A warp takes one query down the tree, always to the nearest child, and each lane measures one child. The queries are
 * in no order yet, so with a thread for each, every load would touch 32 distant nodes. */
template <class Dims> static __global__ void key_by_leaf(pk_spatial tree, pk_points queries, pk_pairs pairs) {
    int64_t row = (int64_t)blockIdx.x * (BLOCK / WARP) + warp_index();
    if (row >= queries.count) return;
    box_in<Dims> query = box_around(Dims::point(point_at(&queries, row), queries.dims));
    uint32_t index = tree.root;
    box_in<Dims> node = node_in<Dims>(tree, index);
    uint32_t first = first_item(node);
    uint32_t count = item_count(node);
    for (int level = tree.height; level > 0; level--) {
        box_in<Dims> child = node_in<Dims>(tree, first + min((uint32_t)lane_index(), count - 1));
        real distance2 = separation_of<Dims>(tree, {OPEN_SPACE, NULL}, query, child).least;
        int nearest = warp_min(ticket_for(distance2)) % WARP; /* a spare lane repeats a lower one, so it never wins */
        index = first + nearest;
        first = from_lane(first_item(child), nearest);
        count = from_lane(item_count(child), nearest);
    }
    if (lane_index() == 0) set_turn(tree, pairs, row, (int32_t)row, index);
}

pk_status PK_TYPED(pk_order_by_leaf_gpu)(pk_context *context, const pk_spatial *tree, const pk_points *queries,
                                         pk_pairs *pairs) {
    auto kernel = kernel_for(tree->dims, key_by_leaf<few_dims>, key_by_leaf<several_dims>, key_by_leaf<any_dims>);
    PK_TRY(launch(context, kernel, thread_per_item(queries->count * WARP), *tree, *queries, *pairs));
    return pk_sort_gpu(context, pairs, leaf_bits(tree));
}

/* A warp takes one leaf, and its lanes take that leaf's records. */
static __global__ void list_records(pk_spatial tree, pk_pairs pairs) {
    int64_t leaf = thread_index() / WARP;
    if (leaf >= tree.leaves) return;
    int64_t first = first_item_of(&tree, (int32_t)leaf);
    int64_t end = first + items_of(&tree, (int32_t)leaf);
    for (int64_t place = first + lane_index(); place < end; place += WARP)
        set_turn(tree, pairs, place, tag_of(record_at(&tree, place)), (uint32_t)leaf);
}

pk_status PK_TYPED(pk_order_as_records_gpu)(pk_context *context, const pk_spatial *tree, pk_pairs *pairs) {
    return launch(context, list_records, thread_per_item((int64_t)tree->leaves * WARP), *tree, *pairs);
}
