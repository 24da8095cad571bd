/* Decides, on a GPU, which items of a level begin a group. It gives what begins_group() in spatial.h gives. */
#pragma once

#include "kdtree/spatial.cuh"

/* A thread decides whether one item begins a group. It needs only the depths of a few items around it, so a level is
 * cut in one pass, with no walk down from the root. */
static __global__ void flag_groups(pk_grouping grouping, uint8_t *flags) {
    int64_t i = thread_index();
    if (i < grouping.items) flags[i] = begins_group(&grouping, (int32_t)i);
}

/* ---- The largest cells, for the usual capacities ---- */

enum { FLAG_TILE = 4 * BLOCK, FLAG_HALO = TUNED_LEAF, FLAGGED_PER_BLOCK = FLAG_TILE - 2 * FLAG_HALO };

/* Replaces each value by its combination with the `width` - 1 that follow. Each pass doubles the span. The last few
 * values of the tile lack some of theirs, and are never used. */
template <class Combine>
PK_DEVICE void combine_windows(int (*tiles)[FLAG_TILE], int &current, int width, Combine combine) {
    for (int span = 1; span < width; span *= 2) {
        int step = min(span, width - span);
        for (int i = threadIdx.x; i < FLAG_TILE; i += BLOCK)
            tiles[!current][i] = combine(tiles[current][i], tiles[current][min(i + step, FLAG_TILE - 1)]);
        current = !current;
        __syncthreads();
    }
}

/* An item begins a group if its split is the shallowest in some window of `capacity` splits, since the cell that it
 * splits is then too large. A block takes a tile of items. It finds the least depth in every window, and then the
 * greatest of those among the windows around each item. A thread takes a few places in each pass.
 *
 * With a thread for each item, most would stop after a step or two, and wait for the one in their warp that takes 64.
 */
static __global__ void flag_largest_cells(pk_grouping grouping, uint8_t *flags) {
    __shared__ int tiles[2][FLAG_TILE];
    int current = 0;
    int64_t first = (int64_t)blockIdx.x * FLAGGED_PER_BLOCK - FLAG_HALO;
    for (int i = threadIdx.x; i < FLAG_TILE; i += BLOCK) {
        bool is_split = first + i > 0 && first + i < grouping.items;
        tiles[0][i] = is_split ? grouping.depths[first + i] : -1;
    }
    __syncthreads();
    combine_windows(tiles, current, grouping.capacity, [](int a, int b) { return min(a, b); });
    combine_windows(tiles, current, grouping.capacity, [](int a, int b) { return max(a, b); });
    for (int i = FLAG_HALO + threadIdx.x; i < FLAG_TILE - FLAG_HALO && first + i < grouping.items; i += BLOCK) {
        int greatest = tiles[current][i - (grouping.capacity - 1)];
        flags[first + i] = first + i == 0 || greatest == grouping.depths[first + i];
    }
}

static pk_status flag_group_starts(pk_context *context, const pk_grouping *grouping, uint8_t *flags) {
    if (grouping->rule != LARGEST_CELLS || grouping->capacity > FLAG_HALO)
        return launch(context, flag_groups, thread_per_item(grouping->items), *grouping, flags);
    return launch(context, flag_largest_cells, {divide_up(grouping->items, FLAGGED_PER_BLOCK), BLOCK}, *grouping,
                  flags);
}
