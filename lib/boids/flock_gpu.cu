/* A step on the GPU: a thread for each boid, then a counting sort into cells. On a grid, the threads of a warp hold
 * boids that are adjacent in a row, so they read nearly the same neighbours. */
#include <cub/block/block_scan.cuh>

#include "boids/step.cuh"
#include "boids/tiles/tiles.h"
#include "core/replay.cuh"
#include "core/sort.h"
#include "core/warp.cuh"

enum {
    SMALL_TABLE = 1 << SMALL_TABLE_BITS, /* cells that one block scans */
    SMALL_FLOCK = 16384,                 /* boids that each get a team of threads */
    TEAM_SIDE = 4,
    STEPS_PER_GRAPH = 10, /* even, so that the turn comes round */
    LEAST_REPLAYS = 5     /* that repay making the graph */
};

/* ---- Kernels ---- */

/* Fills the state from the travellers, if there are any, or else from the starting points. A thread takes one boid.
 * Threads beyond the last boid stay, because a warp finds its fastest boid together. */
static __global__ void load_boids(pk_flock flock, pk_points boids) {
    uint32_t fastest = 0;
    int64_t row = thread_index();
    if (row < flock.count) {
        pk_vector position, velocity;
        if (flock.travellers)
            load_traveller(&flock, (int32_t)row, &position, &velocity);
        else
            load_boid(&boids, (int32_t)row, &position, &velocity);
        fastest = enter_boid(flock, (int32_t)row, position, velocity);
    }
    note_fastest(flock, fastest);
}

/* Turns the cells' counts into their starts, for a table small enough that one block can do it all. That is one launch
 * where a device-wide scan takes two, and launches are most of a small flock's step. The block goes through the table
 * in parts. In each, a thread takes a quad of four adjacent cells in one load, and the block scans the quads' sums. */
static __global__ void __launch_bounds__(LARGEST_BLOCK) scan_small_table(pk_flock flock) {
    constexpr int QUADS = SMALL_TABLE / LARGEST_BLOCK / 4;
    using block_scan = cub::BlockScan<int32_t, LARGEST_BLOCK, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ block_scan::TempStorage storage[QUADS];
    let_next_kernel_start();
    wait_for_previous_kernel();
    int4 quads[QUADS]; /* all loaded before any is scanned, so that the waits overlap */
    PK_UNROLL
    for (int i = 0; i < QUADS; i++) quads[i] = ((const int4 *)flock.cell_counts)[i * LARGEST_BLOCK + threadIdx.x];
    int32_t before = 0; /* boids in the earlier parts */
    PK_UNROLL
    for (int i = 0; i < QUADS; i++) {
        auto [x, y, z, w] = quads[i];
        int32_t start = 0;
        int32_t total = 0;
        block_scan(storage[i]).ExclusiveSum(x + y + z + w, start, total);
        start += before;
        before += total;
        int4 starts = {start, start + x, start + x + y, start + x + y + z};
        ((int4 *)flock.cell_starts)[i * LARGEST_BLOCK + threadIdx.x] = starts;
    }
}

/* The last pass of the counting sort. A thread copies one boid to its place, which its cell's start and its rank
 * already give, so threads need nothing from each other. */
static __global__ void show_boids(pk_flock flock) {
    wait_for_previous_kernel();
    if (thread_index() < flock.count) show_boid(&flock, (int32_t)thread_index());
}

/* nvcc loads a kernel's constant again in every turn of a loop, which would take a sixth of the search's instructions.
 * It keeps one in a register once a zero has been added that it cannot know to be one. */
PK_DEVICE float in_register(float constant, uint32_t zero) { return __uint_as_float(__float_as_uint(constant) + zero); }

template <class T> PK_DEVICE const T *in_register(const T *constant, uint32_t zero) {
    constant += zero;
    asm("" : "+l"(constant)); /* or the zero would move into the index */
    __builtin_assume(__isGlobal(constant));
    return constant;
}

PK_DEVICE loop_constants constants_in_registers(const pk_flock &flock) {
    uint32_t zero = (uint32_t)thread_index() >> 31;
    const pk_reaches &given = flock.rules.reaches;
    pk_reaches reaches = {in_register(given.separation2, zero), in_register(given.cohesion2, zero),
                          in_register(given.alignment2, zero), in_register(given.cohesion_rounder, zero)};
    return {in_register(flock.seen_planes, zero), in_register(flock.seen_depths, zero), reaches};
}

/* One step; see step_boid(). Boids are taken in cell order, so a warp's threads read nearly the same neighbours and the
 * cache serves them. A block shares nothing, and may have any size. */
template <int PARTS, pk_method METHOD, int ROWS, int SIDE = 1>
static __global__ void __launch_bounds__(LARGEST_BLOCK) step_boids(const __grid_constant__ pk_flock flock) {
    wait_for_previous_kernel();
    step_boid<PARTS, METHOD, ROWS, SIDE>(flock, constants_in_registers(flock), (uint32_t)thread_index());
}

/* Adds the headings and speeds to the census. A thread takes one boid, and a warp adds up its 32 before it touches the
 * totals. They are integers, so the order of the warps does not matter. */
static __global__ void add_up_velocities(pk_flock flock) {
    pk_census own = thread_index() < flock.count ? census_of(&flock, (int32_t)thread_index()) : pk_census{};
    add_velocities(flock.census, own);
}

/* After a step on a slab, lists the boids that stay from the front of `sorted`, and those that leave from the back. A
 * thread takes one boid and claims a place by an atomic count. No result depends on the order, so no scan is needed. */
static __global__ void sort_out_boids(pk_flock flock, pk_traveller *sorted, pk_departure *counts) {
    pk_traveller boid;
    boid_fate fate = thread_index() < flock.count ? fate_of(&flock, (int32_t)thread_index(), &boid) : DROPPED;
    if (fate == STAYING) sorted[atomicAdd(&counts->staying, 1)] = boid;
    if (fate == LEAVING) sorted[flock.count - 1 - atomicAdd(&counts->leaving, 1)] = boid;
}

/* A thread writes one boid to its own row of the caller's array, which undoes the cell order. */
static __global__ void write_boids(pk_flock flock, float *state) {
    if (thread_index() < flock.count) write_boid(&flock, (int32_t)thread_index(), state);
}

/* ---- Launches ---- */

static bool has_teams(const pk_flock *flock) { return flock->method != PK_NAIVE && flock->count <= SMALL_FLOCK; }

typedef void step_kernel(pk_flock);

/* A ball spans three rows of the grid, or five where the rows are half a radius wide. */
template <int PARTS> static step_kernel *kernel_with(const pk_flock *flock) {
    if (has_teams(flock))
        return flock->method == PK_SCATTERED ? step_boids<PARTS, PK_SCATTERED, 1, TEAM_SIDE>
                                             : step_boids<PARTS, PK_COHERENT, 1, TEAM_SIDE>;
    if (flock->method == PK_NAIVE) return step_boids<PARTS, PK_NAIVE, 1>;
    if (flock->method == PK_SCATTERED)
        return flock->grid.reach > 1 ? step_boids<PARTS, PK_SCATTERED, 5> : step_boids<PARTS, PK_SCATTERED, 3>;
    return flock->grid.reach > 1 ? step_boids<PARTS, PK_COHERENT, 5> : step_boids<PARTS, PK_COHERENT, 3>;
}

static pk_status launch_searches(const pk_flock *flock) {
    if (flock->by_tiles) return pk_step_tiles(flock);
    int64_t threads = (int64_t)flock->count * (has_teams(flock) ? TEAM_SIDE * TEAM_SIDE : 1);
    launch_shape shape = {divide_up(threads, flock->block), flock->block};
    if (flock->method == PK_NAIVE) shape.shared_bytes = bytes_to_stage(flock->block);
    auto kernel = with_parts(flock->rules.parts, [&](auto constant) { return kernel_with<constant.value>(flock); });
    return launch(flock->context, kernel, early(shape), *flock);
}

static pk_status make_ready(pk_flock *flock) {
    int64_t cells = flock->cell_counts ? flock->grid.cells : 0;
    if (cells == SMALL_TABLE)
        PK_TRY(launch(flock->context, scan_small_table, early({1, LARGEST_BLOCK}), *flock));
    else if (cells)
        PK_TRY(pk_scan_gpu(flock->context, flock->cell_counts, cells, flock->cell_starts));
    flock->turn = !flock->turn;
    if (flock->by_tiles) return pk_show_tiles(flock);
    return launch(flock->context, show_boids, early(thread_per_item(flock->count)), *flock);
}

static pk_status start(pk_flock *flock, const pk_points *boids) {
    PK_TRY(launch(flock->context, load_boids, thread_per_item(flock->count), *flock, *boids));
    return make_ready(flock);
}

static pk_status launch_steps(pk_flock *flock, int64_t steps) {
    for (int64_t done = 0; done < steps; done++) {
        PK_TRY(launch_searches(flock));
        PK_TRY(make_ready(flock));
    }
    return PK_OK;
}

/* A long run records the launches of a few steps once, and replays them. */
static pk_status step(pk_flock *flock, int64_t steps) {
    int64_t replays = steps / STEPS_PER_GRAPH;
    if (replays < LEAST_REPLAYS) return launch_steps(flock, steps);
    PK_TRY(launch_steps(flock, steps % STEPS_PER_GRAPH));
    return replay(flock->context, replays, [&] { return launch_steps(flock, STEPS_PER_GRAPH); });
}

static pk_status write_state(pk_flock *flock, float *state) {
    return launch(flock->context, write_boids, thread_per_item(flock->count), *flock, state);
}

static pk_status take_census(pk_flock *flock, bool with_neighbours) {
    PK_TRY(launch(flock->context, add_up_velocities, thread_per_item(flock->count), *flock));
    return with_neighbours ? launch_searches(flock) : PK_OK;
}

static pk_status board(pk_flock *flock) {
    if (flock->cell_counts) PK_TRY(pk_fill(flock->context, flock->cell_counts, 0, flock->grid.cells * sizeof(int32_t)));
    return launch(flock->context, load_boids, thread_per_item(flock->count), *flock, pk_points{});
}

static pk_status step_slab(pk_flock *flock, pk_traveller *sorted, pk_departure *counts) {
    PK_TRY(launch_searches(flock));
    return launch(flock->context, sort_out_boids, thread_per_item(flock->count), *flock, sorted, counts);
}

const pk_flock_ops pk_flock_gpu = {start, step, write_state, take_census, board, make_ready, step_slab};
