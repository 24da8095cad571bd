/* One call of the library, which a tree answers alone and a forest with all ranks. */
#pragma once

#include "search.h"

typedef enum { ASK_NEAREST, ASK_WITHIN, ASK_COUNTS, ASK_SUMS, ASK_FIGURES, ASK_PAIRS, ASK_NO_MORE } question_kind;

/* A forest cannot answer ASK_FIGURES. The answers to ASK_PAIRS go to the search's own array. */
typedef struct {
    question_kind kind;
    pk_points queries; /* as they are searched */
    int64_t first;     /* their number among all queries */

    /* Where the answers go, as far as the kind has them: */
    const int64_t *starts;
    void *rows; /* or counts; 32 bits each from a tree, and 64 from a forest */
    void *distances;
    pk_summand summand;
    double *sums, *farthest;
    const answers *batch; /* whose figures are wanted */
} question;

static inline size_t row_size(const search *job) { return job->tree ? sizeof(int32_t) : sizeof(int64_t); }
static inline int64_t count_at(const search *job, const void *counts, int64_t query) {
    return job->tree ? ((const int32_t *)counts)[query] : ((const int64_t *)counts)[query];
}

/* The fields' figures as the library takes them, with the batch's arrays for their results. */
pk_figure_options describe_figures(const search *job, const answers *batch, pk_figure figures[MOST_FIGURES]);

/* For rank 0. Under another metric, the distances are still chords. */
void ask(search *job, const question *asked);
/* All ranks call this. The others answer what rank 0 asks, until it comes here too. */
void serve_until_done(search *job);
