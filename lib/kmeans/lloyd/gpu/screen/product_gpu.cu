/* Reading the scores of the two passes. A lane has 32 of a tile's scores for each of two points, its rows, and four
 * adjacent lanes together have all of a row's. */
#include "kmeans/lloyd/gpu/screen/passes.cuh"
#include "space/tensor/product.cuh"

enum { LANE_ROWS = 2, ROW_SCORES = LANE_SCORES / LANE_ROWS };
static_assert(ROW_SCORES == 1 << MARK_BITS, "a mark is a place among the scores of a row");

/* Where a row's score `place` is among the lane's. */
PK_DEVICE int score_index(int row, int place) { return place / 2 * 4 + row * 2 + place % 2; }

PK_DEVICE float score_at(const slab_scores &scores, int row, int place) {
    return __int_as_float(scores[score_index(row, place)]);
}

PK_DEVICE uint32_t query_of_row(score_place place, int row) {
    return query_slot_of(place.lane_query(), score_index(row, 0));
}

PK_DEVICE tile_strip take_strip(const screen_pass &pass) {
    int32_t strip = atomicAdd(&pass.counts->taken, 1);
    return strip < pass.counts->strips ? pass.strips[strip] : tile_strip{};
}

/* ---- The first pass: each point's two best scores ---- */

/* A marked score has its place instead of its lowest bits, so that a plain maximum also tells where it was found. That
 * changes it by less than the spare step in tensor_noise(). -ROW_SCORES is a mask of all the other bits. */
PK_DEVICE float mark_score(float score, int place) {
    return __int_as_float((__float_as_int(score) & -ROW_SCORES) | place);
}

PK_DEVICE int place_of(float marked) { return __float_as_int(marked) & (ROW_SCORES - 1); }

struct two_best {
    float best = -INFINITY;
    float second = -INFINITY;

    __device__ void offer(float score) {
        second = fmaxf(second, fminf(best, score));
        best = fmaxf(best, score);
    }
};

/* Offering every score would take four instructions each, and hold up the tensor cores. So think of a row's scores in
 * one lane as a table, to which each tile adds eight lines:
 *
 *     place  0  1  2  3
 *            4  5  6  7
 *            ...
 *
 * The best score can hide the second best in its line, or in its column, but not in both. Say that place 5 is the best.
 * If place 6 is second, it is still the maximum of its column; if place 1 is, it is still that of its line. So a score
 * need only enter those two maxima, and only the maxima are offered: a line's at once, and a column's at the end. */
enum { COLUMNS = 4 };

struct score_table {
    two_best lines;               /* among the lines' maxima, each marked with its line's first place */
    uint32_t best_lane_point = 0; /* of the tile that has the best line */
    float columns[COLUMNS] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};

    __device__ void enter(const slab_scores &scores, int row, uint32_t lane_point) {
        float before = lines.best;
        PK_UNROLL
        for (int line = 0; line < ROW_SCORES; line += COLUMNS) {
            float most = score_at(scores, row, line);
            PK_UNROLL
            for (int column = 0; column < COLUMNS; column++) {
                float score = score_at(scores, row, line + column);
                columns[column] = fmaxf(columns[column], score);
                if (column > 0) most = fmaxf(most, score);
            }
            lines.offer(mark_score(most, line));
        }
        if (lines.best != before) best_lane_point = lane_point;
    }

    /* The best line and the best column cross at the best score. If two scores tie they may cross elsewhere, even at a
     * centre that only fills up a tile; but then the second is as good as the best, and the second pass decides. */
    __device__ leaders lane_leaders() const {
        two_best of_columns;
        PK_UNROLL
        for (int column = 0; column < COLUMNS; column++) of_columns.offer(mark_score(columns[column], column));
        int place = place_of(lines.best) + place_of(of_columns.best);
        return {lines.best, fmaxf(lines.second, of_columns.second),
                point_slot_of(best_lane_point, score_index(0, place))};
    }
};

/* Each of a row's four lanes trades with the one beside it, and then with one of the other pair. */
PK_DEVICE leaders pool_leaders(leaders own) {
    for (int partner = 1; partner < 4; partner *= 2) {
        leaders other = {__shfl_xor_sync(ALL_LANES, own.best, partner), __shfl_xor_sync(ALL_LANES, own.second, partner),
                         __shfl_xor_sync(ALL_LANES, own.centre, partner)};
        own = merge_leaders(own, other);
    }
    return own;
}

/* The tables last for a whole strip, so no other score is ever stored, and lanes talk only at its end.
 */
struct leader_reader {
    const first_pass &pass;
    score_table tables[LANE_ROWS];

    __device__ leader_reader(const first_pass &work, int) : pass(work) {}

    __device__ void read(const slab_scores &scores, score_place place) {
        PK_UNROLL
        for (int row = 0; row < LANE_ROWS; row++) tables[row].enter(scores, row, place.lane_point());
        if (!place.ends_strip) return;
        leaders *found = pass.found + place.tile % pass.origin_tiles / pass.part_tiles * pass.part_step;
        PK_UNROLL
        for (int row = 0; row < LANE_ROWS; row++) {
            leaders top = pool_leaders(tables[row].lane_leaders());
            if (lane_index() % 4 == 0) found[query_of_row(place, row)] = top;
            tables[row] = {};
        }
    }

    __device__ void finish() {}
};

pk_status pk_find_leaders(pk_context *context, const first_pass *pass) {
    return launch_product<leader_reader>(context, *pass, context->gpu.multiprocessors);
}

/* ---- The second pass: the centres that reach each point's floor ---- */

struct candidate_reader {
    const second_pass &pass;

    /* Of the lane's rows, which stay the same for a strip: */
    uint32_t query = UINT32_MAX;
    int32_t slots[LANE_ROWS];
    float floors[LANE_ROWS];

    __device__ candidate_reader(const second_pass &work, int) : pass(work) {}

    __device__ void take_queries(score_place place) {
        query = place.lane_query();
        for (int row = 0; row < LANE_ROWS; row++) slots[row] = pass.gathered[query_of_row(place, row) - pass.slots];
        for (int row = 0; row < LANE_ROWS; row++) floors[row] = pass.standings[max(slots[row], 0)].floor;
    }

    /* `passed` has a bit for each place. The lane that takes a point past its room lists it as crowded. */
    __device__ void add_candidates(uint32_t query, int64_t slot, uint32_t lane_point, unsigned passed) const {
        int32_t room = pass.most_candidates;
        int32_t count = atomicAdd(&pass.candidate_counts[slot], __popc(passed));
        if (count <= room && count + __popc(passed) > room)
            pass.crowded[atomicAdd(pass.crowded_count, 1)] = query - pass.slots;
        for (; passed && count < room; passed &= passed - 1)
            pass.candidates[slot * room + count++] = point_slot_of(lane_point, score_index(0, __ffs(passed) - 1));
    }

    __device__ void read(const slab_scores &scores, score_place place) {
        if (place.lane_query() != query) take_queries(place);
        PK_UNROLL
        for (int row = 0; row < LANE_ROWS; row++) {
            if (slots[row] < 0) continue;
            unsigned passed = 0;
            PK_UNROLL
            for (int i = 0; i < ROW_SCORES; i++) passed |= (unsigned)(score_at(scores, row, i) >= floors[row]) << i;
            if (passed) add_candidates(query_of_row(place, row), slots[row], place.lane_point(), passed);
        }
    }

    __device__ void finish() {}
};

pk_status pk_find_candidates(pk_context *context, const second_pass *pass) {
    return launch_product<candidate_reader>(context, *pass, context->gpu.multiprocessors);
}
