/* Listing the work of each pass, on the device. A block takes a stretch of points, and gathers those that the pass
 * needs into bands of their own. A thread has eight of the stretch's slots, and a bit for each in its masks. */
#pragma once

#include "kmeans/lloyd/gpu/screen/bounds.cuh"

enum {
    GATHER_COST = 4,  /* of a band, in the tiles of centres that it could meet instead */
    ROUNDS_BOUGHT = 4 /* a lead that would outlast so many rounds is worth meeting all the centres for */
};

PK_DEVICE int place_in_stretch(int j) { return j * STRETCH_THREADS + threadIdx.x; }
PK_DEVICE int64_t own_slot(stretch own, int j) { return (int64_t)own.first_band * BAND_ROWS + place_in_stretch(j); }

/* For loads. With no branch around them, a thread has those of all its slots under way at once. */
PK_DEVICE int64_t slot_or_last(stretch own, int j) {
    return (int64_t)own.first_band * BAND_ROWS + min(place_in_stretch(j), own.count - 1);
}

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

/* Has some bands meet the first `tiles` of their origin's centres, in a strip for each part. */
PK_DEVICE void add_strips(const screened_job &job, pass_counts *counts, int32_t origin, int32_t first_band,
                          int32_t bands, int32_t tiles, int parts) {
    if (threadIdx.x >= bands) return;
    int32_t length = tiles_of_part(job.k, parts);
    tile_strip *strip = job.screen.strips + atomicAdd(&counts->strips, (int32_t)divide_up(tiles, length));
    for (int32_t first = 0; first < tiles; first += length)
        *strip++ = {first_band + (int32_t)threadIdx.x, origin * tiles_of_centres(job.k) + first,
                    min(length, tiles - first)};
}

/* Puts the slots in new bands, and adds strips for those. Notes the row that each one gets.
 */
PK_DEVICE void gather_slots(const screened_job &job, pass_counts *counts, stretch own, slot_choice choice,
                            int32_t tiles, int parts) {
    __shared__ int32_t reserved;
    if (choice.bands == 0) return;
    if (threadIdx.x == 0) reserved = atomicAdd(&counts->bands, choice.bands);
    __syncthreads();
    int32_t first_band = reserved;
    int32_t *gathered = job.screen.gathered + (size_t)first_band * BAND_ROWS;
    if (threadIdx.x < BAND_ROWS) gathered[(choice.bands - 1) * BAND_ROWS + threadIdx.x] = -1;
    if (threadIdx.x < choice.bands) job.screen.band_origins[job.screen.bands + first_band + threadIdx.x] = own.origin;
    __syncthreads();
    int32_t place = choice.before;
    for (unsigned mask = choice.mask; mask; mask &= mask - 1, place++) {
        int64_t slot = own_slot(own, __ffs(mask) - 1);
        gathered[place] = (int32_t)slot;
        job.screen.queries[slot] = (uint32_t)(job.screen.bands + first_band) * BAND_ROWS + place;
    }
    add_strips(job, counts, own.origin, job.screen.bands + first_band, choice.bands, tiles, parts);
}

/* Drifts in the units of a stretch's origin. */
struct round_drifts {
    float largest, of_others;
    bool only_movers_moved;
    bool few_movers; /* meeting them costs less than meeting all */
};

/* Brings a labelled point's standing up to date, and says which centres it must meet.
 *
 * As in Hamerly's method, its own centre may have moved away by its drift, and any other come nearer by its own, so
 * both come off its lead. While some is left, its label cannot have changed. If enough is left against all but the
 * movers, only they can take it away. The same is true, whatever its lead, if they alone have moved. */
PK_DEVICE scoring update_standing(standing &known, float own_drift, round_drifts drifts) {
    float lead_over_all = __fsub_rd(known.lead, own_drift + drifts.largest); /* rounded down */
    float lead_over_others = __fsub_rd(known.lead, own_drift + drifts.of_others);
    known.lead = lead_over_all > 0 ? lead_over_all : lead_over_others;
    if (lead_over_all > 0) return NOT_SCORED;
    bool movers_suffice =
        known.floor > -INFINITY && (lead_over_others > 0 || (drifts.only_movers_moved && own_drift == 0));
    bool worth_renewing = known.fresh_lead >= ROUNDS_BOUGHT * drifts.largest;
    return movers_suffice && drifts.few_movers && !worth_renewing ? SCORED_WITH_MOVERS : SCORED_WITH_ALL;
}

PK_DEVICE void find_needs(const screened_job &job, stretch own, bool few_movers, scoring (&needs)[THREAD_SLOTS]) {
    const round_counts &counts = *job.screen.counts;
    real scale = job.screen.origins.scales[own.origin];
    bool any_moved = counts.largest_drift != 0;
    round_drifts drifts = {scaled_drift(real_from(counts.largest_drift), scale),
                           scaled_drift(real_from(counts.other_drift), scale), counts.other_drift == 0, few_movers};
    standing known[THREAD_SLOTS];
    float lengths2[THREAD_SLOTS], own_drifts[THREAD_SLOTS];
    PK_UNROLL
    for (int j = 0; j < THREAD_SLOTS; j++) {
        int32_t label = job.labels[job.screen.rows[slot_or_last(own, j)]];
        known[j] = job.screen.standings[slot_or_last(own, j)];
        lengths2[j] = job.screen.rounded_points[slot_or_last(own, j)].length2;
        own_drifts[j] = scaled_drift(job.screen.drifts[max(label, 0)], scale);
        needs[j] = label < 0 && place_in_stretch(j) < own.count ? SCORED_WITH_ALL : NOT_SCORED;
    }
    PK_UNROLL
    for (int j = 0; j < THREAD_SLOTS; j++) {
        if (place_in_stretch(j) >= own.count || needs[j] == SCORED_WITH_ALL || !any_moved) continue;
        if (own_drifts[j] > 0) known[j].floor = floor_after_drift(job, known[j].floor, {lengths2[j], 0}, own_drifts[j]);
        needs[j] = update_standing(known[j], own_drifts[j], drifts);
        job.screen.standings[own_slot(own, j)] = known[j];
    }
}

PK_DEVICE slot_choice slots_needing(const scoring (&needs)[THREAD_SLOTS], scoring need) {
    unsigned mask = 0;
    PK_UNROLL
    for (int j = 0; j < THREAD_SLOTS; j++) mask |= (needs[j] == need) << j;
    return count_slots(mask);
}

/* Lists the first pass. Where many of a stretch's points are to meet the same centres, they stay in the bands that they
 * have, and their neighbours are scored with them. */
static __global__ void __launch_bounds__(STRETCH_THREADS) list_unsure(const __grid_constant__ screened_job job) {
    stretch own = job.screen.stretches[blockIdx.x];
    take_turn_in_chain();
    if (has_ended(job)) return;
    pass_counts *counts = &job.screen.counts->first;
    int parts = first_pass_parts(job.screen);
    int32_t all_tiles = tiles_of_centres(job.k);
    int32_t mover_tiles = tiles_of_centres(job.screen.counts->movers);
    scoring needs[THREAD_SLOTS];
    find_needs(job, own, mover_tiles < all_tiles, needs);
    slot_choice with_all = slots_needing(needs, SCORED_WITH_ALL);
    slot_choice with_movers = slots_needing(needs, SCORED_WITH_MOVERS);

    int64_t bands = divide_up(own.count, BAND_ROWS);
    int64_t gathered_all_cost = (int64_t)with_all.bands * (GATHER_COST + all_tiles);
    int64_t gathered_movers_cost = (int64_t)with_movers.bands * (GATHER_COST + mover_tiles);
    bool movers_in_place = with_movers.bands > 0 && bands * mover_tiles < gathered_movers_cost;
    int64_t movers_cost = movers_in_place ? bands * mover_tiles : gathered_movers_cost;
    bool all_in_place = bands * all_tiles <= gathered_all_cost + movers_cost;
    PK_UNROLL
    for (int j = 0; j < THREAD_SLOTS; j++) {
        if (place_in_stretch(j) >= own.count) continue;
        job.screen.scorings[own_slot(own, j)] = all_in_place ? SCORED_WITH_ALL : needs[j];
        job.screen.queries[own_slot(own, j)] = (uint32_t)own_slot(own, j);
    }
    if (all_in_place || movers_in_place)
        add_strips(job, counts, own.origin, own.first_band, (int32_t)bands, all_in_place ? all_tiles : mover_tiles,
                   parts);
    if (all_in_place) return;
    gather_slots(job, counts, own, with_all, all_tiles, parts);
    if (!movers_in_place) gather_slots(job, counts, own, with_movers, mover_tiles, parts);
}

/* What the first pass found for each of the thread's points, over all the parts that it met. */
PK_DEVICE void collect_leaders(const screened_job &job, stretch own, const scoring (&scored)[THREAD_SLOTS],
                               leaders (&tops)[THREAD_SLOTS]) {
    const gpu_screen &screen = job.screen;
    int32_t part_tiles = tiles_of_part(job.k, first_pass_parts(screen));
    int32_t mover_tiles = tiles_of_centres(screen.counts->movers);
    uint32_t queries[THREAD_SLOTS];
    PK_UNROLL
    for (int j = 0; j < THREAD_SLOTS; j++) {
        queries[j] = screen.queries[slot_or_last(own, j)];
        tops[j] = scored[j] == NOT_SCORED ? leaders{} : screen.found[queries[j]];
    }
    const leaders *found = screen.found;
    for (int32_t tile = part_tiles; tile < tiles_of_centres(job.k); tile += part_tiles) {
        found += query_rows(screen);
        PK_UNROLL
        for (int j = 0; j < THREAD_SLOTS; j++)
            if (scored[j] == SCORED_WITH_ALL || (scored[j] == SCORED_WITH_MOVERS && tile < mover_tiles))
                tops[j] = merge_leaders(tops[j], found[queries[j]]);
    }
}

/* Takes a point's leaders. Returns whether its label is proved. */
PK_DEVICE bool is_decided(const screened_job &job, int64_t slot, scoring scored, leaders top, real scale) {
    rounded_centre best = job.screen.rounded_centres[top.centre];
    int32_t row = job.screen.rows[slot];
    if (scored == SCORED_WITH_MOVERS) {
        /* It may have met its own centre too. */
        float rival = best.cluster == job.labels[row] ? top.second : top.best;
        standing &known = job.screen.standings[slot];
        known.lead = fminf(known.lead, lead_over(job, known.floor, rival, job.screen.rounded_points[slot], scale));
        return rival < known.floor;
    }
    standing proof = judge_scores(job, top, job.screen.rounded_points[slot], best, scale);
    job.screen.standings[slot] = proof;
    job.screen.changes.chosen[row] = best.cluster;
    return top.second < proof.floor;
}

/* Lists the second pass: the points that the first could not decide. They are few, so each band is cut into parts. */
static __global__ void __launch_bounds__(STRETCH_THREADS) list_doubts(const __grid_constant__ screened_job job) {
    stretch own = job.screen.stretches[blockIdx.x];
    take_turn_in_chain();
    if (has_ended(job)) return;
    real scale = job.screen.origins.scales[own.origin];
    scoring scored[THREAD_SLOTS];
    leaders tops[THREAD_SLOTS];
    PK_UNROLL
    for (int j = 0; j < THREAD_SLOTS; j++)
        scored[j] = place_in_stretch(j) < own.count ? job.screen.scorings[own_slot(own, j)] : NOT_SCORED;
    collect_leaders(job, own, scored, tops);
    unsigned mask = 0;
    PK_UNROLL
    for (int j = 0; j < THREAD_SLOTS; j++) {
        if (scored[j] == NOT_SCORED || is_decided(job, own_slot(own, j), scored[j], tops[j], scale)) continue;
        mask |= 1 << j;
        job.screen.candidate_counts[own_slot(own, j)] = 0;
    }
    int parts = PK_MAX(first_pass_parts(job.screen), 4);
    gather_slots(job, &job.screen.counts->second, own, count_slots(mask), tiles_of_centres(job.k), parts);
}
