/* kmeans' files of centres: one a line, under the names of their columns and comments on how the points were scaled. */
#pragma once

#include "common/input/matching.h"
#include "common/input/metric.h"
#include "common/tool.h"

typedef struct {
    pk_points centres;
    axis_names axes;
    bool names_may_be_made_up; /* a CSV or PLY has x and y even if the points had no names */
    double *scales;            /* NULL if the columns were not scaled */
    pk_metric metric;
    bool names_metric;  /* it need not name the Euclidean one, unless its coordinates are degrees */
    reusable reordered; /* holds the centres once they have been put in another order */
} centres_file;

/* False unless the file names a metric, and is one that can be opened twice. */
bool peek_at_metric(const run_state *run, const char *path, pk_metric *metric);
/* Gives doubles, so that the centres have their say in the precision. `dims` are the points', or 0. */
centres_file read_centres(run_state *run, const char *path, int dims);
/* Puts the centres' columns, and their scales, in the order of the points'. All ranks call this, and only rank 0 has
 * the points' names. */
void match_centres(const run_state *run, centres_file *file, const axis_names *points);
void free_centres(centres_file *file);

void write_centres(output *destination, const centres_file *file);
