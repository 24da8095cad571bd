/* Checks a flock's options and start, and plans its rules and grid. */
#include <stdlib.h>

#include "boids/rules.h"
#include "core/memory.h"
#include "space/order.h"

/* Lengths, speeds and weights within these keep every product and square of a step finite and normal. */
static const double SMALLEST = 1e-12, LARGEST = 1e12, LARGEST_CHANGE = 1e17;

/* A steer word must resolve a radius at the farthest position, within the 51 bits that it is rounded from. */
static const double MOST_MERGED_RADII = 0x1p27;

/* Above this many boids in a cube one radius wide, narrow rows save more distances than their number costs. */
static const double CROWDED = 4;

static const pk_flock_ops *ops_of(const pk_flock *flock) {
    return PK_ON_DEVICE(flock->context, &pk_flock_cpu, &pk_flock_gpu);
}

static pk_status check_size(pk_context *context, const char *name, double value, bool may_be_zero) {
    if ((value >= SMALLEST && value <= LARGEST) || (may_be_zero && value == 0)) return PK_OK;
    return pk_fail(context, PK_BAD_ARGUMENT, "the %s must be %sfrom 1e-12 to 1e12", name, may_be_zero ? "0, or " : "");
}

static pk_status check_options(pk_context *context, const pk_flock_options *options) {
    PK_TRY(check_size(context, "extent", options->extent, false));
    PK_TRY(check_size(context, "maximum speed", options->max_speed, false));
    PK_TRY(check_size(context, "time step", options->dt, false));
    PK_TRY(check_size(context, "cohesion radius", options->cohesion.radius, true));
    PK_TRY(check_size(context, "cohesion weight", options->cohesion.weight, true));
    PK_TRY(check_size(context, "separation radius", options->separation.radius, true));
    PK_TRY(check_size(context, "separation weight", options->separation.weight, true));
    PK_TRY(check_size(context, "alignment radius", options->alignment.radius, true));
    return check_size(context, "alignment weight", options->alignment.weight, true);
}

static pk_status check_start(pk_context *context, const pk_points *boids, const pk_flock_options *options) {
    double low[6] = {0}, high[6] = {0}, fastest = options->max_speed;
    PK_TRY(pk_survey(context, boids, "a boid", low, high));
    for (int axis = 0; axis < 3; axis++) {
        if (fmax(-low[axis], high[axis]) > (float)options->extent)
            return pk_fail(context, PK_BAD_INPUT, "a boid starts outside the box");
        fastest = fmax(fastest, fmax(-low[3 + axis], high[3 + axis]));
    }
    double change = fastest * (1 + options->alignment.weight) + options->cohesion.radius * options->cohesion.weight +
                    options->separation.radius * options->separation.weight * (double)boids->count;
    if (change <= LARGEST_CHANGE) return PK_OK;
    return pk_fail(context, fastest > options->max_speed ? PK_BAD_INPUT : PK_BAD_ARGUMENT,
                   "with these speeds, radii and weights a velocity could overflow; use larger units");
}

static float active_radius(pk_rule rule) { return rule.weight == 0 ? 0 : (float)rule.radius; }

static pk_rules plan_rules(const pk_flock_options *options) {
    float separation = active_radius(options->separation), cohesion = active_radius(options->cohesion);
    float alignment = active_radius(options->alignment), least = (float)SMALLEST;
    bool merged = cohesion == 0 || (cohesion == alignment && options->extent <= cohesion * MOST_MERGED_RADII);
    float merged_weight = merged && cohesion > 0 ? (float)options->cohesion.weight : 0;
    return (pk_rules){.extent = (float)options->extent,
                      .max_speed = (float)options->max_speed,
                      .dt = (float)options->dt,
                      .separation_reach2 = separation * separation,
                      .cohesion_reach2 = cohesion * cohesion,
                      .alignment_reach2 = alignment * alignment,
                      .separation_rounder = offset_rounder(fmaxf(separation, least)),
                      .cohesion_rounder = offset_rounder(fmaxf(cohesion, least)),
                      .separation_gain = (float)options->separation.weight * offset_unit(fmaxf(separation, least)),
                      .cohesion_gain = (float)options->cohesion.weight * offset_unit(fmaxf(cohesion, least)),
                      .alignment_weight = (float)options->alignment.weight,
                      .merged = merged,
                      .merged_weight = merged_weight,
                      .merged_greatest = merged_weight * cohesion};
}

/* A search spans at most this many rows each way, and cells along them, rounding included. The table is at least so
 * long each way, and no search meets a cell twice. */
enum { WIDEST_SEARCH = 13, LONGEST_SEARCH = 63 };

static pk_grid plan_grid(const pk_flock *flock, const pk_flock_options *options) {
    double radius = fmaxf(active_radius(options->separation),
                          fmaxf(active_radius(options->cohesion), active_radius(options->alignment)));
    radius = (radius > 0 ? radius : options->extent * 0x1p-20) * 1.001;
    double radii = 2 * options->extent / radius;
    bool narrow = flock->context->device == PK_GPU && flock->count > CROWDED * radii * radii * radii;
    double rows_per_radius = narrow ? 2 : 1, cells_per_radius = narrow ? 6 : 2;
    int table_bits = PK_MIN(PK_MAX(bit_length((uint32_t)flock->count) + 1, 14), 30);
    double cells = ldexp(1, table_bits),
           side = fmin(radii, cbrt(cells / (cells_per_radius * rows_per_radius * rows_per_radius)));
    uint32_t length = (uint32_t)fmax(side * cells_per_radius + 2, LONGEST_SEARCH) | 1;
    uint32_t rows =
        (uint32_t)fmax(fmin(side * rows_per_radius + 2, cells / length / WIDEST_SEARCH - 1), WIDEST_SEARCH) | 1;
    return (pk_grid){.rows_per_unit = (float)(rows_per_radius / radius),
                     .cells_per_unit = (float)(cells_per_radius / radius),
                     .reach = (float)(rows_per_radius * 0.9995),
                     .cells_per_row_width = (float)(cells_per_radius / rows_per_radius),
                     .y_step = length, /* odd steps spread a line or a sheet of boids over the whole table */
                     .z_step = length * rows,
                     .mask = (1U << table_bits) - 1};
}

static pk_status allocate(pk_flock *flock) {
    pk_context *context = flock->context;
    size_t cells = (size_t)flock->grid.mask + 1;
    flock->positions = PK_KEEP(context, pk_vector, flock->count);
    flock->velocities = PK_KEEP(context, pk_vector, flock->count);
    flock->sorted_positions = PK_KEEP(context, pk_vector, (size_t)flock->count + 1);
    flock->sorted_velocities = PK_KEEP(context, pk_vector, flock->count);
    flock->steer_words = PK_KEEP(context, pk_word_pair, (size_t)flock->count + 1);
    flock->cell_counts = PK_KEEP(context, int32_t, cells);
    flock->cell_starts = PK_KEEP(context, int32_t, cells);
    flock->fastest = PK_KEEP(context, uint32_t, 2);
    PK_TRY(context->status);
    PK_TRY(pk_fill(context, flock->fastest, 0, 2 * sizeof *flock->fastest));
    return pk_fill(context, flock->cell_counts, 0, cells * sizeof *flock->cell_counts);
}

static pk_status create(pk_flock *flock, const pk_points *start, const pk_flock_options *given) {
    pk_context *context = flock->context;
    pk_flock_options options = PK_FLOCK_OPTIONS_INIT;
    pk_points boids;
    PK_TRY(pk_adopt(context, &options, given));
    PK_TRY(check_options(context, &options));
    PK_TRY(pk_check_points(context, start, &boids));
    if (boids.count == 0) return PK_OK;
    if (boids.dims != 3 && boids.dims != 6)
        return pk_fail(context, PK_BAD_INPUT, "a boid is x y z or x y z vx vy vz, not %d numbers", boids.dims);
    PK_TRY(pk_stage_points(context, PK_FLOAT, &boids));
    PK_TRY(check_start(context, &boids, &options));
    flock->count = (int32_t)boids.count;
    flock->rules = plan_rules(&options);
    flock->grid = plan_grid(flock, &options);
    PK_TRY(allocate(flock));
    return ops_of(flock)->start(flock, &boids);
}

pk_status pk_flock_create(pk_context *context, const pk_points *start, const pk_flock_options *options,
                          pk_flock **flock) {
    *flock = NULL;
    PK_TRY(pk_enter(context));
    pk_flock *made = pk_host_array(context, 1, sizeof *made);
    if (!made) return PK_NO_MEMORY;
    made->context = context;
    pk_status status = pk_leave(context, create(made, start, options));
    if (status == PK_OK)
        *flock = made;
    else
        pk_flock_destroy(made);
    return status;
}

pk_status pk_flock_step(pk_flock *flock, int64_t steps) {
    PK_TRY(pk_enter(flock->context));
    if (steps < 0) return pk_fail(flock->context, PK_BAD_ARGUMENT, "the number of steps cannot be negative");
    return pk_leave(flock->context, flock->count ? ops_of(flock)->step(flock, steps) : PK_OK);
}

static pk_status deliver_state(pk_flock *flock, float *state) {
    size_t values = 6 * (size_t)flock->count;
    float *written = pk_result_array(flock->context, state, values, sizeof *state);
    PK_TRY(flock->context->status);
    PK_TRY(ops_of(flock)->write_state(flock, written));
    return pk_deliver(flock->context, state, written, values * sizeof *state);
}

pk_status pk_flock_state(pk_flock *flock, float *state) {
    PK_TRY(pk_enter(flock->context));
    return pk_leave(flock->context, deliver_state(flock, state));
}

void pk_flock_destroy(pk_flock *flock) {
    if (!flock) return;
    void *arrays[] = {flock->positions,   flock->velocities,  flock->sorted_positions, flock->sorted_velocities,
                      flock->steer_words, flock->cell_counts, flock->cell_starts,      flock->fastest};
    for (size_t i = 0; i < PK_LENGTH(arrays); i++) pk_release(flock->context, arrays[i]);
    free(flock);
}
