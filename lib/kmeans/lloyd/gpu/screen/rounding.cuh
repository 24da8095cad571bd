/* Rounding points and centres to rows of float16, whose product is never below the true score, x.c - |c|^2 / 2.
 *
 * Let rounding move x by ex and c by ec, and let `noise` be tensor_noise(). Then the product of the two is off by at
 * most
 *
 *     ex |c| + |x| ec + noise |x| |c|   <=   (ex + (USUAL_ERROR + noise) |x|)  max(|c|, ec / USUAL_ERROR),
 *
 * which is the point's allowance times the centre's. The rows end in four more columns, which add that and the bias:
 *
 *     point     x    2^15    2^4    2^-7    its allowance
 *     centre    c    the bias, -|c|^2 / 2, in three pieces    its allowance
 *
 * Errors are measured and not assumed, and each pair has its own, so an outlier widens no other pair's. Vectors too
 * long for float16 become zeros: such a "stray" point is left to exact distances, and a "far" centre gets a fixed bias.
 */
#pragma once

#include "kmeans/lloyd/gpu/screen/state.cuh"
#include "space/tensor/halves.cuh"

constexpr float USUAL_ERROR = 0x1p-12F; /* of a rounded vector, as a share of its length */
constexpr float STRAY_LENGTH = 0x1p12F;
constexpr float FAR_LENGTH = 0x1p14F;
constexpr float FAR_BIAS = -0x1p25F;     /* above the score of any far centre with any point but a stray */
constexpr float PADDING_BIAS = -0x1p30F; /* below every other score */

/* The allowances are stored times and over this, and at least these, so that both are normal float16 numbers. The least
 * values also cover underflow, and the noise of adding subnormal numbers. */
constexpr float ALLOWANCE_BALANCE = 0x1p6F;
constexpr float LEAST_POINT_ALLOWANCE = 0x1p-20F;
constexpr float LEAST_CENTRE_ALLOWANCE = 0x1p-8F;

PK_DEVICE constexpr float bias_unit(int piece) { return piece == 0 ? 0x1p15F : piece == 1 ? 0x1p4F : 0x1p-7F; }

struct row_size {
    float length2, error;
};

/* The block rounds a tile's coordinates, as halves.cuh describes. A NULL vector stands for zeros. A row whose length is
 * not below `longest` becomes zeros too, and its size infinite. */
PK_DEVICE row_size round_row(const screened_job &job, const real *vector, int32_t origin_number, float longest,
                             tile_step *tile) {
    int dims = job.points.dims;
    int columns = job.screen.steps * STEP_COLUMNS;
    const real *origin = job.screen.origins.vectors + (size_t)origin_number * dims;
    real scale = job.screen.origins.scales[origin_number];
    float length2 = 0;
    float error2 = 0;
    real next[8];
    load_offsets(vector ? vector : origin, origin, first_own_column(), dims, next);
    for (int column = first_own_column(); column < columns; column += WARP) {
        real offsets[8];
        memcpy(offsets, next, sizeof next);
        load_offsets(vector ? vector : origin, origin, column + WARP, dims, next);
        own_halves(tile, column) = round_offsets(offsets, scale);
        PK_UNROLL
        for (int i = 0; i < 8; i++) {
            float exact = (float)(offsets[i] * scale);
            float lost = exact - __half2float(__float2half_rn(exact));
            length2 = fmaf(exact, exact, length2);
            error2 = fmaf(lost, lost, error2);
        }
    }
    length2 = sum_over_row(length2);
    error2 = sum_over_row(error2);
    /* The term in the length covers the rounding of the offsets. */
    if (length2 < longest * longest) return {length2, sqrtf(error2) + 0x1p-22F * sqrtf(length2)};
    for (int column = first_own_column(); column < columns; column += WARP) own_halves(tile, column) = {};
    return {INFINITY, INFINITY};
}

/* The lane that has a row's last columns stores these. */
PK_DEVICE void store_terms(const screened_job &job, tile_step *tile, const __half (&terms)[TERM_COLUMNS]) {
    int last = job.screen.steps * STEP_COLUMNS - 8;
    if (last % WARP != first_own_column()) return;
    own_halves(tile, last).z = pair_of(terms[0], terms[1]);
    own_halves(tile, last).w = pair_of(terms[2], terms[3]);
}

/* The block rounds one tile of points. `row` is -1 for padding. */
PK_DEVICE rounded_point round_point(const screened_job &job, int64_t tile_number, int32_t row) {
    tile_step *tile = job.screen.point_tiles + tile_number * job.screen.steps;
    int32_t origin = job.screen.band_origins[tile_number / BAND_TILES];
    row_size size = round_row(job, row < 0 ? NULL : point_at(&job.points, row), origin, STRAY_LENGTH, tile);
    float wanted = size.error + (USUAL_ERROR + (float)tensor_noise(job.points.dims)) * sqrtf(size.length2);
    /* The factor covers the rounding of all these terms. */
    float allowance = isinf(size.length2) ? 0 : 1.01F * wanted + LEAST_POINT_ALLOWANCE;
    __half stored = __float2half_ru(allowance * ALLOWANCE_BALANCE);
    store_terms(job, tile, {bias_unit(0), bias_unit(1), bias_unit(2), stored});
    return {size.length2, __half2float(stored) / ALLOWANCE_BALANCE};
}

/* Once for a job. A block takes a tile. */
static __global__ void __launch_bounds__(ROUNDING_THREADS) round_all_points(const __grid_constant__ screened_job job) {
    int64_t slot = (int64_t)blockIdx.x * TILE_ROWS + own_tile_row();
    rounded_point point = round_point(job, blockIdx.x, job.screen.rows[slot]);
    if (first_own_column() == 0) job.screen.rounded_points[slot] = point;
}

/* Fills the bands that a pass has gathered. Rounding the points again reads less than copying their scattered halves.
 */
static __global__ void __launch_bounds__(ROUNDING_THREADS)
    round_gathered_points(const __grid_constant__ screened_job job, const pass_counts *counts) {
    take_turn_in_chain();
    for (int64_t tile = blockIdx.x; tile < (int64_t)counts->bands * BAND_TILES; tile += gridDim.x) {
        int32_t slot = job.screen.gathered[tile * TILE_ROWS + own_tile_row()];
        /* Nobody reads the scores of padding, so its rows may keep what they held. */
        if (any_lane(slot >= 0))
            round_point(job, (int64_t)job.screen.bands * BAND_TILES + tile, slot < 0 ? -1 : job.screen.rows[slot]);
    }
}

/* Cuts a bias into the first three terms, none of them subnormal but the last. Returns how much too high they are. */
PK_DEVICE float cut_bias(float bias, __half (&terms)[TERM_COLUMNS]) {
    for (int piece = 0; piece < 2; piece++) {
        float units = bias / bias_unit(piece);
        terms[piece] = __float2half_rn(fabsf(units) < 0x1p-14F ? 0 : units);
        bias -= __half2float(terms[piece]) * bias_unit(piece);
    }
    terms[2] = __float2half_ru(bias / bias_unit(2));
    return __half2float(terms[2]) * bias_unit(2) - bias;
}

/* In every round. A block rounds one tile of centres for one origin. */
static __global__ void __launch_bounds__(ROUNDING_THREADS) round_centres(const __grid_constant__ screened_job job) {
    take_turn_in_chain();
    if (has_ended(job)) return;
    int32_t place = blockIdx.x % tiles_of_centres(job.k) * TILE_ROWS + own_tile_row();
    int32_t cluster = place < job.k ? job.screen.order[place] : -1;
    const real *centre = cluster < 0 ? NULL : centre_at(&job, state_of(job)->lloyd.current, cluster);
    tile_step *tile = job.screen.centre_tiles + (size_t)blockIdx.x * job.screen.steps;
    row_size size = round_row(job, centre, blockIdx.x / tiles_of_centres(job.k), FAR_LENGTH, tile);

    /* The bias is raised by twice its noise, which also covers the error of the length. */
    float noise = (float)tensor_noise(job.points.dims);
    bool ordinary = cluster >= 0 && !isinf(size.length2);
    float bias = ordinary ? (noise - 0.5F) * size.length2 : cluster < 0 ? PADDING_BIAS : FAR_BIAS;
    float allowance = ordinary ? fmaxf(sqrtf(size.length2), size.error / USUAL_ERROR) + LEAST_CENTRE_ALLOWANCE : 0;
    __half terms[TERM_COLUMNS];
    float excess = cut_bias(bias, terms);
    terms[3] = __float2half_ru(allowance / ALLOWANCE_BALANCE);
    store_terms(job, tile, terms);
    float spare = ordinary ? excess + 2 * noise * size.length2 : INFINITY;
    if (first_own_column() == 0)
        job.screen.rounded_centres[(size_t)blockIdx.x * TILE_ROWS + own_tile_row()] = {
            cluster, __half2float(terms[3]) * ALLOWANCE_BALANCE, spare};
}
