/* Assigning tiled points. A block filters the centres against its group's box, and a warp the survivors against a
 * tile's (see filter.h). The tile's sum goes to its owner; its points are read only if a rival survives, and those that
 * one wins are moved over. */
#pragma once

#include "kmeans/lloyd/gpu/tiles/labels.cuh"
#include "kmeans/lloyd/gpu/tiles/shortlists.cuh"
#include "kmeans/lloyd/gpu/tiles/tile_sums.cuh"

/* What a warp knows about its group. */
template <int DIMS> struct group_view {
    const tiled_job &job;
    const tile_centre<DIMS> *centres;
    centre_list shortlist;
    int64_t *sums; /* the copy that it adds to */
    /* A lane's share of the shortlist's first 32 centres, which stay in registers for all of the warp's tiles. */
    int32_t held_cluster;
    tile_centre<DIMS> held_centre;
};

/* ---- Labelling a tile ---- */

template <int DIMS> PK_DEVICE box_owner<DIMS> owner_of_tile(const group_view<DIMS> &group, const tile_box<DIMS> &box) {
    owner_bid bid;
    bid.offer(box, group.held_centre, group.held_cluster);
    PK_ROLLED
    for (int32_t i = lane_index() + WARP; i < group.shortlist.length; i += WARP)
        bid.offer(box, group.centres[group.shortlist[i]], group.shortlist[i]);
    return {group.centres, bid.best_of_warp().cluster, box};
}

/* What a lane knows about its eight points. */
template <int DIMS> struct tile_labels {
    bool loaded; /* if not, they all belong to the owner, and only `label` is set */
    lane_points<DIMS> points;
    real weights[PER_LANE];
    int32_t label[PER_LANE];
    real least[PER_LANE];
};

/* Every lane tries the centre that one of them holds on its own points. */
template <int DIMS>
PK_DEVICE void try_rival(int lane, int32_t own_cluster, const tile_centre<DIMS> &own_centre,
                         tile_labels<DIMS> &result) {
    int32_t cluster = from_lane(own_cluster, lane);
    tile_centre<DIMS> centre;
    PK_UNROLL
    for (int axis = 0; axis < DIMS; axis++) centre.at[axis] = from_lane(own_centre.at[axis], lane);
    real distances2[PER_LANE];
    bool contends = false;
    PK_UNROLL
    for (int j = 0; j < PER_LANE; j++) {
        distances2[j] = distance_to(result.points, j, centre);
        contends |= distances2[j] <= result.least[j];
    }
    if (!any_lane(contends)) return;
    PK_UNROLL
    for (int j = 0; j < PER_LANE; j++) {
        if (is_nearer(distances2[j], cluster, result.least[j], result.label[j])) {
            result.least[j] = distances2[j];
            result.label[j] = cluster;
        }
    }
}

/* The largest squared distance of any of the tile's points from its centre so far. */
template <int DIMS> PK_DEVICE real reach2_of(const tile_labels<DIMS> &result) {
    real most = 0;
    PK_UNROLL
    for (int j = 0; j < PER_LANE; j++) most = result.least[j] > most ? result.least[j] : most; /* passes over padding */
    return real_from(warp_max(bits_of(most)));
}

/* Each lane tests one listed centre against the tile's box. Each rival that survives is then passed to the whole warp.
 */
template <int DIMS, bool WEIGHTED>
PK_DEVICE void label_tile(const group_view<DIMS> &group, int32_t tile, const tile_box<DIMS> &box,
                          const box_owner<DIMS> &owner, bool measuring, tile_labels<DIMS> &result) {
    int32_t listed = group.shortlist.length;
    result.loaded = false;
    PK_UNROLL
    for (int j = 0; j < PER_LANE; j++) result.label[j] = owner.cluster;
    PK_ROLLED
    for (int32_t base = 0; base < listed; base += WARP) {
        int32_t own = base ? group.shortlist[min(base + lane_index(), listed - 1)] : group.held_cluster;
        tile_centre<DIMS> own_centre = base ? group.centres[own] : group.held_centre;
        bool rival = owner.may_lose_to(own_centre, box) && base + lane_index() < listed && own != owner.cluster;
        /* A long list lets many rivals through, and those tried so far then rule out all that lie far from the box. */
        if (result.loaded && any_lane(rival))
            rival &= squared_distance_to_box(own_centre.at, box.low, box.high, DIMS) <= reach2_of(result);
        unsigned rivals = __ballot_sync(ALL_LANES, rival);
        if ((rivals || measuring) && !result.loaded) {
            result.points = load_tile<DIMS>(group.job, tile);
            if (WEIGHTED) load_column(group.job.tiles.weights[tile], false, result.weights);
            result.loaded = true;
            PK_UNROLL
            for (int j = 0; j < PER_LANE; j++) result.least[j] = distance_to(result.points, j, owner.centre);
        }
        /* Each turn takes the lowest bit that is set. */
        for (; rivals; rivals &= rivals - 1) try_rival(__ffs(rivals) - 1, own, own_centre, result);
    }
}

/* Adds the tile's error to the block's, and stores its labels. */
template <int DIMS, bool WEIGHTED>
PK_DEVICE void measure_tile(const tiled_job &job, int32_t tile, tile_labels<DIMS> &result, int64_t *error) {
    scatter_labels(job, tile, result.label);
    PK_UNROLL
    for (int j = 0; j < PER_LANE; j++) {
        if (WEIGHTED) result.least[j] *= result.weights[j];
        if (sorted_place(tile, j) >= job.points.count) result.least[j] = 0;
    }
    warp_add_distances(error, result.least);
}

/* ---- Summing a tile ---- */

/* One turn for each rival that won points; the owner gets the rest of the tile's sum. */
template <int DIMS, bool WEIGHTED>
PK_DEVICE void share_out_sum(const group_view<DIMS> &group, int32_t owner, unsigned short_axes,
                             warp_words<DIMS, WEIGHTED> rest, tile_labels<DIMS> &result) {
    size_t words = rest.count(group.job);
    while (result.loaded) {
        int32_t winner = -1;
        PK_UNROLL
        for (int j = 0; j < PER_LANE; j++) winner = result.label[j] != owner ? result.label[j] : winner;
        winner = warp_max(winner);
        if (winner < 0) break;
        bool member[PER_LANE];
        PK_UNROLL
        for (int j = 0; j < PER_LANE; j++) {
            member[j] = result.label[j] == winner;
            result.label[j] = member[j] ? owner : result.label[j];
        }
        auto won = sum_members<DIMS, WEIGHTED>(group.job, result.points, result.weights, member, short_axes);
        won.add_to(group.sums + winner * words);
        rest.subtract(won);
    }
    rest.add_to(group.sums + owner * words);
}

/* ---- The kernel ---- */

enum { SCHEDULE_KEY_BITS = 6 };

/* Sorts long shortlists first, in steps of half an octave. */
PK_DEVICE uint32_t schedule_key(int64_t listed) { return __clzll(listed * listed) << (32 - SCHEDULE_KEY_BITS); }

/* Tiles differ in cost, so a warp takes the group's next one when it is free. */
PK_DEVICE int take_tile(int *taken) { return from_lane(lane_index() == 0 ? atomicAdd(taken, 1) : 0, 0); }

/* As many blocks as leave a thread the registers for its points. */
constexpr int tile_blocks(int dims, bool weighted) {
    int columns = (dims + weighted) * (int)(sizeof(real) / sizeof(float));
    return resident_blocks(columns <= 3 ? 6 : columns <= 4 ? 5 : columns <= 5 ? 4 : columns <= 8 ? 3 : 2, TILE_THREADS);
}

/* A block takes a group, a warp a tile at a time, and a thread eight of its points. The block's filter leaves a handful
 * of centres, so a warp can test them all at once, one to a lane. Away from the borders between clusters only one is
 * left, and then a tile costs no more than adding its sum. `capacity` is that of the shortlist in shared memory. */
template <int DIMS, bool WEIGHTED>
static __global__ void __launch_bounds__(TILE_THREADS, tile_blocks(DIMS, WEIGHTED))
    assign_tiles(const __grid_constant__ tiled_job job, int32_t capacity) {
    using tile_words = warp_words<DIMS, WEIGHTED>;
    extern __shared__ int32_t room[];
    __shared__ tile_box<DIMS> boxes[GROUP_TILES];
    __shared__ int32_t tile_sums[GROUP_TILES * tile_words::MOST];
    __shared__ int64_t error[DISTANCE_LIMBS];
    __shared__ block_filter filter;
    __shared__ int tiles_taken;

    /* Nothing here depends on the centres, so it overlaps with the kernel that moves them. */
    int32_t index = job.tiles.schedule.rows[blockIdx.x];
    int32_t first = index * job.tiles.group_tiles;
    int tiles = min(job.tiles.group_tiles, job.tiles.count - first);
    int words = tile_words::count(job);
    tile_box<DIMS> group_box = group_boxes<DIMS>(job)[index];
    if (threadIdx.x < tiles) boxes[threadIdx.x] = tile_boxes<DIMS>(job)[first + threadIdx.x];
    for (int i = threadIdx.x; i < tiles * words; i += TILE_THREADS)
        tile_sums[i] = job.tiles.sums[(size_t)first * words + i];
    if (threadIdx.x == 0) filter.clear();
    if (threadIdx.x == 0) tiles_taken = TILE_WARPS;
    clear_limbs(error);
    __syncthreads();
    take_turn_in_chain(); /* from here on, the centres are this round's */

    const pk_lloyd &lloyd = state_of(job)->lloyd;
    bool measuring = lloyd.measuring;
    group_view<DIMS> group = {job, centres_of_set<DIMS>(job, lloyd.current), candidates_of_group(job, index),
                              sums_at(&job, blockIdx.x % job.copies, 0)};
    if (lloyd.outcome != LLOYD_RUNNING) return;
    int32_t listed = filter_in_block(group.centres, group.shortlist, group_box, filter, room, capacity);
    if (listed <= capacity) group.shortlist = {room, listed};
    if (threadIdx.x == 0) ((uint32_t *)job.tiles.schedule.keys)[blockIdx.x] = schedule_key(listed);

    /* One centre owns the whole group. */
    if (listed == 1 && !measuring) {
        int64_t total = 0;
        for (int t = 0; t < tiles && threadIdx.x < words; t++) total += tile_sums[t * words + threadIdx.x];
        if (total) atomic_add(group.sums + (size_t)room[0] * words + threadIdx.x, total);
        return;
    }

    group.held_cluster = group.shortlist[min(lane_index(), group.shortlist.length - 1)];
    group.held_centre = group.centres[group.held_cluster];
    for (int t = warp_index(); t < tiles; t = take_tile(&tiles_taken)) {
        tile_box<DIMS> box = boxes[t];
        box_owner<DIMS> owner = owner_of_tile(group, box);
        tile_labels<DIMS> result;
        label_tile<DIMS, WEIGHTED>(group, first + t, box, owner, measuring, result);
        if (measuring) measure_tile<DIMS, WEIGHTED>(job, first + t, result, error);
        share_out_sum(group, owner.cluster, axes_of_two_limbs(job, boxes[t]),
                      tile_words::load(job, tile_sums + t * words), result);
    }
    if (measuring) hand_in_limbs(error, state_of(job)->totals.error);
}
