/* The state of one run of kmeans, which the files here share. */
#pragma once

#include "centres.h"
#include "common/input/reread.h"
#include "common/precision/surveyed.h"
#include "labels.h"
#include "settings.h"

/* The rows of shared points, which are read again as their labels come. */
typedef struct {
    rereadable input;
    pk_reader *reader; /* on rank 0 */
    pk_points points;  /* of its latest read */
    reusable labels;
    int64_t labelled; /* of those points */
    bool has_ended;
} second_read;

typedef struct {
    run_state *run;
    settings asked;
    pk_kmeans_options options; /* those that were asked for, with the given centres and the latest weights */
    pk_kmeans_result result;

    pk_reader *input;    /* on rank 0 */
    pk_points shape;     /* what its header says */
    axis_names axes;     /* on rank 0 */
    pk_points points;    /* the latest read, without its weights; or the shape of all that are shared */
    int64_t per_batch;   /* points in a read; -1 is all */
    int64_t points_read; /* before the latest read */
    bool is_shared;      /* the library then fetches the points itself, and hands the labels over in parts */
    share shared;
    surveyed_input surveyed;
    survey seen;        /* the given centres, and the points so far */
    centres_file given; /* by --init or --predict, as doubles */
    reusable narrow_centres, weights, label_array;
    reusable directions, centre_directions, places; /* on a sphere: of the points, the given centres, the found ones */

    label_writer labels;
    output *centres; /* NULL if they are not wanted, or have been written */
    reusable distances, narrow_distances;
    bool reads_twice;
    second_read second;
    output *catalogue;
    int32_t *all_labels; /* of shared points, for the catalogue */
    int64_t labels_taken;
} clustering;

static inline bool is_on_sphere(const clustering *job) { return job->asked.distance.metric.kind == PK_GREAT_CIRCLE; }

/* Whether each column is divided by a scale of its own. */
static inline bool is_scaled(const clustering *job) { return job->options.standardize || job->options.scales; }

/* The dimensions of rows as they are read, less the weight that ends them. */
static inline int coordinate_count(const clustering *job, const pk_points *rows) {
    bool has_weight = job->run->read_options.last && rows->dims > 0;
    return rows->dims - has_weight;
}
