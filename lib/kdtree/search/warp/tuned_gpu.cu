/* The GPU's tuned path: which of its methods a search takes. */
#include "core/launch.cuh"
#include "kdtree/search/kernels.h"
#include "kdtree/search/warp/methods.cuh"

/* A thread works out what the walk needs to know of one axis's period. */
static __global__ void make_rings(const real *period, int axes, ring *rings) {
    if (thread_index() < axes) rings[thread_index()] = ring_of(period[thread_index()]);
}

static pk_status start_job(pk_context *context, const pk_search *search, walk_job *job) {
    *job = {*search, NULL};
    if (!search->period) return PK_OK;
    int axes = search->spatial.width - 1;
    ring *rings = PK_SCRATCH(context, ring, axes);
    PK_TRY(context->status);
    job->rings = rings;
    return launch(context, make_rings, thread_per_item(axes), (const real *)search->period, axes, rings);
}

/* Lanes search open space, which is of use to a periodic search only if all lies in about one period. */
static bool suits_lanes(const pk_search &search) {
    const pk_spatial &tree = search.spatial;
    if (search.period && !search.is_within_box) return false;
    return tree.leaf <= TUNED_LEAF && lanes_hold(tree.dims, search.k);
}

static pk_status find_nearest(pk_context *context, const walk_job &job) {
    const pk_search *search = &job.search;
    if (!suits_lanes(*search)) return PK_TYPED(pk_list_by_warps)(context, job, {});
    if (!search->period) return PK_TYPED(pk_lane_nearest)(context, search, NULL);
    real *unsettled = PK_SCRATCH(context, real, search->queries.count);
    PK_TRY(context->status);
    PK_TRY(PK_TYPED(pk_lane_nearest)(context, search, unsettled));
    return PK_TYPED(pk_list_by_warps)(context, job, {false, unsettled});
}

static pk_status list_within(pk_context *context, const walk_job &job) {
    bool by_packets = job.search.spatial.dims <= MOST_PACKET_DIMS;
    if (by_packets) PK_TRY(PK_TYPED(pk_gather_by_packets)(context, job));
    return PK_TYPED(pk_list_by_warps)(context, job, {by_packets, NULL});
}

pk_status PK_TYPED(pk_warp_search)(pk_context *context, const pk_search *search) {
    walk_job job;
    PK_TRY(start_job(context, search, &job));
    switch (search->goal) {
    case COUNT_WITHIN: return PK_TYPED(pk_count_by_packets)(context, job);
    case SUM_WITHIN: return PK_TYPED(pk_sum_by_packets)(context, job);
    case BIN_PAIRS: return PK_TYPED(pk_bin_by_packets)(context, job);
    case LINK_FRIENDS: return PK_TYPED(pk_link_by_packets)(context, job);
    default: return search->starts ? list_within(context, job) : find_nearest(context, job);
    }
}
