/* A flock's life: its start, its memory, and the calls on it. */
#include <stdlib.h>

#include "boids/motion.h"
#include "boids/slabs.h"
#include "boids/tiles/tiles.h"
#include "boids/watch.h"
#include "core/memory.h"
#include "core/team.h"
#include "space/order.h"

static const double LARGEST_CHANGE = 1e17; /* of a velocity, for its square to stay finite */
enum { USUAL_BLOCK = 256 };

static pk_status check_columns(pk_context *context, const pk_points *boids, int dims) {
    int axes = axes_of_start(boids);
    if ((boids->dims == axes || boids->dims == 2 * axes) && axes >= dims) return PK_OK;
    const char *forms = dims == 3 ? "x y z or x y z vx vy vz" : "x y or x y vx vy";
    const char *plural = boids->dims == 1 ? "" : "s";
    return pk_fail(context, PK_BAD_INPUT, "a boid is %s, not %d number%s", forms, boids->dims, plural);
}

static pk_status check_start(pk_context *context, const pk_points *boids, int64_t total,
                             const pk_flock_options *options, const pk_rules *rules) {
    PK_TRY(check_columns(context, boids, options->dims));
    double low[6] = {0};
    double high[6] = {0};
    PK_TRY(pk_survey(context, boids, "a boid", low, high));
    int axes = axes_of_start(boids);
    double fastest = options->max_speed;
    for (int axis = 0; axis < axes; axis++) {
        double farthest = fmax(-low[axis], high[axis]);
        double speed = fmax(-low[axes + axis], high[axes + axis]);
        if (axis >= options->dims && farthest + speed > 0)
            return pk_fail(context, PK_BAD_INPUT, "a boid in a plane is x y or x y vx vy, but these have a z");
        if (low[axis] < rules->low[axis] || high[axis] > rules->high[axis])
            return pk_fail(context, PK_BAD_INPUT, "a boid starts outside the box");
        fastest = fmax(fastest, speed);
    }
    /* The most that one step could add to a velocity, with every boid a neighbour. */
    double change = fastest * (1 + 2 * options->alignment.weight) +
                    options->cohesion.radius * options->cohesion.weight +
                    options->separation.radius * options->separation.weight * (double)total;
    if (change <= LARGEST_CHANGE) return PK_OK;
    return pk_fail(context, fastest > options->max_speed ? PK_BAD_INPUT : PK_BAD_ARGUMENT,
                   "with these speeds, radii and weights a velocity could overflow; use larger units");
}

static void release_arrays(pk_flock *flock) {
    void *arrays[] = {flock->positions,       flock->velocities,  flock->seen_planes,  flock->seen_depths,
                      flock->seen_velocities, flock->cell_counts, flock->cell_starts,  flock->indices,
                      flock->clock,           flock->travellers,  flock->tiles.points, flock->tiles.words,
                      flock->tiles.cells};
    for (size_t i = 0; i < PK_LENGTH(arrays); i++) pk_release(flock->context, arrays[i]);
}

/* The words of one more chunk are all ones, whose sums count the neighbours. */
static pk_status make_room_for_tiles(pk_flock *flock) {
    pk_context *context = flock->context;
    size_t chunks = (size_t)chunks_for(flock->capacity);
    flock->tiles = (pk_tile_operands){pk_keep(context, chunks, POINT_BYTES_OF_CHUNK),
                                      pk_keep(context, chunks + 1, WORD_BYTES_OF_CHUNK),
                                      PK_KEEP(context, uint32_t, flock->capacity)};
    flock->indices = PK_KEEP(context, int32_t, flock->capacity);
    return context->status;
}

static pk_status make_room_for_copy(pk_flock *flock) {
    pk_context *context = flock->context;
    size_t with_spare = (size_t)flock->capacity + 1; /* the GPU reads neighbours in pairs, and may read one too many */
    flock->seen_planes = PK_KEEP(context, pk_seen_plane, with_spare);
    flock->seen_depths = PK_KEEP(context, pk_seen_depth, with_spare);
    if (flock->method == PK_SCATTERED) flock->indices = PK_KEEP(context, int32_t, with_spare);
    PK_TRY(context->status);
    if (flock->indices) PK_TRY(pk_fill(context, flock->indices, 0, with_spare * sizeof *flock->indices));
    return pk_fill(context, flock->seen_depths, 0, with_spare * sizeof *flock->seen_depths);
}

pk_status pk_make_flock_room(pk_flock *flock, int32_t capacity) {
    pk_context *context = flock->context;
    release_arrays(flock);
    flock->capacity = capacity;
    flock->grid = flock->by_tiles ? pk_plan_grid_for_tiles(flock) : pk_plan_grid(flock);
    size_t cells = flock->method == PK_NAIVE ? 0 : flock->grid.cells;
    if (flock->slabs) flock->travellers = PK_KEEP(context, pk_traveller, capacity);
    flock->positions = PK_KEEP(context, pk_vector, capacity);
    flock->velocities = PK_KEEP(context, pk_vector, capacity);
    flock->seen_velocities = PK_KEEP(context, pk_vector, capacity);
    if (cells) {
        flock->cell_counts = PK_KEEP(context, int32_t, cells);
        flock->cell_starts = PK_KEEP(context, int32_t, cells + LONGEST_SEARCH + 1);
    }
    flock->clock = PK_KEEP(context, pk_flock_clock, 1);
    PK_TRY(flock->by_tiles ? make_room_for_tiles(flock) : make_room_for_copy(flock));
    return pk_fill(context, flock->cell_counts, 0, cells * sizeof *flock->cell_counts);
}

/* Without a team, the one slab is all of space. */
static pk_status start_alone(pk_flock *flock, const pk_points *boids, int64_t first_step) {
    flock->count = (int32_t)boids->count;
    flock->slab = (pk_slab){-INFINITY, INFINITY, -INFINITY, INFINITY};
    PK_TRY(pk_make_flock_room(flock, flock->count));
    pk_flock_clock clock = {.step = first_step - 1}; /* it ticks when a state is made ready */
    PK_TRY(pk_transfer(flock->context, flock->clock, &clock, sizeof clock));
    return pk_flock_ops_of(flock)->start(flock, boids);
}

static pk_status create(pk_flock *flock, const pk_points *start, const pk_flock_options *given) {
    pk_context *context = flock->context;
    pk_flock_options options = PK_FLOCK_OPTIONS_INIT;
    pk_points boids;
    PK_TRY(pk_adopt(context, &options, given));
    options = pk_in_terms_of_rules(options);
    PK_TRY(pk_check_flock_options(context, &options));
    PK_TRY(pk_check_points(context, start, &boids));
    flock->share = boids.count;
    PK_TRY(pk_place_among_ranks(context, boids.count, &flock->first_row, &flock->total));
    if (flock->total == 0) return PK_OK;
    PK_TRY(pk_stage_points(context, PK_FLOAT, &boids));
    flock->rules = pk_plan_rules(&options);
    if (boids.count) PK_TRY(check_start(context, &boids, flock->total, &options, &flock->rules));
    if (options.model == PK_VICSEK) PK_TRY(pk_give_headings(flock, &boids));
    flock->method = options.method == PK_ANY_METHOD ? PK_COHERENT : options.method;
    flock->by_tiles = options.method == PK_ANY_METHOD && !options.block && pk_suits_tiles(flock);
    flock->block = options.block ? options.block : USUAL_BLOCK;
    if (context->team)
        PK_TRY(pk_start_slabs(flock, &boids, options.first_step));
    else
        PK_TRY(start_alone(flock, &boids, options.first_step));
    return pk_start_watch(flock, &options);
}

pk_status pk_flock_create(pk_context *context, const pk_points *start, const pk_flock_options *options,
                          pk_flock **flock) {
    *flock = NULL;
    PK_TRY(pk_enter(context));
    pk_flock *made = pk_host_array(context, 1, sizeof *made);
    if (!made) return pk_leave(context, PK_NO_MEMORY);
    made->context = context;
    pk_status status = pk_leave(context, create(made, start, options));
    if (status == PK_OK)
        *flock = made;
    else
        pk_flock_destroy(made);
    return status;
}

static pk_status take_steps(pk_flock *flock, int64_t steps) {
    if (steps < 0) return pk_fail(flock->context, PK_BAD_ARGUMENT, "the number of steps cannot be negative");
    if (flock->total == 0) return PK_OK;
    return pk_step_watched(flock, steps, flock->slabs ? pk_step_slabs : pk_flock_ops_of(flock)->step);
}

pk_status pk_flock_step(pk_flock *flock, int64_t steps) {
    PK_TRY(pk_enter(flock->context));
    return pk_leave(flock->context, take_steps(flock, steps));
}

static pk_status deliver_state(pk_flock *flock, float *state) {
    size_t values = 2 * (size_t)flock->rules.dims * (size_t)flock->count;
    float *written = pk_result_array(flock->context, state, values, sizeof *state);
    PK_TRY(flock->context->status);
    PK_TRY(pk_flock_ops_of(flock)->write_state(flock, written));
    return pk_deliver(flock->context, state, written, values * sizeof *state);
}

pk_status pk_flock_state(pk_flock *flock, float *state) {
    PK_TRY(pk_enter(flock->context));
    return pk_leave(flock->context, flock->slabs ? pk_gather_slabs(flock, state) : deliver_state(flock, state));
}

/* The neighbours are counted by a trial step, on a copy of the flock in which alignment reaches as far as any rule. */
static pk_status sum_census(const pk_flock *flock, bool with_neighbours, pk_census *sums, pk_flock_clock *clock) {
    pk_context *context = flock->context;
    pk_flock counting = *flock;
    pk_reaches *reaches = &counting.rules.reaches;
    reaches->alignment2 = fmaxf(reaches->alignment2, fmaxf(reaches->cohesion2, reaches->separation2));
    counting.census = PK_SCRATCH(context, pk_census, 1);
    PK_TRY(context->status);
    PK_TRY(pk_fill(context, counting.census, 0, sizeof *sums));
    PK_TRY(pk_flock_ops_of(flock)->take_census(&counting, with_neighbours));
    PK_TRY(pk_transfer(context, sums, counting.census, sizeof *sums));
    return pk_transfer(context, clock, flock->clock, sizeof *clock);
}

static pk_status measure(pk_flock *flock, pk_flock_figures *given) {
    pk_context *context = flock->context;
    pk_flock_figures figures = PK_FLOCK_FIGURES_INIT;
    if (!given) return pk_fail(context, PK_BAD_ARGUMENT, "the figures are NULL");
    PK_TRY(pk_adopt(context, &figures, given));
    pk_census sums = {0};
    pk_flock_clock clock = {0};
    if (flock->total) PK_TRY(sum_census(flock, figures.measures & PK_MEASURE_NEIGHBOURS, &sums, &clock));
    PK_TRY(pk_all_sum(context, (int64_t *)&sums, sizeof sums / sizeof(int64_t)));

    double count = (double)PK_MAX(flock->total, 1);
    figures.polarisation = polarisation_of(&sums, count);
    figures.mean_speed = mean_speed_of(&sums, count, clock.fastest[flock->turn]);
    figures.mean_neighbours = (double)sums.neighbours / count;
    PK_TRY(pk_take_measures(flock, &figures));
    pk_hand_back(given, &figures);
    return PK_OK;
}

pk_status pk_flock_measure(pk_flock *flock, pk_flock_figures *figures) {
    PK_TRY(pk_enter(flock->context));
    return pk_leave(flock->context, measure(flock, figures));
}

void pk_flock_destroy(pk_flock *flock) {
    if (!flock) return;
    release_arrays(flock);
    pk_end_slabs(flock->slabs);
    free(flock->watch.slow.data);
    free(flock);
}
