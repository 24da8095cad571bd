/* Stepping a batch. A block keeps one run for many steps, so barriers take the place of launches. */
#include <cub/warp/warp_scan.cuh>

#include "boids/ensemble/batch.h"
#include "boids/step.cuh"

enum { MOST_SHARED_BYTES = 46 << 10 }; /* of a run's workspace; a block may always have so much beside its own */
/* In one launch, so that none takes seconds. Pairs are those of a multiprocessor, if every boid were to meet all. */
enum { MOST_STEPS = 1 << 12, MOST_MOVES = 1 << 28 };
constexpr int64_t MOST_PAIRS = (int64_t)1 << 31;

/* ---- A run's workspace: its copy and its cells ---- */

PK_INLINE size_t bytes_of_workspace(const pk_batched_run &run) {
    size_t boid_bytes = sizeof(pk_seen_plane) + sizeof(pk_vector) + sizeof(pk_seen_depth);
    size_t bytes =
        ((size_t)run.count + 1) * boid_bytes + (2 * (size_t)run.grid.cells + LONGEST_SEARCH + 1) * sizeof(int32_t);
    return divide_up(bytes, sizeof(pk_vector)) * sizeof(pk_vector);
}

PK_DEVICE void lay_out_flock(const pk_batch &batch, const pk_batched_run &run, char *workspace, pk_flock *flock) {
    size_t with_spare = (size_t)run.count + 1;
    *flock = {};
    flock->count = run.count;
    flock->slab = {-INFINITY, INFINITY, -INFINITY, INFINITY};
    flock->method = PK_COHERENT;
    flock->rules = run.rules;
    flock->grid = run.grid;
    flock->positions = batch.positions + run.first_boid;
    flock->velocities = batch.velocities + run.first_boid;
    flock->seen_planes = (pk_seen_plane *)workspace;
    flock->seen_velocities = (pk_vector *)(flock->seen_planes + with_spare);
    flock->seen_depths = (pk_seen_depth *)(flock->seen_velocities + with_spare);
    flock->cell_counts = (int32_t *)(flock->seen_depths + with_spare);
    flock->cell_starts = flock->cell_counts + run.grid.cells;
}

/* ---- The parts of a step. The whole block calls each. ---- */

/* Calls visit(i) for the boids in turn. Whole warps take part, so i may be beyond the last boid. */
template <class Visit> PK_DEVICE void each_boid(const pk_flock &flock, Visit visit) {
    for (int32_t first = warp_index() * WARP; first < flock.count; first += blockDim.x) visit(first + lane_index());
}

/* A warp takes a stretch of the table. It adds that up, learns the sum of the earlier ones, and then scans its own. */
PK_DEVICE void scan_cells(const pk_flock &flock) {
    using warp_scan = cub::WarpScan<int32_t>;
    __shared__ warp_scan::TempStorage storage[LARGEST_BLOCK / WARP];
    __shared__ int32_t of_stretch[LARGEST_BLOCK / WARP];
    int32_t cells = flock.grid.cells;
    int32_t stretch = (cells + blockDim.x - 1) / blockDim.x * WARP;
    int32_t first = warp_index() * stretch + lane_index();
    int32_t end = min((warp_index() + 1) * stretch, cells);
    int32_t boids = 0;
    for (int32_t cell = first; cell < end; cell += WARP) boids += flock.cell_counts[cell];
    boids = warp_sum(boids);
    if (lane_index() == 0) of_stretch[threadIdx.x / WARP] = boids;
    __syncthreads();
    int32_t before = warp_sum(lane_index() < threadIdx.x / WARP ? of_stretch[lane_index()] : 0);
    for (int32_t cell = first; cell < end; cell += WARP) {
        int32_t start, total;
        warp_scan(storage[threadIdx.x / WARP]).ExclusiveSum(flock.cell_counts[cell], start, total);
        flock.cell_starts[cell] = before + start;
        before += total;
    }
}

/* Makes the copy that the next step reads, and adds the state to a census unless that is NULL. */
PK_DEVICE void make_ready(pk_flock &flock, pk_census *census) {
    __syncthreads();
    if (threadIdx.x == 0) flock.turn = !flock.turn;
    scan_cells(flock);
    __syncthreads();
    each_boid(flock, [&](int32_t i) {
        if (i < flock.count) show_boid(&flock, i);
        if (census) add_velocities(census, i < flock.count ? census_of(&flock, i) : pk_census{});
    });
    __syncthreads();
}

/* Thread 0 calls this. The others are two barriers away from the next census. */
PK_DEVICE void add_state(const pk_flock &flock, pk_census *census, int64_t states, run_summary *summary) {
    add_to_summary(summary, POLARISATION, polarisation_of(census, flock.count), states);
    add_to_summary(summary, MEAN_SPEED, mean_speed_of(census, flock.count, flock.clock->fastest[flock.turn]), states);
    *census = {};
}

/* Vicsek's model in a plane needs few registers. Two such blocks must fit, which leaves room for more small ones. */
constexpr int PLANE_BLOCK = 576;
constexpr int largest_block(int parts) { return parts == 0 ? PLANE_BLOCK : LARGEST_BLOCK; }
constexpr int fewest_blocks(int parts) { return resident_blocks(parts == 0 ? 2 : 1, largest_block(parts)); }

/* A block takes a run with these PARTS as far as step `until`, and its threads take the boids in turn. The flock itself
 * lies in shared memory, and so does its workspace if that is small. */
template <int PARTS>
static __global__ void __launch_bounds__(largest_block(PARTS), fewest_blocks(PARTS))
    step_runs(pk_batch batch, char *workspaces, int64_t until) {
    extern __shared__ __align__(16) char shared_workspace[];
    __shared__ pk_flock flock;
    __shared__ pk_flock_clock clock;
    __shared__ pk_census census;
    pk_batched_run &run = batch.runs[blockIdx.x];
    if (run.count == 0 || run.rules.parts != PARTS) return;
    int64_t steps_taken = run.steps_taken;
    size_t bytes = bytes_of_workspace(run);
    char *workspace = bytes <= MOST_SHARED_BYTES ? shared_workspace : workspaces + run.workspace;
    for (size_t i = threadIdx.x; i < bytes / sizeof(uint4); i += blockDim.x) ((uint4 *)workspace)[i] = {};
    if (threadIdx.x == 0) {
        lay_out_flock(batch, run, workspace, &flock);
        flock.clock = &clock;
        clock = {{0, 0}, run.step - 1}; /* it ticks when a state is made ready */
        census = {};
    }
    __syncthreads();
    each_boid(flock, [&](int32_t i) {
        note_fastest(flock, i < flock.count ? enter_boid(flock, i, flock.positions[i], flock.velocities[i]) : 0);
    });
    make_ready(flock, NULL);

    for (int64_t step = steps_taken + 1; step <= until; step++) {
        each_boid(flock, [&](int32_t i) {
            step_boid<PARTS, PK_COHERENT, 3, 1>(flock, {flock.seen_planes, flock.seen_depths, flock.rules.reaches}, i);
        });
        int64_t states = step - unmeasured_steps(batch.steps);
        make_ready(flock, states > 0 ? &census : NULL);
        if (states > 0 && threadIdx.x == 0) add_state(flock, &census, states, &run.summary);
    }
    if (threadIdx.x > 0) return;
    run.step = clock.step;
    run.steps_taken = until;
}

/* ---- The host ---- */

struct batch_plan {
    launch_shape shape;
    size_t workspace_bytes;
    bool has_parts[ALL_PARTS + 1];
    int64_t steps_per_launch;
};

/* Where the runs fill the card, a thread takes two boids. More blocks then fit, and hide each other's barriers. */
static batch_plan plan_batch(const pk_context *context, const pk_batch *batch) {
    batch_plan plan = {{batch->run_count}};
    int32_t most_boids = 0;
    for (pk_batched_run *run = batch->runs; run < batch->runs + batch->run_count; run++) {
        if (run->count == 0) continue;
        size_t bytes = bytes_of_workspace(*run);
        run->workspace = plan.workspace_bytes;
        if (bytes > MOST_SHARED_BYTES)
            plan.workspace_bytes += bytes;
        else
            plan.shape.shared_bytes = PK_MAX(plan.shape.shared_bytes, bytes);
        plan.has_parts[run->rules.parts] = true;
        most_boids = PK_MAX(most_boids, run->count);
    }
    int per_thread = batch->run_count > 2 * context->gpu.multiprocessors ? 2 : 1;
    plan.shape.threads = (int)PK_MIN(divide_up(most_boids, per_thread * WARP) * WARP, (int64_t)LARGEST_BLOCK);
    int64_t pairs = most_boids * PK_MAX((int64_t)most_boids, batch->boid_count / context->gpu.multiprocessors);
    plan.steps_per_launch = 1 + PK_MIN(MOST_MOVES / (batch->boid_count + 1), MOST_PAIRS / (pairs + 1));
    plan.steps_per_launch = PK_MIN(plan.steps_per_launch, (int64_t)MOST_STEPS);
    return plan;
}

pk_status pk_step_batch_gpu(pk_context *context, const pk_batch *batch) {
    batch_plan plan = plan_batch(context, batch);
    pk_batch staged = *batch;
    staged.runs = (pk_batched_run *)pk_stage_array(context, batch->runs, batch->run_count, sizeof *batch->runs);
    staged.positions = (pk_vector *)pk_stage_array(context, batch->positions, batch->boid_count, sizeof(pk_vector));
    staged.velocities = (pk_vector *)pk_stage_array(context, batch->velocities, batch->boid_count, sizeof(pk_vector));
    char *workspaces = PK_SCRATCH(context, char, plan.workspace_bytes);
    PK_TRY(context->status);
    for (int64_t until = 0; until < batch->steps;) {
        until += PK_MIN(plan.steps_per_launch, batch->steps - until);
        for (int parts = 0; parts <= ALL_PARTS; parts++) {
            if (!plan.has_parts[parts]) continue;
            auto kernel = with_parts(parts, [](auto constant) { return step_runs<constant.value>; });
            launch_shape shape = plan.shape;
            shape.threads = PK_MIN(shape.threads, largest_block(parts));
            PK_TRY(launch(context, kernel, shape, staged, workspaces, until));
        }
    }
    return pk_transfer(context, batch->runs, staged.runs, batch->run_count * sizeof *batch->runs);
}
