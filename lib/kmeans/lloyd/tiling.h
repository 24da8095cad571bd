/* Cutting points into tiles, for the path of that name on either device. A tile is a run of points in Hilbert order,
 * with its box and its sum. A group is a run of tiles, with its box. */
#pragma once

#include "kmeans/lloyd/job.h"

PK_BEGIN_C

enum {
    TILE = 256,       /* points, whose digits then add up within 32 bits */
    GROUP_TILES = 16, /* at most */
    FEW_CENTRES = 8   /* so few have few borders, and most tiles lie far from them */
};

typedef struct {
    int32_t count;
    int32_t groups;
    int32_t group_tiles;
    const int32_t *rows; /* of the sorted points */
    void *points;        /* sorted, in the device's own layout */
    void *boxes;         /* each tile's lowest coordinates, and then its highest */
    void *group_boxes;
    int32_t *sums; /* each tile's, laid out as a cluster's */
} pk_tiles;

/* Sorts the job's points and takes the tiles' arrays from scratch, for points padded to `dims`. The device fills them.
 */
pk_status pk_plan_tiles(pk_context *context, const pk_kmeans_job *job, int dims, int sum_words, int group_tiles,
                        pk_tiles *tiles);

PK_END_C
