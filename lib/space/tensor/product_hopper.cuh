/* The tile product for Hopper, whose tensor cores read shared memory themselves (wgmma).
 *
 * One thread has the copy engine fill a ring of stages, each with a few steps of a tile of points. Four groups of four
 * warps multiply every stage by 64 queries each. A group waits for its own scores before it reads them, and the
 * other three keep the tensor cores busy meanwhile.
 *
 * Queries have a ring of their own. If a whole band fits in it, the band is loaded with a strip's first tile and stays
 * for the others. A longer one comes again with each tile. */
#pragma once

#include "space/tensor/scores.cuh"

namespace hopper {

enum {
    STAGE_STEPS = 3,
    STAGES = 6,
    GROUP_ROWS = 4 * SLAB_ROWS,
    SCORING_WARPS = BAND_SLABS,
    THREADS = (SCORING_WARPS + 1) * WARP
};
static_assert(STAGES + 2 <= MOST_TILES_BEHIND, "the ring, the tile being read, and what the warps have gathered");

/* What the first stage of a tile is. */
struct __align__(16) stage_label {
    int32_t band;
    int32_t tile;    /* -1 means stop */
    int query_stage; /* where the band begins in its ring */
    int ends_strip;
};

struct shared_state {
    tile_step points[STAGES][STAGE_STEPS];
    tile_step queries[STAGES][BAND_TILES][STAGE_STEPS];
    stage_label labels[STAGES];
    uint64_t filled[STAGES], emptied[STAGES]; /* barriers */
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

/* ---- The ring ---- */

/* A barrier's phase flips each time that the ring goes round. */
struct ring_place {
    int stage;
    unsigned phase;
};

PK_DEVICE int stage_after(int stage) { return stage + 1 == STAGES ? 0 : stage + 1; }

PK_DEVICE void advance(ring_place &place) {
    place.stage = stage_after(place.stage);
    place.phase ^= place.stage == 0;
}

PK_DEVICE unsigned shared_address(const void *pointer) { return (unsigned)__cvta_generic_to_shared(pointer); }

PK_DEVICE void start_barrier(uint64_t *barrier, int arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1; fence.proxy.async;" ::"r"(shared_address(barrier)), "r"(arrivals)
                 : "memory");
}

/* Whether the barrier's phase has ended. It waits a moment before it returns false. */
PK_DEVICE bool has_ended(uint64_t *barrier, unsigned phase) {
    unsigned ended;
    asm volatile("{.reg .pred done; mbarrier.try_wait.parity.shared.b64 done, [%1], %2; selp.u32 %0, 1, 0, done;}"
                 : "=r"(ended)
                 : "r"(shared_address(barrier)), "r"(phase)
                 : "memory");
    return ended;
}

PK_DEVICE void await(uint64_t *barrier, unsigned phase) {
    while (!has_ended(barrier, phase)) {
    }
}

/* The vote shows nvcc that the warp never splits. It then works out wgmma's addresses once for all the lanes. */
PK_DEVICE void await_together(uint64_t *barrier, unsigned phase) {
    while (any_lane(!has_ended(barrier, phase))) {
    }
}

PK_DEVICE void arrive(uint64_t *barrier) {
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(barrier)) : "memory");
}

/* The barrier's phase then ends once so many bytes have been copied. */
PK_DEVICE void arrive_and_expect(uint64_t *barrier, unsigned bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(barrier)), "r"(bytes)
                 : "memory");
}

PK_DEVICE void start_copy(tile_step *to, const tile_step *from, unsigned bytes, uint64_t *barrier) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                 :
                 : "r"(shared_address(to)), "l"(from), "r"(bytes), "r"(shared_address(barrier))
                 : "memory");
}

/* ---- Loading ---- */

/* The queries' ring needs no barriers. It is as long as the points' and advances no faster, so the stage that is about
 * to be overwritten was last used a whole turn of the points' ring ago, or earlier. */
PK_DEVICE void load_tile(const tile_operands &work, shared_state &shared, stage_label label, bool with_queries,
                         ring_place &place, int &query_stage) {
    const tile_step *points = work.points + (size_t)label.tile * work.steps;
    const tile_step *queries = work.queries + (size_t)label.band * BAND_TILES * work.steps;
    for (int step = 0; step < work.steps; step += STAGE_STEPS) {
        unsigned bytes = min(STAGE_STEPS, work.steps - step) * sizeof(tile_step);
        uint64_t *filled = &shared.filled[place.stage];
        await(&shared.emptied[place.stage], place.phase ^ 1);
        shared.labels[place.stage] = label;
        arrive_and_expect(filled, with_queries ? (1 + BAND_TILES) * bytes : bytes);
        start_copy(shared.points[place.stage], points + step, bytes, filled);
        advance(place);
        if (!with_queries) continue;
        for (int i = 0; i < BAND_TILES; i++)
            start_copy(shared.queries[query_stage][i], queries + i * work.steps + step, bytes, filled);
        query_stage = stage_after(query_stage);
    }
}

template <class Work> PK_DEVICE void load_strips(const Work &work, shared_state &shared) {
    bool band_stays = work.steps <= STAGES * STAGE_STEPS;
    ring_place place = {0, 0};
    int query_stage = 0;
    for (tile_strip strip = take_strip(work); strip.tiles > 0; strip = take_strip(work)) {
        stage_label label = {strip.band, 0, 0};
        for (int i = 0; i < strip.tiles; i++) {
            bool with_queries = i == 0 || !band_stays;
            label.tile = strip.first_tile + i;
            label.ends_strip = i == strip.tiles - 1;
            if (with_queries) label.query_stage = query_stage;
            load_tile(work, shared, label, with_queries, place, query_stage);
        }
    }
    await(&shared.emptied[place.stage], place.phase ^ 1);
    shared.labels[place.stage] = {0, -1, 0};
    arrive(&shared.filled[place.stage]);
}

/* ---- Scoring ---- */

/* Tells wgmma where a matrix is, in units of 16 bytes: its address, and the distance to the block with the next eight
 * columns. A second word gives that to the next eight rows. */
PK_DEVICE uint32_t describe(const void *matrix) { return shared_address(matrix) / 16 + (8 << 16); }
constexpr uint32_t TO_NEXT_ROWS = 16;

#define FOUR_SCORES(i) "+r"(scores[i]), "+r"(scores[i + 1]), "+r"(scores[i + 2]), "+r"(scores[i + 3])
#define SIXTEEN_SCORES(i) FOUR_SCORES(i), FOUR_SCORES(i + 4), FOUR_SCORES(i + 8), FOUR_SCORES(i + 12)
#define ALL_SCORES SIXTEEN_SCORES(0), SIXTEEN_SCORES(16), SIXTEEN_SCORES(32), SIXTEEN_SCORES(48)

/* Four warps start one step of 64 queries times a tile. Step 0 sets the scores, and the others add to them. */
PK_DEVICE void start_step(slab_scores &scores, uint32_t queries, uint32_t points, int step) {
    asm volatile("{.reg .pred adds; .reg .b64 left, right; setp.ne.b32 adds, %66, 0; "
                 "mov.b64 left, {%64, %67}; mov.b64 right, {%65, %67}; "
                 "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 "
                 "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,"
                 "%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49,"
                 "%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63}, left, right, adds, 1, 1, 0, 0;}"
                 : ALL_SCORES
                 : "r"(queries), "r"(points), "r"(step), "n"(TO_NEXT_ROWS));
}

template <int STEPS> PK_DEVICE void start_steps(slab_scores &scores, uint32_t queries, uint32_t points, int first) {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    PK_UNROLL
    for (int i = 0; i < STEPS; i++) {
        int offset = i * sizeof(tile_step) >> 4;
        start_step(scores, queries + offset, points + offset, i > 0 ? 1 : first);
    }
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/* Only the lane that will release the stage reads its label, so the barrier covers every read. */
PK_DEVICE stage_label read_label(const shared_state &shared, int stage) {
    stage_label label = {};
    if (lane_index() == 0) label = shared.labels[stage];
    return {from_lane(label.band, 0), from_lane(label.tile, 0), from_lane(label.query_stage, 0),
            from_lane(label.ends_strip, 0)};
}

PK_DEVICE void release(shared_state &shared, int stage) {
    if (lane_index() == 0) arrive(&shared.emptied[stage]);
}

/* Each stage is started before the one before it is waited for, so that the group's work has no gaps. */
PK_DEVICE void score_tile(slab_scores &scores, shared_state &shared, int steps, int first_row, int query_stage,
                          ring_place &place) {
    int previous_stage = 0;
    uint32_t first_queries = describe(shared.queries[0][first_row / TILE_ROWS]->blocks[first_row % TILE_ROWS / 8]);
    uint32_t first_points = describe(shared.points);
    for (int step = 0; step < steps; step += STAGE_STEPS) {
        uint32_t queries = first_queries + query_stage * (sizeof shared.queries[0] / 16);
        uint32_t points = first_points + place.stage * (sizeof shared.points[0] / 16);
        if (step > 0) await_together(&shared.filled[place.stage], place.phase);
        switch (steps - step) {
        case 1: start_steps<1>(scores, queries, points, step); break;
        case 2: start_steps<2>(scores, queries, points, step); break;
        default: start_steps<STAGE_STEPS>(scores, queries, points, step);
        }
        asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
        if (step > 0) release(shared, previous_stage);
        previous_stage = place.stage;
        advance(place);
        query_stage = stage_after(query_stage);
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" : ALL_SCORES::"memory");
    release(shared, previous_stage);
}

template <class Reader, class Work> PK_DEVICE void score_strips(const Work &work, shared_state &shared, int warp) {
    Reader reader(work, warp);
    ring_place place = {0, 0};
    slab_scores scores = {};
    for (;;) {
        await_together(&shared.filled[place.stage], place.phase);
        stage_label label = read_label(shared, place.stage);
        if (label.tile < 0) break;
        score_tile(scores, shared, work.steps, warp / 4 * GROUP_ROWS, label.query_stage, place);
        reader.read(scores, {(uint32_t)(label.band * BAND_ROWS + warp * SLAB_ROWS), label.tile, label.ends_strip != 0});
        __syncwarp(); /* for the same reason as the vote in await_together() */
    }
    reader.finish();
}

template <class Reader, class Work> PK_DEVICE void multiply_strips(const Work &work) {
    extern __shared__ __align__(128) shared_state shared_memory[];
    shared_state &shared = shared_memory[0];
    if (threadIdx.x < STAGES) {
        start_barrier(&shared.filled[threadIdx.x], 1);
        start_barrier(&shared.emptied[threadIdx.x], SCORING_WARPS);
    }
    __syncthreads();
    int warp = warp_index();
    if (warp < SCORING_WARPS)
        score_strips<Reader>(work, shared, warp);
    else if (lane_index() == 0)
        load_strips(work, shared);
}

#endif

} // namespace hopper
