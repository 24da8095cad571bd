/* One thread's search for its boid's neighbours, by each of the three methods. */
#pragma once

#include "boids/grid.h"
#include "core/launch.cuh"

/* Within a few units in the last place, which the grid's reach allows for. */
PK_DEVICE float chord_sqrt(float value) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

/* The boids of a row that lie along the ball's widest chord there. `disc2` is its squared radius in this layer. */
PK_DEVICE boid_range range_in_row(const pk_flock &flock, const grid_ball &ball, float disc2, float y, uint32_t row) {
    float gap = gap_to_interval(ball.y, y, y + 1), chord2 = fmaf(-gap, gap, disc2);
    float half = fmaf(chord_sqrt(real_max(chord2, 0)), flock.grid.cells_per_row_width, ball.slack);
    uint32_t first = row + (uint32_t)round_down(ball.x - half), last = row + (uint32_t)round_down(ball.x + half);
    return range_of_cells(&flock, first, chord2 < 0 ? first - 1 : last);
}

/* ROWS of the grid are looked up together, so that the waits for them overlap. */
template <bool PLAIN, pk_method METHOD, int ROWS> struct boid_search {
    const pk_flock &flock;
    viewer own;
    float shift[3]; /* half of the image's */
    pk_words words;
    tally sums;
    neighbourhood totals;
    uint32_t room; /* for more terms in the tally */

    __device__ uint32_t boid_at(uint32_t place) const { return METHOD == PK_SCATTERED ? flock.indices[place] : place; }

    __device__ void meet_one(pk_vector other, pk_word_pair other_words, bool present) {
        for (int axis = 0; !PLAIN && axis < 3; axis++) other.at[axis] += shift[axis];
        meet(&flock.rules, PLAIN, &own, other.at, words_from(other, other_words), present, &sums);
    }

    /* Two at a time, to have more loads in flight. The arrays have a spare place, for the second of the last pair. */
    __device__ void meet_run(uint32_t begin, uint32_t end) {
        PK_ROLLED
        for (uint32_t place = begin; place < end; place += 2) {
            size_t i = boid_at(place), j = METHOD == PK_SCATTERED ? boid_at(place + 1) : i + 1;
            pk_vector first = flock.seen_positions[i], second = flock.seen_positions[j];
            pk_word_pair first_words = flock.steer_words[i], second_words = flock.steer_words[j];
            meet_one(first, first_words, true);
            meet_one(second, second_words, place + 1 < end);
        }
        room -= end - begin;
    }

    /* For a range that goes round, or that the tally has no room for. */
    __device__ void meet_in_parts(boid_range range) {
        for (uint32_t count = flock.count; range.begin < range.end;) {
            if (range.begin >= count) range.begin -= count, range.end -= count;
            carry_over(&sums, &words, &totals);
            room = TERMS_PER_TALLY;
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

    __device__ void meet_ball(const grid_ball &ball) {
        const pk_grid &grid = flock.grid;
        int32_t first_y = round_down(ball.y - ball.reach), last_y = round_down(ball.y + ball.reach);
        int32_t last_z = round_down(ball.z + reach_in_z(&grid, &ball));
        for (int32_t z = round_down(ball.z - reach_in_z(&grid, &ball)); z <= last_z; z++) {
            float gap = gap_to_interval(ball.z, (float)z, (float)z + 1),
                  disc2 = fmaf(-gap, gap, ball.reach * ball.reach);
            for (int32_t y = first_y; y <= last_y; y += ROWS) {
                boid_range ranges[ROWS];
                PK_UNROLL
                for (int j = 0; j < ROWS; j++)
                    ranges[j] = range_in_row(flock, ball, disc2, (float)y + (float)j,
                                             (uint32_t)(y + j) * grid.y_step + (uint32_t)z * grid.z_step);
                PK_UNROLL
                for (int j = 0; j < ROWS; j++) meet_range(ranges[j]);
            }
        }
    }

    /* Nearly all pairs are strangers, and a warp turns one away in half the instructions of a meeting. */
    __device__ void meet_all() {
        float reach2 = flock.rules.radius * flock.rules.radius;
        for (uint32_t first = 0; first < flock.count; first += TERMS_PER_TALLY) {
            uint32_t end = min(first + TERMS_PER_TALLY, (uint32_t)flock.count);
#pragma unroll 8
            for (uint32_t i = first; i < end; i++) {
                pk_vector other = flock.seen_positions[i];
                float distance2 = 0;
                for (int axis = 0; axis < 3; axis++)
                    distance2 =
                        add_square(distance2, (PLAIN ? other.at[axis] : other.at[axis] + shift[axis]) - own.at[axis]);
                if (distance2 < reach2) meet_one(other, flock.steer_words[i], true);
            }
            carry_over(&sums, &words, &totals);
        }
    }

    /* Fills the totals for boid i of the copy. */
    __device__ void run(int32_t i) {
        pk_vector position = flock.seen_positions[i];
        if (!PLAIN) own = viewer_of(&flock.rules, &position, &flock.seen_velocities[i]);
        words = words_from(position, flock.steer_words[i]), room = TERMS_PER_TALLY;
        for (uint32_t images = PLAIN ? 1 : images_in_sight(&flock.rules, position.at); images; images &= images - 1) {
            int image = PLAIN ? OWN_IMAGE : __ffs(images) - 1;
            for (int axis = 0; axis < 3; axis++)
                shift[axis] = PLAIN ? 0 : half_shift(&flock.rules, image, axis),
                own.at[axis] = position.at[axis] - shift[axis];
            if (METHOD == PK_NAIVE)
                meet_all();
            else
                meet_ball(ball_around(&flock, position.at, image));
        }
        carry_over(&sums, &words, &totals);
    }
};
