/* The copy of a flock as tensor cores read it, and the two products. Boids are in cell order, in groups of eight.
 *
 * A warp is eight quads of four lanes, and a lane's place in its quad is its "part". Of a product's 16 rows, a lane has
 * rows `quad` and `quad + 8`; of its eight columns, 2 part and the next. Of the right operand it has column `quad`. */
#pragma once

#include "boids/grid.h"
#include "boids/tiles/tiles.h"
#include "core/warp.cuh"

enum { TILE = 16, GROUP = 8, CHUNK_GROUPS = TILE_CHUNK / GROUP };

PK_DEVICE int quad_index() { return lane_index() / 4; }
PK_DEVICE int part_index() { return lane_index() % 4; }
PK_DEVICE int row_of_half(int half) { return quad_index() + half * GROUP; }

/* ---- Points: x, y, z and the squared length, as doubles ---- */

enum { SQUARED_LENGTH = 3, GROUP_DOUBLES = 4 * GROUP };
constexpr double OUT_OF_REACH = 0x1p200; /* as a squared length */

/* A product takes two members of each of four groups, so that each part of the results has all of one group's. A lane
 * needs one component of every other member, and gets those in two loads, which lie side by side with the others'. */
PK_DEVICE size_t point_index(uint32_t place, int component) {
    int member = place % GROUP;
    return (size_t)(place / GROUP) * GROUP_DOUBLES + member / 4 * 16 + (member % 2 * 4 + component) * 2 +
           member / 2 % 2;
}

/* 16 boids times 8 others, added to a start for each of the lane's two rows. */
PK_DEVICE void multiply_points(double (&results)[4], const double (&own)[2], double other, const double (&starts)[4]) {
#if __CUDA_ARCH__ >= 900
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%7,%8,%9,%10};"
                 : "=d"(results[0]), "=d"(results[1]), "=d"(results[2]), "=d"(results[3])
                 : "d"(own[0]), "d"(own[1]), "d"(other), "d"(starts[0]), "d"(starts[1]), "d"(starts[2]),
                   "d"(starts[3]));
#else
    for (double &result : results) result = 0;
    __trap(); /* pk_suits_tiles() has ruled out such a card */
#endif
}

/* ---- Words: those of the position, for separation, and the steer words ---- */

enum { SEPARATION_WORDS, STEER_WORDS, KINDS_OF_WORDS };

/* A column is two bytes of one axis's word, for a group's members: byte column % 2, and then the one two higher. That
 * is 16 bytes, and a lane's share of two products. The last two columns of a product are ones, and so count. */
enum { WORD_COLUMNS = 6, KIND_VECTORS = WORD_COLUMNS * CHUNK_GROUPS, CHUNK_VECTORS = KINDS_OF_WORDS * KIND_VECTORS };
static_assert(CHUNK_VECTORS * sizeof(uint4) == WORD_BYTES_OF_CHUNK, "flock.c makes room for them");

/* A chunk's groups alternate, so that the lanes of two quads read adjacent vectors. */
PK_DEVICE uint32_t first_vector_of(uint32_t group) {
    return group / CHUNK_GROUPS * CHUNK_VECTORS + group % CHUNK_GROUPS;
}

/* Bytes are summed without signs, so the words are raised by half their range. */
struct boid_words {
    uint32_t of[KINDS_OF_WORDS][3];
};

PK_DEVICE boid_words words_of(const pk_flock &flock, const pk_vector &position, const pk_vector &velocity) {
    int exponent = steer_exponent(&flock.rules, flock.clock->fastest[flock.turn]);
    pk_words steer = steer_words_of(&flock.rules, exponent, &position, &velocity);
    boid_words words;
    for (int axis = 0; axis < 3; axis++) {
        int32_t units = __float2int_rn(position.at[axis] * flock.rules.per_separation_unit);
        words.of[SEPARATION_WORDS][axis] = (uint32_t)units ^ 1U << 31;
        words.of[STEER_WORDS][axis] = steer.of[axis] ^ 1U << 31;
    }
    return words;
}

/* 16 boids' masks over 32 others, a byte of -1 or 0 for each, times eight columns of those others' bytes. */
PK_DEVICE void add_masked(int32_t (&sums)[4], const uint32_t (&masks)[4], uint32_t first_bytes, uint32_t last_bytes) {
#if __CUDA_ARCH__ >= 900
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
                 : "r"(masks[0]), "r"(masks[1]), "r"(masks[2]), "r"(masks[3]), "r"(first_bytes), "r"(last_bytes));
#endif
}
