/* A step on the CPU: threads take batches of boids, then a counting sort puts them into cells. */
#include "boids/grid.h"
#include "boids/motion.h"
#include "boids/search_cpu.h"

enum { BATCH = 256, MOST_SCAN_PARTS = 64 };

/* With fewer than three batches, a thread saves less than waiting for it costs. */
static int threads_for_flock(const pk_flock *flock) {
    return PK_MAX(PK_MIN(flock->context->threads, flock->count / (3 * BATCH)), 1);
}

/* Puts a boid into the state and counts it in its cell, where the count so far becomes its rank. Returns the bits of
 * its largest velocity component. */
PK_INLINE uint32_t enter_boid(const pk_flock *flock, int32_t i, pk_vector position, pk_vector velocity) {
    if (flock->cell_counts)
        velocity.tag = __atomic_fetch_add(&flock->cell_counts[cell_of(&flock->grid, &position)], 1, __ATOMIC_RELAXED);
    flock->positions[i] = position;
    flock->velocities[i] = velocity;
    return fastest_component(&velocity);
}

/* Within a parallel region: sums each part of the table, then scans each from the sum of those before it. */
static void scan_cells(const pk_flock *flock, int32_t totals[MOST_SCAN_PARTS]) {
    size_t length = flock->grid.cells / MOST_SCAN_PARTS;
#pragma omp for
    for (size_t part = 0; part < MOST_SCAN_PARTS; part++) {
        int32_t total = 0;
        for (size_t cell = part * length; cell < (part + 1) * length; cell++) total += flock->cell_counts[cell];
        totals[part] = total;
    }
#pragma omp for
    for (size_t part = 0; part < MOST_SCAN_PARTS; part++) {
        int32_t before = 0;
        for (size_t earlier = 0; earlier < part; earlier++) before += totals[earlier];
        for (size_t cell = part * length; cell < (part + 1) * length; cell++) {
            flock->cell_starts[cell] = before;
            before += flock->cell_counts[cell];
        }
    }
}

PK_VECTORISED static void show_batch(const pk_flock *shared, int64_t first) {
    pk_flock flock = *shared; /* a copy that the compiler knows no store can change */
    for (int64_t i = first; i < PK_MIN(first + BATCH, flock.count); i++) show_boid(&flock, (int32_t)i);
}

static pk_status make_ready(pk_flock *flock) {
    int32_t totals[MOST_SCAN_PARTS];
    flock->turn = !flock->turn;
#pragma omp parallel num_threads(threads_for_flock(flock))
    {
        if (flock->cell_counts) scan_cells(flock, totals);
#pragma omp for nowait
        for (int64_t first = 0; first < flock->count; first += BATCH) show_batch(flock, first);
    }
    return PK_OK;
}

/* From the points, or else the travellers. */
static void load_boids(pk_flock *flock, const pk_points *boids) {
    uint32_t fastest = 0;
#pragma omp parallel for num_threads(threads_for_flock(flock)) reduction(max : fastest)
    for (int32_t row = 0; row < flock->count; row++) {
        pk_vector position, velocity;
        if (boids)
            load_boid(boids, row, &position, &velocity);
        else
            load_traveller(flock, row, &position, &velocity);
        uint32_t own = enter_boid(flock, row, position, velocity);
        fastest = PK_MAX(fastest, own);
    }
    flock->clock->fastest[!flock->turn] = fastest;
}

static pk_status start(pk_flock *flock, const pk_points *boids) {
    load_boids(flock, boids);
    return make_ready(flock);
}

PK_VECTORISED static uint32_t step_batch(const pk_flock *shared, int32_t first) {
    pk_flock flock = *shared;
    neighbourhood totals[BATCH];
    int count = PK_MIN(BATCH, flock.count - first);
    uint32_t fastest = 0;
    pk_search_boids(&flock, first, count, totals);
    for (int turn = 0; turn < count; turn++) {
        pk_vector position, velocity;
        int32_t i = boid_at(&flock, (uint32_t)(first + turn));
        seen_boid seen = seen_at(&flock, i);
        advance(&flock, flock.rules.model, i, &seen, &totals[turn], &position, &velocity);
        uint32_t own = enter_boid(&flock, i, position, velocity);
        fastest = PK_MAX(fastest, own);
    }
    return fastest;
}

static void move_boids(pk_flock *flock) {
    uint32_t fastest = 0;
#pragma omp parallel for num_threads(threads_for_flock(flock)) schedule(guided) reduction(max : fastest)
    for (int64_t first = 0; first < flock->count; first += BATCH) {
        uint32_t in_batch = step_batch(flock, (int32_t)first);
        fastest = PK_MAX(fastest, in_batch);
    }
    flock->clock->fastest[!flock->turn] = fastest;
}

static pk_status step(pk_flock *flock, int64_t steps) {
    for (int64_t done = 0; done < steps; done++) {
        move_boids(flock);
        make_ready(flock);
    }
    return PK_OK;
}

static pk_status write_state(pk_flock *flock, float *state) {
#pragma omp parallel for num_threads(pk_threads_for(flock->context, flock->count))
    for (int32_t i = 0; i < flock->count; i++) write_boid(flock, i, state);
    return PK_OK;
}

static pk_status take_census(pk_flock *flock, bool with_neighbours) {
    int64_t heading[3] = {0};
    int64_t speed = 0;
    int64_t neighbours = 0;
#pragma omp parallel for num_threads(threads_for_flock(flock)) schedule(guided) reduction(+ : heading, speed, neighbours)
    for (int64_t first = 0; first < flock->count; first += BATCH) {
        neighbourhood totals[BATCH];
        int count = (int)PK_MIN(BATCH, flock->count - first);
        if (with_neighbours) pk_search_boids(flock, (int32_t)first, count, totals);
        for (int i = 0; i < count; i++) {
            pk_census own = census_of(flock, (int32_t)first + i);
            for (int axis = 0; axis < 3; axis++) heading[axis] += own.heading[axis];
            speed += own.speed;
            if (with_neighbours)
                neighbours += neighbours_to_count(flock, boid_at(flock, (uint32_t)(first + i)), &totals[i]);
        }
    }
    *flock->census = (pk_census){{heading[0], heading[1], heading[2]}, speed, neighbours};
    return PK_OK;
}

static pk_status board(pk_flock *flock) {
    if (flock->cell_counts) memset(flock->cell_counts, 0, flock->grid.cells * sizeof *flock->cell_counts);
    load_boids(flock, NULL);
    return PK_OK;
}

static pk_status step_slab(pk_flock *flock, pk_traveller *sorted, pk_departure *counts) {
    move_boids(flock);
    for (int32_t i = 0; i < flock->count; i++) {
        pk_traveller boid;
        boid_fate fate = fate_of(flock, i, &boid);
        if (fate == STAYING) sorted[counts->staying++] = boid;
        if (fate == LEAVING) sorted[flock->count - 1 - counts->leaving++] = boid;
    }
    return PK_OK;
}

const pk_flock_ops pk_flock_cpu = {
    .start = start,
    .step = step,
    .write_state = write_state,
    .take_census = take_census,
    .board = board,
    .make_ready = make_ready,
    .step_slab = step_slab,
};
