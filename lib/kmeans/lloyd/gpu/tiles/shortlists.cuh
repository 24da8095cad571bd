/* Listing the centres that may win a point in a box; see filter.h. A district's list is made from all the centres, and
 * a group's from its district's. A list that outgrows its room gives way to the one that it was made from. */
#pragma once

#include "kmeans/lloyd/filter.h"
#include "kmeans/lloyd/gpu/tiles/layout.cuh"

enum {
    DISTRICT_GROUPS = WARP, /* so that a warp finds its box */
    DISTRICT_THREADS = 512
};

/* Clusters, in no particular order. */
struct centre_list {
    const int32_t *clusters; /* NULL for all of them */
    int32_t length;

    __device__ int32_t operator[](int32_t i) const { return clusters ? clusters[i] : i; }
};

/* The nearest centre to the middle of a box that a lane has met. Any owner would be correct, and a near one rules out
 * the most, so the distance's leading bits are enough. */
struct owner_bid {
    uint32_t distance = ~0u;
    int32_t cluster = 0;

    template <int DIMS>
    __device__ void offer(const tile_box<DIMS> &box, const tile_centre<DIMS> &centre, int32_t number) {
        real distance2 = squared_distance_to_middle(box.low, box.high, centre.at, DIMS);
        uint32_t leading = (uint32_t)(bits_of(distance2) >> (8 * sizeof(real) - 32));
        if (leading < distance) *this = {leading, number};
    }

    __device__ owner_bid best_of_warp() const {
        uint32_t least = warp_min(distance);
        return {least, warp_max(distance == least ? cluster : 0)};
    }
};

template <int DIMS> struct box_owner {
    int32_t cluster;
    tile_centre<DIMS> centre;
    real margin;

    __device__ box_owner(const tile_centre<DIMS> *centres, int32_t chosen, const tile_box<DIMS> &box)
        : cluster(chosen), centre(centres[chosen]), margin(rounding_margin(box.low, box.high, centre.at, DIMS)) {}

    __device__ bool may_lose_to(const tile_centre<DIMS> &rival, const tile_box<DIMS> &box) const {
        return may_win(box.low, box.high, rival.at, centre.at, margin, DIMS);
    }
};

/* In shared memory. One thread calls clear(), and a barrier follows, before it is used. */
struct block_filter {
    unsigned long long bid; /* the distance above the cluster */
    int32_t length;

    __device__ void clear() { *this = {~0ull, 0}; }
};

/* The block filters the candidates into `room`, as far as its capacity goes. Returns how many survive. */
template <int DIMS>
PK_DEVICE int32_t filter_in_block(const tile_centre<DIMS> *centres, centre_list candidates, const tile_box<DIMS> &box,
                                  block_filter &filter, int32_t *room, int32_t capacity) {
    owner_bid bid;
#pragma unroll 4
    for (int32_t i = threadIdx.x; i < candidates.length; i += blockDim.x)
        bid.offer(box, centres[candidates[i]], candidates[i]);
    bid = bid.best_of_warp();
    if (lane_index() == 0) atomicMin(&filter.bid, (unsigned long long)bid.distance << 32 | bid.cluster);
    __syncthreads();
    box_owner<DIMS> owner(centres, (int32_t)filter.bid, box);
#pragma unroll 2
    for (int32_t i = threadIdx.x; i < candidates.length; i += blockDim.x) {
        int32_t cluster = candidates[i];
        tile_centre<DIMS> rival = centres[cluster];
        if (!owner.may_lose_to(rival, box)) continue;
        int32_t place = atomicAdd(&filter.length, 1);
        if (place < capacity) room[place] = cluster;
    }
    __syncthreads();
    return filter.length;
}

/* A block lists one district's centres. With many centres, this saves each group from looking at all of them. */
template <int DIMS> static __global__ void __launch_bounds__(DISTRICT_THREADS) filter_districts(tiled_job job) {
    __shared__ block_filter filter;
    const gpu_districts &districts = job.tiles.districts;
    int32_t group = min((int32_t)blockIdx.x * DISTRICT_GROUPS + lane_index(), job.tiles.groups - 1);
    tile_box<DIMS> box = warp_box(group_boxes<DIMS>(job)[group]);
    if (threadIdx.x == 0) filter.clear();
    __syncthreads();
    take_turn_in_chain();
    if (has_ended(job)) return;
    int32_t *room = districts.lists + (size_t)blockIdx.x * districts.capacity;
    int32_t length = filter_in_block(centres_of_set<DIMS>(job, state_of(job)->lloyd.current), {NULL, job.k}, box,
                                     filter, room, districts.capacity);
    if (threadIdx.x == 0) districts.lengths[blockIdx.x] = length;
}

PK_DEVICE centre_list candidates_of_group(const tiled_job &job, int32_t group) {
    const gpu_districts &districts = job.tiles.districts;
    int32_t district = group / DISTRICT_GROUPS;
    if (districts.count == 0 || districts.lengths[district] > districts.capacity) return {NULL, job.k};
    return {districts.lists + (size_t)district * districts.capacity, districts.lengths[district]};
}
