/* kdtree-query's work: a batch of queries is searched while the one before is printed. */
#pragma once

#include "answers.h"
#include "gaps.h"

/* One batch's answers, and the arrays behind them, which later batches reuse. */
typedef struct {
    printer *print;
    answers batch;
    reusable starts, rows, narrow_rows, distances, skipped;
} answer_slot;

typedef struct {
    /* The tool sets these. */
    pk_search_options options;
    bool self, radius_alone;
    pk_reader *input; /* a tree, or the printer's points */
    const char *points_name, *queries_name;
    printer print;

    pk_context *device;
    pk_tree *tree;
    pk_forest *forest; /* in its place, for points in parts or on several ranks */
    int64_t batch_answers, batch_queries, answered;
    answer_slot slots[2];
    int turn;
} search;

/* The memory that a search needs to hold these points in one tree. */
double bytes_for_tree(const pk_points *points);
/* For so many bytes; 0 is no limit. */
void plan_batches(search *run, size_t memory);
/* With a feed, it makes a forest of that. */
void begin_search(search *run, pk_context *device, const pk_feed *feed);
/* False if nobody reads the output any more. */
bool answer(search *run, const pk_points *queries, pk_gaps skipped);
void answer_with_groups(search *run);
/* Waits until all is printed. The other ranks come here at once, and answer what rank 0 asks until it does. */
void end_search(search *run);
