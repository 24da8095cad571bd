/* Points in several trees: one on each rank, over a cell of space; or, where a rank's do not fit, one after another. */
#pragma once

#include "core/bytes.h"
#include "core/points.h"

struct pk_forest {
    pk_context *context;
    pk_feed feed;
    int64_t first, count; /* of this rank's share of the rows */
    int64_t part_rows;    /* the most that one tree may hold */
    pk_bytes records;     /* a row, as int64_t, and then its point, in the order of the rows: all, or the latest part */
    bool held;            /* they are all, and so `tree` stays */
    pk_tree *tree;        /* over the records, once a search has needed it */
    pk_layout layout;     /* of that tree */
    pk_bytes boxes;       /* for each rank, as doubles: the low corner of its points, then the high one */
};

static inline size_t pk_forest_point_bytes(const pk_forest *forest) {
    return (size_t)forest->feed.dims * pk_type_size(forest->feed.type);
}

/* With padding, so that an int64_t may follow. */
static inline size_t pk_padded_point_bytes(const pk_forest *forest) {
    return (size_t)divide_up((int64_t)pk_forest_point_bytes(forest), sizeof(int64_t)) * sizeof(int64_t);
}

static inline size_t pk_record_bytes(const pk_forest *forest) {
    return sizeof(int64_t) + pk_padded_point_bytes(forest);
}

static inline char *pk_record_at(const pk_forest *forest, int64_t index) {
    return forest->records.data + (size_t)index * pk_record_bytes(forest);
}

static inline int64_t pk_record_row(const pk_forest *forest, int64_t index) {
    return *(const int64_t *)pk_record_at(forest, index);
}

static inline pk_points pk_record_points(const pk_forest *forest) {
    size_t count = forest->records.length / pk_record_bytes(forest);
    return (pk_points){count ? forest->records.data + sizeof(int64_t) : NULL, (int64_t)count, forest->feed.dims,
                       forest->feed.type, pk_record_bytes(forest)};
}

static inline int64_t pk_forest_parts(const pk_forest *forest) {
    return forest->held ? 1 : divide_up(forest->count, forest->part_rows);
}

pk_status pk_check_forest_queries(const pk_forest *forest, const pk_points *queries);
/* Makes the records and the tree those of a part. */
pk_status pk_load_forest_part(pk_forest *forest, int64_t part, const pk_search_options *options);

/* forest_division.c: the ranks exchange their records, so that each has a cell of space with an equal share. */
pk_status pk_divide_forest(pk_forest *forest);

typedef enum { ASK_NEAREST, ASK_COUNT, ASK_WITHIN, ASK_SUM } pk_forest_question;

/* One call's arguments. Those that its question does not have are NULL. */
typedef struct {
    pk_forest_question question;
    pk_points queries;
    pk_search_options options;
    const int64_t *starts;
    int64_t *counts;
    int64_t *rows;
    void *distances;
    pk_summand summand;
    double *sums, *farthest;
} pk_forest_call;

/* forest_search.c, which runs on the host whatever the device. */
pk_status pk_search_forest_f32(pk_forest *forest, const pk_forest_call *call);
pk_status pk_search_forest_f64(pk_forest *forest, const pk_forest_call *call);
