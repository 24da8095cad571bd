/* Rounds queries and points to rows of float16 for the screen, and proves that no pair that matters is lost.
 *
 * Take a query a and a point b from a common origin near the points, so that an offset costs no digits. They are within
 * a squared distance w of each other if
 *
 *     a.b + (w - |a|^2) / 2 - |b|^2 / 2 >= 0.
 *
 * With h for each side's own term, that is the product of these rows, but for their last two columns:
 *
 *     query    a    1   h   CROSS |a|   floor
 *     point    b    h   1   |b|         floor
 *
 * The product that the tensor core gives is never less than the true one, because each error has its allowance:
 *
 *     float16 keeps 11 bits of a and b        at most 2^-10 |a| |b|, by Cauchy-Schwarz; CROSS is a little over 2^-10
 *     it keeps as few of the other terms      they are rounded up
 *     it loses up to 2^-25 of a tiny number   under 1/8 in all, for rows as below; the floors add 1
 *     the tensor core rounds as it adds       every term is raised by tensor_noise() of its size
 *     exact distances are rounded too         w is raised, and each squared length lowered, by distance_noise()
 *
 * Only the sign of a product is read, so each row may be multiplied by a positive number of its own. That is a power of
 * two which brings its largest entry just under 2^15, and the floor is 1 after it. So nothing overflows, however far
 * out a row lies, and an outlier costs the other rows nothing. */
#pragma once

#include "space/tensor/halves.cuh"

enum { LARGEST_HALF_EXPONENT = 15 };

/* What is rounded. Each tile has an origin, and each origin a unit: a power of two near the typical distance of its
 * points. A poor unit lets more pairs survive, but loses none. */
struct rounding_job {
    pk_points vectors;
    const int32_t *rows; /* for each slot: its row of the vectors, or -1 for padding */
    const real *reaches; /* for each row of queries: the largest squared distance that matters. NULL for points. */
    const int32_t *tile_origins;
    pk_points origins;
    const int *unit_exponents;
    tile_step *tiles;
};

struct scaled_row {
    real factor; /* of its coordinates */
    uint2 terms; /* its last four columns */
};

PK_DEVICE __half half_above(real value, int exponent) {
    return __float2half_ru((float)REAL_MATH(ldexp)(value, exponent));
}

/* Works out a row's power of two, and its last four columns: `one`, `own` (which is h), the cross term and the floor.
 * A point's reach is 0. A query's may be infinite, and is then cut to the largest power of two, which no squared
 * distance between allowed coordinates exceeds. */
PK_DEVICE scaled_row scale_row(real length2, real reach2, bool is_query, int unit_exponent, int dims) {
    real noise = distance_noise(dims);
    real longest_reach2 = real_min(reach2, power_of_two(REAL_BIAS)) * (1 + noise) + 2 * distance_underflow(dims);
    real own = (longest_reach2 - length2 * (1 - noise)) / 2;
    own += real_abs(own) * tensor_noise(dims);
    real length = distance_above(length2, dims);

    /* In the origin's units, every entry is below 2^largest. Lengths have one unit, and h has its square. */
    int largest = max(0, max(exponent_above(length) - unit_exponent, exponent_above(own) - 2 * unit_exponent));
    int lift = LARGEST_HALF_EXPONENT - largest;
    real cross = is_query ? (real)1.01 * ((real)0x1p-10 + tensor_noise(dims)) : 1;
    __half one = __float2half_rn(ldexpf(1, lift));
    __half own_term = half_above(own, lift - 2 * unit_exponent);
    __half cross_term = half_above(cross * length, lift - unit_exponent);
    uint2 terms = {is_query ? pair_of(one, own_term) : pair_of(own_term, one), pair_of(cross_term, __float2half_rn(1))};
    return {REAL_MATH(ldexp)((real)1, lift - unit_exponent), terms};
}

/* Padding scores below zero with nearly everything, so that it costs no time. */
PK_DEVICE scaled_row padding_row(bool is_query) {
    __half zero = __float2half_rn(0);
    __half one = __float2half_rn(1);
    if (is_query) return {0, {pair_of(one, __hneg(one)), pair_of(zero, zero)}};
    return {0, {pair_of(__hneg(one), zero), pair_of(zero, __hneg(one))}};
}

/* A block rounds a tile, as halves.cuh describes. A row's length sets its scale, so the row is read twice, but for its
 * first 32 columns, which stay in registers. */
static __global__ void __launch_bounds__(ROUNDING_THREADS) round_tiles(rounding_job job) {
    int dims = job.vectors.dims;
    int steps = steps_for(dims);
    int first_column = first_own_column();
    int32_t row = job.rows[(size_t)blockIdx.x * TILE_ROWS + own_tile_row()];
    int32_t origin_number = job.tile_origins[blockIdx.x];
    const real *origin = point_at(&job.origins, origin_number);
    const real *vector = row < 0 ? origin : point_at(&job.vectors, row);
    bool is_query = job.reaches != NULL;
    real reach2 = is_query && row >= 0 ? job.reaches[row] : 0;

    real offsets[8];
    real length2 = 0;
    for (int column = first_column + (dims - 1) / WARP * WARP; column >= 0; column -= WARP) {
        load_offsets(vector, origin, column, dims, offsets);
        PK_UNROLL
        for (int i = 0; i < 8; i++) length2 = add_square(length2, offsets[i]);
    }
    length2 = sum_over_row(length2);
    scaled_row scaled = scale_row(length2, reach2, is_query, job.unit_exponents[origin_number], dims);
    if (row < 0) scaled = padding_row(is_query);

    tile_step *tile = job.tiles + (size_t)blockIdx.x * steps;
    for (int column = first_column; column < steps * STEP_COLUMNS; column += WARP) {
        if (column > first_column) load_offsets(vector, origin, column, dims, offsets);
        uint4 halves = round_offsets(offsets, scaled.factor);
        if (column + 8 == steps * STEP_COLUMNS) halves = {halves.x, halves.y, scaled.terms.x, scaled.terms.y};
        own_halves(tile, column) = halves;
    }
}

static pk_status round_to_tiles(pk_context *context, const rounding_job &job, int64_t tiles) {
    return launch(context, round_tiles, {tiles, ROUNDING_THREADS}, job);
}
