/* The state of a search: what is searched, in what batches, and the answers on their way to the printer. */
#pragma once

#include "answers.h"
#include "common/output/rows.h"

/* One batch's answers, and the arrays behind them, which later batches reuse. */
typedef struct {
    printer *print;
    answers batch;
    reusable starts, rows, distances, invalid;
} answer_slot;

typedef struct {
    /* The tool sets these. */
    run_state *run;
    pk_search_options options;
    bool self, radius_alone;
    pk_reader *input; /* a tree, or the printer's points */
    const char *points_name, *queries_name;
    printer print;
    pk_search_plan plan; /* what is searched, and in what batches */
    const pk_feed *feed; /* of the points, if the printer does not hold them by row or they go into a forest */

    pk_tree *tree;
    const pk_context *tree_device; /* where it was made */
    pk_forest *forest;             /* in its place, for points in parts or on several ranks */
    int64_t answered;
    answer_slot slots[2];
    int turn;
} search;

/* These print from the points themselves, or link them all, so they cannot work in parts. */
static inline bool needs_all_points(print_field field) { return field == POINTS || field == PAYLOAD || field == GROUP; }

/* Within a radius, the library works these out without listing the neighbours. */
static inline bool is_figure_of_distances(print_field field) {
    return field == KTH || field == MEAN || field == MEAN_SQUARE;
}

/* NULL unless the input is a tree file. */
static inline const pk_tree_image *stored_tree(const search *job) {
    return job->input ? pk_reader_tree(job->input) : NULL;
}

/* The printer may instead have a stored tree's points, in that tree's order, or only their shape. */
static inline bool has_points_by_row(const search *job) {
    const pk_tree_image *image = stored_tree(job);
    return job->print.points.data && !(image && image->points.data == job->print.points.data);
}
