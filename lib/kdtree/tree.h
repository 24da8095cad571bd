/* The two layouts of a tree in device memory, and what each device does with them. */
#pragma once

#include "space/order.h"

PK_BEGIN_C

/* A left-balanced tree in level order: node i is point i, and has the children 2i + 1 and 2i + 2. */
typedef struct {
    pk_points points;
    int32_t *rows;
    pk_field_array axes; /* no data when splits cycle */
    void *box;           /* the low corner, then the high one */
} pk_balanced;

/* Structs that are to be reordered, where they lie, into the nodes of a balanced tree. */
typedef struct {
    pk_balanced tree; /* without rows */
    char *structs;
    pk_field_array ids;
    bool ids_apart; /* from the structs, so that they must be moved as well */
} pk_arrangement;

enum {
    TUNED_LEAF = 64,    /* the largest leaf that the tuned kernels take: two points for each lane of a warp */
    FAN_OUT = 32,       /* the most children of a node: one for each lane, or for each bit of a mask */
    MAX_HEIGHT = 17,    /* each level has at most a quarter of the nodes of the one below */
    RECORD_PADDING = 16 /* records after the last point */
};

/* The depth of the split between two adjacent points is the number of leading bits that their keys share: the greater
 * it is, the smaller the cell that holds both. Each round of sorting adds another key. Depths from TIED up are those of
 * ties, which are halved by position as if that continued the key. */
enum { DEPTHS_PER_ROUND = 64, TIED = 0xff00 };

/* Levels of the curve that a round of sorting takes. Later rounds sort within runs, whose number takes 31 bits of the
 * key. Above three dimensions a round halves a cell's three widest sides once, and the next looks again. */
PK_INLINE int levels_in_round(int dims, int round) {
    if (dims > CURVE_DIMS) return 1;
    return round == 0 ? 21 : 11;
}

/* The points in Hilbert order, under a wide tree of some of the curve's cells: the largest that hold at most `leaf`
 * points, the largest that hold at most FAN_OUT of those, and so on up. spatial.h describes records and nodes. */
typedef struct {
    int32_t count, dims, leaf;
    int32_t width;        /* reals in a record */
    void *records;        /* followed by RECORD_PADDING of NaN, so that a scan may overrun */
    void *nodes;          /* level after level, leaves first */
    int32_t *lowest_rows; /* below each node: what lets a search pass over duplicates */
    int32_t leaves;       /* how many; they are the nodes below this number */
    int32_t root;         /* the last node */
    int32_t height;       /* levels above the leaves */
    uint16_t *depths;     /* of the split before each point */
    pk_region region;     /* that the curve fills */
    /* When one pass along the curve ordered the points, a query's key leads to its leaf. Otherwise this is NULL. */
    uint64_t *leaf_keys;
    int32_t key_bits; /* of a query's key: a little finer than the smallest leaf */
    bool is_wrapped;  /* it is the kind of tree that search/periodic/wrapped.h describes */
} pk_spatial;

/* The coordinates in a spatial tree's records, as points. */
static inline pk_points points_of_records(const pk_spatial *spatial, pk_type type) {
    size_t size = pk_type_size(type);
    pk_points points = {(char *)spatial->records + size, spatial->count, spatial->dims, type,
                        (size_t)spatial->width * size};
    return points;
}

typedef struct pk_cells pk_cells; /* search/screen/cells.h */

/* The ways to search in many dimensions, among which a trial chooses. */
typedef enum { TREE_WINS, SCREEN_WINS, ALL_PAIRS_WIN } pk_contender;

struct pk_tree {
    pk_context *context;
    pk_tree_options options;
    pk_points shape;    /* count, dims and working type */
    double *low, *high; /* in host memory */
    pk_balanced balanced;
    pk_spatial spatial;     /* a balanced tree gains one as well when that makes a search faster */
    int64_t queries_so_far; /* which tell when it does */
    pk_tree *wrapped;       /* for the last periodic search that needed one, or NULL */
    void *wrapped_period;   /* of that search, in the working type */
    pk_cells *cells;        /* once a GPU has screened the points, or NULL */
    bool screen_lacks_room; /* a GPU's screen has run out of memory, and is not chosen again */
    pk_contender winner;    /* of the trial for the search in hand */
    struct {                /* the arrays of its image, once that has been asked for */
        void *points;
        int32_t *rows, *axes;
        uint16_t *depths;
    } exported;
};

/* How to cut a sequence of items into groups. */
typedef enum {
    LARGEST_CELLS, /* that hold at most `capacity` items */
    PLAIN_RUNS,    /* of `capacity` items */
    TIED_RUNS      /* of points that no key has told apart */
} pk_grouping_rule;

typedef struct {
    pk_grouping_rule rule;
    int32_t items, capacity;
    const uint16_t *depths; /* of the split before each item */
} pk_grouping;

/* A level of the spatial tree in the making. */
typedef struct {
    int32_t items, first_item; /* points, or the nodes of the level below */
    int32_t cells, first_cell; /* the nodes being made */
    const int32_t *starts;     /* the first item of each cell */
    const uint16_t *depths;    /* of the split before each item */
    uint16_t *cell_depths;     /* receives those of the split before each cell */
} pk_level;

/* What laying out the sorted points found. */
typedef struct {
    uint32_t crowded;       /* more points share a key than fit in a leaf */
    uint32_t deepest_split; /* between two leaves */
} pk_findings;

/* ---- What each device does to build a tree ---- */

typedef struct {
    /* Copies the points into records in the pairs' order, and sets the depths of the splits that this round made. */
    pk_status (*lay_out)(pk_context *context, const pk_spatial *tree, const pk_points *points, const pk_pairs *pairs,
                         int round, uint16_t *depths, pk_findings *findings);
    /* Sorts the runs of tied points that begin at `starts`, each crowded one along a curve through its own box.
     * Does nothing, and says so, if all of those are duplicates. */
    pk_status (*refine)(pk_context *context, const pk_spatial *tree, const int32_t *starts, int32_t runs,
                        pk_pairs *pairs, bool *changed);
    /* Lists the items that begin a group; *groups is in host memory. */
    pk_status (*group)(pk_context *context, const pk_grouping *grouping, int32_t *starts, int32_t *groups);
    pk_status (*make_nodes)(pk_context *context, const pk_spatial *tree, const pk_level *level, pk_findings *findings);
} pk_spatial_ops;

typedef struct {
    /* Fills the tree's arrays, all but the box, which it reads. */
    pk_status (*build)(pk_context *context, const pk_points *points, const pk_balanced *tree);
    /* Writes the tree's points, packed, in the order of their rows. */
    pk_status (*restore_order)(pk_context *context, const pk_balanced *tree, void *points);
} pk_balanced_ops;

typedef struct {
    /* Copies the points into the tree's arrays in their own order. */
    pk_status (*load)(pk_context *context, const pk_points *points, const pk_balanced *tree);
    pk_status (*arrange)(pk_context *context, const pk_arrangement *items, pk_builder builder);
} pk_arrange_ops;

PK_DECLARE_BACKENDS(pk_spatial_ops, pk_spatial);
PK_DECLARE_BACKENDS(pk_balanced_ops, pk_balanced);
PK_DECLARE_BACKENDS(pk_arrange_ops, pk_arrange);

/* Builds tree->spatial over staged points, at least one, within the tree's bounding box. */
pk_status pk_build_spatial(pk_tree *tree, const pk_points *points);
/* The same from the order and depths of an image, without sorting. `points` are the image's, in the order of their
 * rows and in its precision, which may be narrower than the tree's. */
pk_status pk_restore_spatial(pk_tree *tree, const pk_points *points, const pk_tree_image *image);
void pk_release_spatial(pk_tree *tree);
void pk_release_wrapped(pk_tree *tree);
void pk_destroy_cells(pk_context *context, pk_cells *cells);

/* An empty tree of the points' shape, with room for the bounding box. */
pk_status pk_new_tree(pk_context *context, const pk_points *points, const pk_tree_options *options, pk_tree **tree);
/* Puts the low corner and then the high one on the device, in a working type. */
pk_status pk_upload_box(pk_context *context, const double *corners, int dims, pk_type type, void *box);
/* Takes the arrays of tree->balanced and sets its box. */
pk_status pk_allocate_balanced(pk_tree *tree);
/* Ends a call that makes a tree, and destroys the tree if the call failed. */
pk_status pk_leave_with_tree(pk_context *context, pk_status status, pk_tree **tree);

PK_END_C
