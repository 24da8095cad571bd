/* Random starts, and the headings that the Vicsek model begins with. */
#include "boids/motion.h"
#include "core/memory.h"

/* A velocity that a step has written is within this share of the speed. It is left as it is, so a run can go on. */
static const double ROUNDING_OF_SPEED = 0x1p-22;
static const uint64_t STEP_BEFORE_ALL = UINT64_MAX; /* whose random numbers no step takes */

pk_status pk_flock_scatter(pk_context *context, const pk_flock_options *given, int64_t first, int64_t count,
                           float *positions) {
    pk_flock_options options = PK_FLOCK_OPTIONS_INIT;
    PK_TRY(pk_adopt(context, &options, given));
    pk_generate_options scatter = PK_GENERATE_OPTIONS_INIT;
    scatter.dims = options.dims;
    scatter.seed = options.seed;
    PK_TRY(pk_generate(context, &scatter, first, count, positions));
    float extent = (float)options.extent;
    for (int64_t i = 0; i < scatter.dims * count; i++) positions[i] = (2 * positions[i] - 1) * extent;
    return PK_OK;
}

static void set_speed(const pk_rules *rules, int64_t row, float *velocity) {
    double heading[3] = {velocity[0], velocity[1], velocity[2]};
    double length = length_of(heading);
    if (fabs(length - rules->max_speed) <= ROUNDING_OF_SPEED * rules->max_speed) return;
    if (length == 0) {
        heading[0] = 1;
        length = 1;
        uint64_t draw = random_bits(~rules->seed, STEP_BEFORE_ALL, (uint64_t)row);
        turn_at_random(rules->dims, spread_of_noise(PK_TWO_PI, rules->dims), draw, heading);
    }
    for (int axis = 0; axis < 3; axis++) velocity[axis] = (float)(heading[axis] / length * rules->max_speed);
}

/* This is done once, so the host does it for either device. */
pk_status pk_give_headings(const pk_flock *flock, pk_points *boids) {
    pk_context *context = flock->context;
    size_t count = (size_t)boids->count;
    if (count == 0) return PK_OK;
    size_t dims = (size_t)flock->rules.dims;
    float *state = PK_HOST_SCRATCH(context, float, count * 2 * dims);
    size_t mark = pk_scratch_mark(context);
    float *given = PK_HOST_SCRATCH(context, float, count *(size_t)boids->dims);
    PK_TRY(context->status);
    pk_points on_host = pk_packed_points(given, boids->count, boids->dims, PK_FLOAT);
    PK_TRY(context->ops->copy_rows(context, given, boids->data, boids->stride, on_host.stride, count));
#pragma omp parallel for num_threads(pk_threads_for(context, boids->count))
    for (size_t i = 0; i < count; i++) {
        pk_vector position, velocity;
        load_boid(&on_host, (int32_t)i, &position, &velocity);
        set_speed(&flock->rules, flock->first_row + (int64_t)i, velocity.at);
        memcpy(state + i * 2 * dims, position.at, dims * sizeof *state);
        memcpy(state + i * 2 * dims + dims, velocity.at, dims * sizeof *state);
    }
    pk_scratch_rewind(context, mark);
    *boids = pk_packed_points(state, boids->count, 2 * flock->rules.dims, PK_FLOAT);
    return pk_stage_points(context, PK_FLOAT, boids);
}
