/* Running the steps over a batch of rows. */
#pragma once

#include "settings.h"

typedef struct {
    run_state *run;
    pk_reader *input;
    pk_table table;
    pk_points points; /* of the table's valid rows */
    uint8_t *kept;    /* for each row */
    double *moved;    /* under --centroids, the points as they now lie; else NULL */
} row_batch;

/* Seconds on one core, for so many points. */
double core_seconds(const settings *asked, int64_t points);

/* Sets `kept` and `moved`, which are for free(). */
void run_steps(settings *asked, row_batch *batch);
