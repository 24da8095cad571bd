/* The state of one run of kdtree-query: its inputs, and the search that they feed. */
#pragma once

#include "common/input/reread.h"
#include "common/precision/surveyed.h"
#include "search.h"

typedef struct {
    run_state *run;
    settings asked;
    search search; /* its printer holds the points */

    pk_points shape; /* of the points, as their header has it */
    bool is_shared;  /* the points are then fetched when they are needed, and not held */
    share shared;
    pk_feed stored_feed; /* of a stored tree's points, if a new tree or a forest is made of them */
    surveyed_input surveyed_points;
    char *kept_for_fields; /* a list of their columns */
    bool reads_twice;      /* under --self, the rows that results are appended to are read again, and not held */
    rereadable again;

    output *catalogue;
    int32_t group_count;

    pk_reader *queries;     /* on rank 0; under --self, the points' own */
    int64_t query_estimate; /* from their header or their file's size, or -1 */
    pk_points batch;        /* the latest that were read */
    int *query_axes;        /* for each of the points' axes, that of the queries; NULL if they match as they stand */
    reusable reordered_batch;
    surveyed_input surveyed_batch;
    survey seen; /* the points, and the queries so far */
} query_job;
