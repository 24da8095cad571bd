/* What the user asks of kdtree-query. */
#pragma once

#include "common/input/box.h"
#include "common/input/metric.h"
#include "common/options/number_lists.h"
#include "fields.h"

typedef struct {
    double at[3];
    bool is_given;
} viewpoint;

typedef struct {
    const char *points_path;
    const char *queries_path; /* NULL under --self */
    const char *query_columns, *query_format;
    pk_search_options options;
    metric_choice distance;
    box_lengths period;
    bool self;
    bool has_radius;
    bool radius_alone; /* a query gets every point within the radius, instead of k */

    /* What is written: the fields for each query, or else only a summary or only counts of pairs. */
    field_list fields;
    bool has_default_fields;
    bool append;
    bool summary;
    number_list pair_radii;

    viewpoint view;
    pk_group_options groups;
    const char *catalogue_path;
} settings;

/* Starts the run, and refuses options that do not go together. */
run_state *parse_settings(settings *asked, int count, char **arguments);
void free_settings(settings *asked);

static inline bool writes_lines(const settings *asked) { return !asked->summary && asked->pair_radii.count == 0; }
/* Groups are found by themselves, before any search. */
static inline bool needs_search(const settings *asked) { return asked->fields.sources != OF_GROUPS; }
static inline bool needs_all_points(const settings *asked) { return asked->fields.sources & FROM_ALL_POINTS; }
