/* The two passes over labelled points by which every cluster tries a split, each without looking at any other.
 *
 * A "draw" picks one far point of each cluster. A "cut" lays a plane through each cluster, and adds up what lies above
 * it. Sums are integers and maxima have no ties, so no order of the points changes them. */
#pragma once

#include "kmeans/lloyd/job.h"

PK_BEGIN_C

/* In up to this many dimensions, a dot product is one sum in order. In more, it is DOT_LANES interleaved sums, which
 * are then added as a tree: 16 apart, then 8, and so on. A warp and a CPU's vectors can both do that quickly. */
enum { MOST_SERIAL_DIMS = 8, DOT_LANES = 32 };

typedef struct {
    uint64_t key; /* the high 32 bits of its points' highest priority, a double, and then that point's row in the job */
    uint64_t reach; /* the bits of a double: the greatest squared distance of a point from the mean */
} pk_draw;

/* A cluster's plane, and the scales that make its sums fractions of 1, whatever its size and weight. */
typedef struct {
    double height;  /* of the plane: a point is above it if its offset from the mean, times the direction, is more */
    double length2; /* of the direction, or infinity if the saving is not wanted */
    double per_mass;
    double per_length;
} pk_plane;

/* The words of a cluster's cut. Each is a share of its weight, times: */
enum {
    CUT_SHARE,  /* 1, for the points above the plane */
    CUT_SAVING, /* the fall in squared distance, for the points that would rather have a centre at mean + direction */
    CUT_OFFSETS /* the offset from the mean along each axis, for the points above the plane */
};
#define CUT_UNIT 0x1p60

/* All pointers are to the device's memory. */
typedef struct {
    const void *means; /* k by dims */
    int64_t first_row; /* of the job, among all points */
    uint64_t seed;
    pk_draw *draws; /* start as zeros */

    const void *directions; /* k by dims */
    const pk_plane *planes;
    int64_t *sums; /* start as zeros; `copies` of every cluster's words, to keep threads out of each other's way */
    int32_t copies;
} pk_trial;

typedef struct {
    pk_status (*draw)(pk_context *context, const pk_kmeans_job *job, const pk_trial *trial);
    pk_status (*cut)(pk_context *context, const pk_kmeans_job *job, const pk_trial *trial);
    /* How many copies of the sums a cut of this job should have. */
    int32_t (*copies)(const pk_context *context, const pk_kmeans_job *job);
} pk_trial_ops;

PK_DECLARE_BACKENDS(pk_trial_ops, pk_trials);

PK_END_C
