/* Refuses a flock that float32 cannot compute, at its start or when it gets there.
 *
 * A step rounds in two places whose error depends on the state: a move is rounded to the spacing of floats at the
 * boid's position, and steering to a unit that the fastest boid sets (see rules.h). The host looks at both between
 * steps, so the kernels pay nothing. It stops once the options show that neither can go wrong, which for an ordinary
 * flock is at its first move. When it looks depends only on the flock, not on the ranks or on how the caller divides
 * the steps. */
#include "boids/watch.h"

#include <inttypes.h>
#include <stdlib.h>

#include "boids/motion.h"
#include "core/memory.h"
#include "core/team.h"
#include "space/order.h"

/* Lengths, in spacings of floats at the farthest coordinate. */
enum {
    LEAST_FULL_MOVE = 64,   /* a move at the maximum speed, which is then right to 1% */
    LEAST_FASTEST_MOVE = 8, /* the fastest boid's move, in a flock that stays below that speed */
    MOST_LOST = 8,          /* what rounding may take from a slower flock in all, so that it has time to get going */
    LEAST_RADIUS = 16
};

enum {
    WIDEST_SPEED_RATIO = 256, /* costs the slower boid 8 of a steer word's 22 bits */
    PUSHES_TO_CRUISE = 16
};

/* Steps between looks. Speeds change within tens of steps, but a boid whose move is LEAST_FULL_MOVE needs over 2^17
 * to double its distance from the origin. */
enum { STEPS_TO_CHANGE_SPEED = 16, STEPS_TO_DRIFT = 1024 };

/* A flock's scale is its full move, or its radius over the first of these. Floats are fine while the scale has the
 * second in spacings, and an error is harmless up to the scale over the third. */
enum { MOVES_PER_RADIUS = 16, FINE_SPACINGS_PER_SCALE = 4096, MOST_LOST_PER_SCALE = 16 };

enum { BOIDS_PER_COPY = 4096 };

static double spacing_at(double coordinate) { return nextafterf((float)coordinate, INFINITY) - (float)coordinate; }

static const char *what_lengthens_moves(const pk_flock *flock) {
    return flock->rules.model == PK_VICSEK ? "speed" : "time step";
}

/* ---- Boids on the host ---- */

typedef pk_status boid_visitor(const pk_flock *flock, const pk_traveller *boid, void *argument);

/* On slabs, the travellers are the state and have the rows. */
static pk_status fetch_boids(const pk_flock *flock, int64_t first, size_t count, pk_vector *room, pk_traveller *boids) {
    pk_context *context = flock->context;
    if (flock->travellers) return pk_transfer(context, boids, flock->travellers + first, count * sizeof *boids);
    pk_vector *positions = room;
    pk_vector *velocities = room + count;
    PK_TRY(pk_transfer(context, positions, flock->positions + first, count * sizeof *positions));
    PK_TRY(pk_transfer(context, velocities, flock->velocities + first, count * sizeof *velocities));
    for (size_t i = 0; i < count; i++) boids[i] = traveller_of(&positions[i], &velocities[i], positions[i].tag);
    return PK_OK;
}

static pk_status each_own_boid(const pk_flock *flock, boid_visitor *visit, void *argument) {
    pk_context *context = flock->context;
    size_t mark = pk_scratch_mark(context);
    size_t most = (size_t)PK_MIN(flock->count, BOIDS_PER_COPY);
    pk_vector *room = PK_HOST_SCRATCH(context, pk_vector, 2 * most);
    pk_traveller *boids = PK_HOST_SCRATCH(context, pk_traveller, most);
    PK_TRY(context->status);
    for (int64_t first = 0; first < flock->count; first += BOIDS_PER_COPY) {
        size_t count = (size_t)PK_MIN(flock->count - first, BOIDS_PER_COPY);
        PK_TRY(fetch_boids(flock, first, count, room, boids));
        for (size_t i = 0; i < count; i++)
            if (owns(flock, boids[i].at[0])) PK_TRY(visit(flock, &boids[i], argument));
    }
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

/* The largest component of its velocity. */
static double fastest_of(const pk_traveller *boid) {
    return fmaxf(fabsf(boid->velocity[0]), fmaxf(fabsf(boid->velocity[1]), fabsf(boid->velocity[2])));
}

/* ---- Positions ---- */

static bool resolves_radius(const pk_flock *flock, double spacing) {
    return flock->total < 2 || flock->rules.radius == 0 || flock->rules.radius >= LEAST_RADIUS * spacing;
}

static bool resolves_full_move(const pk_flock *flock, double spacing) {
    return (double)flock->rules.max_speed * flock->rules.dt >= LEAST_FULL_MOVE * spacing;
}

static bool resolves_fastest_move(const pk_flock *flock, double spacing) {
    return flock->watch.top_speed * flock->rules.dt >= LEAST_FASTEST_MOVE * spacing;
}

static bool resolves_whole_box(const pk_flock *flock) {
    double spacing = spacing_at(pk_farthest_face(&flock->rules));
    return resolves_radius(flock, spacing) && resolves_full_move(flock, spacing) &&
           resolves_fastest_move(flock, spacing);
}

/* The largest magnitude of a coordinate, on any rank. */
static pk_status find_farthest(const pk_flock *flock, double *farthest) {
    pk_points positions = {flock->positions, flock->count, 3, PK_FLOAT, sizeof(pk_vector)};
    double low[3] = {0};
    double high[3] = {0};
    if (flock->count) PK_TRY(pk_survey(flock->context, &positions, "a boid", low, high));
    *farthest = 0;
    for (int axis = 0; axis < 3; axis++) *farthest = fmax(*farthest, fmax(-low[axis], high[axis]));
    return pk_all_max(flock->context, farthest, 1);
}

static pk_status refuse_position(const pk_flock *flock, double farthest, const char *what, double length,
                                 const char *remedy) {
    return pk_fail(flock->context, PK_BAD_INPUT,
                   "at step %" PRId64 " a boid is %g from the origin, where float32 positions are %.2g apart: "
                   "too coarse for %s of %.2g; keep the flock nearer the origin, or use a larger %s",
                   flock->watch.first_step + flock->watch.steps, farthest, spacing_at(farthest), what, length, remedy);
}

static pk_status check_positions(const pk_flock *flock, double farthest) {
    const pk_rules *rules = &flock->rules;
    double spacing = spacing_at(farthest);
    double fastest_move = flock->watch.top_speed * rules->dt;
    double lost = (double)flock->watch.steps * fmin(fastest_move, spacing / 2);
    if (fastest_move > 0 && !resolves_full_move(flock, spacing))
        return refuse_position(flock, farthest, "a move", (double)rules->max_speed * rules->dt,
                               what_lengthens_moves(flock));
    if (lost > MOST_LOST * spacing && !resolves_fastest_move(flock, spacing))
        return refuse_position(flock, farthest, "a move", fastest_move, what_lengthens_moves(flock));
    if (!resolves_radius(flock, spacing)) return refuse_position(flock, farthest, "a radius", rules->radius, "radius");
    return PK_OK;
}

/* ---- Speeds ---- */

/* A boid near rest has no digits of its own to lose, so its error is measured against the speed that the rules would
 * soon give it. Alignment alone gives it none; then this is the speed that crosses the radius in a few steps. */
static double cruising_speed(const pk_flock_options *options, const pk_rules *rules) {
    if (rules->model == PK_VICSEK) return rules->max_speed;
    double push = options->cohesion.radius * options->cohesion.weight +
                  options->separation.radius * options->separation.weight + options->noise;
    return fmin(rules->max_speed, push > 0 ? PUSHES_TO_CRUISE * push : rules->radius / (4 * options->dt));
}

typedef struct {
    double speed;
    int64_t count;
} slower_boids;

static pk_status count_if_slower(const pk_flock *flock, const pk_traveller *boid, void *argument) {
    slower_boids *slower = argument;
    (void)flock;
    slower->count += fastest_of(boid) < slower->speed;
    return PK_OK;
}

static pk_status check_speeds(const pk_flock *flock, double fastest) {
    if (fastest <= flock->watch.harmless_speed) return PK_OK;
    slower_boids slower = {.speed = fastest / WIDEST_SPEED_RATIO};
    PK_TRY(each_own_boid(flock, count_if_slower, &slower));
    PK_TRY(pk_all_sum(flock->context, &slower.count, 1));
    if (slower.count < 2) return PK_OK; /* a single slow boid has only fast ones to steer by */
    return pk_fail(flock->context, PK_BAD_INPUT,
                   "at step %" PRId64 " a boid has a speed of %g along an axis, over %d times that of others, whose "
                   "float32 steering would lose its digits; keep %s at most %g",
                   flock->watch.first_step + flock->watch.steps, fastest, WIDEST_SPEED_RATIO,
                   fastest > flock->rules.max_speed ? "starting speeds" : "the maximum speed",
                   flock->watch.harmless_speed);
}

/* ---- Slow boids among fast ones ----
 *
 * Any boid may be slow for a moment as it turns, and a large flock always has some that are. So only those are followed
 * that start too slow for their place, and only for as long as they stay so. */

/* A length below which an error would matter to other boids. Without rules, every error counts. */
static double scale_of(const pk_rules *rules) {
    return fmin((double)rules->radius / MOVES_PER_RADIUS, (double)rules->max_speed * rules->dt);
}

static bool is_far(const pk_rules *rules, double coordinate) {
    return spacing_at(fabs(coordinate)) * FINE_SPACINGS_PER_SCALE > scale_of(rules);
}

/* What rounding does to the boid's next move along an axis, if that is far out and a large part of the move; or 0. */
static double error_of_move(const pk_rules *rules, const pk_traveller *boid, int axis) {
    float at = boid->at[axis];
    double moved = (double)fmaf(boid->velocity[axis], rules->dt, at) - at;
    double error = fabs(moved - (double)boid->velocity[axis] * rules->dt);
    bool is_large = error * 2 * LEAST_FASTEST_MOVE > fastest_of(boid) * rules->dt;
    return is_large && is_far(rules, at) ? error : 0;
}

static int by_row(const void *first, const void *second) {
    int64_t a = ((const pk_traveller *)first)->row;
    int64_t b = ((const pk_traveller *)second)->row;
    return (a > b) - (a < b);
}

static size_t slow_count(const pk_flock *flock) { return flock->watch.slow.length / sizeof(pk_traveller); }

static pk_status list_if_still_slow(const pk_flock *flock, const pk_traveller *boid, void *list) {
    bool is_slow = false;
    for (int axis = 0; axis < 3; axis++) is_slow |= error_of_move(&flock->rules, boid, axis) > 0;
    if (is_slow && flock->watch.steps > 0)
        is_slow = bsearch(boid, flock->watch.slow.data, slow_count(flock), sizeof *boid, by_row) != NULL;
    return !is_slow || pk_append(list, boid, sizeof *boid) ? PK_OK : pk_no_memory(flock->context);
}

static pk_status list_slow_boids(pk_flock *flock) {
    pk_bytes *all = &flock->watch.slow;
    pk_bytes own = {0};
    pk_status status = each_own_boid(flock, list_if_still_slow, &own);
    int64_t own_count = (int64_t)(own.length / sizeof(pk_traveller));
    all->length = 0;
    if (status == PK_OK) status = pk_all_gather(flock->context, own.data, sizeof(pk_traveller), own_count, all);
    free(own.data);
    if (status == PK_OK && all->length) qsort(all->data, slow_count(flock), sizeof(pk_traveller), by_row);
    return status;
}

static pk_status check_slow_boids(pk_flock *flock, double fastest) {
    const pk_rules *rules = &flock->rules;
    bool may_start_slow = flock->watch.steps == 0 && fastest > 0 && is_far(rules, pk_farthest_face(rules));
    if (may_start_slow || slow_count(flock)) PK_TRY(list_slow_boids(flock));
    for (size_t i = 0; i < slow_count(flock); i++) {
        const pk_traveller *boid = (const pk_traveller *)flock->watch.slow.data + i;
        for (int axis = 0; axis < 3; axis++) {
            double distance = fabsf(boid->at[axis]);
            double lost = (double)flock->watch.steps * error_of_move(rules, boid, axis);
            if (lost > MOST_LOST * spacing_at(distance) && lost * MOST_LOST_PER_SCALE > scale_of(rules))
                return refuse_position(flock, distance, "its move", fastest_of(boid) * rules->dt,
                                       what_lengthens_moves(flock));
        }
    }
    return PK_OK;
}

/* ---- Looking ---- */

/* A flock that passes is given its next look. One that fails stays due, and so cannot be stepped any further. */
static pk_status look(pk_flock *flock) {
    pk_flock_watch *watch = &flock->watch;
    pk_flock_clock clock = {0};
    PK_TRY(pk_transfer(flock->context, &clock, flock->clock, sizeof clock));
    double fastest = real_from(clock.fastest[flock->turn]);
    PK_TRY(check_speeds(flock, fastest));
    watch->top_speed = fmax(watch->top_speed, fmin(fastest, flock->rules.max_speed));

    bool may_drift_out = !resolves_whole_box(flock);
    double farthest = 0;
    if (may_drift_out) PK_TRY(find_farthest(flock, &farthest));
    PK_TRY(check_positions(flock, farthest));
    PK_TRY(check_slow_boids(flock, fastest));

    bool may_get_too_fast = flock->rules.max_speed > watch->harmless_speed;
    bool may_stay_too_slow = slow_count(flock) || !resolves_fastest_move(flock, spacing_at(farthest));
    if (watch->steps == 0 && fastest == 0)
        watch->next_look = 1; /* the first step shows whether it moves */
    else if (may_get_too_fast || may_stay_too_slow)
        watch->next_look += STEPS_TO_CHANGE_SPEED;
    else if (may_drift_out)
        watch->next_look += STEPS_TO_DRIFT;
    else
        watch->next_look = INT64_MAX;
    return PK_OK;
}

pk_status pk_start_watch(pk_flock *flock, const pk_flock_options *options) {
    bool aligns = flock->rules.reaches.alignment2 > 0;
    flock->watch = (pk_flock_watch){
        .first_step = options->first_step,
        .harmless_speed = aligns ? WIDEST_SPEED_RATIO * cruising_speed(options, &flock->rules) : INFINITY};
    return look(flock);
}

pk_status pk_step_watched(pk_flock *flock, int64_t steps, pk_status (*step)(pk_flock *, int64_t)) {
    pk_flock_watch *watch = &flock->watch;
    while (steps > 0) {
        int64_t stretch = PK_MIN(steps, watch->next_look - watch->steps);
        PK_TRY(step(flock, stretch));
        steps -= stretch;
        watch->steps += stretch;
        if (watch->steps == watch->next_look) PK_TRY(look(flock));
    }
    return PK_OK;
}
