/* What the user asks of kdtree-query. */
#pragma once

#include "common/input/box.h"
#include "common/tool.h"

/* The choices of --print, in this order, then the two that it does not name. */
#define PRINT_CHOICES "rows|distances|points|payload|count|kth|mean|mean-square|group"
typedef enum { ROWS, DISTANCES, POINTS, PAYLOAD, COUNT, KTH, MEAN, MEAN_SQUARE, GROUP, PAIRS, SUMMARY } print_field;

typedef struct {
    const char *points_path;
    const char *queries_path; /* NULL under --self */
    const char *query_columns, *query_format;
    pk_search_options options;
    print_field field;
    bool self;
    bool has_radius;
    bool radius_alone; /* a query gets every point within the radius, instead of k */
    box_lengths period;
} settings;

/* Starts the run, and refuses options that do not go together. */
run_state *parse_settings(settings *asked, int count, char **arguments);
