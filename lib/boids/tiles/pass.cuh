/* A pass: a tile meets the boids around it in one image of the box. The whole warp calls every function here. */
#pragma once

#include "boids/tiles/operands.cuh"

/* A product gives (distance^2 - alignment's reach^2) times a scale, so a neighbour's result is negative. The scale is
 * such that the sign is certain, whatever was rounded, if the result's size is 2 or more.
 *
 * Separation needs the same for its own reach, but arithmetic in doubles would hold up the tensor cores. The upper half
 * of a double, read as a float, keeps its order. So one fma in floats on that half gives separation's result. */
struct tile_limits {
    double scale;
    double alignment2; /* negative if there is no such rule */
    float separation_factor, separation_term;
};

/* A tile meets four groups in a turn, and up to so many turns make a stretch. */
enum { TURN_GROUPS = 4, STRETCH_TURNS = 23, STRETCH_GROUPS = STRETCH_TURNS * TURN_GROUPS };

/* In shared memory: a warp's 32 boids, and the groups of a stretch, with those of one turn more. */
struct __align__(16) warp_boids {
    double rows[TILE][4]; /* see tile_points */
    int64_t sums[WARP]
                [KINDS_OF_WORDS * 4 + 1]; /* each kind's three axes, and its count. The length is odd, for the banks. */
    float at[WARP][3];
    uint32_t groups[STRETCH_GROUPS + TURN_GROUPS];
    uint32_t vectors[STRETCH_GROUPS + TURN_GROUPS]; /* each group's first vector of words */
};

/* Half of a warp's lanes, and those of them whose boids take part. */
struct tile {
    int first_lane;
    unsigned members; /* a bit for each row of the products */
    int image;

    __device__ bool has_row(int half) const { return members >> row_of_half(half) & 1; }
};

/* ---- The groups that a tile meets ---- */

/* Each of up to 16 lanes has the groups of one row of the grid. Joined, they are a list. */
struct group_list {
    int32_t through;  /* the length of the list up to the end of this lane's row */
    int32_t to_group; /* from a place in the list to the group there, within that row */
    int32_t length;
    uint32_t nobody; /* a group that fills up the list */

    /* The lane's group, of the 32 from this place on. It finds its row by a binary search. */
    __device__ uint32_t group_after(int32_t first) const {
        int32_t place = first + lane_index();
        int row = 0;
        for (int step = TILE / 2; step > 0; step /= 2) row += from_lane(through, row + step - 1) <= place ? step : 0;
        uint32_t group = place + from_lane(to_group, row);
        return place < length ? group : nobody;
    }
};

struct cell_span {
    int32_t first, last;
};

PK_DEVICE cell_span span_of_members(bool is_member, float centre, float reach) {
    return {warp_min(is_member ? round_down(centre - reach) : INT32_MAX),
            warp_max(is_member ? round_down(centre + reach) : INT32_MIN)};
}

/* The members lie in one row, so their balls reach at most four rows each way. A group at the end of one row's range
 * may begin the next one's too, and is listed only once. Its other boids do no harm. */
PK_DEVICE group_list list_groups(const pk_flock &flock, const warp_boids &boids, bool is_member, int image) {
    const pk_grid &grid = flock.grid;
    grid_ball ball = ball_around(&flock, boids.at[lane_index()], image);
    cell_span x = span_of_members(is_member, ball.x, fmaf(ball.reach, grid.cells_per_row_width, ball.slack));
    cell_span y = span_of_members(is_member, ball.y, ball.reach);
    cell_span z = span_of_members(is_member, ball.z, ball.reach);

    /* Spare lanes repeat the last row of their layer, or the last of all, and so add nothing. */
    int32_t own_z = z.first + lane_index() / 4;
    int32_t own_y = own_z > z.last ? y.last : min(y.first + part_index(), y.last);
    int32_t row = (int32_t)(grid.origin + own_y * grid.y_step + min(own_z, z.last) * grid.z_step);
    auto start_of = [&](int32_t cell) {
        return (uint32_t)flock.cell_starts[min(max(cell, 0), (int32_t)grid.cells - 1)];
    };
    int32_t first = start_of(row + x.first) / GROUP;
    int32_t end = (start_of(row + x.last + 1) + GROUP - 1) / GROUP;
    int32_t end_before = __shfl_up_sync(ALL_LANES, end, 1);
    if (lane_index() > 0) first = max(first, end_before);

    int32_t through = end - first;
    for (int step = 1; step < TILE; step *= 2) {
        int32_t before = __shfl_up_sync(ALL_LANES, through, step);
        if (lane_index() >= step) through += before;
    }
    return {through, end - through, from_lane(through, TILE - 1),
            (uint32_t)(chunks_for(flock.count) - 1) * CHUNK_GROUPS};
}

/* ---- Masks ---- */

/* Bytes of -1 for the neighbours among a group: its first four for each of the lane's two rows, then its last four. */
struct tile_masks {
    uint32_t of[KINDS_OF_WORDS][4];
};

/* The highest bit of the exponent is set if a float's or a double's size is 2 or more. This is that bit, in both of
 * the top bytes from signs_and_tops(). */
constexpr uint32_t BOTH_CERTAIN = 0x40400000;

/* Two bytes that are filled with the results' signs, and then the top bytes themselves. */
PK_DEVICE uint32_t signs_and_tops(float first, float second) {
    uint32_t bytes;
    asm("prmt.b32 %0, %1, %2, 0x73fb;" : "=r"(bytes) : "r"(__float_as_int(first)), "r"(__float_as_int(second)));
    return bytes;
}

/* Returns whether all of the lane's masks are certain. */
PK_DEVICE bool mask_by_products(const tile_limits &limits, const double (&own)[2], const double (&starts)[4],
                                const double (&others)[4], tile_masks &masks) {
    uint32_t certain = BOTH_CERTAIN;
    PK_UNROLL
    for (int four = 0; four < 2; four++) {
        float results[2][4];
        PK_UNROLL
        for (int two = 0; two < 2; two++) {
            double products[4];
            multiply_points(products, own, others[2 * four + two], starts);
            for (int i = 0; i < 4; i++) results[two][i] = __int_as_float(__double2hiint(products[i]));
        }
        PK_UNROLL
        for (int kind = STEER_WORDS; kind >= SEPARATION_WORDS; kind--) {
            PK_UNROLL
            for (int half = 0; half < 2; half++) {
                uint32_t first = signs_and_tops(results[0][2 * half], results[0][2 * half + 1]);
                uint32_t second = signs_and_tops(results[1][2 * half], results[1][2 * half + 1]);
                masks.of[kind][2 * four + half] = __byte_perm(first, second, 0x5410);
                certain &= first & second;
            }
            PK_UNROLL
            for (int i = 0; i < 8; i++)
                results[i / 4][i % 4] = fmaf(results[i / 4][i % 4], limits.separation_factor, limits.separation_term);
        }
    }
    return certain == BOTH_CERTAIN;
}

/* The masks by the float distances themselves. One turn in a few thousand needs this. */
PK_DEVICE tile_masks mask_by_distances(const pk_flock &flock, const warp_boids &boids, const tile &own,
                                       uint32_t group) {
    tile_masks masks = {};
    PK_UNROLL
    for (int mask = 0; mask < 4; mask++) {
        PK_ROLLED
        for (int byte = 0; byte < 4; byte++) {
            uint32_t place = group * GROUP + mask / 2 * 4 + byte;
            viewer self = {};
            seen_boid other = {};
            for (int axis = 0; axis < 3; axis++) {
                self.at[axis] =
                    boids.at[own.first_lane + row_of_half(mask % 2)][axis] - own_face(&flock.rules, own.image, axis);
                other.at[axis] =
                    (float)flock.tiles.points[point_index(place, axis)] - opposite_face(&flock.rules, own.image, axis);
            }
            sighting seen = sight(USUAL_PARTS, &self, &other, place < flock.count);
            if (is_within(&seen, flock.rules.reaches.separation2))
                masks.of[SEPARATION_WORDS][mask] |= 0xffU << 8 * byte;
            if (is_within(&seen, flock.rules.reaches.alignment2)) masks.of[STEER_WORDS][mask] |= 0xffU << 8 * byte;
        }
    }
    return masks;
}

/* ---- The pass ---- */

/* For each kind of word, the results of two products. */
typedef int32_t byte_sums[KINDS_OF_WORDS][2][4];

/* A copy that nvcc cannot see through. To save a register, it would otherwise work the value out again in every turn.
 */
template <class T> PK_DEVICE T held(T value) { return from_lane(value, lane_index()); }

/* The tile's side of the products of points: -2a and 1, and as a start |a|^2 less the squared reach, all times the
 * scale. Each lane first works out its own boid's, as seen from the image. */
PK_DEVICE void make_row(const pk_rules &rules, const tile_limits &limits, bool is_member, int image,
                        warp_boids &boids) {
    double *row = boids.rows[lane_index() % TILE];
    double length2 = 0;
    PK_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        double at = boids.at[lane_index()][axis];
        if (image != OWN_IMAGE) at += (double)opposite_face(&rules, image, axis) - own_face(&rules, image, axis);
        length2 = fma(at, at, length2);
        row[axis] = -2 * limits.scale * at;
    }
    row[SQUARED_LENGTH] = limits.scale * (is_member ? length2 - limits.alignment2 : OUT_OF_REACH);
}

struct tile_points {
    double own[2], starts[4];

    __device__ tile_points(const tile_limits &limits, const warp_boids &boids) {
        PK_UNROLL
        for (int half = 0; half < 2; half++) {
            const double *row = boids.rows[row_of_half(half)];
            own[half] = part_index() == SQUARED_LENGTH ? limits.scale : row[part_index()];
            starts[2 * half] = row[SQUARED_LENGTH];
            starts[2 * half + 1] = held(row[SQUARED_LENGTH]);
        }
    }
};

/* A lane's share of a turn's groups. */
struct turn_reader {
    const warp_boids &boids;
    const double2 *points;
    const char *column;
    uint32_t column_step;        /* 0 in the columns of ones */
    int point_group, word_group; /* among the four */

    __device__ turn_reader(const pk_flock &flock, const warp_boids &listed)
        : boids(listed), point_group(held(lane_index() / GROUP)), word_group(held(part_index())) {
        bool counts = quad_index() >= WORD_COLUMNS;
        size_t first_vector = counts ? chunks_for(flock.count) * CHUNK_VECTORS : quad_index() * CHUNK_GROUPS;
        points = (const double2 *)held((uintptr_t)flock.tiles.points + lane_index() % GROUP * sizeof(double2));
        column = (const char *)held((uintptr_t)flock.tiles.words + first_vector * sizeof(uint4));
        column_step = held(counts ? 0 : (uint32_t)sizeof(uint4));
    }

    __device__ void load_points(int turn, double (&others)[4]) const {
        const double2 *own = points + (size_t)boids.groups[turn * TURN_GROUPS + point_group] * (GROUP_DOUBLES / 2);
        double2 early = __ldca(own);
        double2 late = __ldca(own + GROUP);
        others[0] = early.x;
        others[1] = early.y;
        others[2] = late.x;
        others[3] = late.y;
    }

    __device__ void load_words(int turn, uint4 (&words)[KINDS_OF_WORDS]) const {
        const uint4 *own =
            (const uint4 *)(column + (size_t)boids.vectors[turn * TURN_GROUPS + word_group] * column_step);
        for (int kind = 0; kind < KINDS_OF_WORDS; kind++) words[kind] = __ldca(own + kind * KIND_VECTORS);
    }
};

PK_DEVICE void add_words(const tile_masks &masks, const uint4 (&words)[KINDS_OF_WORDS], byte_sums &sums) {
    PK_UNROLL
    for (int kind = 0; kind < KINDS_OF_WORDS; kind++) {
        add_masked(sums[kind][0], masks.of[kind], words[kind].x, words[kind].y);
        add_masked(sums[kind][1], masks.of[kind], words[kind].z, words[kind].w);
    }
}

/* The loop has no branch, and loads one turn ahead. It trusts every mask, and returns a bit for each turn in which
 * that was rash, the last turn's lowest. */
PK_DEVICE unsigned take_turns(const tile_limits &limits, const tile_points &own, const turn_reader &reader, int turns,
                              byte_sums &sums) {
    unsigned doubts = 0;
    double next_points[4];
    uint4 next_words[KINDS_OF_WORDS];
    reader.load_points(0, next_points);
    reader.load_words(0, next_words);
    PK_ROLLED
    for (int turn = 0; turn < turns; turn++) {
        double points[4];
        uint4 words[KINDS_OF_WORDS];
        memcpy(points, next_points, sizeof points);
        memcpy(words, next_words, sizeof words);
        reader.load_words(turn + 1, next_words);
        reader.load_points(turn + 1, next_points);
        tile_masks masks;
        doubts = 2 * doubts + !mask_by_products(limits, own.own, own.starts, points, masks);
        add_words(masks, words, sums);
    }
    return warp_or(doubts);
}

/* Adds what a turn's true masks differ by from those that were trusted. */
PK_DEVICE void correct_turn(const pk_flock &flock, const tile_limits &limits, const tile &members,
                            const turn_reader &reader, int turn, byte_sums &sums) {
    tile_masks masks =
        mask_by_distances(flock, reader.boids, members, reader.boids.groups[turn * TURN_GROUPS + part_index()]);
    tile_points own(limits, reader.boids);
    double points[4];
    uint4 words[KINDS_OF_WORDS];
    tile_masks trusted;
    reader.load_points(turn, points);
    reader.load_words(turn, words);
    mask_by_products(limits, own.own, own.starts, points, trusted);
    for (int kind = 0; kind < KINDS_OF_WORDS; kind++)
        for (int i = 0; i < 4; i++) masks.of[kind][i] = __vsub4(masks.of[kind][i], trusted.of[kind][i]);
    add_words(masks, words, sums);
}

/* What the way round the box adds to each kind of word of the image's boids, along this lane's axis. */
PK_DEVICE void find_shifts(const pk_flock &flock, int image, int32_t (&shifts)[KINDS_OF_WORDS]) {
    int axis = min(part_index(), 2);
    double period = (double)own_face(&flock.rules, image, axis) - opposite_face(&flock.rules, image, axis);
    shifts[SEPARATION_WORDS] = __double2int_rn(period * flock.rules.per_separation_unit);
    shifts[STEER_WORDS] = (int32_t)steer_shift_of(&flock, period);
}

/* A lane puts the bytes of one axis together again, for its two rows. The last part has the counts instead. */
PK_DEVICE void add_to_members(const pk_flock &flock, const tile &own, const byte_sums &sums, warp_boids &boids) {
    int32_t shifts[KINDS_OF_WORDS] = {};
    if (own.image != OWN_IMAGE) find_shifts(flock, own.image, shifts);
    PK_UNROLL
    for (int half = 0; half < 2; half++) {
        int64_t *totals = boids.sums[own.first_lane + row_of_half(half)];
        PK_UNROLL
        for (int kind = 0; kind < KINDS_OF_WORDS; kind++) {
            /* The masks were -1, so all is negated. A stretch is so short that two bytes' sums fit in a word. */
            const int32_t *low = sums[kind][0] + 2 * half;
            const int32_t *high = sums[kind][1] + 2 * half;
            int32_t count = from_lane(low[0], lane_index() | 3);
            int64_t sum =
                (int64_t)(high[1] * 256 + high[0]) * 65536 + (low[1] * 256 + low[0]) + (int64_t)count * shifts[kind];
            if (own.has_row(half)) totals[4 * kind + part_index()] -= part_index() == 3 ? count : sum;
        }
    }
    __syncwarp();
}

PK_DEVICE void make_pass(const pk_flock &flock, const tile_limits &limits, const tile &own, bool is_member,
                         const turn_reader &reader, warp_boids &boids) {
    group_list list = list_groups(flock, boids, is_member, own.image);
    if (lane_index() / TILE == own.first_lane / TILE) make_row(flock.rules, limits, is_member, own.image, boids);
    __syncwarp();
    for (int32_t first = 0; first < list.length; first += STRETCH_GROUPS) {
        int turns = min((list.length - first + TURN_GROUPS - 1) / TURN_GROUPS, STRETCH_TURNS);
        PK_ROLLED
        for (int listed = 0; listed <= turns * TURN_GROUPS; listed += WARP) {
            uint32_t group = list.group_after(first + listed);
            boids.groups[listed + lane_index()] = group;
            boids.vectors[listed + lane_index()] = first_vector_of(group);
        }
        __syncwarp();
        byte_sums sums = {};
        unsigned doubts = take_turns(limits, {limits, boids}, reader, turns, sums);
        for (; doubts; doubts &= doubts - 1) correct_turn(flock, limits, own, reader, turns - __ffs(doubts), sums);
        add_to_members(flock, own, sums, boids);
    }
}
