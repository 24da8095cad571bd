/* Finding the origins (clumps.h), and laying the points out in slots, those of one origin together. Once for a job. */
#pragma once

#include "kmeans/lloyd/clumps.h"
#include "kmeans/lloyd/gpu/all_centres.cuh"
#include "kmeans/lloyd/gpu/screen/state.cuh"
#include "space/wide_loads.cuh"

enum {
    SAMPLE_BATCH = 2,
    LEAST_CLUMP_MEMBERS = 3, /* of the sample */
    LEAST_CLUMP_CENTRES = 2, /* that so many points can expect */
    ORIGIN_BITS = 8
};

/* Evenly spaced rows. Their table of distances takes no more memory than the screen will. */
static pk_points sample_for_origins(const pk_points &points) {
    pk_points sample = points;
    sample.count = PK_MIN(PK_MIN(points.count, CLUMP_SAMPLE), 2 * (int64_t)sqrt((double)points.count));
    int64_t step = points.count / sample.count;
    sample.data = point_at(&points, step / 2);
    sample.stride *= step;
    return sample;
}

/* A thread takes one point of the sample and a batch of others, which are the same for the whole block. */
static __global__ void __launch_bounds__(CLUMP_SAMPLE) measure_sample(pk_points sample, double *table) {
    int64_t first = blockIdx.x * SAMPLE_BATCH;
    pk_points others = sample;
    others.data = point_at(&sample, first);
    others.count = PK_MIN(SAMPLE_BATCH, sample.count - first);
    real distances2[1][SAMPLE_BATCH];
    distances_to_few({point_at(&sample, threadIdx.x)}, others, distances2);
    PK_UNROLL
    for (int j = 0; j < SAMPLE_BATCH; j++)
        if (j < others.count) table[(first + j) * sample.count + threadIdx.x] = distances2[0][j];
}

static pk_status plan_origins(pk_context *context, const pk_kmeans_job *job, const pk_points &sample,
                              pk_origin_plan *plan) {
    size_t mark = pk_scratch_mark(context);
    size_t entries = sample.count * sample.count;
    double *table = PK_SCRATCH(context, double, entries);
    double *on_host = PK_HOST_SCRATCH(context, double, entries);
    PK_TRY(context->status);
    PK_TRY(launch(context, measure_sample, {divide_up(sample.count, SAMPLE_BATCH), (int)sample.count}, sample, table));
    PK_TRY(pk_transfer(context, on_host, table, entries * sizeof *table));

    /* Each origin has all the centres rounded in every round, and pads a band, which must stay a small part of the
     * work. */
    int64_t most_origins = PK_MIN(MOST_ORIGINS, job->points.count / (2 * (job->k + BAND_ROWS)));
    int64_t least_members = PK_MAX(LEAST_CLUMP_MEMBERS, LEAST_CLUMP_CENTRES * sample.count / job->k);
    pk_plan_origins(on_host, (int)sample.count, (int)least_members, (int)most_origins, ldexp(1, REAL_BIAS / 2), plan);
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

/* A warp works out one coordinate of one origin. It adds offsets from a member, so that no digits are lost. */
static __global__ void average_origins(pk_points sample, const __grid_constant__ pk_origin_plan plan,
                                       screen_origins origins) {
    int origin = (int)(thread_index() / WARP / sample.dims);
    int axis = (int)(thread_index() / WARP % sample.dims);
    if (origin >= plan.count) return;
    auto is_member = [&](int i) { return origin == 0 ? plan.in_bulk[i] : plan.clumps[i] == origin; };
    int first = 0;
    while (!is_member(first)) first++;
    real base = point_at(&sample, first)[axis];
    real sum = 0;
    int members = 0;
    for (int i = lane_index(); i < sample.count; i += WARP) {
        sum += is_member(i) ? point_at(&sample, i)[axis] - base : 0;
        members += is_member(i);
    }
    real mean = base + warp_sum(sum) / (real)warp_sum(members);
    if (lane_index() == 0) origins.vectors[(size_t)origin * sample.dims + axis] = mean;
    if (lane_index() == 0 && axis == 0) origins.scales[origin] = (real)plan.scales[origin];
}

/* A thread gives one point its origin as a key, and a warp adds its points to their origins' counts. */
static __global__ void __launch_bounds__(PAIR_THREADS)
    choose_origins(pk_points points, const __grid_constant__ pk_origin_plan plan, screen_origins origins,
                   pk_pairs pairs, int32_t *counts) {
    __shared__ int32_t of_block[MOST_ORIGINS];
    if (threadIdx.x < MOST_ORIGINS) of_block[threadIdx.x] = 0;
    pk_points clumps = {origins.vectors + points.dims, origins.count - 1, points.dims, points.type,
                        points.dims * sizeof(real)};
    nearest_centre nearest = nearest_of_all(points, first_of_block(), clumps);
    uint32_t origin = nearest.least < plan.radii2[nearest.label + 1] ? nearest.label + 1 : 0;
    if (thread_index() < points.count) {
        ((uint32_t *)pairs.keys)[thread_index()] = origin << (32 - ORIGIN_BITS);
        pairs.rows[thread_index()] = (int32_t)thread_index();
        atomicAdd(&of_block[origin], 1);
    }
    __syncthreads();
    if (threadIdx.x < origins.count && of_block[threadIdx.x]) atomicAdd(&counts[threadIdx.x], of_block[threadIdx.x]);
}

/* Takes the pairs from scratch, and sorts the rows by origin. `counts` is in host memory. */
static pk_status sort_by_origin(pk_context *context, const pk_kmeans_job *job, const pk_origin_plan &plan,
                                const screen_origins &origins, pk_pairs *pairs, int32_t *counts) {
    int32_t *on_device = PK_SCRATCH(context, int32_t, plan.count);
    PK_TRY(pk_scratch_pairs(context, job->points.count, sizeof(uint32_t), pairs));
    PK_TRY(pk_fill(context, on_device, 0, plan.count * sizeof *on_device));
    launch_shape per_point = {divide_up(job->points.count, PAIR_THREADS), PAIR_THREADS};
    PK_TRY(launch(context, choose_origins, per_point, job->points, plan, origins, *pairs, on_device));
    PK_TRY(pk_sort_gpu(context, pairs, ORIGIN_BITS));
    return pk_transfer(context, counts, on_device, plan.count * sizeof *counts);
}

/* Fills `stretches`, in host memory, and counts them and their bands. */
static void cut_stretches(const int32_t *counts, stretch *stretches, gpu_screen *screen) {
    int32_t first_point = 0;
    for (int32_t origin = 0; origin < screen->origins.count; origin++)
        for (int32_t left = counts[origin]; left > 0; left -= STRETCH_SLOTS) {
            int32_t count = PK_MIN(left, STRETCH_SLOTS);
            stretches[screen->stretch_count++] = {origin, screen->bands, first_point, count};
            screen->bands += (int32_t)divide_up(count, BAND_ROWS);
            first_point += count;
        }
}

/* A block fills in a stretch's rows and bands. Without `sorted_rows`, the points keep their order. */
static __global__ void fill_slots(gpu_screen screen, const int32_t *sorted_rows) {
    stretch own = screen.stretches[blockIdx.x];
    int32_t bands = (int32_t)divide_up(own.count, BAND_ROWS);
    if (threadIdx.x < bands) screen.band_origins[own.first_band + threadIdx.x] = own.origin;
    for (int i = threadIdx.x; i < bands * BAND_ROWS; i += blockDim.x) {
        int32_t row = i < own.count ? own.first_point + i : -1;
        screen.rows[(size_t)own.first_band * BAND_ROWS + i] = sorted_rows && row >= 0 ? sorted_rows[row] : row;
    }
}

/* Sets the screen's origins, stretches, numbers of bands, `rows` and `band_origins`. */
static pk_status lay_out_points(pk_context *context, const pk_kmeans_job *job, gpu_screen *screen) {
    pk_points sample = sample_for_origins(job->points);
    pk_origin_plan plan;
    PK_TRY(plan_origins(context, job, sample, &plan));
    int64_t coordinates = (int64_t)plan.count * job->points.dims;
    int64_t most_stretches = job->points.count / STRETCH_SLOTS + plan.count;
    int64_t most_bands = job->points.count / BAND_ROWS + plan.count;
    screen->origins = {plan.count, PK_SCRATCH(context, real, coordinates), PK_SCRATCH(context, real, plan.count)};
    screen->stretches = PK_SCRATCH(context, stretch, most_stretches);
    screen->rows = PK_SCRATCH(context, int32_t, most_bands * BAND_ROWS);
    screen->band_origins = PK_SCRATCH(context, int32_t, 2 * most_bands + most_stretches);
    size_t mark = pk_scratch_mark(context);
    stretch *stretches = PK_HOST_SCRATCH(context, stretch, most_stretches);
    PK_TRY(context->status);
    PK_TRY(launch(context, average_origins, thread_per_item(coordinates * WARP), sample, plan, screen->origins));

    int32_t counts[MOST_ORIGINS] = {(int32_t)job->points.count};
    pk_pairs sorted = {};
    if (plan.count > 1) PK_TRY(sort_by_origin(context, job, plan, screen->origins, &sorted, counts));
    cut_stretches(counts, stretches, screen);
    /* The first pass makes two lists of a stretch, and each may end in a band that is not full. */
    screen->gathered_bands = screen->bands + screen->stretch_count;
    PK_TRY(pk_transfer(context, screen->stretches, stretches, screen->stretch_count * sizeof *stretches));
    PK_TRY(launch(context, fill_slots, {screen->stretch_count, STRETCH_THREADS}, *screen, sorted.rows));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}
