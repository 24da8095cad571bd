/* Draws and cuts on the CPU. Each thread takes a run of the points, and has results of its own. */
#include "core/memory.h"
#include "kmeans/breathing/trial_terms.h"

enum { POINTS_PER_CLUSTER = 8 }; /* that a thread should have, or adding up the copies costs more than it saves */

static int32_t copies(const pk_context *context, const pk_kmeans_job *job) {
    int threads = pk_threads_for(context, job->points.count * job->points.dims / FEW_DIMS);
    return (int32_t)PK_MIN(threads, job->points.count / job->k / POINTS_PER_CLUSTER + 1);
}

PK_INLINE real dot_about(const real *point, const real *mean, const real *direction, int dims) {
    if (dims <= MOST_SERIAL_DIMS) return partial_dot(point, mean, direction, dims, 0, 1);
    real sums[DOT_LANES] = {0};
    for (int first = 0; first < dims; first += DOT_LANES) {
        int lanes = PK_MIN(DOT_LANES, dims - first);
#pragma omp simd
        for (int lane = 0; lane < lanes; lane++) {
            real offset = point[first + lane] - mean[first + lane];
            sums[lane] = real_fma(offset, direction ? direction[first + lane] : offset, sums[lane]);
        }
    }
#pragma GCC unroll 5
    for (int step = DOT_LANES / 2; step > 0; step /= 2)
        for (int lane = 0; lane < step; lane++) sums[lane] += sums[lane + step];
    return sums[0];
}

static int64_t start_of_run(const pk_kmeans_job *job, int run, int runs) { return job->points.count * run / runs; }

PK_INLINE void raise_draw(pk_draw *best, pk_draw offered) {
    best->key = PK_MAX(best->key, offered.key);
    best->reach = PK_MAX(best->reach, offered.reach);
}

PK_VECTORISED static void draw_run(const pk_kmeans_job *job, pk_trial trial, int64_t first, int64_t end,
                                   pk_draw *draws) {
    for (int64_t row = first; row < end; row++) {
        int32_t label = job->labels[row];
        real distance2 =
            dot_about(point_at(&job->points, row), vector_of(trial.means, job, label), NULL, job->points.dims);
        raise_draw(&draws[label], draw_of_point(job, &trial, row, distance2));
    }
}

static pk_status draw(pk_context *context, const pk_kmeans_job *job, const pk_trial *trial) {
    int runs = copies(context, job);
    size_t k = (size_t)job->k;
    pk_draw *draws = PK_HOST_SCRATCH(context, pk_draw, (size_t)runs * k);
    PK_TRY(context->status);
#pragma omp parallel for num_threads(runs)
    for (int run = 0; run < runs; run++)
        draw_run(job, *trial, start_of_run(job, run, runs), start_of_run(job, run + 1, runs), draws + (size_t)run * k);
    for (size_t i = 0; i < (size_t)runs * k; i++) raise_draw(&trial->draws[i % k], draws[i]);
    return PK_OK;
}

/* The side of a point cannot be predicted, so in a few dimensions it is quicker to add zeros than to branch. */
PK_INLINE void cut_rows(const pk_kmeans_job *job, const pk_trial *trial, int run, int dims) {
    int64_t *sums = cut_words(job, trial, run, 0);
    const real *means = trial->means;
    const real *directions = trial->directions;
    int64_t end = start_of_run(job, run + 1, trial->copies);
    for (int64_t row = start_of_run(job, run, trial->copies); row < end; row++) {
        size_t label = (size_t)job->labels[row];
        const real *point = point_at(&job->points, row);
        const real *mean = means + label * (size_t)dims;
        real along = dot_about(point, mean, directions + label * (size_t)dims, dims);
        cut_terms terms = terms_of_cut(&trial->planes[label], weight_at(job, row), along);
        if (dims > MOST_SERIAL_DIMS && !terms.is_above) continue;
        int64_t *restrict words = sums + label * (size_t)(CUT_OFFSETS + dims);
        words[CUT_SHARE] += terms.share;
        words[CUT_SAVING] += terms.saving;
        for (int axis = 0; axis < dims; axis++)
            words[CUT_OFFSETS + axis] += offset_term(terms, point[axis], mean[axis]);
    }
}

/* The copies for two and three dimensions have that number as a constant, and are unrolled. */
PK_VECTORISED static void cut_run(pk_kmeans_job job, pk_trial trial, int run) {
    switch (job.points.dims) {
    case 2: cut_rows(&job, &trial, run, 2); break;
    case 3: cut_rows(&job, &trial, run, 3); break;
    default: cut_rows(&job, &trial, run, job.points.dims);
    }
}

static pk_status cut(pk_context *context, const pk_kmeans_job *job, const pk_trial *trial) {
    (void)context;
#pragma omp parallel for num_threads(trial->copies)
    for (int run = 0; run < trial->copies; run++) cut_run(*job, *trial, run);
    return PK_OK;
}

const pk_trial_ops PK_TYPED(pk_trials_cpu) = {draw, cut, copies};
