/* The benchmark's rows for flocks: the time of one step. */
#include <math.h>
#include <stdlib.h>

#include "bench.h"

enum { SAMPLE = 32 };
enum { ENSEMBLE_RUNS = 2500 };

typedef struct {
    const char *name;
    int64_t count;
    double spread, extent; /* of the start, and of the box */
    int steps;
    pk_method method;
    pk_boundary boundary;
    double blind_angle, noise;
    pk_model model; /* a Vicsek flock lies in a plane */
} boids_row;

static const boids_row ROWS[] = {
    {"boids-5k", 5000, 100, 100, .steps = 1000},
    {"boids-100k", 100000, 100, 100, .steps = 1000},
    {"boids-1m", 1000000, 100, 100, .steps = 1000},
    {"boids-8m", 8000000, 200, 200, .steps = 200},
    {"boids-1m-periodic", 1000000, 100, 100, 1000, .boundary = PK_PERIODIC},
    {"boids-1m-fov-noise", 1000000, 100, 100, 1000, .blind_angle = 90, .noise = 0.05},
    {"boids-1m-vast", 1000000, 100, 10000, .steps = 1000},
    {"boids-scattered", 1000000, 100, 100, 1000, .method = PK_SCATTERED},
    {"boids-naive", 100000, 100, 100, 20, .method = PK_NAIVE},
    {"vicsek-1m", 1000000, 250, 250, 1000, .boundary = PK_PERIODIC, .noise = 2, .model = PK_VICSEK},
};
static const boids_row ENSEMBLE = {"vicsek-ensemble", 400, 5, 5, 1000, .boundary = PK_PERIODIC, .noise = 2,
                                   .model = PK_VICSEK};

static pk_flock_options options_of(const boids_row *row) {
    pk_flock_options rules = PK_FLOCK_OPTIONS_INIT;
    rules.extent = row->extent;
    rules.method = row->method;
    rules.boundary = row->boundary;
    rules.fov -= row->blind_angle;
    rules.noise = row->noise;
    rules.model = row->model;
    rules.dims = row->model == PK_VICSEK ? 2 : 3;
    return rules;
}

/* ---- One boid's next velocity, from all pairs in double precision ---- */

typedef struct {
    double offsets[3], velocities[3], count;
} neighbour_sums;

static double dot(const double *a, const double *b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

static void velocity_of(const float *boid, int dims, double *velocity) {
    for (int axis = 0; axis < 3; axis++) velocity[axis] = axis < dims ? boid[dims + axis] : 0;
}

static neighbour_sums sum_within(double radius, const pk_flock_options *rules, const pk_points *state, int64_t row) {
    const float *own = (const float *)state->data + row * state->dims;
    double heading[3];
    velocity_of(own, rules->dims, heading);
    double least_ahead = cos(rules->fov * M_PI / 360) * sqrt(dot(heading, heading));
    neighbour_sums sums = {0};
    for (int64_t other_row = 0; other_row < state->count; other_row++) {
        const float *other = (const float *)state->data + other_row * state->dims;
        double offset[3] = {0};
        float distance2 = 0;
        for (int axis = 0; axis < rules->dims; axis++) {
            offset[axis] = (double)other[axis] - own[axis];
            if (rules->boundary == PK_PERIODIC) offset[axis] = remainder(offset[axis], 2 * rules->extent);
            distance2 = fmaf((float)offset[axis], (float)offset[axis], distance2);
        }
        if (other_row == row || distance2 >= radius * radius) continue;
        if (rules->fov < 360 && dot(offset, heading) < least_ahead * sqrtf(distance2)) continue;
        for (int axis = 0; axis < rules->dims; axis++) {
            sums.offsets[axis] += offset[axis];
            sums.velocities[axis] += other[rules->dims + axis];
        }
        sums.count++;
    }
    return sums;
}

/* Alignment has cohesion's radius. The noise moves the result by no more than its own size. */
static bool follows_three_rules(const pk_flock_options *rules, const pk_points *state, int64_t row, double *velocity,
                                const double *found) {
    neighbour_sums near = sum_within(rules->cohesion.radius, rules, state, row);
    neighbour_sums close = sum_within(rules->separation.radius, rules, state, row);
    for (int axis = 0; axis < 3; axis++) {
        double pull = rules->cohesion.weight * near.offsets[axis] + rules->alignment.weight * near.velocities[axis];
        velocity[axis] += pull / fmax(near.count, 1) - rules->separation.weight * close.offsets[axis];
    }
    double excess = fmax(1, sqrt(dot(velocity, velocity)) / rules->max_speed);
    double error[3];
    for (int axis = 0; axis < 3; axis++) error[axis] = velocity[axis] / excess - found[axis];
    return sqrt(dot(error, error)) <= rules->noise + 2e-5;
}

static bool follows_vicsek(const pk_flock_options *rules, const pk_points *state, int64_t row, double *velocity,
                           const double *found) {
    neighbour_sums near = sum_within(rules->radius, rules, state, row);
    for (int axis = 0; axis < 3; axis++) velocity[axis] += near.velocities[axis];
    return dot(velocity, found) / sqrt(dot(velocity, velocity)) / rules->speed >= cos(rules->noise / 2) - 1e-4;
}

static bool next_step_is_right(pk_flock *flock, const pk_flock_options *rules, int64_t count) {
    int values = 2 * rules->dims;
    float *before = host_array((size_t)(count * values), sizeof *before);
    float *after = host_array((size_t)(count * values), sizeof *after);
    must(pk_flock_state(flock, before));
    must(pk_flock_step(flock, 1));
    must(pk_flock_state(flock, after));
    pk_points state = {before, count, values, PK_FLOAT, 0};
    bool right = true;
#pragma omp parallel for reduction(&& : right)
    for (int i = 0; i < SAMPLE; i++) {
        int64_t row = count * i / SAMPLE;
        double velocity[3];
        double found[3];
        velocity_of(before + row * values, rules->dims, velocity);
        velocity_of(after + row * values, rules->dims, found);
        right = right && (rules->model == PK_VICSEK ? follows_vicsek(rules, &state, row, velocity, found)
                                                    : follows_three_rules(rules, &state, row, velocity, found));
    }
    free(before);
    free(after);
    return right;
}

/* ---- Timing ---- */

/* The mean over a run from rest. A first short run loads the kernels. */
static void bench_row(const boids_row *row) {
    pk_flock_options rules = options_of(row);
    point_set start = make_points((workload){PK_UNIFORM, row->count, .dims = rules.dims}, 1);
    float *positions = (float *)start.host.data;
    for (int64_t i = 0; i < rules.dims * start.host.count; i++)
        positions[i] = (2 * positions[i] - 1) * (float)row->spread;
    for (int timed = 0; timed < 2; timed++) {
        pk_flock *flock = NULL;
        must(pk_flock_create(context, &start.host, &rules, &flock));
        double began = now_ms();
        must(pk_flock_step(flock, timed ? row->steps : 1));
        double ms = (now_ms() - began) / row->steps;
        if (timed) print_row(row->name, ms, next_step_is_right(flock, &rules, start.host.count));
        pk_flock_destroy(flock);
    }
    free_points(start);
}

static void describe_run(void *first_seed, int64_t run, pk_flock_options *options, pk_points *start) {
    *options = options_of(&ENSEMBLE);
    options->seed = (uint64_t)(*(const int64_t *)first_seed + run);
    start->count = ENSEMBLE.count;
}

/* A step of all the runs, with their starts and figures. The last run is made alone first, and must agree. */
static void bench_ensemble(void) {
    int64_t runs = shrunk(ENSEMBLE_RUNS);
    pk_flock_figures *means = host_array((size_t)runs, sizeof *means);
    pk_flock_figures *deviations = host_array((size_t)runs, sizeof *deviations);
    int64_t first_seed = runs - 1;
    pk_ensemble ensemble = {sizeof ensemble, 1, ENSEMBLE.steps, .describe = describe_run, .user = &first_seed};
    must(pk_run_ensemble(context, &ensemble, means, deviations));
    double alone = means[0].polarisation;

    first_seed = 0;
    ensemble.run_count = runs;
    double began = now_ms();
    must(pk_run_ensemble(context, &ensemble, means, deviations));
    print_row(ENSEMBLE.name, (now_ms() - began) / ENSEMBLE.steps, alone > 0 && means[runs - 1].polarisation == alone);
    free(means);
    free(deviations);
}

static void compare_method(const char *variant, pk_method method) {
    comparison_name name;
    for (int64_t count = 1000; count <= 1000000; count *= 10) {
        if (!wants_comparison(&name, "grids", variant, shrunk(count))) continue;
        bench_row(&(boids_row){name.text, count, 100, 100, .steps = 20, .method = method});
    }
}

void bench_boids(void) {
    for (size_t i = 0; i < sizeof ROWS / sizeof *ROWS; i++)
        if (is_wanted(ROWS[i].name)) bench_row(&ROWS[i]);
    if (is_wanted(ENSEMBLE.name)) bench_ensemble();
    compare_method("naive", PK_NAIVE);
    compare_method("scattered", PK_SCATTERED);
    compare_method("coherent", PK_COHERENT);
}
