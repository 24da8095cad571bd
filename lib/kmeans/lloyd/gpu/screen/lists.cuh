/* Listing the work of each pass, on the device. A block takes a stretch of points, and gathers those that the pass
 * needs into bands of their own. A thread has eight of the stretch's slots, and a bit for each in its masks. */
#pragma once

#include "kmeans/lloyd/gpu/screen/bounds.cuh"

enum {
    GATHER_COST = 4,   /* of a band, in the tiles of centres that it could meet instead */
    ROUNDS_BOUGHT = 4, /* a lead that would outlast so many rounds is worth meeting all the centres for */
    MOST_BAND_STRIPS = 8
};

PK_DEVICE int place_in_stretch(int j) { return j * STRETCH_THREADS + threadIdx.x; }
PK_DEVICE int64_t own_slot(stretch own, int j) { return (int64_t)own.first_band * BAND_ROWS + place_in_stretch(j); }

/* Some of a stretch's slots. */
struct slot_choice {
    unsigned mask;
    int32_t before; /* how many of them other threads put before this one's */
    int32_t bands;  /* that they fill */
};

/* The whole block calls this and the next two functions. */
PK_DEVICE slot_choice count_slots(unsigned mask) {
    __shared__ int32_t total;
    __syncthreads();
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    int32_t before = mask ? atomicAdd(&total, __popc(mask)) : 0;
    __syncthreads();
    return {mask, before, (int32_t)divide_up(total, BAND_ROWS)};
}

/* Has some bands meet the first `tiles` of their origin's centres, each in up to `parts` strips. */
PK_DEVICE void add_strips(const screened_job &job, pass_counts *counts, int32_t origin, int32_t first_band,
                          int32_t bands, int32_t tiles, int parts) {
    if (threadIdx.x >= bands) return;
    int32_t length = (int32_t)divide_up(tiles, parts);
    tile_strip *strip = job.screen.strips + atomicAdd(&counts->strips, (int32_t)divide_up(tiles, length));
    for (int32_t first = 0; first < tiles; first += length)
        *strip++ = {first_band + (int32_t)threadIdx.x, origin * tiles_of_centres(job.k) + first,
                    min(length, tiles - first)};
}

/* Puts the slots in new bands, and adds strips for those. Returns the place of the thread's first among the gathered.
 */
PK_DEVICE int32_t gather_slots(const screened_job &job, pass_counts *counts, stretch own, slot_choice choice,
                               int32_t tiles, int parts) {
    __shared__ int32_t reserved;
    if (choice.bands == 0) return 0;
    if (threadIdx.x == 0) reserved = atomicAdd(&counts->bands, choice.bands);
    __syncthreads();
    int32_t first_band = reserved;
    int32_t *gathered = job.screen.gathered + (size_t)first_band * BAND_ROWS;
    if (threadIdx.x < BAND_ROWS) gathered[(choice.bands - 1) * BAND_ROWS + threadIdx.x] = -1;
    if (threadIdx.x < choice.bands) job.screen.band_origins[job.screen.bands + first_band + threadIdx.x] = own.origin;
    __syncthreads();
    int32_t place = choice.before;
    for (unsigned mask = choice.mask; mask; mask &= mask - 1)
        gathered[place++] = (int32_t)own_slot(own, __ffs(mask) - 1);
    add_strips(job, counts, own.origin, job.screen.bands + first_band, choice.bands, tiles, parts);
    return first_band * BAND_ROWS + choice.before;
}

/* Brings a point's standing up to date, and says which centres it must meet.
 *
 * As in Hamerly's method, its own centre may have moved away by its drift, and any other come nearer by the largest, so
 * both come off its lead. While some of that is left, its label cannot have changed. And while its own centre stands
 * still, only one that has moved can take it away. */
PK_DEVICE scoring scoring_needed(const screened_job &job, int64_t slot, real scale, bool few_moved) {
    const round_counts &counts = *job.screen.counts;
    int32_t label = job.labels[job.screen.rows[slot]];
    if (label < 0) return SCORED_WITH_ALL;
    if (counts.moved == 0) return NOT_SCORED;
    standing known = job.screen.standings[slot];
    real drift = job.screen.drifts[label];
    float largest = scaled_drift(real_from(counts.largest_drift), scale);
    known.lead = __fsub_rd(known.lead, scaled_drift(drift, scale) + largest); /* rounded down */
    if (drift > 0) known.floor = -INFINITY;
    job.screen.standings[slot] = known;
    if (known.lead > 0) return NOT_SCORED;
    bool moved_suffice = few_moved && known.floor > -INFINITY && known.fresh_lead < ROUNDS_BOUGHT * largest;
    return moved_suffice ? SCORED_WITH_MOVED : SCORED_WITH_ALL;
}

/* Lists the first pass. Where most of a stretch is unsure, all of it is scored, in the bands that it has already. */
static __global__ void __launch_bounds__(STRETCH_THREADS) list_unsure(const __grid_constant__ screened_job job) {
    wait_for_previous_kernel();
    if (has_ended(job)) return;
    stretch own = job.screen.stretches[blockIdx.x];
    pass_counts *counts = &job.screen.counts->first;
    real scale = job.screen.origins.scales[own.origin];
    int32_t all_tiles = tiles_of_centres(job.k);
    int32_t moved_tiles = tiles_of_centres(job.screen.counts->moved);
    unsigned all_mask = 0;
    unsigned moved_mask = 0;
    PK_UNROLL
    for (int j = 0; j < THREAD_SLOTS; j++) {
        if (place_in_stretch(j) >= own.count) continue;
        scoring needed = scoring_needed(job, own_slot(own, j), scale, moved_tiles < all_tiles);
        all_mask |= (needed == SCORED_WITH_ALL) << j;
        moved_mask |= (needed == SCORED_WITH_MOVED) << j;
    }
    slot_choice with_all = count_slots(all_mask);
    slot_choice with_moved = count_slots(moved_mask);

    int32_t bands = (int32_t)divide_up(own.count, BAND_ROWS);
    int64_t cost =
        (int64_t)with_all.bands * (GATHER_COST + all_tiles) + (int64_t)with_moved.bands * (GATHER_COST + moved_tiles);
    bool whole = cost >= (int64_t)bands * (all_tiles + 1);
    for (int j = 0; j < THREAD_SLOTS && place_in_stretch(j) < own.count; j++)
        job.screen.scorings[own_slot(own, j)] = whole || all_mask >> j & 1 ? SCORED_WITH_ALL
                                                : moved_mask >> j & 1      ? SCORED_WITH_MOVED
                                                                           : NOT_SCORED;
    if (whole) {
        add_strips(job, counts, own.origin, own.first_band, bands, all_tiles, 1);
        return;
    }
    gather_slots(job, counts, own, with_all, all_tiles, 1);
    gather_slots(job, counts, own, with_moved, moved_tiles, 1);
}

/* Takes what the first pass found for a point. Returns whether its label is proved. */
PK_DEVICE bool is_decided(const screened_job &job, int64_t slot, real scale) {
    scoring scored = job.screen.scorings[slot];
    if (scored == NOT_SCORED) return true;
    leaders top = job.screen.found[slot];
    rounded_centre best = job.screen.rounded_centres[top.centre];
    int32_t row = job.screen.rows[slot];
    if (scored == SCORED_WITH_MOVED) {
        /* The last tile that it met may hold its own centre. */
        float rival = best.cluster == job.labels[row] ? top.second : top.best;
        return rival < job.screen.standings[slot].floor;
    }
    standing proof = judge_scores(job, top, job.screen.rounded_points[slot], best, scale);
    job.screen.standings[slot] = proof;
    job.screen.changes.chosen[row] = best.cluster;
    return top.second < proof.floor;
}

/* Lists the second pass: the points that the first could not decide. They are few, so each band is cut into strips. */
static __global__ void __launch_bounds__(STRETCH_THREADS) list_doubts(const __grid_constant__ screened_job job) {
    wait_for_previous_kernel();
    if (has_ended(job)) return;
    stretch own = job.screen.stretches[blockIdx.x];
    real scale = job.screen.origins.scales[own.origin];
    unsigned mask = 0;
    PK_UNROLL
    for (int j = 0; j < THREAD_SLOTS; j++) {
        if (place_in_stretch(j) >= own.count || is_decided(job, own_slot(own, j), scale)) continue;
        mask |= 1 << j;
        job.screen.candidate_counts[own_slot(own, j)] = 0;
    }
    int parts = job.screen.steps >= 16 ? MOST_BAND_STRIPS : 2;
    gather_slots(job, &job.screen.counts->second, own, count_slots(mask), tiles_of_centres(job.k), parts);
}
