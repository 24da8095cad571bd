/* One thread's search for its boid's neighbours, by each of the three methods. A step is bound by the instructions of
 * the innermost loop, so that is compiled for each choice of the rules' PARTS. */
#pragma once

#include "boids/grid.h"
#include "core/warp.cuh"

enum { LARGEST_BLOCK = 1024 };

/* Within a few units in the last place, which the grid's reach allows for. */
PK_DEVICE float chord_sqrt(float value) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

/* The boids of a row that lie along the ball's widest chord there. `disc2` is the ball's squared radius in this layer,
 * and `from_middle` its offset from the middle of the row. If it misses the row, the root is NaN. Both ends then round
 * to cell 0, and the range is empty. */
PK_DEVICE boid_range range_in_row(const pk_flock &flock, const grid_ball &ball, float disc2, float from_middle,
                                  uint32_t row) {
    float gap = fmaxf(fabsf(from_middle) - 0.5F, 0);
    float half = chord_sqrt(fmaf(-gap, gap, disc2)); /* of the chord */
    int32_t first = round_down(fmaf(-half, flock.grid.cells_per_row_width, ball.x - ball.slack));
    int32_t end = round_down(fmaf(half, flock.grid.cells_per_row_width, ball.x + ball.slack + 1));
    return range_of_cells(&flock, row + (uint32_t)first, (uint32_t)(end - first));
}

/* What the innermost loop reads in every turn. */
struct loop_constants {
    const pk_seen_plane *planes;
    const pk_seen_depth *depths;
    pk_reaches reaches;
};

/* ROWS of the grid are looked up together, so that the waits for them overlap. A small flock leaves most of the GPU
 * idle and its step is one long chain of waits, so there a team of SIDE by SIDE threads shares out a boid's rows.
 * All 32 lanes must construct a search and call run(). */
template <int PARTS, pk_method METHOD, int ROWS, int SIDE> struct boid_search : loop_constants {
    static constexpr int TEAM = SIDE * SIDE;
    const pk_flock &flock;
    viewer own;
    image_frame frame;
    int32_t boid; /* in the copy */
    tally sums = {};
    neighbourhood totals = {};
    uint32_t room = TERMS_PER_TALLY; /* for more terms in the tally */

    __device__ boid_search(const pk_flock &searched, const loop_constants &constants, uint32_t place)
        : loop_constants(constants), flock(searched), boid(boid_at(place)) {}

    /* Which boid of the copy stands at a place in cell order. */
    __device__ uint32_t boid_at(uint32_t place) const { return METHOD == PK_SCATTERED ? flock.indices[place] : place; }

    /* ---- Meeting boids. They are in another image of the box if ACROSS. ---- */

    __device__ seen_boid load(size_t i) const {
        return seen_from(planes[i], PARTS & WITH_DEPTH ? depths[i] : pk_seen_depth{});
    }

    /* Two at a time, to have more loads in flight. The arrays have a spare place, for the second of the last pair. */
    template <bool ACROSS> __device__ void meet_run(boid_range range) {
        PK_ROLLED
        for (uint32_t later = range.begin + 1; later <= range.end; later += 2) {
            size_t j = boid_at(later);
            seen_boid first = load(METHOD == PK_SCATTERED ? boid_at(later - 1) : j - 1);
            seen_boid second = load(j);
            if (ACROSS) bring_into_frame(&frame, &first);
            if (ACROSS) bring_into_frame(&frame, &second);
            meet(&reaches, PARTS, &own, &first, true, &sums);
            meet(&reaches, PARTS, &own, &second, later < range.end, &sums);
        }
    }

    /* Loading the boid's own words again leaves their registers to the loop. */
    __device__ void empty_tally() {
        pk_words words = load(boid).words;
        carry_over(&sums, &words, &totals);
        room = TERMS_PER_TALLY;
    }

    /* Any range: it may go round, and be longer than a tally holds. */
    template <bool ACROSS> __device__ void meet_range(boid_range range) {
        for (uint32_t count = flock.count; range.begin < range.end;) {
            if (range.begin >= count) {
                range.begin -= count;
                range.end -= count;
            }
            uint32_t length = min(min(range.end, count) - range.begin, (uint32_t)TERMS_PER_TALLY);
            if (length > room) empty_tally();
            room -= length;
            meet_run<ACROSS>({range.begin, range.begin + length});
            range.begin += length;
        }
    }

    /* ---- The grid ---- */

    __device__ boid_range range_at(const grid_ball &ball, float disc2, int32_t y, int j, int32_t z) const {
        uint32_t row = (uint32_t)(y + j) * flock.grid.y_step + (uint32_t)z * flock.grid.z_step; /* its cell at x = 0 */
        return range_in_row(flock, ball, disc2, ball.y - (float)y - (j + 0.5F), row);
    }

    /* The squared radius of the ball in a layer. */
    static __device__ float disc_in(const grid_ball &ball, int32_t z) {
        float gap = gap_to_interval(ball.z, (float)z, (float)z + 1);
        return fmaf(-gap, gap, ball.reach * ball.reach);
    }

    /* Meets ROWS rows from y on, unless some lane's need the care of meet_range(). The whole warp calls this. */
    __device__ bool meet_layer_at_once(const grid_ball &ball, int32_t y, int32_t z) {
        boid_range ranges[ROWS];
        uint32_t length = 0;
        uint32_t last_end = 0;
        PK_UNROLL
        for (int j = 0; j < ROWS; j++) {
            ranges[j] = range_at(ball, disc_in(ball, z), y, j, z);
            length += ranges[j].end - ranges[j].begin;
            last_end = max(last_end, ranges[j].end);
        }
        if (any_lane((last_end > (uint32_t)flock.count) | (length > room))) return false;
        room -= length;
        PK_UNROLL
        for (int j = 0; j < ROWS; j++) meet_run<false>(ranges[j]);
        return true;
    }

    /* Goes through the layers that the ball reaches, and through the rows of each. In a team, a thread takes every
     * SIDE-th layer and row. Most balls need only the first loop, which then has the totals' registers for itself. */
    template <bool ACROSS> __device__ void meet_ball(const grid_ball &ball) {
        int32_t first_y = round_down(ball.y - ball.reach) + threadIdx.x % SIDE;
        int32_t last_y = round_down(ball.y + ball.reach);
        int32_t last_z = round_down(ball.z + reach_in_z(&flock.grid, &ball));
        int32_t z = round_down(ball.z - reach_in_z(&flock.grid, &ball)) + threadIdx.x / SIDE % SIDE;
        if (!ACROSS && ROWS > 1 && !any_lane(last_y >= first_y + ROWS)) {
            int layers = flock.grid.z_step ? ROWS : 1;
            PK_ROLLED
            for (int layer = 0; layer < layers; layer++, z++)
                if (!meet_layer_at_once(ball, first_y, z)) break;
        }
        for (; z <= last_z; z += SIDE) {
            PK_ROLLED
            for (int32_t y = first_y; y <= last_y; y += SIDE)
                meet_range<ACROSS>(range_at(ball, disc_in(ball, z), y, 0, z));
        }
    }

    /* ---- The naive method ---- */

    /* The least squared distance of some boids in shared memory, which gives all lanes four coordinates in one load. */
    template <bool ACROSS, int COUNT> __device__ float glance(const float (&staged)[3][WARP], int first) const {
        struct __align__(16) coordinates {
            float at[COUNT];
        };
        float distances2[COUNT] = {};
        PK_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            coordinates others = *(const coordinates *)&staged[axis][first];
            PK_UNROLL
            for (int i = 0; i < COUNT; i++) {
                float at = ACROSS ? others.at[i] - frame.origin[axis] : others.at[i];
                distances2[i] = add_square(distances2[i], at - own.at[axis]);
            }
        }
        float least = distances2[0];
        PK_UNROLL
        for (int i = 1; i < COUNT; i++) least = fminf(least, distances2[i]);
        return least;
    }

    /* Nearly all pairs are strangers, and a glance at several turns them away in a third of the instructions. The whole
     * warp calls this, and loads 32 boids at a time, one turn ahead. A lane that does not look only helps with that. */
    template <bool ACROSS> __device__ void meet_all(float (&staged)[3][WARP], bool looks) {
        constexpr int GLANCE = 8;
        uint32_t count = flock.count;
        float radius2 = looks ? flock.rules.radius * flock.rules.radius : 0;
        seen_boid next = load(min((uint32_t)lane_index(), count));
        for (uint32_t first = 0; first < count; first += WARP) {
            __syncwarp();
            for (int axis = 0; axis < 3; axis++) staged[axis][lane_index()] = next.at[axis];
            __syncwarp();
            next = load(min(first + WARP + lane_index(), count));
            unsigned near = 0;
            PK_UNROLL
            for (int part = 0; part < WARP / GLANCE; part++)
                near |= (glance<ACROSS, GLANCE>(staged, part * GLANCE) < radius2) << part;
            for (; near; near &= near - 1) {
                uint32_t begin = first + (__ffs(near) - 1) * GLANCE;
                meet_range<ACROSS>({begin, min(begin + GLANCE, count)});
            }
        }
    }

    /* ---- The search ---- */

    template <bool ACROSS> __device__ void meet_image(const float *at, int image, bool looks) {
        if constexpr (METHOD == PK_NAIVE) {
            extern __shared__ __align__(16) float staged_by_warps[][3][WARP];
            meet_all<ACROSS>(staged_by_warps[threadIdx.x / WARP], looks);
        } else if (looks) {
            meet_ball<ACROSS>(ball_around(&flock, at, image));
        }
    }

    /* Gives every thread of a team the sum of the team's totals. */
    __device__ void pool_totals() {
        for (int partner = 1; partner < TEAM; partner *= 2) {
            auto pool = [&](auto &sum) { sum += __shfl_xor_sync(ALL_LANES, sum, partner); };
            for (int axis = 0; axis < 3; axis++) {
                if (PARTS & WITH_SEPARATION) pool(totals.separation[axis]);
                if (PARTS & WITH_COHESION) pool(totals.cohesion[axis]);
                pool(totals.steer[axis]);
            }
            pool(totals.steering);
            if (PARTS & WITH_COHESION) pool(totals.cohering);
        }
    }

    /* Fills the totals. */
    __device__ void run() {
        seen_boid self = load(boid);
        own = viewer_of(&flock.rules, PARTS, &flock.seen_velocities[boid]);
        const float origin[3] = {};
        place_viewer(&flock.rules, self.at, origin, &own);
        meet_image<false>(own.at, OWN_IMAGE, true);
        uint32_t images = images_in_sight(&flock.rules, own.at) ^ 1U << OWN_IMAGE;
        for (; any_lane(images); images &= images - 1) { /* takes the set bits, lowest first */
            int image = images ? __ffs(images) - 1 : OWN_IMAGE;
            self = load(boid); /* again, which has left its registers to the loop */
            frame = frame_of_image(&flock, image);
            place_viewer(&flock.rules, self.at, frame.own_origin, &own);
            meet_image<true>(self.at, image, images != 0);
        }
        empty_tally();
        pool_totals();
    }
};

/* For a launch of the naive method. */
static inline size_t bytes_to_stage(int threads) { return (size_t)threads * 3 * sizeof(float); }
