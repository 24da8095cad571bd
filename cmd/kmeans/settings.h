/* What the user asks of kmeans. */
#pragma once

#include "common/input/metric.h"
#include "common/tool.h"

typedef struct {
    int32_t first, last;
} k_range;

#define FIELD_CHOICES "label|distance"
typedef enum { LABEL, DISTANCE, FIELD_KINDS } field_kind;

typedef struct {
    field_kind kinds[FIELD_KINDS];
    int count;
} field_list;

typedef struct {
    const char *points_path;
    pk_kmeans_options options;
    bool k_given;
    const char *start_path;   /* --init FILE */
    const char *predict_path; /* --predict */
    const char *centres_path; /* --centres */
    k_range sweep;            /* zeros without --sweep */
    const char *catalogue_path;
    metric_choice distance;
    field_list fields;
    bool one_line, append;
} settings;

/* Starts the run, and refuses options that do not go together. */
run_state *parse_settings(settings *asked, int count, char **arguments);

/* The file of centres that the run reads, or NULL. */
static inline const char *given_centres_path(const settings *asked) {
    return asked->predict_path ? asked->predict_path : asked->start_path;
}

static inline bool prints_distances(const settings *asked) {
    return asked->fields.count > 1 || asked->fields.kinds[0] == DISTANCE;
}
