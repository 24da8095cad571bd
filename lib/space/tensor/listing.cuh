/* The screen's use of the tile product: taking a strip of work, and listing the scores that are not negative. */
#pragma once

#include "space/tensor/scores.cuh"

enum { BAND_ENTRIES = BAND_SLABS * WARP }; /* the most that a band and a tile add to the list */

/* One thread calls this for its block. A strip without tiles means that the block is to stop. */
PK_DEVICE tile_strip take_strip(const tile_screen &screen) {
    if (*(volatile uint32_t *)&screen.progress->listed > screen.nearly_full) return {};
    unsigned long long strip = atomicAdd(&screen.progress->next_strip, 1);
    return strip < screen.strip_count ? screen.strips[strip] : tile_strip{};
}

/* A bit for each score that is not negative. A funnel shift moves a sign in with one instruction. */
PK_DEVICE unsigned long long surviving_bits(const slab_scores &scores) {
    unsigned low = 0;
    unsigned high = 0;
    PK_UNROLL
    for (int i = 31; i >= 0; i--) {
        low = __funnelshift_l(scores[i], low, 1);
        high = __funnelshift_l(scores[32 + i], high, 1);
    }
    return ~((unsigned long long)high << 32 | low);
}

/* A warp gathers its entries in shared memory, so that it seldom waits for an atomic to find them a place. */
struct survivor_reader {
    const tile_screen &screen;
    survivors *entries; /* room for one a lane */
    int count = 0;

    __device__ survivor_reader(const tile_screen &work, int slab) : screen(work) {
        __shared__ survivors gathered[BAND_SLABS][WARP];
        entries = gathered[slab];
    }

    __device__ void hand_in() {
        uint32_t first = lane_index() == 0 ? atomicAdd(&screen.progress->listed, count) : 0;
        first = from_lane(first, 0);
        __syncwarp();
        if (lane_index() < count) screen.list[first + lane_index()] = entries[lane_index()];
        __syncwarp();
        count = 0;
    }

    /* Usually all scores are negative, which an AND shows at half an instruction a score. */
    __device__ void read(const slab_scores &scores, score_place place) {
        int signs[2] = {-1, -1}; /* two chains, so that neither waits for the other */
        PK_UNROLL
        for (int i = 0; i < LANE_SCORES; i++) signs[i / 32] &= scores[i];
        if (!any_lane((signs[0] & signs[1]) >= 0)) return;

        unsigned long long bits = surviving_bits(scores) & screen.wanted;
        unsigned lanes = __ballot_sync(ALL_LANES, bits != 0);
        if (count + __popc(lanes) > WARP) hand_in();
        if (bits) entries[count + lanes_before(lanes)] = {place.lane_query(), place.lane_point(), bits};
        count += __popc(lanes);
    }

    __device__ void finish() { hand_in(); }
};
