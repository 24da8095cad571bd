/* The path "tiles" on the GPU, for points of up to eight dimensions. A round is assign_tiles() and move_centres(),
 * after filter_districts() if there are many centres. */
#pragma once

#include "kmeans/lloyd/gpu/move_centres.cuh"
#include "kmeans/lloyd/gpu/tiles/assign_tiles.cuh"
#include "kmeans/lloyd/gpu/tiles/make_tiles.cuh"

enum {
    LONGEST_SHORTLIST = 8192,                                        /* of a group, in shared memory */
    LONGEST_DISTRICT_LIST = 6 * DISTRICT_GROUPS * TILE_WARPS * TILE, /* 24 bytes for each of its points */
    BUSY_GROUPS = 4,                                                 /* on a multiprocessor */
    MOST_WITHOUT_DISTRICTS = 4096 /* centres: a group filters so many in less time than another kernel takes */
};

constexpr double CACHED_SHARE = 0.25; /* of the L2 cache, that tiles may keep */

/* The kernels for one shape of tile. */
struct tile_kernels {
    int dims;
    int centre_width;
    void (*make[2])(tiled_job); /* without weights, and with them */
    void (*assign[2])(tiled_job, int32_t);
    void (*filter)(tiled_job);
};

template <int DIMS> static tile_kernels kernels_for_dims() {
    return {DIMS,
            sizeof(tile_centre<DIMS>) / sizeof(real),
            {make_tiles<DIMS, false>, make_tiles<DIMS, true>},
            {assign_tiles<DIMS, false>, assign_tiles<DIMS, true>},
            filter_districts<DIMS>};
}

static tile_kernels kernels_for(const pk_kmeans_job *job) {
    if (job->points.dims <= FEW_DIMS) return kernels_for_dims<FEW_DIMS>();
    if (job->points.dims == 4) return kernels_for_dims<4>();
    return job->points.dims <= 6 ? kernels_for_dims<6>() : kernels_for_dims<MOST_TILED_DIMS>();
}

static gpu_tiles *tiles_of(const pk_kmeans_job *job) { return (gpu_tiles *)job->state; }
static tiled_job with_tiles(const pk_kmeans_job *job) { return {*job, *tiles_of(job)}; }

/* Large groups share the cost of filtering among more tiles. Small ones, with a tile for each warp, get shorter lists
 * from many centres, and fill the card with fewer points. */
static int tiles_of_group(const pk_context *context, const pk_kmeans_job *job) {
    bool fills_card = job->points.count >= (int64_t)context->gpu.multiprocessors * BUSY_GROUPS * GROUP_TILES * TILE;
    return fills_card && job->k <= MOST_WITHOUT_DISTRICTS ? (int)GROUP_TILES : TILE_WARPS;
}

static pk_status plan_districts(pk_context *context, const pk_kmeans_job *job, gpu_tiles *tiles) {
    gpu_districts &districts = tiles->districts;
    if (job->k <= MOST_WITHOUT_DISTRICTS || tiles->groups <= DISTRICT_GROUPS) return PK_OK;
    districts.count = (int32_t)divide_up(tiles->groups, DISTRICT_GROUPS);
    districts.capacity = PK_MIN(job->k, LONGEST_DISTRICT_LIST);
    districts.lists = PK_SCRATCH(context, int32_t, (size_t)districts.count * districts.capacity);
    districts.lengths = PK_SCRATCH(context, int32_t, districts.count);
    return context->status;
}

static pk_status prepare_tiles(pk_context *context, pk_kmeans_job *job) {
    tile_kernels kernels = kernels_for(job);
    gpu_tiles *tiles = PK_HOST_SCRATCH(context, gpu_tiles, 1);
    PK_TRY(context->status);
    *tiles = {};
    job->state = tiles;
    PK_TRY(pk_plan_tiles(context, job, kernels.dims, sum_words(job), tiles_of_group(context, job), tiles));
    if (job->weights) tiles->weights = PK_SCRATCH(context, stored_column, tiles->count);
    tiles->cached = (int32_t)(CACHED_SHARE * context->gpu.cache_bytes / (kernels.dims * sizeof(stored_column)));
    tiles->centres = PK_SCRATCH(context, real, (size_t)2 * job->k * kernels.centre_width);
    tiles->narrow_labels = PK_SCRATCH(context, uint16_t, job->points.count);
    PK_TRY(pk_scratch_pairs(context, tiles->groups, sizeof(uint32_t), &tiles->schedule));
    PK_TRY(plan_districts(context, job, tiles));
    return launch(context, kernels.make[job->weights != NULL], {tiles->groups, TILE_THREADS}, with_tiles(job));
}

static padded_centres padded_centres_of(const pk_kmeans_job *job) {
    return {tiles_of(job)->centres, kernels_for(job).centre_width};
}

/* A thread copies one coordinate of each set. From then on, move_centres() keeps the copies up to date. */
static __global__ void pad_centres(pk_kmeans_job job, padded_centres padded) {
    int64_t cluster = thread_index() / padded.width;
    int axis = (int)(thread_index() % padded.width);
    for (int set = 0; set < 2 && cluster < job.k; set++)
        padded.values[((size_t)set * job.k + cluster) * padded.width + axis] =
            axis < job.points.dims ? centre_at(&job, set, cluster)[axis] : 0;
}

static pk_status begin_tiles(pk_context *context, const pk_kmeans_job *job) {
    padded_centres padded = padded_centres_of(job);
    return launch(context, pad_centres, thread_per_item((int64_t)job->k * padded.width), *job, padded);
}

static pk_status assign_by_tiles(pk_context *context, const pk_kmeans_job *job) {
    tile_kernels kernels = kernels_for(job);
    gpu_tiles *tiles = tiles_of(job);
    int32_t capacity = PK_MIN(job->k, LONGEST_SHORTLIST);
    launch_shape per_group = {tiles->groups, TILE_THREADS, capacity * sizeof(int32_t)};
    PK_TRY(launch(context, kernels.filter, early({tiles->districts.count, DISTRICT_THREADS}), with_tiles(job)));
    return launch(context, kernels.assign[job->weights != NULL], early(per_group), with_tiles(job), capacity);
}

/* Centres move less and less, so the schedule is sorted again after rounds 1, 4, 16 and so on. It matters only if the
 * card cannot start all the groups at once. */
static bool schedule_is_due(const pk_context *context, const gpu_tiles *tiles) {
    int64_t due = 1;
    while (due < tiles->rounds) due *= 4;
    return due == tiles->rounds && tiles->groups > 2 * context->gpu.multiprocessors;
}

static pk_status move_after_tiles(pk_context *context, const pk_kmeans_job *job) {
    gpu_tiles *tiles = tiles_of(job);
    tiles->rounds++;
    if (schedule_is_due(context, tiles)) PK_TRY(pk_sort_gpu(context, &tiles->schedule, SCHEDULE_KEY_BITS));
    return launch_move(context, job, padded_centres_of(job));
}

static pk_status store_tile_labels(pk_context *context, const pk_kmeans_job *job) {
    label_route route = route_of_labels(*job);
    if (route == LABELS_DIRECT) return PK_OK;
    launch_shape eight_per_thread = thread_per_item(tiles_of(job)->count * (int64_t)WARP);
    return launch(context, route == LABELS_NARROW ? widen_labels : label_in_row_order, eight_per_thread,
                  with_tiles(job));
}

static const gpu_path TILES_PATH = {prepare_tiles, begin_tiles, assign_by_tiles, move_after_tiles, store_tile_labels};
