/* Greedy k-means++ on the GPU, and the restart of empty clusters. Each choice stays in device
 * memory, so the host only launches.
 *
 * Unless a kernel says otherwise, a block takes a chunk of rows, and a thread eight of them, a block's width apart. A
 * warp's loads then lie together, and there are few enough chunks for one block to search their totals. */
#include <cub/block/block_scan.cuh>

#include "core/warp.cuh"
#include "kmeans/lloyd/centres.h"
#include "kmeans/seeding/draws.h"
#include "kmeans/seeding/seeding.h"
#include "space/wide_loads.cuh"

enum { CHUNK_ITEMS = 8, CHUNK = BLOCK * CHUNK_ITEMS, TRIAL_THREADS = 128, TRIAL_ROWS = 2 };

/* What one kernel passes to the next. */
struct choices {
    real_bits farthest; /* the largest of the nearest distances */
    int32_t chosen;     /* the row that is to be the next centre, or -1 */
    int32_t chosen_trial;
    unsigned arrived;            /* for is_last_block() */
    uint32_t farthest_row;       /* inverted, so that a maximum from zero finds the first */
    int32_t rows[MOST_TRIALS];   /* each trial's candidate */
    int64_t errors[MOST_TRIALS]; /* the total weight that would remain with it as a centre */
};

struct seeder {
    pk_kmeans_job job;
    int64_t chunks;
    real *nearest;    /* each point's weighted squared distance from the centres so far */
    int64_t *weights; /* of each chunk */
    choices *state;
    real *candidates;  /* each trial's coordinates */
    uint32_t *gainers; /* for each point, a bit for each trial that is nearer than its centres; NULL without trials */
};

static pk_status start_seeder(pk_context *context, const pk_kmeans_job *job, seeder *seeds) {
    int64_t chunks = divide_up(job->points.count, CHUNK);
    *seeds = {*job, chunks, PK_SCRATCH(context, real, job->points.count), PK_SCRATCH(context, int64_t, chunks),
              PK_SCRATCH(context, choices, 1)};
    PK_TRY(context->status);
    return pk_fill(context, seeds->state, 0, sizeof *seeds->state);
}

PK_DEVICE int64_t row_in_chunk(int item) { return (int64_t)blockIdx.x * CHUNK + item * BLOCK + threadIdx.x; }

/* Sets the nearest distance of each of the thread's rows, and notes the largest. */
template <class Distance> PK_DEVICE void update_nearest(const seeder &seeds, Distance distance_of) {
    real_bits farthest = 0;
    for (int item = 0; item < CHUNK_ITEMS; item++) {
        int64_t row = row_in_chunk(item);
        if (row < seeds.job.points.count) {
            real distance2 = distance_of(row);
            seeds.nearest[row] = distance2;
            farthest = max(farthest, bits_of(distance2));
        }
    }
    farthest = warp_max(farthest);
    if (lane_index() == 0) raise_to(&seeds.state->farthest, farthest);
}

/* Makes the chosen point a centre. The first block copies it, and every thread lowers its rows' distances by it. */
static __global__ void take_point(seeder seeds, int set, int32_t cluster, bool first) {
    const pk_points &points = seeds.job.points;
    if (seeds.state->chosen < 0) return;
    const real *centre = point_at(&points, seeds.state->chosen);
    for (int axis = threadIdx.x; blockIdx.x == 0 && axis < points.dims; axis += BLOCK)
        centre_at(&seeds.job, set, cluster)[axis] = centre[axis];
    update_nearest(seeds, [&](int64_t row) {
        /* Few points are near a new centre, and the others need not be read. */
        if (!first && seeds.gainers && !(seeds.gainers[row] >> seeds.state->chosen_trial & 1))
            return seeds.nearest[row];
        real distance2 =
            weight_at(&seeds.job, row) * long_squared_distance(point_at(&points, row), centre, points.dims);
        return first ? distance2 : real_min(distance2, seeds.nearest[row]);
    });
}

/* ---- Greedy k-means++ ---- */

/* Each thread gives its rows the distance that they have before the first centre. */
static __global__ void start_unseeded(seeder seeds) {
    for (int item = 0; item < CHUNK_ITEMS; item++) {
        int64_t row = row_in_chunk(item);
        if (row < seeds.job.points.count) seeds.nearest[row] = UNSEEDED_DISTANCE2 * weight_at(&seeds.job, row);
    }
    if (thread_index() == 0) seeds.state->farthest = bits_of(UNSEEDED_DISTANCE2);
}

PK_DEVICE int64_t draw_weight(const seeder &seeds, int64_t row, real scale) {
    return row < seeds.job.points.count ? weight_of(seeds.nearest[row], scale) : 0;
}

/* The total arrives in thread 0. */
PK_DEVICE int64_t block_sum(int64_t value) {
    __shared__ int64_t of_warp[BLOCK / WARP];
    value = warp_sum(value);
    __syncthreads();
    if (lane_index() == 0) of_warp[threadIdx.x / WARP] = value;
    __syncthreads();
    for (int warp = 1; threadIdx.x == 0 && warp < BLOCK / WARP; warp++) value += of_warp[warp];
    return value;
}

/* Each block adds up its chunk's weights in the draw. */
static __global__ void weigh_chunks(seeder seeds) {
    real scale = weight_scale(real_from(seeds.state->farthest));
    int64_t weight = 0;
    for (int item = 0; item < CHUNK_ITEMS; item++) weight += draw_weight(seeds, row_in_chunk(item), scale);
    weight = block_sum(weight);
    if (threadIdx.x == 0) seeds.weights[blockIdx.x] = weight;
}

struct weighted_place {
    int64_t index; /* of an item */
    int64_t rest;  /* how far into its weight */
};

/* The block finds the item at which the running total of weights passes target_of(total). Each thread adds up a run of
 * items, a scan tells it the weight before that run, and the one whose run holds the target walks it again. */
template <class Weight, class Target>
PK_DEVICE weighted_place find_by_weight(int64_t items, Weight weight_of_item, Target target_of) {
    typedef cub::BlockScan<int64_t, BLOCK> block_scan;
    __shared__ typename block_scan::TempStorage scan_storage;
    __shared__ weighted_place found;
    int64_t share = divide_up(items, BLOCK);
    int64_t begin = threadIdx.x * share;
    int64_t own = 0;

    for (int64_t i = begin; i < min(begin + share, items); i++) own += weight_of_item(i);
    if (threadIdx.x == 0) found = {0, 0};
    int64_t before, total;
    block_scan(scan_storage).ExclusiveSum(own, before, total);
    int64_t rest = target_of(total) - before;
    if (rest >= 0 && rest < own) {
        for (; rest >= weight_of_item(begin); begin++) rest -= weight_of_item(begin);
        found = {begin, rest};
    }
    __syncthreads();
    return found;
}

/* A block draws one trial's candidate: first a chunk by the chunks' weights, and then a row within it. Two short
 * searches take the place of a scan over all the points. */
static __global__ void draw_rows(seeder seeds, uint64_t seed, int32_t cluster) {
    real scale = weight_scale(real_from(seeds.state->farthest));
    weighted_place chunk = find_by_weight(
        seeds.chunks, [&](int64_t i) { return seeds.weights[i]; },
        [&](int64_t total) { return draw_target(seed, cluster, blockIdx.x, total); });
    weighted_place point = find_by_weight(
        CHUNK, [&](int64_t i) { return draw_weight(seeds, chunk.index * CHUNK + i, scale); },
        [&](int64_t) { return chunk.rest; });
    int64_t row = chunk.index * CHUNK + point.index;
    int dims = seeds.job.points.dims;
    for (int axis = threadIdx.x; axis < dims; axis += BLOCK)
        seeds.candidates[blockIdx.x * dims + axis] = point_at(&seeds.job.points, row)[axis];
    if (threadIdx.x > 0) return;
    seeds.state->rows[blockIdx.x] = (int32_t)row;
    seeds.state->errors[blockIdx.x] = 0;
}

/* Adds what a row would leave to each trial's error, and notes the trials that it gains by. */
template <int BATCH>
PK_DEVICE void weigh_trials(const seeder &seeds, int64_t row, const real (&distances2)[BATCH], real scale,
                            int64_t (&errors)[BATCH]) {
    real nearest = seeds.nearest[row];
    real weight = weight_at(&seeds.job, row);
    uint32_t gainers = 0;
    PK_UNROLL
    for (int trial = 0; trial < BATCH; trial++) {
        errors[trial] += weight_of(real_min(nearest, weight * distances2[trial]), scale);
        gainers |= (uint32_t)(weight * distances2[trial] < nearest) << trial;
    }
    seeds.gainers[row] = gainers;
}

/* A thread tries every candidate on two rows at a time, so that the points are read once. The grid just fills the card,
 * and each block adds its totals to the trials' errors. The block that finishes last chooses the best, which saves a
 * kernel. */
template <int BATCH>
static __global__ void __launch_bounds__(TRIAL_THREADS) choose_best_trial(seeder seeds, int trials) {
    __shared__ int64_t of_warp[TRIAL_THREADS / WARP][BATCH];
    const pk_points &points = seeds.job.points;
    pk_points candidates = {seeds.candidates, trials, points.dims, points.type, points.dims * sizeof(real)};
    choices *state = seeds.state;
    real scale = weight_scale(real_from(state->farthest));
    int64_t errors[BATCH] = {};
    for (int64_t first = first_of_block() * TRIAL_ROWS + threadIdx.x; first < points.count;
         first += (int64_t)gridDim.x * TRIAL_THREADS * TRIAL_ROWS) {
        const real *own[TRIAL_ROWS];
        real distances2[TRIAL_ROWS][BATCH];
        PK_UNROLL
        for (int i = 0; i < TRIAL_ROWS; i++)
            own[i] = point_at(&points, min(first + i * TRIAL_THREADS, points.count - 1));
        distances_to_few(own, candidates, distances2);
        PK_UNROLL
        for (int i = 0; i < TRIAL_ROWS; i++)
            if (first + i * TRIAL_THREADS < points.count)
                weigh_trials(seeds, first + i * TRIAL_THREADS, distances2[i], scale, errors);
    }
    PK_UNROLL
    for (int trial = 0; trial < BATCH; trial++) {
        int64_t error = warp_sum(errors[trial]);
        if (lane_index() == 0) of_warp[threadIdx.x / WARP][trial] = error;
    }
    __syncthreads();
    if (threadIdx.x < trials) {
        int64_t error = 0;
        for (const auto &totals : of_warp) error += totals[threadIdx.x];
        atomic_add(&state->errors[threadIdx.x], error);
    }
    if (!is_last_block(&state->arrived, gridDim.x) || threadIdx.x > 0) return;
    state->chosen_trial = best_trial(state->errors, trials);
    state->chosen = state->rows[state->chosen_trial];
    state->farthest = 0;
}

static pk_status seed_centres(pk_context *context, const pk_kmeans_job *job, uint64_t seed) {
    seeder seeds;
    PK_TRY(start_seeder(context, job, &seeds));
    launch_shape per_chunk = {seeds.chunks, BLOCK};
    seeds.candidates = PK_SCRATCH(context, real, MOST_TRIALS * job->points.dims);
    seeds.gainers = PK_SCRATCH(context, uint32_t, job->points.count);
    PK_TRY(context->status);
    int most = trial_count(job->k);
    auto choose = most <= 6    ? choose_best_trial<6>
                  : most <= 12 ? choose_best_trial<12>
                               : choose_best_trial<MOST_TRIALS>;
    launch_shape per_row;
    PK_TRY(fill_card_with(context, choose, TRIAL_THREADS, divide_up(job->points.count, TRIAL_ROWS), &per_row));
    PK_TRY(launch(context, start_unseeded, per_chunk, seeds));
    for (int32_t cluster = 0; cluster < job->k; cluster++) {
        int trials = cluster ? trial_count(job->k) : 1;
        PK_TRY(launch(context, weigh_chunks, per_chunk, seeds));
        PK_TRY(launch(context, draw_rows, {trials, BLOCK}, seeds, seed, cluster));
        PK_TRY(launch(context, choose, per_row, seeds, trials));
        PK_TRY(launch(context, take_point, per_chunk, seeds, 0, cluster, cluster == 0));
    }
    return PK_OK;
}

/* ---- Restarting empty clusters ---- */

/* Each thread measures its rows' distances from the centres that they are labelled with. */
static __global__ void measure_to_own(seeder seeds, int current) {
    const pk_kmeans_job &job = seeds.job;
    update_nearest(seeds, [&](int64_t row) {
        return weight_at(&job, row) * long_squared_distance(point_at(&job.points, row),
                                                            centre_at(&job, current, job.labels[row]), job.points.dims);
    });
}

/* Each thread looks among its rows for the farthest distance. The block that finishes last chooses the first such row,
 * or none if every point lies on a centre. */
static __global__ void choose_farthest(seeder seeds) {
    choices *state = seeds.state;
    for (int item = 0; item < CHUNK_ITEMS; item++) {
        int64_t row = row_in_chunk(item);
        if (row < seeds.job.points.count && bits_of(seeds.nearest[row]) == state->farthest)
            raise_to(&state->farthest_row, ~(uint32_t)row);
    }
    if (!is_last_block(&state->arrived, gridDim.x) || threadIdx.x > 0) return;
    state->chosen = state->farthest ? (int32_t)~__ldcg(&state->farthest_row) : -1;
    state->farthest = 0;
    state->farthest_row = 0;
}

static pk_status restart_empty(pk_context *context, const pk_kmeans_job *job, int current, const int32_t *sizes) {
    seeder seeds;
    PK_TRY(start_seeder(context, job, &seeds));
    launch_shape per_chunk = {seeds.chunks, BLOCK};
    PK_TRY(launch(context, measure_to_own, per_chunk, seeds, current));
    for (int32_t cluster = 0; cluster < job->k; cluster++) {
        if (sizes[cluster]) continue;
        PK_TRY(launch(context, choose_farthest, per_chunk, seeds));
        PK_TRY(launch(context, take_point, per_chunk, seeds, !current, cluster, false));
    }
    return PK_OK;
}

const pk_seeding_ops PK_TYPED(pk_seeding_gpu) = {seed_centres, restart_empty};
