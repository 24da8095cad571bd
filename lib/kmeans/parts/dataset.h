/* The points of a clustering, which may be spread over ranks and too many to hold, and how to go through them. */
#pragma once

#include "core/points.h"
#include "kmeans/parts/thinning.h"

/* How a dataset is held; see plan.h. */
typedef enum {
    PK_WHOLE,    /* one device holds all the points */
    PK_ON_RANKS, /* this rank's device holds all of its share */
    PK_IN_PARTS  /* this rank's points go through its device a part at a time, whether or not there are other ranks */
} pk_dataset_split;

typedef struct {
    pk_points points;      /* this rank's; without data if they come from the feed */
    const double *weights; /* or NULL; on a GPU only if the split is PK_WHOLE */
    const pk_feed *feed;
    pk_dataset_split split;
    bool has_memory_plan; /* by plan.c, which leaves no room for extras */
    int64_t part_rows;    /* the most to take at a time */
    int64_t first;        /* this rank's first row */
    int64_t total;        /* of all ranks' points */
    /* What is done to each part from a feed. Points in memory have had it done. */
    const double *scales;
    bool cosine;
    bool weighty_only; /* points of weight 0 are left out */
    /* Of points in parts, only a sample is kept. Then `total` and each part's `first` count the sample's rows. */
    pk_thinning thinning;
} pk_dataset;

/* Consecutive rows of a dataset. */
typedef struct {
    pk_points points;
    pk_points staged; /* the same on the device, if that was asked for */
    const double *weights;
    int64_t first; /* its first row, among all ranks' */
} pk_part;

typedef pk_status pk_part_visitor(const pk_part *part, void *argument);
/* Also sees each point's label, unless `labels` is NULL. */
typedef pk_status pk_label_visitor(const pk_part *part, const int32_t *labels, void *argument);

static inline bool pk_has_weights(const pk_dataset *data) {
    return data->feed ? data->feed->weighted : data->weights != NULL;
}

static inline bool pk_is_one_part(const pk_dataset *data) { return data->split != PK_IN_PARTS; }

static inline size_t pk_bytes_of_point(const pk_points *points) {
    return (size_t)points->dims * pk_type_size(points->type);
}

/* Visits this rank's parts in order, while the next is fetched and staged. Scratch that a visit takes is given back. */
pk_status pk_each_part(pk_context *context, const pk_dataset *data, bool staged, pk_part_visitor *visit,
                       void *argument);

/* Visits all ranks' parts in order, one rank at a time, for sums whose order matters. `state` is handed on. */
pk_status pk_each_part_in_turn(pk_context *context, const pk_dataset *data, pk_part_visitor *visit, void *state,
                               size_t bytes);

/* Holds all of a feed's points in host scratch. */
pk_status pk_fetch_all(pk_context *context, pk_dataset *data);
