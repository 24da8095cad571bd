/* A queue in shared memory for each lane, where candidates wait until the whole warp merges a batch.
 *
 * Few of the points that a lane sees improve its list, and they are different ones for each lane. If a lane merged each
 * as it came, the other 31 would wait. A push is cheap, and a batch gives every lane work at once. */
#pragma once

#include "kdtree/search/warp/lane_walk.cuh"

/* A warp's queues are interleaved, as candidate[depth][lane], so lanes never conflict over a bank. The ends are raw
 * shared-memory addresses, which makes a push two instructions. Order does not matter, so batches leave from the top,
 * as from a stack. */
struct lane_queue {
    static constexpr uint32_t SLOT = WARP * sizeof(candidate); /* bytes from one of a lane's entries to the next */
    uint32_t bottom;
    uint32_t top; /* the first free slot */
};

PK_DEVICE candidate &slot_at(uint32_t address) { return *(candidate *)__cvta_shared_to_generic(address); }

/* Fills an empty queue with the next batch of the lane's home points, unfiltered, and adds their number to `seen`. A
 * whole batch is always loaded and written, to avoid branches; whatever lies beyond the home stays above the top. */
template <int BATCH, int DIMS>
PK_DEVICE void queue_home_points(const pk_spatial &tree, const warp_walk<DIMS> &walk, lane_queue &queue,
                                 uint32_t &seen) {
    const real *points = home_from(tree, walk, seen);
#pragma unroll(BATCH / 2)
    for (int j = 0; j < BATCH; j++)
        slot_at(queue.bottom + queue.SLOT * j) = candidate_for(walk.query, load_record<DIMS>(tree, points, j));
    uint32_t taken = min(BATCH, walk.home.count - seen);
    queue.top += queue.SLOT * taken;
    seen += taken;
}

/* How far the warp has got through the staged points. A full queue can interrupt it in the middle of a leaf. */
struct stage_cursor {
    int next, count;
};

/* Walks on, queueing the points within the lane's bound, until some lane's queue has no room for another group or the
 * walk ends. All lanes read the same staged point at once, which shared memory serves as one broadcast. */
template <int DEPTH, int DIMS>
PK_DEVICE void queue_walked_points(const pk_spatial &tree, warp_walk<DIMS> &walk, candidate worst, lane_queue &queue,
                                   stage_cursor &cursor) {
    for (bool full = false; !full;) {
        if (cursor.next >= cursor.count) {
            cursor = {0, stage_next_leaf(tree, walk, worst)};
            if (cursor.count == 0) return;
        }
        /* A lane takes nothing from a leaf that it does not want: one in its home would give it the same points twice.
         * Only distances are compared here, so a tie is queued, and the merge settles it by row. */
        real limit = walk.wanted ? unpack(worst).distance2 : -1;
        PK_ROLLED
        do {
            candidate found[SCAN_GROUP];
            PK_UNROLL
            for (int j = 0; j < SCAN_GROUP; j++) found[j] = candidate_for(walk.query, walk.staged[cursor.next + j]);
            PK_UNROLL
            for (int j = 0; j < SCAN_GROUP; j++) {
                if (unpack(found[j]).distance2 <= limit) {
                    slot_at(queue.top) = found[j];
                    queue.top += queue.SLOT;
                }
            }
            cursor.next += SCAN_GROUP;
            full = any_lane(queue.top > queue.bottom + queue.SLOT * (DEPTH - SCAN_GROUP));
        } while (cursor.next < cursor.count && !full);
    }
}

/* Moves up to a batch into registers, and fills the rest with losers. The query's own row is struck out here, where few
 * points are left to test. */
template <int BATCH> PK_DEVICE void take_batch(lane_queue &queue, int32_t own_row, candidate (&batch)[BATCH]) {
    uint32_t bytes = min(queue.top - queue.bottom, queue.SLOT * BATCH);
    queue.top -= bytes;
    PK_UNROLL
    for (int j = 0; j < BATCH; j++)
        batch[j] = queue.SLOT * j < bytes ? slot_at(queue.top + queue.SLOT * j) : no_candidate();
    if (own_row < 0) return;
    PK_UNROLL
    for (int j = 0; j < BATCH; j++) batch[j] = unpack(batch[j]).row == own_row ? no_candidate() : batch[j];
}
