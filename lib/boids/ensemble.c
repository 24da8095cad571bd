/* Many runs of a flock. Each is an ordinary flock on a context of its own, so its figures cannot depend on the others.
 * A small flock cannot keep several threads busy, so each thread takes whole runs. */
#include <inttypes.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#include "boids/flock.h"
#include "core/memory.h"
#include "core/team.h"

enum { FIGURES = 6 };
/* What a run holds at most, with its start and its measures. */
enum { BYTES_PER_BOID = 240, BYTES_PER_RUN = 1 << 18 };
/* From here on, one flock has enough work for a thread more. */
enum { BOIDS_PER_THREAD = 1 << 15 };

/* Welford's running mean, and sum of squared deviations. */
typedef struct {
    double means[FIGURES], squares[FIGURES];
} run_summary;

typedef struct {
    pk_context *context;
    pk_ensemble ensemble;
    run_summary *summaries; /* of all runs; those of other ranks stay zero */
    int64_t own_runs, finished;
    int64_t failed_run; /* the first so far, or the count of runs */
    pk_status failure;
    char message[512];
} ensemble_job;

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
    for (int i = 0; i < FIGURES; i++) {
        double offset = *values[i] - summary->means[i];
        summary->means[i] += offset / (double)states;
        summary->squares[i] += offset * (*values[i] - summary->means[i]);
    }
    return PK_OK;
}

/* Without any step, the start is the one state. */
static int64_t measured_states(const pk_ensemble *ensemble) { return PK_MAX(ensemble->steps - ensemble->steps / 2, 1); }

static pk_status follow_run(const pk_ensemble *ensemble, pk_flock *flock, run_summary *summary) {
    PK_TRY(pk_flock_step(flock, ensemble->steps / 2));
    for (int64_t state = 1; state <= measured_states(ensemble); state++) {
        PK_TRY(pk_flock_step(flock, ensemble->steps > 0));
        PK_TRY(add_state(flock, ensemble->measures, state, summary));
    }
    return PK_OK;
}

static pk_status make_run(const ensemble_job *job, pk_context *own, int64_t run) {
    pk_flock_options options;
    pk_points start;
    describe(job, run, &options, &start);
    pk_flock *flock = NULL;
    pk_status status = start_run(own, &options, start, &flock);
    if (status == PK_OK) status = follow_run(&job->ensemble, flock, &job->summaries[run]);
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

static int count_workers(const ensemble_job *job) {
    pk_context *context = job->context;
    if (context->device == PK_GPU) return 1;
    int64_t most_boids = 0;
    for (int64_t run = 0; run < job->ensemble.run_count; run++) {
        pk_flock_options options;
        pk_points start;
        describe(job, run, &options, &start);
        most_boids = PK_MAX(most_boids, start.count);
    }
    if (most_boids / BOIDS_PER_THREAD >= PK_MIN(context->threads, job->own_runs)) return 1;
    double fitting = (double)pk_memory_left(context) / (BYTES_PER_RUN + (double)most_boids * BYTES_PER_BOID);
    return (int)fmax(fmin(fitting, (double)PK_MIN(context->threads, job->own_runs)), 1);
}

/* Ranks take the runs in turn, so that each gets some of every kind. */
static void make_own_runs(ensemble_job *job, int workers) {
    const pk_context *context = job->context;
    pk_context_options alone = {sizeof alone,
                                context->device,
                                context->gpu.number,
                                workers > 1 ? 1 : context->threads,
                                context->gpu.stream,
                                context->memory,
                                NULL};
#pragma omp parallel num_threads(workers) if (workers > 1)
    {
        pk_context *own = NULL;
        pk_status started = pk_context_create(&alone, &own);
#pragma omp for schedule(dynamic)
        for (int64_t turn = 0; turn < job->own_runs; turn++) {
            int64_t run = turn * pk_ranks(context) + pk_rank(context);
            if (run > __atomic_load_n(&job->failed_run, __ATOMIC_RELAXED)) continue;
            pk_status status = started == PK_OK ? make_run(job, own, run) : started;
            if (status != PK_OK) note_failure(job, run, status, own);
            int64_t finished = __atomic_add_fetch(&job->finished, 1, __ATOMIC_RELAXED);
            if (omp_get_thread_num() == 0 && job->ensemble.show_progress)
                job->ensemble.show_progress(job->ensemble.user, (double)finished / (double)job->own_runs);
        }
        pk_context_destroy(own);
    }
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
    make_own_runs(job, count_workers(job));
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
