/* One thread's search for its boid's neighbours, by each of the three methods. */
#pragma once

#include "boids/grid.h"
#include "core/warp.cuh"

/* Within a few units in the last place, which the grid's reach allows for. */
PK_DEVICE float chord_sqrt(float value) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

/* The boids of a row that lie along the ball's widest chord there. `disc2` is its squared radius in this layer. */
PK_DEVICE boid_range range_in_row(const pk_flock &flock, const grid_ball &ball, float disc2, float y, uint32_t row) {
    float gap = gap_to_interval(ball.y, y, y + 1);
    float chord2 = fmaf(-gap, gap, disc2); /* half the chord, squared */
    float half = fmaf(chord_sqrt(real_max(chord2, 0)), flock.grid.cells_per_row_width, ball.slack);
    uint32_t first = row + (uint32_t)round_down(ball.x - half);
    uint32_t last = row + (uint32_t)round_down(ball.x + half);
    return range_of_cells(&flock, first, chord2 < 0 ? first - 1 : last); /* no cells, if the ball misses the row */
}

/* ROWS of the grid are looked up together, so that the waits for them overlap. A small flock leaves most of the GPU
 * idle and its step is one long chain of waits, so there a team of SIDE by SIDE threads shares out a boid's rows. */
template <bool PLAIN, pk_method METHOD, int ROWS, int SIDE> struct boid_search {
    static constexpr int TEAM = SIDE * SIDE;
    const pk_flock &flock;
    viewer own;
    float origin[3]; /* that the boids of the image are measured from */
    int32_t boid;    /* in the copy */
    tally sums;
    neighbourhood totals;
    uint32_t room; /* for more terms in the tally */

    /* Which boid of the copy stands at a place in cell order. */
    __device__ uint32_t boid_at(uint32_t place) const { return METHOD == PK_SCATTERED ? flock.indices[place] : place; }

    __device__ void meet_one(pk_vector other, pk_word_pair other_words, bool present) {
        for (int axis = 0; !PLAIN && axis < 3; axis++) other.at[axis] -= origin[axis];
        meet(&flock.rules, PLAIN, &own, other.at, words_from(other, other_words), present, &sums);
    }

    /* Two at a time, to have more loads in flight. The arrays have a spare place, for the second of the last pair. */
    __device__ void meet_run(uint32_t begin, uint32_t end) {
        PK_ROLLED
        for (uint32_t place = begin; place < end; place += 2) {
            size_t i = boid_at(place);
            size_t j = METHOD == PK_SCATTERED ? boid_at(place + 1) : i + 1;
            pk_vector first = flock.seen_positions[i];
            pk_vector second = flock.seen_positions[j];
            pk_word_pair first_words = flock.steer_words[i];
            pk_word_pair second_words = flock.steer_words[j];
            meet_one(first, first_words, true);
            meet_one(second, second_words, place + 1 < end);
        }
        room -= end - begin;
    }

    /* Loading the boid's own words again leaves their registers to the loop. */
    __device__ void empty_tally() {
        pk_words words = words_from(flock.seen_positions[boid], flock.steer_words[boid]);
        carry_over(&sums, &words, &totals);
        room = TERMS_PER_TALLY;
    }

    /* For a range that goes round, or that the tally has no room for. */
    __device__ void meet_in_parts(boid_range range) {
        for (uint32_t count = flock.count; range.begin < range.end;) {
            if (range.begin >= count) {
                range.begin -= count;
                range.end -= count;
            }
            empty_tally();
            uint32_t stop = min(min(range.end, count), range.begin + TERMS_PER_TALLY);
            meet_run(range.begin, stop);
            range.begin = stop;
        }
    }

    __device__ void meet_range(boid_range range) {
        if (range.end <= (uint32_t)flock.count && range.end - range.begin <= room)
            meet_run(range.begin, range.end);
        else
            meet_in_parts(range);
    }

    /* Goes through the layers that the ball reaches, and through the rows of each. In a team, a thread takes every
     * SIDE-th layer and row. */
    __device__ void meet_ball(const grid_ball &ball) {
        const pk_grid &grid = flock.grid;
        int32_t first_y = round_down(ball.y - ball.reach) + threadIdx.x % SIDE;
        int32_t last_y = round_down(ball.y + ball.reach);
        int32_t last_z = round_down(ball.z + reach_in_z(&grid, &ball));
        int32_t first_z = round_down(ball.z - reach_in_z(&grid, &ball)) + threadIdx.x / SIDE % SIDE;
        for (int32_t z = first_z; z <= last_z; z += SIDE) {
            float gap = gap_to_interval(ball.z, (float)z, (float)z + 1);
            float disc2 = fmaf(-gap, gap, ball.reach * ball.reach);
            for (int32_t y = first_y; y <= last_y; y += ROWS * SIDE) {
                boid_range ranges[ROWS];
                PK_UNROLL
                for (int j = 0; j < ROWS; j++) {
                    uint32_t row = (uint32_t)(y + j) * grid.y_step + (uint32_t)z * grid.z_step; /* its cell at x = 0 */
                    ranges[j] = range_in_row(flock, ball, disc2, (float)y + (float)j, row);
                }
                PK_UNROLL
                for (int j = 0; j < ROWS; j++) meet_range(ranges[j]);
            }
        }
    }

    /* The naive method. Nearly all pairs are strangers, and a glance at several turns them away in a third of the
     * instructions. */
    __device__ void meet_all() {
        constexpr int GLANCE = 8;
        uint32_t first = 0;
        for (; first + GLANCE <= flock.count; first += GLANCE) {
            float least = INFINITY;
            PK_UNROLL
            for (int i = 0; i < GLANCE; i++) {
                float4 other = ((const float4 *)flock.seen_positions + first)[i];
                float at[] = {other.x, other.y, other.z};
                float distance2 = 0;
                for (int axis = 0; axis < 3; axis++)
                    distance2 = add_square(distance2, (PLAIN ? at[axis] : at[axis] - origin[axis]) - own.at[axis]);
                least = fminf(least, distance2);
            }
            if (least < flock.rules.radius * flock.rules.radius) meet_range({first, first + GLANCE});
        }
        meet_range({first, (uint32_t)flock.count});
    }

    /* Gives every thread of a team the sum of the team's totals. All of a warp's threads must call this. */
    __device__ void pool_totals() {
        for (int partner = 1; partner < TEAM; partner *= 2) {
            auto pool = [&](auto &sum) { sum += __shfl_xor_sync(ALL_LANES, sum, partner); };
            for (int axis = 0; axis < 3; axis++) {
                pool(totals.separation[axis]);
                pool(totals.steer[axis]);
            }
            for (int axis = 0; !PLAIN && axis < 3; axis++) pool(totals.cohesion[axis]);
            pool(totals.steering);
            pool(totals.cohering);
        }
    }

    /* Fills the totals for boid i of the copy. */
    __device__ void run(int32_t i) {
        pk_vector position = flock.seen_positions[i];
        if (!PLAIN) own = viewer_of(&flock.rules, &position, &flock.seen_velocities[i]);
        boid = i;
        room = TERMS_PER_TALLY;
        uint32_t images = PLAIN ? 1 : images_in_sight(&flock.rules, position.at);
        for (; images; images &= images - 1) { /* takes the set bits, lowest first */
            int image = PLAIN ? OWN_IMAGE : __ffs(images) - 1;
            for (int axis = 0; axis < 3; axis++) {
                origin[axis] = PLAIN ? 0 : opposite_face(&flock.rules, image, axis);
                own.at[axis] = position.at[axis] - (PLAIN ? 0 : own_face(&flock.rules, image, axis));
            }
            if (METHOD == PK_NAIVE)
                meet_all();
            else
                meet_ball(ball_around(&flock, position.at, image));
        }
        empty_tally();
    }
};
