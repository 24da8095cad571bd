/* Taking some rows out of a dataset. */
#pragma once

#include "kmeans/parts/dataset.h"

/* ---- A sample ---- */

/* Each rank gets its own rows of the sample, with a split that is planned for so many centres. They are copied into
 * scratch if there is room, and otherwise picked out of the parts as those go by. */
pk_status pk_take_sample(pk_context *context, const pk_dataset *data, pk_thinning thinning, int32_t centres,
                         pk_dataset *sample);

/* ---- By weight ---- */

/* Copies this rank's points of positive weight, of which it has so many, into host scratch. */
pk_status pk_take_weighty(pk_context *context, const pk_dataset *data, int64_t count, pk_dataset *weighty);

/* ---- By number. A visitor collects this rank's, and then every rank gets them all. ---- */

/* Some rows by number, in any order. */
typedef struct {
    const int64_t *rows;
    int64_t count;
    char *points;
    int64_t *labels;
} pk_picking;

pk_status pk_start_picking(pk_context *context, const pk_points *shape, const int64_t *rows, int64_t count,
                           pk_picking *picking);

/* Its argument is a pk_picking. */
pk_label_visitor pk_pick_from;

pk_status pk_end_picking(pk_context *context, const pk_points *shape, pk_picking *picking);

/* All three steps, for points without their labels: copies those rows into the packed array `points`. */
pk_status pk_pick_rows(pk_context *context, const pk_dataset *data, const int64_t *rows, int64_t count, void *points);
