/* kdtree-query's work: a batch of queries is searched while the one before is printed. */
#pragma once

#include "answers.h"

/* One batch's answers, and the arrays behind them, which later batches reuse. */
typedef struct {
    printer *print;
    answers batch;
    reusable starts, rows, distances, skipped;
} answer_slot;

typedef struct {
    /* The tool sets these. */
    pk_search_options options;
    bool self, radius_alone;
    pk_type type;
    pk_reader *input; /* a tree, or the printer's points */
    const char *queries_name;
    printer print;

    pk_context *device;
    pk_tree *tree;
    int64_t batch_answers, batch_queries, answered;
    answer_slot slots[2];
    int turn;
} search;

void plan_batches(search *run);
void begin_search(search *run, pk_context *device);
/* False if nobody reads the output any more. */
bool answer(search *run, const pk_points *queries, pk_gaps skipped);
void answer_with_groups(search *run);
/* Waits until all is printed. */
void end_search(search *run);
