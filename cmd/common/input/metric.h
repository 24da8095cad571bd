/* --metric and --sphere, for the tools that measure distances. */
#pragma once

#include "box.h"

#define METRIC_CHOICES "euclidean|cosine|great-circle"

typedef struct {
    pk_metric metric;
    bool is_chosen; /* by the user, or by a file of theirs */
} metric_choice;
#define METRIC_CHOICE_INIT                                                                                             \
    { PK_METRIC_INIT, false }

/* Their rows in a tool's table of options. */
option_entry metric_option(metric_choice *choice);
option_entry sphere_option(metric_choice *choice);
const char *name_of_metric(pk_metric_kind kind);

/* Call this once the options are parsed, and before any input is opened, because it has a say in their coordinates. */
void settle_metric(run_state *run, metric_choice *choice);
/* A usage error if the input is in degrees and no metric has been chosen; or a failure if the metric is great-circle,
 * and its coordinates are not a longitude and then a latitude. `dims` leaves out a weight. */
void check_axes_for_metric(const metric_choice *choice, const pk_reader *input, int dims);

/* Only Euclidean distances go round a box. With another metric, a file's is ignored, and one of --period is an error.
 */
bool takes_period(const metric_choice *choice, const box_lengths *given);

static inline bool is_euclidean(const metric_choice *choice) { return choice->metric.kind == PK_EUCLIDEAN; }

/* The directions that stand for points in a search, in `storage`; or under the Euclidean metric, the points. */
pk_points points_to_search(run_state *run, const pk_metric *metric, const pk_points *points, reusable *storage);
/* The same without their data. */
pk_points shape_to_search(const pk_metric *metric, const pk_points *points);
