/* The points of a clustering, which may be spread over ranks and too many to hold, and what the host does with them. */
#pragma once

#include "core/bytes.h"
#include "core/points.h"

typedef struct {
    pk_points points;      /* this rank's; without data if they come from the feed */
    const double *weights; /* in host memory, or NULL */
    const pk_feed *feed;
    int64_t part_rows;    /* the most to take at a time */
    int64_t first, total; /* this rank's first row, and the count of all ranks' */
    /* What is done to each part from a feed. Points in memory have had it done. */
    const double *scales;
    bool cosine, weighty_only;
} pk_dataset;

/* Consecutive rows. */
typedef struct {
    pk_points points, staged; /* the second is on the device, if that was asked for */
    const double *weights;
    int64_t first;
} pk_part;

typedef pk_status pk_part_visitor(const pk_part *part, void *argument);

static inline bool pk_has_weights(const pk_dataset *data) {
    return data->feed ? data->feed->weighted : data->weights != NULL;
}
static inline bool pk_is_one_part(const pk_dataset *data) {
    return !data->feed && data->points.count <= data->part_rows;
}

/* parts.c */

/* Visits this rank's parts in order, while the next is fetched and staged. Scratch that a visit takes is given back. */
pk_status pk_each_part(pk_context *context, const pk_dataset *data, bool staged, pk_part_visitor *visit,
                       void *argument);
/* Visits all ranks' parts in order, one rank at a time, for sums whose order matters. `state` is handed on. */
pk_status pk_each_part_in_turn(pk_context *context, const pk_dataset *data, pk_part_visitor *visit, void *state,
                               size_t bytes);
/* Holds all of a feed's points in host scratch. */
pk_status pk_fetch_all(pk_context *context, pk_dataset *data);
/* Sets the part's size from the memory that is left, for up to `centres`; without `urgent`, only if there is a cap. */
pk_status pk_plan_parts(pk_context *context, int32_t centres, bool urgent, pk_dataset *data);

/* scaling.c. These give arrays in host scratch. */

/* Points in the working type that the host can read: these, or a copy. */
pk_status pk_points_on_host(pk_context *context, const pk_points *points, pk_points *host);
/* Each column's weighted standard deviation, or 1 for a constant one. */
pk_status pk_find_scales(pk_context *context, const pk_dataset *data, double *scales);
/* Divides by the scales, if any, and then, under `cosine`, by the length; into packed `out`, or scratch if that is
 * NULL. A message names a point as `what`, counted from `first`. */
pk_status pk_transform(pk_context *context, const double *scales, bool cosine, const char *what, int64_t first,
                       pk_points *points, void *out);

/* sampling.c. Visitors fill these from a dataset on the host, and then every rank gets what all have found. */

typedef double pk_chance(const pk_part *part, const int32_t *labels, int64_t row, const void *argument);

/* The rows whose chance exceeds a random number, each weighted up by its chance. */
typedef struct {
    pk_context *context;
    pk_chance *chance;
    const void *argument;
    uint64_t seed;
    pk_bytes points, weights;
} pk_drawing;

/* Some rows by number, in any order. */
typedef struct {
    const int64_t *rows;
    int64_t count;
    char *points;
    int64_t *labels;
} pk_picking;

/* Also sees each point's label, unless those are NULL. */
typedef pk_status pk_label_visitor(const pk_part *part, const int32_t *labels, void *argument);

pk_label_visitor pk_draw_from, pk_pick_from;
/* Frees the drawing whatever the status so far, which it passes on. Without `pooled`, each rank keeps its own. */
pk_status pk_end_drawing(pk_drawing *drawing, pk_status status, const pk_points *shape, bool pooled,
                         pk_dataset *sample);
pk_status pk_start_picking(pk_context *context, const pk_points *shape, const int64_t *rows, int64_t count,
                           pk_picking *picking);
pk_status pk_end_picking(pk_context *context, const pk_points *shape, pk_picking *picking);
/* Visits without labels. */
pk_status pk_each_unlabelled(pk_context *context, const pk_dataset *data, pk_label_visitor *visit, void *argument);
