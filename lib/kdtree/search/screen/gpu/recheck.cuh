/* Takes the exact distances of the pairs that survived the screen, which alone decide the answers. */
#pragma once

#include <cuda/atomic>

#include "kdtree/search/screen/cells.h"
#include "kdtree/search/screen/gpu/pools.cuh"
#include "space/pairs.cuh"
#include "space/tensor/tiles.cuh"

enum { RECHECK_WARPS = 4, RECHECK_BLOCKS_PER_SCREEN_BLOCK = 16 };

struct recheck_progress {
    screen_progress screen;
    int64_t rechecked;  /* pairs in all */
    uint32_t postponed; /* some pairs are still on the list, because their queries' pools were full */
};

/* A sum's window of digits may slide, which no atomic can do. So threads add to it one at a time, under a lock. */
struct shared_tally {
    distance_tally tally;
    int is_locked;
};

struct recheck_job {
    pk_search search;
    query_pools pools;
    shared_tally *tallies;
    pk_points points;
    const pk_cell_slot *slots;
    const int32_t *copy_rows;
    const int32_t *visitors; /* the query in each slot of the bands, or -1 */
    survivors *list;
    recheck_progress *progress;
};

/* ---- The goals ---- */

/* A thread starts one query. The count of one that is among the points starts at -1, because it will find itself. */
static __global__ void start_answers(recheck_job job) {
    int64_t query = thread_index();
    if (query >= job.search.queries.count) return;
    start_pool(job.search, job.pools, query);
    if (job.search.goal == COUNT_WITHIN) write_count(&job.search, query, 0);
    if (job.search.goal == SUM_WITHIN) job.tallies[query] = {empty_tally(), 0};
}

/* A thread writes one query's sum. */
static __global__ void finish_sums(recheck_job job) {
    int64_t query = thread_index();
    if (query < job.search.queries.count) write_tally(&job.search, query, &job.tallies[query].tally);
}

/* Spinning is safe from Volta on, where a lane that holds the lock goes on while others of its warp wait. */
PK_DEVICE void add_under_lock(shared_tally *shared, const distance_tally &part) {
    cuda::atomic_ref<int, cuda::thread_scope_device> is_locked(shared->is_locked);
    for (bool is_added = false; !is_added;) {
        if (is_locked.exchange(1, cuda::memory_order_acquire)) continue;
        distance_tally tally = shared->tally;
        merge_sums(&tally.sum, part.sum);
        tally.count += part.count;
        tally.farthest = real_max(tally.farthest, part.farthest);
        shared->tally = tally;
        is_locked.store(0, cuda::memory_order_release);
        is_added = true;
    }
}

/* Lanes that come here together with the same query pool their terms, and the first of them takes the lock. Otherwise a
 * few queries with a wide radius would have every thread of the card fight for a few locks, once for each point. */
PK_DEVICE void add_to_query(const recheck_job &job, int32_t query, real distance2, int32_t copies) {
    unsigned fellows = __match_any_sync(__activemask(), query);
    distance_tally part = empty_tally();
    for (unsigned left = fellows; left; left &= left - 1) {
        real their_distance2 = __shfl_sync(fellows, distance2, __ffs(left) - 1);
        int32_t their_copies = __shfl_sync(fellows, copies, __ffs(left) - 1);
        tally_distance(&part, job.search.squares, their_distance2, their_copies);
    }
    if (lanes_before(fellows) == 0) add_under_lock(&job.tallies[query], part);
}

/* The query is a record, whose tag comes before its coordinates. A pair is linked by its later row, and each copy of a
 * point finds the first. */
PK_DEVICE void link_to_query(const pk_search &search, int32_t query, int32_t row) {
    int32_t own_row = tag_of(point_at(&search.queries, query) - 1);
    if (row < own_row) link_rows(search.rows, own_row, row);
}

/* Does with a point what the goal asks. False means that it must be offered again. */
PK_DEVICE bool settle(const recheck_job &job, int32_t query, pk_cell_slot slot, real distance2) {
    const pk_search &search = job.search;
    if (search.goal == FIND_NEAREST)
        return offer_copies(search, job.pools, query, {distance2, slot.row}, job.copy_rows + slot.first_copy,
                            slot.copies);
    if (distance2 > (real)search.bound) return true;
    if (search.goal == COUNT_WITHIN) atomicAdd(&search.rows[query], slot.copies);
    if (search.goal == SUM_WITHIN) add_to_query(job, query, distance2, slot.copies);
    if (search.goal == LINK_FRIENDS) link_to_query(search, query, slot.row);
    return true;
}

/* ---- Dealing out the pairs ---- */

PK_DEVICE int sum_through_lane(int value) {
    PK_UNROLL
    for (int step = 1; step < WARP; step *= 2) {
        int earlier = __shfl_up_sync(ALL_LANES, value, step);
        if (lane_index() >= step) value += earlier;
    }
    return value;
}

/* The first lane whose running total exceeds n. */
PK_DEVICE int lane_that_has(int n, int running_total) {
    int lane = 0;
    PK_UNROLL
    for (int step = WARP / 2; step > 0; step /= 2)
        if (from_lane(running_total, lane + step - 1) <= n) lane += step;
    return lane;
}

/* The set bit that has n set bits above it, by binary search. */
PK_DEVICE int bit_from_top(unsigned long long bits, int n) {
    int bit = 0;
    PK_UNROLL
    for (int step = 32; step > 0; step /= 2)
        if (__popcll(bits >> (bit + step)) > n) bit += step;
    return bit;
}

/* An entry has from 1 to 64 pairs. So the warp numbers the pairs of its 32 entries, and deals them out a lane each.
 * Spare lanes repeat the last pair. An entry is left with the bits of the pairs that were postponed. Returns how many
 * pairs there were. */
PK_DEVICE int recheck_entries(const recheck_job &job, survivors *entries, int count) {
    survivors own = lane_index() < count ? entries[lane_index()] : survivors{};
    if (own.bits) entries[lane_index()].bits = 0;
    int running_total = sum_through_lane(__popcll(own.bits));
    int pairs = from_lane(running_total, WARP - 1);
    for (int turn = lane_index(); turn - lane_index() < pairs; turn += WARP) {
        int pair = min(turn, pairs - 1);
        int owner = lane_that_has(pair, running_total);
        int bit = bit_from_top(from_lane(own.bits, owner), from_lane(running_total, owner) - 1 - pair);
        int32_t query = job.visitors[query_slot_of(from_lane(own.query_slot, owner), bit)];
        pk_cell_slot slot = job.slots[point_slot_of(from_lane(own.point_slot, owner), bit)];
        real distance2 = warp_distances<RECHECK_WARPS>(point_at(&job.search.queries, max(query, 0)),
                                                       point_at(&job.points, max(slot.place, 0)), job.points.dims);
        if (turn >= pairs || query < 0 || slot.place < 0 || settle(job, query, slot, distance2)) continue;
        atomicOr(&entries[owner].bits, 1ull << bit);
        job.progress->postponed = 1;
    }
    return pairs;
}

/* Warps take the list up to 32 entries at a time, or fewer if that is needed to give each warp some. Its length is
 * known only on the device. */
static __global__ void __launch_bounds__(RECHECK_WARPS *WARP) recheck_survivors(recheck_job job) {
    int64_t listed = job.progress->screen.listed;
    int64_t warps = (int64_t)gridDim.x * RECHECK_WARPS;
    int64_t each = PK_MIN(WARP, listed / warps + 1);
    int64_t pairs = 0;
    for (int64_t first = thread_index() / WARP * each; first < listed; first += warps * each)
        pairs += recheck_entries(job, job.list + first, (int)PK_MIN(each, listed - first));
    if (lane_index() == 0 && pairs > 0) atomic_add(&job.progress->rechecked, pairs);
}

static pk_status recheck(pk_context *context, const recheck_job &job, const tile_screen &screen) {
    launch_shape shape = {screen.blocks * RECHECK_BLOCKS_PER_SCREEN_BLOCK, RECHECK_WARPS * WARP};
    return launch(context, recheck_survivors, shape, job);
}
