/* A step on the GPU: a counting sort into cells, then a thread for each boid. Threads of a warp hold boids that are
 * adjacent in a row, so they read nearly the same neighbours. */
#include "boids/grid.h"
#include "core/sort.h"
#include "core/warp.cuh"

enum { STEP_THREADS = 256 };

/* Puts a boid into the state and counts it in its cell. Returns the bits of its largest velocity component. */
PK_DEVICE uint32_t enter_boid(const pk_flock &flock, int32_t i, pk_vector position, pk_vector velocity) {
    velocity.tag = atomicAdd(&flock.cell_counts[cell_of(&flock.grid, &position)], 1);
    flock.positions[i] = position, flock.velocities[i] = velocity;
    return fastest_component(&velocity);
}

PK_DEVICE void note_fastest(const pk_flock &flock, uint32_t fastest) {
    fastest = warp_max(fastest);
    if (lane_index() == 0) raise_to(&flock.fastest[flock.turn], fastest);
}

static __global__ void load_boids(pk_flock flock, pk_points boids) {
    uint32_t fastest = 0;
    if (int64_t row = thread_index(); row < flock.count) {
        pk_vector position, velocity;
        load_boid(&boids, (int32_t)row, &position, &velocity);
        fastest = enter_boid(flock, (int32_t)row, position, velocity);
    }
    note_fastest(flock, fastest);
}

static __global__ void sort_boids(pk_flock flock) {
    wait_for_previous_kernel();
    if (thread_index() < flock.count) place_in_cell(&flock, (int32_t)thread_index());
}

template <bool MERGED, int ROWS>
static __global__ void __launch_bounds__(STEP_THREADS, resident_blocks(MERGED ? 4 : 3, STEP_THREADS))
    step_boids(pk_flock flock) {
    wait_for_previous_kernel();
    uint32_t fastest = 0;
    if (int64_t i = thread_index(); i < flock.count) {
        pk_vector position, velocity;
        step_boid(&flock, MERGED, ROWS, (int32_t)i, &position, &velocity);
        fastest = enter_boid(flock, (int32_t)i, position, velocity);
    }
    note_fastest(flock, fastest);
}

static __global__ void write_boids(pk_flock flock, float *state) {
    if (thread_index() < flock.count) write_boid(&flock, (int32_t)thread_index(), state);
}

static pk_status start(pk_flock *flock, const pk_points *boids) {
    return launch(flock->context, load_boids, thread_per_item(flock->count), *flock, *boids);
}

static pk_status step(pk_flock *flock, int64_t steps) {
    pk_context *context = flock->context;
    static void (*const kernels[2][2])(pk_flock) = {{step_boids<false, 3>, step_boids<false, 5>},
                                                    {step_boids<true, 3>, step_boids<true, 5>}};
    launch_shape per_boid = {divide_up(flock->count, STEP_THREADS), STEP_THREADS, 0, true};
    for (int64_t done = 0; done < steps; done++) {
        PK_TRY(pk_scan_gpu(context, flock->cell_counts, (int64_t)flock->grid.mask + 1, flock->cell_starts));
        PK_TRY(launch(context, sort_boids, early(thread_per_item(flock->count)), *flock));
        flock->turn = !flock->turn;
        PK_TRY(launch(context, kernels[flock->rules.merged][flock->grid.reach > 1], per_boid, *flock));
    }
    return PK_OK;
}

static pk_status write_state(pk_flock *flock, float *state) {
    return launch(flock->context, write_boids, thread_per_item(flock->count), *flock, state);
}

const pk_flock_ops pk_flock_gpu = {start, step, write_state};
