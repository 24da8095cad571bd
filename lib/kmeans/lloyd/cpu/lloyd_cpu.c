/* Lloyd's iterations on the CPU: the job's path assigns the points, the centres move, and so on until the end. */
#include <omp.h>

#include "kmeans/lloyd/cpu/move_centres.h"
#include "kmeans/lloyd/cpu/round.h"

static const pk_cpu_path *const PATHS[PK_KMEANS_PATHS] = {
    [PK_KMEANS_TILES] = &PK_TYPED(pk_tiles_path),
    [PK_KMEANS_SCREEN] = &PK_TYPED(pk_screen_path),
    [PK_KMEANS_ALL_PAIRS] = &PK_TYPED(pk_all_pairs_path),
};

static pk_status prepare(pk_context *context, pk_kmeans_job *job) {
    PK_TRY(PATHS[job->path]->prepare(context, job));
    size_t words = (size_t)job->copies * (size_t)job->k * (size_t)sum_words(job);
    job->sums = PK_SCRATCH(context, int64_t, words);
    PK_TRY(context->status);
    memset(job->sums, 0, words * sizeof *job->sums);
    return PK_OK;
}

static void assign(const pk_kmeans_job *job, int current, bool measuring, round_totals *totals) {
    const pk_cpu_path *path = PATHS[job->path];
    if (path->begin_round) path->begin_round(job, current);
#pragma omp parallel num_threads(job->copies)
    {
        worker work = {.job = job, .current = current, .copy = omp_get_thread_num(), .measuring = measuring};
        path->assign(&work);
        add_totals(totals, &work.totals);
    }
}

static pk_status iterate(pk_context *context, const pk_kmeans_job *job, pk_lloyd *lloyd) {
    if (!lloyd->continued) PK_TRY(restart_running_sums(context, job));
    while (lloyd->outcome == LLOYD_RUNNING) {
        round_totals totals = {0};
        assign(job, lloyd->current, lloyd->measuring, &totals);
        PK_TYPED(pk_move_centres)(job, job->copies, lloyd, &totals);
    }
    return PK_OK;
}

static pk_status tally(pk_context *context, const pk_kmeans_job *job, bool measuring, bool continued, int64_t *error) {
    round_totals totals = {0};
    if (!continued) PK_TRY(restart_running_sums(context, job));
    assign(job, 0, measuring, &totals);
    memcpy(error, totals.error, sizeof totals.error);
    return PK_OK;
}

static pk_status find_first_rows(pk_context *context, const pk_kmeans_job *job, uint32_t *first) {
    (void)context;
    int32_t unseen = job->k;
    for (int64_t row = 0; row < job->points.count && unseen > 0; row++)
        if (first[job->labels[row]] > row) {
            first[job->labels[row]] = (uint32_t)row;
            unseen--;
        }
    return PK_OK;
}

const pk_lloyd_ops PK_TYPED(pk_lloyd_cpu) = {prepare, iterate, tally, find_first_rows};
