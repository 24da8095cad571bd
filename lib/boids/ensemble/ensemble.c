/* Many runs of a flock. Each starts as an ordinary flock on a context of its own, so its figures cannot depend on the
 * others. A small flock cannot keep several threads busy, so each thread takes whole runs. Still less can it keep a GPU
 * busy, so there the threads only start the small runs, and hand them over in a batch (batch.h). */
#include <inttypes.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#include "boids/ensemble/batch.h"
#include "core/memory.h"
#include "core/team.h"

/* What a run holds at most, with its start and its measures. */
enum { BYTES_PER_BOID = 240, BYTES_PER_RUN = 1 << 18 };
/* From here on, one flock has enough work for a thread more. */
enum { BOIDS_PER_THREAD = 1 << 15 };
/* On a GPU, one block steps this many boids in the time that a flock alone takes for its launches. So a batch of N runs
 * pays for flocks of up to N times as many. */
enum { BATCHED_BOIDS_PER_RUN = 600 };
/* Outside a batch, the host's threads are faster than a GPU on flocks up to this size. */
enum { MOST_BOIDS_ON_HOST = 20000 };
enum { MOST_BATCH_BYTES = 1 << 29 };

typedef struct {
    pk_context *context;
    pk_ensemble ensemble;
    run_summary *summaries; /* of all runs; those of other ranks stay zero */
    int64_t own_runs, finished;
    int64_t failed_run; /* the first so far, or the count of runs */
    pk_status failure;
    char message[512];
} ensemble_job;

/* Some of this rank's runs: those from turn `first` to before `end` that have from `fewest` to `most` boids. */
typedef struct {
    int64_t first, end;
    int64_t fewest, most;
    pk_device device; /* of their flocks */
    pk_batch *batch;  /* NULL, or with a place for each turn */
} run_share;

static void list_figures(pk_flock_figures *figures, double *places[FIGURES]) {
    double *all[FIGURES] = {&figures->polarisation, &figures->mean_speed, &figures->mean_neighbours,
                            &figures->milling,      &figures->groups,     &figures->nearest};
    memcpy((void *)places, (void *)all, sizeof all);
}

static void describe(const ensemble_job *job, int64_t run, pk_flock_options *options, pk_points *start) {
    *options = (pk_flock_options)PK_FLOCK_OPTIONS_INIT;
    *start = (pk_points){0};
    job->ensemble.describe(job->ensemble.user, run, options, start);
}

/* Ranks take the runs in turn, so that each gets some of every kind. */
static int64_t run_in_turn(const ensemble_job *job, int64_t turn) {
    return turn * pk_ranks(job->context) + pk_rank(job->context);
}

static int64_t boids_in_turn(const ensemble_job *job, int64_t turn) {
    pk_flock_options options;
    pk_points start;
    describe(job, run_in_turn(job, turn), &options, &start);
    return PK_MAX(start.count, 0);
}

/* ---- One run ---- */

static pk_status start_run(pk_context *context, const pk_flock_options *options, pk_points start, pk_flock **flock) {
    if (start.data || start.count <= 0) return pk_flock_create(context, &start, options, flock);
    float *positions = pk_host_array(context, (size_t)start.count, 3 * sizeof *positions);
    if (!positions) return PK_NO_MEMORY;
    start = (pk_points){positions, start.count, options->dims, PK_FLOAT, 0};
    pk_status status = options->dims == 2 || options->dims == 3
                           ? pk_flock_scatter(context, options, 0, start.count, positions)
                           : PK_OK; /* creating the flock will refuse it */
    if (status == PK_OK) status = pk_flock_create(context, &start, options, flock);
    free(positions);
    return status;
}

static pk_status add_state(pk_flock *flock, int32_t measures, int64_t states, run_summary *summary) {
    pk_flock_figures figures = PK_FLOCK_FIGURES_INIT;
    figures.measures = measures;
    PK_TRY(pk_flock_measure(flock, &figures));
    double *values[FIGURES];
    list_figures(&figures, values);
    for (int i = 0; i < FIGURES; i++) add_to_summary(summary, i, *values[i], states);
    return PK_OK;
}

/* Without any step, the start is the one state. */
static int64_t measured_states(const pk_ensemble *ensemble) {
    return PK_MAX(ensemble->steps - unmeasured_steps(ensemble->steps), 1);
}

static pk_status follow_run(const pk_ensemble *ensemble, pk_flock *flock, run_summary *summary) {
    PK_TRY(pk_flock_step(flock, unmeasured_steps(ensemble->steps) - flock->watch.steps));
    for (int64_t state = 1; state <= measured_states(ensemble); state++) {
        PK_TRY(pk_flock_step(flock, ensemble->steps > 0));
        PK_TRY(add_state(flock, ensemble->measures, state, summary));
    }
    return PK_OK;
}

/* A flock joins once the host need no longer watch it (watch.c), which for one at rest is after its first step. One
 * that stays under watch does not join. */
static pk_status join_batch(pk_flock *flock, const pk_batch *batch, pk_batched_run *place) {
    if (flock->watch.next_look == 1) PK_TRY(pk_flock_step(flock, 1));
    if (flock->watch.next_look < INT64_MAX) {
        place->is_left_for_gpu = flock->count > MOST_BOIDS_ON_HOST;
        return PK_OK;
    }
    *place = (pk_batched_run){.count = flock->count,
                              .rules = flock->rules,
                              .grid = pk_plan_small_grid(&flock->rules, flock->count),
                              .first_boid = place->first_boid,
                              .step = flock->clock->step,
                              .steps_taken = flock->watch.steps};
    memcpy(batch->positions + place->first_boid, flock->positions, (size_t)flock->count * sizeof(pk_vector));
    memcpy(batch->velocities + place->first_boid, flock->velocities, (size_t)flock->count * sizeof(pk_vector));
    return PK_OK;
}

static bool is_put_off(const pk_batched_run *place) { return place && (place->count > 0 || place->is_left_for_gpu); }

/* Makes the run, or else leaves it in its place in the batch, unless that is NULL. */
static pk_status make_run(const ensemble_job *job, pk_context *own, int64_t run, const pk_batch *batch,
                          pk_batched_run *place) {
    pk_flock_options options;
    pk_points start;
    describe(job, run, &options, &start);
    pk_flock *flock = NULL;
    pk_status status = start_run(own, &options, start, &flock);
    if (status == PK_OK && place) status = join_batch(flock, batch, place);
    if (status == PK_OK && !is_put_off(place)) status = follow_run(&job->ensemble, flock, &job->summaries[run]);
    pk_flock_destroy(flock);
    return status;
}

/* ---- Threads ---- */

/* Runs before a failed one are still made, so the failure that is reported does not depend on timing. */
static void note_failure(ensemble_job *job, int64_t run, pk_status status, const pk_context *own) {
#pragma omp critical(ensemble_failure)
    if (run < job->failed_run) {
        __atomic_store_n(&job->failed_run, run, __ATOMIC_RELAXED);
        job->failure = status;
        snprintf(job->message, sizeof job->message, "%s", pk_message(own));
    }
}

static void note_finished(ensemble_job *job) {
    int64_t finished = __atomic_add_fetch(&job->finished, 1, __ATOMIC_RELAXED);
    if (omp_get_thread_num() == 0 && job->ensemble.show_progress)
        job->ensemble.show_progress(job->ensemble.user, (double)finished / (double)job->own_runs);
}

static bool is_in_share(const run_share *share, int64_t boids) {
    return boids >= share->fewest && boids <= share->most;
}

/* 0 if the share has no runs. */
static int count_workers(const ensemble_job *job, const run_share *share) {
    pk_context *context = job->context;
    int64_t runs = 0;
    int64_t most_boids = 0;
    for (int64_t turn = share->first; turn < share->end; turn++) {
        int64_t boids = boids_in_turn(job, turn);
        if (!is_in_share(share, boids)) continue;
        runs++;
        most_boids = PK_MAX(most_boids, boids);
    }
    int workers = (int)PK_MIN(context->threads, runs);
    if (share->device == PK_GPU || most_boids / BOIDS_PER_THREAD >= workers) return runs > 0;
    double fitting = (double)pk_memory_left(context) / (BYTES_PER_RUN + (double)most_boids * BYTES_PER_BOID);
    return (int)fmax(fmin(fitting, workers), 1);
}

static void make_runs(ensemble_job *job, const run_share *share) {
    const pk_context *context = job->context;
    int workers = count_workers(job, share);
    if (workers == 0) return;
    pk_context_options alone = {
        sizeof alone,    share->device, context->gpu.number, workers > 1 ? 1 : context->threads, context->gpu.stream,
        context->memory, NULL};
#pragma omp parallel num_threads(workers) if (workers > 1)
    {
        pk_context *own = NULL;
        pk_status started = pk_context_create(&alone, &own);
#pragma omp for schedule(dynamic)
        for (int64_t turn = share->first; turn < share->end; turn++) {
            int64_t run = run_in_turn(job, turn);
            if (run > __atomic_load_n(&job->failed_run, __ATOMIC_RELAXED)) continue;
            if (!is_in_share(share, boids_in_turn(job, turn))) continue;
            pk_batched_run *place = share->batch ? &share->batch->runs[turn - share->first] : NULL;
            pk_status status = started == PK_OK ? make_run(job, own, run, share->batch, place) : started;
            if (status != PK_OK) note_failure(job, run, status, own);
            if (!is_put_off(place)) note_finished(job);
        }
        pk_context_destroy(own);
    }
}

/* ---- On a GPU ---- */

#ifdef PK_WITH_GPU
/* Ends the share where its runs would outgrow so many bytes, and takes the batch's arrays from scratch. */
static pk_status start_batch(const ensemble_job *job, run_share *share, int64_t room) {
    pk_context *context = job->context;
    pk_batch *batch = share->batch;
    *batch = (pk_batch){.steps = job->ensemble.steps};
    for (share->end = share->first; share->end < job->own_runs; share->end++) {
        int64_t boids = boids_in_turn(job, share->end);
        room -= BATCH_BYTES_PER_RUN + (is_in_share(share, boids) ? boids * BATCH_BYTES_PER_BOID : 0);
        if (room < 0 && share->end > share->first) break;
    }
    batch->run_count = (int32_t)(share->end - share->first);
    batch->runs = PK_HOST_SCRATCH(context, pk_batched_run, batch->run_count);
    PK_TRY(context->status);
    for (int32_t i = 0; i < batch->run_count; i++) {
        int64_t boids = boids_in_turn(job, share->first + i);
        batch->runs[i].first_boid = batch->boid_count;
        batch->boid_count += is_in_share(share, boids) ? boids : 0;
    }
    batch->positions = PK_HOST_SCRATCH(context, pk_vector, batch->boid_count);
    batch->velocities = PK_HOST_SCRATCH(context, pk_vector, batch->boid_count);
    return context->status;
}

static pk_status make_runs_in_batches(ensemble_job *job, int64_t most_boids, int64_t room) {
    pk_context *context = job->context;
    pk_batch batch;
    for (run_share share = {0, 0, 0, most_boids, PK_CPU, &batch}; share.end < job->own_runs; share.first = share.end) {
        size_t mark = pk_scratch_mark(context);
        PK_TRY(start_batch(job, &share, room));
        make_runs(job, &share);
        for (int64_t turn = share.first; turn < share.end; turn++)
            if (batch.runs[turn - share.first].is_left_for_gpu)
                make_runs(job, &(run_share){turn, turn + 1, 0, most_boids, PK_GPU, NULL});
        if (job->failed_run < job->ensemble.run_count) break;
        PK_TRY(pk_step_batch_gpu(context, &batch));
        for (int32_t i = 0; i < batch.run_count; i++) {
            if (batch.runs[i].count == 0) continue;
            job->summaries[run_in_turn(job, share.first + i)] = batch.runs[i].summary;
            note_finished(job);
        }
        pk_scratch_rewind(context, mark);
    }
    return PK_OK;
}

static pk_status make_runs_with_gpu(ensemble_job *job) {
    bool suits_batches = job->ensemble.measures == 0 && unmeasured_steps(job->ensemble.steps) > 0;
    int64_t most_small = MOST_BOIDS_ON_HOST;
    if (suits_batches) {
        int64_t room = (int64_t)PK_MIN(pk_memory_left(job->context) / 2, (size_t)MOST_BATCH_BYTES);
        /* Of larger flocks, too few would fit in one batch for it to pay. */
        double fitting = sqrt((double)room * BATCHED_BOIDS_PER_RUN / BATCH_BYTES_PER_BOID);
        most_small = PK_MIN(job->own_runs * BATCHED_BOIDS_PER_RUN, (int64_t)fitting);
        PK_TRY(make_runs_in_batches(job, most_small, room));
    } else {
        make_runs(job, &(run_share){0, job->own_runs, 0, most_small, PK_CPU, NULL});
    }
    make_runs(job, &(run_share){0, job->own_runs, most_small + 1, INT64_MAX, PK_GPU, NULL});
    return PK_OK;
}
#endif

static pk_status make_runs_on_cpu(ensemble_job *job) {
    make_runs(job, &(run_share){0, job->own_runs, 0, INT64_MAX, PK_CPU, NULL});
    return PK_OK;
}

/* ---- The call ---- */

static void hand_back(const ensemble_job *job, int64_t run, pk_flock_figures *mean, pk_flock_figures *deviation) {
    *mean = (pk_flock_figures)PK_FLOCK_FIGURES_INIT;
    mean->measures = job->ensemble.measures;
    *deviation = *mean;
    double *means[FIGURES];
    double *deviations[FIGURES];
    list_figures(mean, means);
    list_figures(deviation, deviations);
    const run_summary *summary = &job->summaries[run];
    for (int i = 0; i < FIGURES; i++) {
        bool exists = !isnan(summary->means[i]);
        *means[i] = exists ? summary->means[i] : NAN;
        *deviations[i] = exists ? sqrt(summary->squares[i] / (double)measured_states(&job->ensemble)) : NAN;
    }
}

static pk_status run_all(ensemble_job *job, pk_flock_figures *means, pk_flock_figures *deviations) {
    pk_context *context = job->context;
    int64_t count = job->ensemble.run_count;
    job->summaries = PK_HOST_SCRATCH(context, run_summary, count);
    PK_TRY(context->status);
    job->own_runs = divide_up(count - pk_rank(context), pk_ranks(context));
    job->failed_run = count;
    PK_TRY(PK_ON_DEVICE(context, make_runs_on_cpu, make_runs_with_gpu)(job));
    double earliest = -(double)job->failed_run; /* so that the same run is named on any number of ranks */
    PK_TRY(pk_all_max(context, &earliest, 1));
    if (job->failed_run < count && job->failed_run == (int64_t)-earliest)
        return pk_fail(context, job->failure, "run %" PRId64 ": %s", job->failed_run + 1, job->message);
    /* Only one rank has set each number's bits, so their sum as integers is that number. */
    PK_TRY(pk_all_sum(context, (int64_t *)job->summaries, (size_t)count * sizeof(run_summary) / sizeof(int64_t)));
    for (int64_t run = 0; run < count; run++) hand_back(job, run, &means[run], &deviations[run]);
    return PK_OK;
}

pk_status pk_run_ensemble(pk_context *context, const pk_ensemble *ensemble, pk_flock_figures *means,
                          pk_flock_figures *deviations) {
    ensemble_job job = {.context = context, .ensemble = PK_ENSEMBLE_INIT};
    PK_TRY(pk_adopt(context, &job.ensemble, ensemble));
    if (job.ensemble.run_count < 0 || job.ensemble.steps < 0 || !job.ensemble.describe || !means || !deviations)
        return pk_fail(context, PK_BAD_ARGUMENT,
                       "an ensemble needs counts of runs and steps, a function, and two arrays");
    PK_TRY(pk_enter(context));
    return pk_leave(context, run_all(&job, means, deviations));
}
