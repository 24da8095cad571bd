/* What both forms of the tile product share: taking a strip of work, and listing the scores that are not negative. */
#pragma once

#include "space/tensor/tiles.cuh"

enum {
    SLAB_ROWS = 16, /* queries that a warp multiplies at once */
    LANE_SCORES = SLAB_ROWS * TILE_ROWS / WARP,
    BAND_ENTRIES = BAND_ROWS / SLAB_ROWS * WARP, /* the most that a band and a tile add to the list */
    MOST_TILES_BEHIND = 8 /* whose survivors a block may have yet to list when it takes another strip */
};

/* The bits of float32 numbers. Only their signs are read. */
typedef int slab_scores[LANE_SCORES];

/* One thread calls this for its block. A strip without tiles means that the block is to stop. */
PK_DEVICE tile_strip take_strip(const tile_screen &screen) {
    if (*(volatile uint32_t *)&screen.progress->listed > screen.nearly_full) return {};
    unsigned long long strip = atomicAdd(&screen.progress->next_strip, 1);
    return strip < screen.strip_count ? screen.strips[strip] : tile_strip{};
}

/* A warp gathers its entries in shared memory, so that it seldom waits for an atomic to find them a place. */
struct gathered_survivors {
    survivors *entries; /* room for one a lane */
    int count;
};

PK_DEVICE void hand_in(const tile_screen &screen, gathered_survivors &gathered) {
    uint32_t first = lane_index() == 0 ? atomicAdd(&screen.progress->listed, gathered.count) : 0;
    first = from_lane(first, 0);
    __syncwarp();
    if (lane_index() < gathered.count) screen.list[first + lane_index()] = gathered.entries[lane_index()];
    __syncwarp();
    gathered.count = 0;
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

/* The whole warp calls this. Usually all scores are negative, which an AND shows at half an instruction a score. */
PK_DEVICE void note_survivors(const tile_screen &screen, const slab_scores &scores, uint32_t first_query, int32_t tile,
                              gathered_survivors &gathered) {
    int signs[2] = {-1, -1}; /* two chains, so that neither waits for the other */
    PK_UNROLL
    for (int i = 0; i < LANE_SCORES; i++) signs[i / 32] &= scores[i];
    if (!any_lane((signs[0] & signs[1]) >= 0)) return;

    unsigned long long bits = surviving_bits(scores) & screen.wanted;
    unsigned lanes = __ballot_sync(ALL_LANES, bits != 0);
    if (gathered.count + __popc(lanes) > WARP) hand_in(screen, gathered);
    int lane = lane_index();
    int place = gathered.count + __popc(lanes & ((1u << lane) - 1));
    if (bits) gathered.entries[place] = {first_query + lane / 4, (uint32_t)tile * TILE_ROWS + lane % 4 * 2, bits};
    gathered.count += __popc(lanes);
}
