/* Sorting a job's points, and making room for their tiles. */
#include "kmeans/lloyd/tiling.h"

#include "core/memory.h"

static const double REGION_SLACK = 0.25; /* of the bulk's size: the Hilbert curve reaches so far beyond it */

enum { CACHED_BYTES = 1 << 24, MOST_RUN_BITS = 8 };

/* Finer keys than eight bits an axis do not make tiles tighter. Few centres have few borders, and need fewer. Their
 * tiles can even be drawn from runs of rows that fit a GPU's cache, which saves more in gathering them than it costs
 * later. */
static pk_key_length key_length(const pk_context *context, const pk_kmeans_job *job) {
    int dims = job->points.dims;
    int curve_dims = dims > CURVE_DIMS && dims <= MOST_CURVE_DIMS ? dims : CURVE_DIMS;
    if (job->k > FEW_CENTRES) return (pk_key_length){8 * curve_dims, 0};
    if (dims > CURVE_DIMS) return (pk_key_length){24, 0};
    size_t runs = context->device == PK_GPU ? (size_t)job->points.count * job->points.stride / CACHED_BYTES : 0;
    int run_bits = PK_MIN(bit_length((uint32_t)runs), MOST_RUN_BITS);
    return (pk_key_length){run_bits <= 3 ? 16 : 24, run_bits};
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
    PK_TRY(pk_order_bulk(context, &job->points, job->low, job->high, REGION_SLACK, key_length(context, job), &order));
    tiles->rows = order.rows;
    return PK_OK;
}
