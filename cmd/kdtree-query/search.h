/* The state of a search: what is searched, in what batches, and the answers on their way to the printer. */
#pragma once

#include "answers.h"
#include "common/output/rows.h"

/* One batch's answers, and the arrays behind them, which later batches reuse. */
typedef struct {
    printer *print;
    answers batch;
    reusable starts, rows, distances, figures, invalid;
} answer_slot;

typedef struct {
    /* The tool sets these. */
    run_state *run;
    const settings *asked;
    pk_search_options options; /* under another metric, its radius is a chord */
    pk_reader *input;          /* a tree, or the printer's points */
    const char *points_name, *queries_name;
    printer print;
    pk_search_plan plan;   /* what is searched, and in what batches */
    const pk_feed *feed;   /* of the points, if the printer does not hold them by row or they go into a forest */
    const int32_t *labels; /* of the points' groups, if a field needs them */

    pk_tree *tree;
    const pk_context *tree_device; /* where it was made */
    pk_forest *forest;             /* in its place, for points in parts or on several ranks */
    pk_direction_feed directions;  /* which that is made of, under another metric */
    reusable query_directions;
    /* What figures read of the points, copied once to a GPU that has the tree; otherwise NULL. */
    pk_context *copies_device;
    void *points_copy, *value_copies[MOST_FIELDS];
    int64_t answered;
    struct {
        double *radii; /* of --pairs; under another metric, their chords */
        int32_t count;
        int64_t *latest, *totals; /* for each: of one call, and of all so far */
    } pairs;
    answer_slot slots[2];
    int turn;
} search;

static inline const pk_metric *metric_of(const search *job) { return &job->asked->distance.metric; }

/* Of what the tree is made of. Its type is that of the distances. */
static inline pk_points searched_shape(const search *job) {
    return shape_to_search(metric_of(job), &job->print.points);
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

/* Within a radius, the library counts and sums distances without listing them. It can only sum Euclidean ones. */
static inline bool is_tallied(const settings *asked) {
    if (!asked->radius_alone || (asked->fields.sources & ~(unsigned)(OF_DISTANCES | OF_GROUPS))) return false;
    bool sums =
        has_field(&asked->fields, KTH) || has_field(&asked->fields, MEAN) || has_field(&asked->fields, MEAN_SQUARE);
    return !sums || is_euclidean(&asked->distance);
}
