/* The passes of the filters, which each device makes over its own memory. Results that are not arrays are in host
 * memory. */
#pragma once

#include "core/points.h"
#include "core/sum.h"

PK_BEGIN_C

/* What is known of some values, whatever their order. */
typedef struct {
    pk_sum total, squares; /* the squares are of their offsets from a centre */
    double least, most;
} pk_spread;

/* An open hash table of the cubes that have points. */
typedef struct {
    pk_points points;
    double side;
    double unit; /* of offsets: a power of two, so that scaling by it is exact, and over half the side */
    uint32_t place_count;

    /* For each place; all their bits are set at the start: */
    uint32_t *founders; /* the row that took the place, and so names its cube */
    uint64_t *nearest;  /* the least squared distance from the cube's centre, as its bits */
    uint32_t *winners;  /* the first row at that distance */

    /* For each row: */
    uint32_t *places;
    uint8_t *kept;

    /* Only for centroids, and for each row that is kept: */
    int64_t *sums; /* its cube's count, and two digits of the offsets along each axis */
    double *centroids;
} pk_voxels;

/* Each is made for all the rows before the next begins. */
typedef enum { PLACE_IN_VOXEL, CLAIM_VOXEL, MARK_WINNERS, ADD_TO_CENTROID, FINISH_CENTROID } pk_voxel_pass;

typedef struct {
    pk_status (*find_spread)(pk_context *context, const double *values, int64_t count, double centre,
                             pk_spread *spread);
    pk_status (*keep_at_most)(pk_context *context, const double *values, int64_t count, double limit, uint8_t *kept);
    pk_status (*keep_at_least)(pk_context *context, const int32_t *counts, int64_t count, int32_t least, uint8_t *kept);
    pk_status (*pass_over_voxels)(pk_context *context, const pk_voxels *voxels, pk_voxel_pass pass);
} pk_filter_ops;

extern const pk_filter_ops pk_filters_cpu, pk_filters_gpu;

PK_END_C
