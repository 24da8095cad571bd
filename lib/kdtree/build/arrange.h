/* Building a balanced tree by exchanging structs where they lie.
 *
 * A subtree's structs already stand in its own nodes, which are scattered through the array. They are given ranks:
 * first the nodes under the left child, then the subtree's root, then those under the right child. Selecting or sorting
 * by rank therefore puts the median in the root and every other struct on its side, and no pass is needed to reorder
 * them at the end. */
#pragma once

#include "kdtree/balanced.h"

typedef struct {
    uint32_t root;
    int32_t count; /* of the subtree's nodes */
    int32_t left;  /* of those under the left child, which is also the root's rank */
} subtree_ranks;

/* Of subtree `index` among those of a height. */
PK_INLINE subtree_ranks ranks_of(const pk_arrangement *items, int height, int32_t index) {
    int32_t count = (int32_t)items->tree.points.count;
    node_span span = span_of(count, height, index);
    int depth = PK_MAX(bit_length((uint32_t)count) - height, 0);
    subtree_ranks ranks = {node_number(depth, index), span.count, height > 1 ? span.left : 0};
    return ranks;
}

/* The nodes under a child are ranked level by level. The one at `place` in that order, `depth` levels below the child,
 * is node child * 2^depth + place of the whole tree. */
PK_INLINE uint32_t node_of_rank(subtree_ranks ranks, int32_t rank) {
    if (rank == ranks.left) return ranks.root;
    bool right = rank > ranks.left;
    uint32_t child = 2 * ranks.root + 1 + right;
    uint32_t place = (uint32_t)(right ? rank - ranks.left - 1 : rank);
    int depth = bit_length(place + 1) - 1;
    return (child << depth) + place;
}

/* The root's own field cannot be trusted while its struct may still move. */
PK_INLINE int axis_to_split(const pk_arrangement *items, uint32_t root) {
    return items->tree.axes.data ? widest_axis(&items->tree, root) : split_axis(&items->tree, root);
}

PK_INLINE real_bits ordered_coordinate(const pk_arrangement *items, uint32_t node, int axis) {
    return to_ordered(own_coordinate(&items->tree.points, node, axis));
}

PK_INLINE int struct_words(const pk_arrangement *items) { return (int)(items->tree.points.stride / sizeof(uint32_t)); }

PK_INLINE char *word_address(const pk_arrangement *items, uint32_t node, int word) {
    if (items->ids.data && word == struct_words(items)) return (char *)items->ids.data + node * items->ids.stride;
    return items->structs + node * items->tree.points.stride + word * sizeof(uint32_t);
}

/* A struct's words, and after them its id if that lies apart. They are of any type, so the host copies their bytes. */
PK_INLINE int moving_words(const pk_arrangement *items) { return struct_words(items) + items->ids_apart; }

PK_INLINE uint32_t load_word(const pk_arrangement *items, uint32_t node, int word) {
    uint32_t value;
    memcpy(&value, __builtin_assume_aligned(word_address(items, node, word), sizeof value), sizeof value);
    return value;
}

PK_INLINE void store_word(const pk_arrangement *items, uint32_t node, int word, uint32_t value) {
    memcpy(__builtin_assume_aligned(word_address(items, node, word), sizeof value), &value, sizeof value);
}

PK_INLINE void exchange_structs(const pk_arrangement *items, uint32_t a, uint32_t b) {
    for (int word = 0; word < moving_words(items); word++) {
        uint32_t of_a = load_word(items, a, word);
        uint32_t of_b = load_word(items, b, word);
        store_word(items, a, word, of_b);
        store_word(items, b, word, of_a);
    }
}

/* Equal coordinates are ordered by these words: the id, or else the whole struct. */
PK_INLINE int tie_words(const pk_arrangement *items) { return items->ids.data ? 1 : struct_words(items); }

PK_INLINE uint32_t tie_word(const pk_arrangement *items, uint32_t node, int word) {
    return items->ids.data ? (uint32_t)walk_field(&items->ids, node) : load_word(items, node, word);
}

/* These two give a negative number, zero or a positive one. */
PK_INLINE int compare_ties(const pk_arrangement *items, uint32_t a, uint32_t b) {
    for (int word = 0; word < tie_words(items); word++) {
        uint32_t of_a = tie_word(items, a, word);
        uint32_t of_b = tie_word(items, b, word);
        if (of_a != of_b) return of_a < of_b ? -1 : 1;
    }
    return 0;
}

PK_INLINE int compare_structs(const pk_arrangement *items, uint32_t a, uint32_t b, int axis) {
    real_bits of_a = ordered_coordinate(items, a, axis);
    real_bits of_b = ordered_coordinate(items, b, axis);
    if (of_a == of_b) return compare_ties(items, a, b);
    return of_a < of_b ? -1 : 1;
}

PK_INLINE void load_node_from(const pk_points *points, const pk_balanced *tree, int64_t row) {
    for (int axis = 0; axis < points->dims; axis++) node_point(tree, (uint32_t)row)[axis] = point_at(points, row)[axis];
    tree->rows[row] = (int32_t)row;
}
