/* What the command line asks of points-filter. */
#pragma once

#include "common/input/metric.h"
#include "common/tool.h"
#include "where.h"

enum { MOST_STEPS = 64 };

typedef struct {
    const char *option, *argument; /* as they were given */
    bool is_where;
    condition where;
    pk_filter_options filter;
    int64_t dropped; /* rows, so far */
} filter_step;

typedef struct {
    filter_step steps[MOST_STEPS];
    int step_count;
    bool needs_all_points; /* some step compares them with each other */
    bool centroids, invert;
    const char *mark; /* the name of a column, or NULL */
    box_lengths period;
    metric_choice distance;
} settings;

run_state *parse_settings(settings *asked, int count, char **arguments);
