/* Sorting a job's points, and making room for their tiles. */
#include "kmeans/lloyd/tiling.h"

#include "core/memory.h"

static const double REGION_SLACK = 0.25; /* of the bulk's size: the Hilbert curve reaches so far beyond it */

/* Finer keys than eight bits an axis do not make tiles tighter. Few centres have few borders, and need fewer. */
static int key_bits(const pk_kmeans_job *job) {
    int dims = job->points.dims;
    int curve_dims = dims > CURVE_DIMS && dims <= MOST_CURVE_DIMS ? dims : CURVE_DIMS;
    if (job->k > FEW_CENTRES) return 8 * curve_dims;
    return dims <= CURVE_DIMS ? 16 : 24;
}

pk_status pk_plan_tiles(pk_context *context, const pk_kmeans_job *job, int dims, int sum_words, int group_tiles,
                        pk_tiles *tiles) {
    size_t point_bytes = (size_t)dims * pk_type_size(job->points.type);
    tiles->count = (int32_t)divide_up(job->points.count, TILE);
    tiles->group_tiles = group_tiles;
    tiles->groups = (int32_t)divide_up(tiles->count, group_tiles);
    tiles->points = pk_scratch(context, (size_t)tiles->count * TILE, point_bytes);
    tiles->boxes = pk_scratch(context, (size_t)tiles->count, 2 * point_bytes);
    tiles->group_boxes = pk_scratch(context, (size_t)tiles->groups, 2 * point_bytes);
    tiles->sums = PK_SCRATCH(context, int32_t, (size_t)tiles->count * (size_t)sum_words);
    pk_pairs order;
    PK_TRY(pk_order_bulk(context, &job->points, job->low, job->high, REGION_SLACK, key_bits(job), &order));
    tiles->rows = order.rows;
    return PK_OK;
}
