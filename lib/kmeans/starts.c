/* The starts of k-means, and their restarts. */
#include "kmeans/starts.h"

#include "core/memory.h"
#include "core/random.h"
#include "kmeans/breathing/breathing.h"

enum { SEEDING, BREATHING }; /* streams of random numbers */

/* In points times dimensions times centres: about as much of these as goes unnoticed. */
static const double RESTART_WORK = 2e5;
static const double FINISHING_WORK = 1e9;
enum { MOST_RESTARTS = 16, LEAST_FINISHING_UPDATES = 2 };

int32_t pk_most_centres(const pk_kmeans_options *options, int64_t points) {
    if (options->init != PK_INIT_BREATHING) return options->k;
    return (int32_t)PK_MIN(pk_most_while_breathing(options->k), PK_MIN(points, INT32_MAX));
}

static double work_of_round(const pk_engine *engine) {
    return (double)engine->data.total * engine->shape.dims * engine->options->k;
}

/* Breathing gets restarts where they cost little. */
static int32_t restarts_for(const pk_engine *engine) {
    const pk_kmeans_options *options = engine->options;
    if (options->init == PK_INIT_FIRST || options->init == PK_INIT_GIVEN) return 1; /* nothing is random */
    if (options->restarts || options->init != PK_INIT_BREATHING || options->k == 1) return PK_MAX(options->restarts, 1);
    return (int32_t)fmax(1, fmin(RESTART_WORK / work_of_round(engine), MOST_RESTARTS));
}

/* Adds a row to an open hash table, whose free places hold 0. Returns false if it was there already. */
static bool add_row(int64_t *table, size_t size, int64_t row) {
    size_t place = scramble((uint64_t)row) % size;
    for (; table[place]; place = (place + 1) % size)
        if (table[place] == row + 1) return false;
    table[place] = row + 1;
    return true;
}

/* Floyd's method: k different rows, each set of them as likely as any other. */
static pk_status take_random_rows(pk_engine *engine, uint64_t seed, pk_fit *fit) {
    size_t mark = pk_scratch_mark(engine->context);
    size_t size = 2 * (size_t)fit->k;
    int64_t *rows = PK_HOST_SCRATCH(engine->context, int64_t, fit->k);
    int64_t *taken = PK_HOST_SCRATCH(engine->context, int64_t, size);
    PK_TRY(engine->context->status);
    for (int32_t cluster = 0; cluster < fit->k; cluster++) {
        int64_t last = engine->data.total - fit->k + cluster;
        rows[cluster] = (int64_t)random_below(seed, 0, (uint64_t)cluster, (uint64_t)last + 1);
        if (add_row(taken, size, rows[cluster])) continue;
        rows[cluster] = last; /* no earlier draw could reach it */
        add_row(taken, size, last);
    }
    PK_TRY(engine->ops->take_rows(engine, rows, fit));
    pk_scratch_rewind(engine->context, mark);
    return PK_OK;
}

/* One start, and the iterations from it. */
static pk_status run_once(pk_engine *engine, int32_t restart, pk_fit *fit) {
    const pk_kmeans_options *options = engine->options;
    if (options->init == PK_INIT_BREATHING)
        return pk_breathe(engine, random_bits(options->seed, BREATHING, (uint64_t)restart), fit);
    uint64_t seed = random_bits(options->seed, SEEDING, (uint64_t)restart);
    if (options->init == PK_INIT_FIRST) PK_TRY(engine->ops->take_rows(engine, NULL, fit));
    if (options->init == PK_INIT_RANDOM) PK_TRY(take_random_rows(engine, seed, fit));
    if (options->init == PK_INIT_PLUS_PLUS) PK_TRY(engine->ops->seed(engine, seed, fit));
    return pk_iterate(engine, options->max_iterations, fit);
}

static pk_status count_empty(pk_engine *engine, const pk_fit *fit, int32_t *empty) {
    size_t mark = pk_scratch_mark(engine->context);
    int64_t *sizes = PK_HOST_SCRATCH(engine->context, int64_t, fit->k);
    PK_TRY(engine->context->status);
    PK_TRY(engine->ops->count_members(engine, fit, sizes));
    *empty = 0;
    for (int32_t cluster = 0; cluster < fit->k; cluster++) *empty += sizes[cluster] == 0;
    pk_scratch_rewind(engine->context, mark);
    return PK_OK;
}

/* Splitting a cluster of one point makes an empty one, and iterations that end early may leave it so. Each further
 * update restarts the empty ones at far points. These mend the start, so the limit on iterations does not count them.
 */
static pk_status fill_empty_clusters(pk_engine *engine, pk_fit *fit) {
    for (double before = INFINITY; fit->sse > 0 && fit->sse < before;) {
        int32_t empty = 0;
        PK_TRY(count_empty(engine, fit, &empty));
        if (empty == 0) break;
        before = fit->sse;
        pk_fit filled = *fit; /* which shares its centres */
        PK_TRY(pk_iterate(engine, 1, &filled));
        fit->sse = filled.sse;
        fit->converged |= filled.converged;
    }
    return PK_OK;
}

/* Breathing stops a little short of a fixed point. Plain iterations go on toward it for as long as they cost little, or
 * all the way if the caller has set a tolerance. */
static pk_status finish_breathing(pk_engine *engine, pk_fit *fit) {
    pk_fit breathed = *fit;
    bool has_tolerance = engine->options->tolerance >= 0;
    double affordable =
        has_tolerance ? INFINITY : fmax(FINISHING_WORK / work_of_round(engine), LEAST_FINISHING_UPDATES);
    PK_TRY(pk_iterate(engine, (int32_t)fmin(affordable, engine->options->max_iterations - breathed.iterations), fit));
    fit->iterations += breathed.iterations;
    fit->converged |= breathed.converged && !has_tolerance;
    return fill_empty_clusters(engine, fit);
}

/* ---- Restarts. The run of least error wins, and the earliest of equals. ---- */

/* Says whether the engine's labels are still the winner's. */
static pk_status restart_in_turn(pk_engine *engine, int32_t restarts, pk_fit *best, bool *last_won) {
    pk_fit other = {0};
    *last_won = true;
    PK_TRY(run_once(engine, 0, best));
    if (restarts > 1) PK_TRY(pk_new_fit(engine, best->k, &other));
    for (int32_t restart = 1; restart < restarts; restart++) {
        PK_TRY(run_once(engine, restart, &other));
        *last_won = other.sse < best->sse;
        if (*last_won) pk_copy_fit(engine, best, &other);
    }
    return PK_OK;
}

/* On one thread, with a context and an engine of its own. */
static pk_status run_apart(const pk_engine *shared, int32_t restart, pk_fit *fit) {
    pk_context_options one_thread = PK_CONTEXT_OPTIONS_INIT;
    one_thread.threads = 1;
    pk_context *context = NULL;
    pk_status status = pk_context_create(&one_thread, &context);
    if (status == PK_OK) status = pk_enter(context);
    if (status == PK_OK) {
        pk_engine engine;
        status = pk_start_engine(context, &shared->data, shared->options, shared->most, NULL, &engine);
        status = pk_leave(context, status == PK_OK ? run_once(&engine, restart, fit) : status);
    }
    pk_context_destroy(context);
    return status;
}

/* A run on a small input is too short to share among threads, so each thread takes whole runs. */
static bool can_run_side_by_side(const pk_engine *engine, int32_t restarts) {
    const pk_context *context = engine->context;
    return context->device == PK_CPU && context->threads > 1 && !context->memory && engine->data.split == PK_WHOLE &&
           restarts > 1 && restarts <= MOST_RESTARTS && work_of_round(engine) <= RESTART_WORK;
}

static pk_status restart_side_by_side(pk_engine *engine, int32_t restarts, pk_fit *best) {
    pk_fit fits[MOST_RESTARTS];
    int failures = 0;
    for (int32_t restart = 0; restart < restarts; restart++) PK_TRY(pk_new_fit(engine, best->k, &fits[restart]));
#pragma omp parallel for num_threads(PK_MIN(engine->context->threads, restarts)) schedule(dynamic) reduction(+ : failures)
    for (int32_t restart = 0; restart < restarts; restart++)
        failures += run_apart(engine, restart, &fits[restart]) != PK_OK;
    if (failures) return pk_no_memory(engine->context); /* all else was checked when the first engine started */
    for (int32_t restart = 0; restart < restarts; restart++)
        if (restart == 0 || fits[restart].sse < best->sse) pk_copy_fit(engine, best, &fits[restart]);
    return PK_OK;
}

pk_status pk_find_centres(pk_engine *engine, pk_fit *best) {
    int32_t restarts = restarts_for(engine);
    bool last_won = false;
    if (can_run_side_by_side(engine, restarts))
        PK_TRY(restart_side_by_side(engine, restarts, best));
    else
        PK_TRY(restart_in_turn(engine, restarts, best, &last_won));
    if (engine->options->init == PK_INIT_BREATHING) return finish_breathing(engine, best);
    if (last_won) return PK_OK;
    pk_fit labelled = *best; /* which shares its centres, and does not move them */
    return pk_iterate(engine, 0, &labelled);
}
