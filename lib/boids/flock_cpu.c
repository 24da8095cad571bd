/* A step on the CPU: a counting sort into cells, then every boid against the cells around it. */
#include "boids/grid.h"

enum { BATCH = 256 }; /* boids that a thread takes at a time */

static int threads_for_flock(const pk_flock *flock) {
    return (int)PK_MIN((int64_t)flock->context->threads, divide_up(flock->count, 2 * (int64_t)BATCH));
}

/* Puts a boid into the state and counts it in its cell. Returns the bits of its largest velocity component. */
PK_INLINE uint32_t enter_boid(const pk_flock *flock, int32_t i, pk_vector position, pk_vector velocity) {
    velocity.tag = __atomic_fetch_add(&flock->cell_counts[cell_of(&flock->grid, &position)], 1, __ATOMIC_RELAXED);
    flock->positions[i] = position, flock->velocities[i] = velocity;
    return fastest_component(&velocity);
}

static pk_status start(pk_flock *flock, const pk_points *boids) {
    for (int32_t row = 0; row < flock->count; row++) {
        pk_vector position, velocity;
        load_boid(boids, row, &position, &velocity);
        uint32_t fastest = enter_boid(flock, row, position, velocity);
        flock->fastest[0] = PK_MAX(flock->fastest[0], fastest);
    }
    return PK_OK;
}

PK_VECTORISED static void place_batch(const pk_flock *flock, int64_t first) {
    for (int64_t i = first; i < PK_MIN(first + BATCH, flock->count); i++) place_in_cell(flock, (int32_t)i);
}

PK_VECTORISED static uint32_t step_batch(const pk_flock *shared, int64_t first) {
    pk_flock flock = *shared; /* a copy that the compiler knows no store can change */
    uint32_t fastest = 0;
    for (int64_t i = first; i < PK_MIN(first + BATCH, flock.count); i++) {
        pk_vector position, velocity;
        if (flock.rules.merged)
            step_boid(&flock, true, 3, (int32_t)i, &position, &velocity);
        else
            step_boid(&flock, false, 3, (int32_t)i, &position, &velocity);
        uint32_t own = enter_boid(&flock, (int32_t)i, position, velocity);
        fastest = PK_MAX(fastest, own);
    }
    return fastest;
}

static void take_step(pk_flock *flock) {
    int32_t before = 0;
    for (size_t cell = 0; cell <= flock->grid.mask; cell++)
        flock->cell_starts[cell] = before, before += flock->cell_counts[cell];
#pragma omp parallel for num_threads(threads_for_flock(flock))
    for (int64_t first = 0; first < flock->count; first += BATCH) place_batch(flock, first);
    flock->turn = !flock->turn;
    uint32_t fastest = 0;
#pragma omp parallel for num_threads(threads_for_flock(flock)) schedule(dynamic) reduction(max : fastest)
    for (int64_t first = 0; first < flock->count; first += BATCH) {
        uint32_t in_batch = step_batch(flock, first);
        fastest = PK_MAX(fastest, in_batch);
    }
    flock->fastest[flock->turn] = fastest;
}

static pk_status step(pk_flock *flock, int64_t steps) {
    for (int64_t done = 0; done < steps; done++) take_step(flock);
    return PK_OK;
}

static pk_status write_state(pk_flock *flock, float *state) {
#pragma omp parallel for num_threads(pk_threads_for(flock->context, flock->count))
    for (int32_t i = 0; i < flock->count; i++) write_boid(flock, i, state);
    return PK_OK;
}

const pk_flock_ops pk_flock_cpu = {start, step, write_state};
