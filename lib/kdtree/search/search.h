/* One batch of queries in device memory, and the kernels that each device has for answering it. */
#pragma once

#include "core/sum.h"
#include "kdtree/tree.h"

PK_BEGIN_C

typedef enum {
    FIND_NEAREST, /* k for each query, or as many as `starts` has room for */
    COUNT_WITHIN,
    SUM_WITHIN,   /* counts too, and adds up the distances or their squares */
    LINK_FRIENDS, /* the queries are the spatial tree's own records */
    BIN_PAIRS,    /* counts at many radii, over all queries; only for the tuned kernel */
    VISIT_LISTS   /* shows a function each query's neighbours within the radius; only for the CPU's tuned kernel */
} pk_goal;

/* In host memory. */
typedef struct {
    const double *bounds; /* squared distances, rising */
    int32_t count;
    int64_t *pairs; /* for each bound: those within it, but not within the one before */
} pk_pair_bins;

typedef struct {
    const int32_t *counts; /* of each query's neighbours */
    int64_t room;          /* for neighbours on each thread: at least the largest count */
    /* The neighbours come in no order, and their distances may be overwritten. */
    void (*visit)(const void *user, int thread, int64_t query, const int32_t *rows, void *distances);
    const void *user;
} pk_list_visitor;

/* In host memory, though its arrays are the device's. A kernel may write the k nearest here instead, and then sets
 * `are_written`. */
typedef struct {
    int64_t *rows;
    double *distances;
    bool are_written;
} pk_wide_answers;

/* The structure that leads a query to the points that it is compared with. */
typedef enum {
    BY_BALANCED_TREE,
    BY_SPATIAL_TREE,
    BY_ALL_PAIRS /* of the balanced tree's points, or else the spatial tree's */
} pk_route;

typedef struct pk_cells pk_cells;

/* Kernels take this by value. Every pointer in it is to the device's memory. */
typedef struct {
    pk_goal goal;
    pk_route route;
    pk_traversal traversal;
    pk_candidates candidates;
    pk_balanced balanced;
    pk_spatial spatial;
    const pk_cells *cells; /* in host memory: what the screen of a GPU keeps with the tree */
    pk_points queries;
    pk_pairs order; /* in which to take the queries; without rows, their own */
    int32_t k;
    int32_t longest;   /* the most places that any query's list has: k, unless there are `starts` */
    int32_t self_from; /* as in pk_search_options */
    int32_t enough;    /* COUNT_WITHIN may give any count from this on, if the true one is no less */
    bool squares;      /* what SUM_WITHIN adds up */
    double bound;      /* the largest squared distance that counts */
    double shrink; /* of the squared distance beyond which a cell is passed over; below 1 for an approximate search */
    const void *period;   /* NULL, or one for each axis of the padded records */
    bool is_within_box;   /* the points and the queries of a periodic search all lie in about one period */
    double periods_apart; /* the longest offset between a query and a point along any axis, in periods */
    int64_t allowance;    /* of steps through a balanced tree that a query may take before it gives up */

    const int64_t *starts; /* where each query's list begins, or NULL if each has k places */
    int32_t *rows;         /* or the counts; or for each row a lower one in its group, or itself */
    void *distances;       /* or the sums, as doubles */
    pk_sum *open_sums;     /* unless NULL, the sums go here instead, unrounded, so that more can be added */
    double *farthest;      /* NULL, or for each sum the greatest of its distances */
    uint8_t *covered;      /* for each node of the spatial tree: whether all its points are friends of one point */
    bool *gave_up;         /* set by a query that has used up its allowance; NULL if there is no allowance */
    pk_wide_answers *wide;
    const pk_pair_bins *bins;
    const pk_list_visitor *list_visitor;
} pk_search;

PK_INLINE bool wants_k_each(const pk_search *search) { return search->goal == FIND_NEAREST && !search->starts; }

/* Whether the queries are all of the spatial tree's points. They are then taken in the order of its records. */
PK_INLINE bool queries_are_records(const pk_search *search) {
    return search->self_from == 0 && search->queries.count == search->spatial.count;
}

/* Whether every query wants k neighbours in open space, which is what the specialised kernels do. */
PK_INLINE bool is_plain_nearest(const pk_search *search) { return wants_k_each(search) && !search->period; }

typedef enum {
    GENERAL_KERNEL,  /* a thread answers a query by itself, for any goal and route (answer.h) */
    TUNED_KERNEL,    /* neighbouring queries walk a spatial tree together: see tuned_serves() in paths.c */
    REGISTER_KERNEL, /* plain nearest in a 3-D balanced tree; only a GPU has it */
    TILED_KERNEL,    /* k nearest by comparing all pairs; only a GPU's takes a period */
    SCREEN_KERNEL,   /* any goal by comparing all pairs, ruling most out in 16 bits */
    SEARCH_KERNELS
} pk_kernel_kind;

/* Beyond this, the queries of a warp outgrow its shared memory, and the GPU's tuned kernel can only make lists. */
enum { MOST_PACKET_DIMS = 32 };

typedef struct {
    pk_status (*run)(pk_context *context, const pk_search *search);
    int32_t largest_k; /* 0 if the device has no such kernel */
} pk_search_kernel;

typedef struct {
    pk_search_kernel kernels[SEARCH_KERNELS];
    /* Fills the pairs with the queries' rows, sorted by the leaf that is nearest by boxes. That leaf leads the key. */
    pk_status (*order_by_leaf)(pk_context *context, const pk_spatial *tree, const pk_points *queries, pk_pairs *pairs);
    /* The same for queries that are all of the tree's own points, which need no sorting. */
    pk_status (*order_as_records)(pk_context *context, const pk_spatial *tree, pk_pairs *pairs);
    /* Links the items of every covered node to its first point, and marks those that are nodes as covered too. */
    pk_status (*link_covered)(pk_context *context, const pk_search *search);
} pk_search_ops;

PK_DECLARE_BACKENDS(pk_search_ops, pk_search);

static inline const pk_search_ops *pk_search_ops_of(const pk_tree *tree) {
    return PK_BACKEND(tree->context, pk_search, tree->shape.type);
}

PK_END_C
