/* Lloyd's iterations on the GPU. A round is two kernels, one to assign and one to move; the second also decides what
 * the next round does, so the host launches many rounds before it looks. */
#include "kmeans/assign_tiles.cuh"

enum { ROUNDS_PER_LOOK = 32, MOST_COPIES = 8, CROWDED_CLUSTERS = 512 };

/* Every point against every centre, for what tiles do not serve. */
static __global__ void assign_points(pk_kmeans_job job) {
    __shared__ int64_t error[DISTANCE_LIMBS];
    clear_limbs(error);
    __syncthreads();
    wait_for_previous_kernel();
    const pk_lloyd &lloyd = state_of(job)->lloyd;
    if (lloyd.outcome != LLOYD_RUNNING) return;
    real least[1] = {0};
    if (int64_t row = thread_index(); row < job.points.count) {
        const real *point = point_at(&job.points, row);
        int32_t label = 0, dims = job.points.dims;
        for (int32_t c = 0; c < job.k; c++) {
            real distance2 = squared_distance(point, centre_at(&job, lloyd.current, c), dims);
            if (c == 0 || distance2 < least[0]) least[0] = distance2, label = c;
        }
        int64_t *sums = sums_at(&job, blockIdx.x % job.copies, label);
        for (int axis = 0; axis < dims; axis++) {
            real rest = point[axis];
            for (int limb = 0; limb < COORDINATE_LIMBS && rest != 0; limb++)
                atomic_add(&sums[limb * sum_dims(&job) + axis], take_digit(&rest, limb_rounder(sum_top(&job), limb)));
        }
        atomic_add(&sums[count_word(sum_dims(&job))], 1);
        job.labels[row] = label;
    }
    if (!lloyd.measuring) return;
    warp_add_distances(error, least);
    hand_in_limbs(error, state_of(job)->totals.error);
}

/* Adds up the copies of one axis of a cluster's sums, and returns its size. */
PK_DEVICE int64_t collect_sums(const pk_kmeans_job &job, int32_t cluster, int axis,
                               int64_t (&limbs)[COORDINATE_LIMBS]) {
    int dims = sum_dims(&job);
    int64_t size = 0;
    PK_UNROLL
    for (int copy = 0; copy < MOST_COPIES; copy++) {
        const int64_t *sums = sums_at(&job, copy, cluster);
        size += copy < job.copies ? sums[count_word(dims)] : 0;
        PK_UNROLL
        for (int limb = 0; limb < COORDINATE_LIMBS; limb++)
            limbs[limb] += copy < job.copies && axis < dims ? sums[limb * dims + axis] : 0;
    }
    return size;
}

/* The last block to finish concludes the round, from a copy of the totals that it can read quickly. */
PK_DEVICE void conclude(const pk_kmeans_job &job, pk_lloyd lloyd) {
    __shared__ round_totals totals;
    round_totals &gathered = state_of(job)->totals;
    for (int limb = threadIdx.x; limb < DISTANCE_LIMBS; limb += BLOCK) {
        totals.error[limb] = __ldcg(&gathered.error[limb]), totals.shift[limb] = __ldcg(&gathered.shift[limb]);
        gathered.error[limb] = gathered.shift[limb] = 0;
    }
    if (threadIdx.x == BLOCK - 1) totals.empty = __ldcg(&gathered.empty), gathered.empty = 0;
    __syncthreads();
    if (threadIdx.x > 0) return;
    conclude_round(&lloyd, &job, &totals);
    state_of(job)->lloyd = lloyd;
}

/* A warp for each cluster. */
static __global__ void __launch_bounds__(BLOCK) move_centres(const __grid_constant__ pk_kmeans_job job) {
    __shared__ int64_t shift[DISTANCE_LIMBS];
    clear_limbs(shift);
    __syncthreads();
    let_next_kernel_start(), wait_for_previous_kernel();
    round_state *state = state_of(job);
    pk_lloyd lloyd = state->lloyd;
    if (lloyd.outcome != LLOYD_RUNNING) return;
    if (int64_t cluster = thread_index() / WARP; cluster < job.k) {
        int64_t size = 0;
        for (int axis = lane_index(); axis - lane_index() < job.points.dims; axis += WARP) {
            int64_t limbs[COORDINATE_LIMBS] = {};
            size = collect_sums(job, cluster, axis, limbs);
            real shift2[1] = {axis < job.points.dims ? place_mean(&job, lloyd.current, cluster, axis, limbs, size) : 0};
            if (job.tiles.count && axis < job.points.dims)
                padded_centres(job, !lloyd.current)[cluster].at[axis] = centre_at(&job, !lloyd.current, cluster)[axis];
            warp_add_distances(shift, shift2);
        }
        __syncwarp();
        for (int copy = 0; copy < job.copies; copy++)
            for (int word = lane_index(); word < sum_words(sum_dims(&job)); word += WARP)
                sums_at(&job, copy, cluster)[word] = 0;
        if (lane_index() == 0) job.sizes[cluster] = (int32_t)size;
        if (lane_index() == 0 && size == 0) atomicAdd(&state->totals.empty, 1);
    }
    hand_in_limbs(shift, state->totals.shift);
    if (is_last_block(&state->arrived, gridDim.x)) conclude(job, lloyd);
}

static pk_status prepare(pk_context *context, pk_kmeans_job *job, const pk_region *region) {
    job->copies = PK_MAX(1, PK_MIN(MOST_COPIES, CROWDED_CLUSTERS / job->k));
    size_t words = (size_t)job->copies * job->k * sum_words(sum_dims(job));
    job->sums = PK_SCRATCH(context, int64_t, words);
    job->workspace = PK_SCRATCH(context, round_state, 1);
    PK_TRY(context->status);
    PK_TRY(pk_fill(context, job->sums, 0, words * sizeof *job->sums));
    if (job->points.dims > FEW_DIMS || job->k > MOST_TILED_CENTRES) return PK_OK;
    PK_TRY(pk_plan_tiles(context, job, region, FEW_DIMS, TILE_WORDS));
    job->tiles.centres = PK_SCRATCH(context, few_centre, 2 * job->k);
    job->tiles.narrow_labels = PK_SCRATCH(context, uint16_t, job->points.count);
    PK_TRY(pk_scratch_pairs(context, job->tiles.groups, sizeof(uint32_t), &job->tiles.schedule));
    PK_TRY(launch(context, make_tiles, {job->tiles.groups, TILE_THREADS}, *job));
    return pk_sort_gpu(context, &job->tiles.schedule, 8); /* by the exponent of the width */
}

static pk_status launch_round(pk_context *context, const pk_kmeans_job *job) {
    if (job->tiles.count)
        PK_TRY(launch(context, assign_tiles, {job->tiles.groups, TILE_THREADS, job->k * sizeof(uint16_t), true}, *job));
    else
        PK_TRY(launch(context, assign_points, early(thread_per_item(job->points.count)), *job));
    return launch(context, move_centres, early(thread_per_item((int64_t)job->k * WARP)), *job);
}

static pk_status iterate(pk_context *context, const pk_kmeans_job *job, pk_lloyd *lloyd) {
    round_state start = {*lloyd};
    PK_TRY(pk_transfer(context, job->workspace, &start, sizeof start));
    if (job->tiles.count) PK_TRY(launch(context, pad_centres, thread_per_item(job->k), *job));
    while (lloyd->outcome == LLOYD_RUNNING) {
        int64_t rounds = PK_MIN((int64_t)lloyd->max_iterations - lloyd->iterations + 1, ROUNDS_PER_LOOK);
        for (int round = 0; round < rounds; round++) PK_TRY(launch_round(context, job));
        PK_TRY(pk_transfer(context, lloyd, job->workspace, sizeof *lloyd));
    }
    return launch(context, widen_labels, thread_per_item(job->tiles.count * (int64_t)WARP), *job);
}

static __global__ void lower_first_rows(pk_kmeans_job job, uint32_t *first) {
    int64_t row = thread_index();
    if (row < job.points.count && row < __ldcg(&first[job.labels[row]]))
        atomicMin(&first[job.labels[row]], (uint32_t)row);
}

static pk_status find_first_rows(pk_context *context, const pk_kmeans_job *job, uint32_t *first) {
    return launch(context, lower_first_rows, thread_per_item(job->points.count), *job, first);
}

const pk_lloyd_ops PK_TYPED(pk_lloyd_gpu) = {prepare, iterate, find_first_rows};
