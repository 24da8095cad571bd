/* A flock on several ranks. Each owns the boids of a slab along x, and holds copies of those within reach of it. After
 * a step, the boids deep inside a slab stay on its device. Only those near its faces go through the host, to every rank
 * that owns or sees them now. */
#include "boids/slabs.h"

#include <stdlib.h>

#include "boids/motion.h"
#include "core/memory.h"
#include "core/team.h"

enum { SAMPLED_PER_RANK = 1024 };
/* The start and the state pass between the ranks in chunks, so that no rank holds its whole share in every buffer. */
enum { CHUNK_BOIDS = 1 << 15 };

struct pk_slabs {
    int64_t *homes;  /* the first starting row of each rank, and then the total */
    float *cuts;     /* rank r owns from cuts[r] to before cuts[r + 1] */
    double reach;    /* the largest radius, with room for rounding */
    int64_t *counts; /* of the routed travellers, for each rank */
    int64_t step;
    pk_bytes held, routed, arrived; /* travellers on the host: to be sent, in the order of their ranks, and received */
};

static pk_status no_memory(pk_context *context) {
    return pk_fail(context, PK_NO_MEMORY, "not enough memory for the boids that ranks exchange");
}

static int64_t count_of(const pk_bytes *travellers) { return (int64_t)(travellers->length / sizeof(pk_traveller)); }

static pk_status resize(pk_context *context, pk_bytes *travellers, int64_t count) {
    travellers->length = (size_t)count * sizeof(pk_traveller);
    if (!pk_make_room(&travellers->data, &travellers->capacity, travellers->length + 1, 1)) return no_memory(context);
    return PK_OK;
}

/* ---- Routing ---- */

typedef bool destination_test(const pk_flock *flock, int rank, const pk_traveller *boid);

/* Whether the boid is in a rank's slab or within reach of it, perhaps across the faces of a periodic box. */
static bool is_seen_by(const pk_flock *flock, int rank, const pk_traveller *boid) {
    const pk_slabs *slabs = flock->slabs;
    const pk_rules *rules = &flock->rules;
    double period = rules->boundary == PK_PERIODIC ? (double)rules->high[0] - rules->low[0] : 0;
    double low = fmaxf(slabs->cuts[rank], rules->low[0]) - slabs->reach;
    double high = fminf(slabs->cuts[rank + 1], rules->high[0]) + slabs->reach;
    double x = boid->at[0];
    bool across = period > 0 && (x + period <= high || x - period >= low);
    return slabs->cuts[rank] < slabs->cuts[rank + 1] && ((low <= x && x <= high) || across);
}

/* Only a boid's owner sends it home, so that it arrives once. */
static bool started_on(const pk_flock *flock, int rank, const pk_traveller *boid) {
    const int64_t *homes = flock->slabs->homes;
    return owns(flock, boid->at[0]) && homes[rank] <= boid->row && boid->row < homes[rank + 1];
}

/* Sends each held traveller to the ranks that pass the test, and adds those for this one to `arrived`. */
static pk_status send_held(const pk_flock *flock, destination_test *goes_to) {
    pk_slabs *slabs = flock->slabs;
    const pk_traveller *held = (const pk_traveller *)slabs->held.data;
    slabs->routed.length = 0;
    for (int rank = 0; rank < pk_ranks(flock->context); rank++) {
        int64_t before = count_of(&slabs->routed);
        for (int64_t i = 0; i < count_of(&slabs->held); i++)
            if (goes_to(flock, rank, &held[i]) && !pk_append(&slabs->routed, &held[i], sizeof *held))
                return no_memory(flock->context);
        slabs->counts[rank] = count_of(&slabs->routed) - before;
    }
    return pk_exchange(flock->context, slabs->routed.data, sizeof *held, slabs->counts, &slabs->arrived, NULL);
}

/* ---- Stepping ---- */

/* The boids that stayed, and then those that arrived, become the flock. It has room for a quarter more. */
static pk_status settle(pk_flock *flock, const pk_traveller *stayed, int32_t staying) {
    pk_context *context = flock->context;
    pk_slabs *slabs = flock->slabs;
    int64_t count = staying + count_of(&slabs->arrived);
    if (count > PK_MAX_POINTS)
        return pk_fail(context, PK_NO_MEMORY, "a slab has over %d boids; use more ranks", PK_MAX_POINTS);
    if (count > flock->capacity || !flock->clock)
        PK_TRY(pk_make_flock_room(flock, (int32_t)PK_MIN(count + count / 4, PK_MAX_POINTS)));
    flock->count = (int32_t)count;
    PK_TRY(pk_transfer(context, flock->travellers, stayed, (size_t)staying * sizeof *stayed));
    PK_TRY(pk_transfer(context, flock->travellers + staying, slabs->arrived.data, slabs->arrived.length));
    pk_flock_clock clock = {.step = slabs->step - 1};
    PK_TRY(pk_transfer(context, flock->clock, &clock, sizeof clock));
    PK_TRY(pk_flock_ops_of(flock)->board(flock));
    /* The unit of the steer words comes from the fastest boid of all. */
    PK_TRY(pk_transfer(context, &clock, flock->clock, sizeof clock));
    double fastest = clock.fastest[!flock->turn];
    PK_TRY(pk_all_max(context, &fastest, 1));
    clock.fastest[!flock->turn] = (uint32_t)fastest;
    PK_TRY(pk_transfer(context, flock->clock, &clock, sizeof clock));
    return pk_flock_ops_of(flock)->make_ready(flock);
}

static pk_status take_step(pk_flock *flock) {
    pk_context *context = flock->context;
    pk_slabs *slabs = flock->slabs;
    size_t mark = pk_scratch_mark(context);
    pk_departure counts = {0};
    pk_departure *on_device = PK_SCRATCH(context, pk_departure, 1);
    pk_traveller *sorted = PK_SCRATCH(context, pk_traveller, flock->capacity);
    PK_TRY(context->status);
    PK_TRY(pk_fill(context, on_device, 0, sizeof counts));
    PK_TRY(pk_flock_ops_of(flock)->step_slab(flock, sorted, on_device));
    PK_TRY(pk_transfer(context, &counts, on_device, sizeof counts));
    PK_TRY(resize(context, &slabs->held, counts.leaving));
    PK_TRY(pk_transfer(context, slabs->held.data, sorted + flock->count - counts.leaving, slabs->held.length));
    slabs->arrived.length = 0;
    PK_TRY(send_held(flock, is_seen_by));
    slabs->step++;
    PK_TRY(settle(flock, sorted, counts.staying));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

pk_status pk_step_slabs(pk_flock *flock, int64_t steps) {
    for (int64_t done = 0; done < steps; done++) PK_TRY(take_step(flock));
    return PK_OK;
}

static void drop_host_copies(pk_slabs *slabs) {
    free(slabs->held.data);
    free(slabs->routed.data);
    free(slabs->arrived.data);
    slabs->held = (pk_bytes){0};
    slabs->routed = (pk_bytes){0};
    slabs->arrived = (pk_bytes){0};
}

/* Every rank must take part in as many exchanges as the one that has most boids to send. */
static pk_status count_chunks(pk_context *context, int64_t own_boids, int64_t *chunks) {
    double most = (double)own_boids;
    PK_TRY(pk_all_max(context, &most, 1));
    *chunks = divide_up((int64_t)most, CHUNK_BOIDS);
    return PK_OK;
}

static int64_t boids_in_chunk(int64_t own_boids, int64_t chunk) {
    return PK_MAX(PK_MIN(own_boids - chunk * CHUNK_BOIDS, CHUNK_BOIDS), 0);
}

static pk_status bring_chunk_home(const pk_flock *flock, int64_t chunk, float *rows) {
    pk_slabs *slabs = flock->slabs;
    size_t dims = (size_t)flock->rules.dims;
    PK_TRY(resize(flock->context, &slabs->held, boids_in_chunk(flock->count, chunk)));
    const pk_traveller *first = flock->travellers + PK_MIN(chunk * CHUNK_BOIDS, flock->count);
    PK_TRY(pk_transfer(flock->context, slabs->held.data, first, slabs->held.length));
    slabs->arrived.length = 0;
    PK_TRY(send_held(flock, started_on));
    for (int64_t i = 0; i < count_of(&slabs->arrived); i++) {
        const pk_traveller *boid = (const pk_traveller *)slabs->arrived.data + i;
        float *row = rows + (size_t)(boid->row - flock->first_row) * 2 * dims;
        memcpy(row, boid->at, dims * sizeof *row);
        memcpy(row + dims, boid->velocity, dims * sizeof *row);
    }
    return PK_OK;
}

pk_status pk_gather_slabs(pk_flock *flock, float *state) {
    pk_context *context = flock->context;
    size_t values = (size_t)flock->share * 2 * (size_t)flock->rules.dims;
    bool is_on_host = state && (context->device == PK_CPU || !context->ops->holds(context, state));
    float *rows = is_on_host ? state : PK_HOST_SCRATCH(context, float, values);
    PK_TRY(context->status);
    if (context->device == PK_CPU) pk_release_scratch(context); /* the steps' scratch makes way for the state */
    int64_t chunks = 0;
    PK_TRY(count_chunks(context, flock->count, &chunks));
    for (int64_t chunk = 0; chunk < chunks; chunk++) PK_TRY(bring_chunk_home(flock, chunk, rows));
    return pk_deliver(context, state, rows, values * sizeof *rows);
}

/* ---- Starting ---- */

static int ascending(const void *first, const void *second) {
    float a = *(const float *)first;
    float b = *(const float *)second;
    return (a > b) - (a < b);
}

/* Each slab gets an equal share of a sample of the start. */
static pk_status place_cuts(const pk_flock *flock, const pk_points *boids) {
    pk_context *context = flock->context;
    pk_slabs *slabs = flock->slabs;
    int64_t ranks = pk_ranks(context);
    int64_t own = boids->count;
    int64_t count = PK_MIN(own, (int64_t)ceil((double)own / (double)flock->total * SAMPLED_PER_RANK * (double)ranks));
    float *sampled = PK_HOST_SCRATCH(context, float, count);
    PK_TRY(context->status);
    for (int64_t i = 0; i < count; i++)
        PK_TRY(pk_transfer(context, &sampled[i], point_address(boids, i * own / count), sizeof *sampled));
    PK_TRY(pk_all_gather(context, sampled, sizeof *sampled, count, &slabs->routed));
    float *all = (float *)slabs->routed.data;
    count = (int64_t)(slabs->routed.length / sizeof *all);
    qsort(all, (size_t)count, sizeof *all, ascending);
    slabs->cuts[0] = -INFINITY;
    for (int64_t rank = 1; rank < ranks; rank++) slabs->cuts[rank] = all[count * rank / ranks];
    slabs->cuts[ranks] = INFINITY;
    return PK_OK;
}

/* Sends this rank's share of the start to the ranks that see it, by way of the host. */
static pk_status send_start(const pk_flock *flock, const pk_points *boids) {
    pk_context *context = flock->context;
    pk_points on_host = pk_packed_points(NULL, CHUNK_BOIDS, boids->dims, PK_FLOAT);
    void *copy = pk_host_scratch(context, (size_t)boids_in_chunk(boids->count, 0), on_host.stride);
    on_host.data = copy;
    PK_TRY(context->status);
    int64_t chunks = 0;
    PK_TRY(count_chunks(context, boids->count, &chunks));
    for (int64_t chunk = 0; chunk < chunks; chunk++) {
        int64_t first = chunk * CHUNK_BOIDS;
        int64_t count = boids_in_chunk(boids->count, chunk);
        if (count)
            PK_TRY(context->ops->copy_rows(context, copy, point_address(boids, first), boids->stride, on_host.stride,
                                           (size_t)count));
        PK_TRY(resize(context, &flock->slabs->held, count));
        for (int32_t i = 0; i < count; i++) {
            pk_vector position, velocity;
            load_boid(&on_host, i, &position, &velocity);
            ((pk_traveller *)flock->slabs->held.data)[i] =
                traveller_of(&position, &velocity, flock->first_row + first + i);
        }
        PK_TRY(send_held(flock, is_seen_by));
    }
    return PK_OK;
}

/* A boid in the inner part of a slab is out of every other slab's reach. Beyond the ends of a box that is not periodic
 * there is no other, so there the inner part has no end. */
static void place_slab(pk_flock *flock) {
    pk_slabs *slabs = flock->slabs;
    bool periodic = flock->rules.boundary == PK_PERIODIC;
    double low_end = periodic ? flock->rules.low[0] : -INFINITY;
    double high_end = periodic ? flock->rules.high[0] : INFINITY;
    double margin = 0x1p-20 * pk_farthest_face(&flock->rules);
    const float *own = slabs->cuts + pk_rank(flock->context);
    slabs->reach = 1.001 * flock->rules.radius + margin;
    flock->slab = (pk_slab){.low = own[0],
                            .high = own[1],
                            .inner_low = (float)(fmax(own[0], low_end) + slabs->reach + margin),
                            .inner_high = (float)(fmin(own[1], high_end) - slabs->reach - margin)};
}

pk_status pk_start_slabs(pk_flock *flock, const pk_points *boids, int64_t first_step) {
    pk_context *context = flock->context;
    size_t ranks = (size_t)pk_ranks(context);
    pk_slabs *slabs = pk_host_array(context, 1, sizeof *slabs);
    if (!slabs) return PK_NO_MEMORY;
    flock->slabs = slabs;
    slabs->homes = pk_host_array(context, ranks + 1, sizeof *slabs->homes);
    slabs->cuts = pk_host_array(context, ranks + 1, sizeof *slabs->cuts);
    slabs->counts = pk_host_array(context, ranks, sizeof *slabs->counts);
    slabs->step = first_step;
    if (!slabs->homes || !slabs->cuts || !slabs->counts) return PK_NO_MEMORY;

    /* Each rank fills in its own entry and leaves the others zero, so the sum gives every rank all of them. */
    slabs->homes[pk_rank(context)] = flock->first_row;
    PK_TRY(pk_all_sum(context, slabs->homes, ranks));
    slabs->homes[ranks] = flock->total;
    PK_TRY(place_cuts(flock, boids));
    place_slab(flock);
    PK_TRY(send_start(flock, boids));
    pk_scratch_rewind_call(context); /* the start is no longer needed */
    pk_status status = settle(flock, NULL, 0);
    drop_host_copies(slabs);
    return status;
}

void pk_end_slabs(pk_slabs *slabs) {
    if (!slabs) return;
    drop_host_copies(slabs);
    free(slabs->homes);
    free(slabs->cuts);
    free(slabs->counts);
    free(slabs);
}
