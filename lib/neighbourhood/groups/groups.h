/* What groups in one piece and groups in parts share, and the passes that each device makes for the first. */
#pragma once

#include "core/atomics.h"
#include "core/points.h"

PK_BEGIN_C

enum { NO_GROUP = -1 };

/* A call's options, checked, and as they apply to what is searched. */
typedef struct {
    pk_search_options search; /* its radius is a chord, under another metric */
    pk_group_options options;
} pk_grouping_rules;

pk_status pk_take_grouping_rules(pk_context *context, const pk_points *shape, const pk_search_options *search,
                                 const pk_group_options *options, pk_grouping_rules *rules);
/* A tree that the rules' search can walk. */
pk_status pk_build_for_grouping(pk_context *context, const pk_grouping_rules *rules, const pk_points *points,
                                pk_tree **tree);
/* The rules' search, for counting and for finding the nearest core point. A named path is for the linking alone. */
pk_search_options pk_helping_search(const pk_grouping_rules *rules);

/* Kernels take this by value. Every pointer in it is to the device's memory. A pass uses only some of it. */
typedef struct {
    pk_points points;
    int32_t *labels;       /* for each point */
    uint8_t *flags;        /* for each point */
    const int32_t *counts; /* for each point: the others around it */
    int32_t min_points, min_size;

    /* Of some chosen points: */
    const int32_t *rows;
    void *packed;           /* their coordinates */
    const int32_t *nearest; /* for each, a core point, or -1 */
    const int32_t *core_labels;

    /* For each group, as it was labelled before: */
    int32_t *sizes;
    uint32_t *first_rows;
    int32_t *numbers;
} pk_group_arrays;

typedef enum {
    /* For each point: */
    FLAG_CORES,
    FLAG_OTHERS,
    MEASURE_GROUPS,
    FLAG_FIRST_ROWS,
    RENUMBER,
    /* For each chosen point: */
    PACK,
    LABEL_CORES,
    LABEL_OTHERS,
    NUMBER_GROUPS
} pk_group_pass;

pk_status pk_pass_over_groups_cpu(pk_context *context, const pk_group_arrays *arrays, pk_group_pass pass,
                                  int32_t items);
pk_status pk_pass_over_groups_gpu(pk_context *context, const pk_group_arrays *arrays, pk_group_pass pass,
                                  int32_t items);

PK_END_C
