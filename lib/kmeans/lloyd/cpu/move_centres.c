/* Moving each centre to the mean of its cluster. */
#include "kmeans/lloyd/cpu/move_centres.h"

#include "kmeans/lloyd/cpu/round.h"

/* Adds up a word's copies, and clears them for the next round. */
static int64_t collect_word(const pk_kmeans_job *job, int32_t cluster, int word) {
    int64_t total = 0;
    for (int copy = 0; copy < job->copies; copy++) {
        total += sums_at(job, copy, cluster)[word];
        if (!job->running_sums) sums_at(job, copy, cluster)[word] = 0;
    }
    return total;
}

PK_VECTORISED static void move_centre(worker *work, int32_t cluster) {
    const pk_kmeans_job *job = work->job;
    int64_t size = collect_word(job, cluster, count_word(sum_dims(job)));
    int64_t limbs[COORDINATE_LIMBS];
    job->sizes[cluster] = (int32_t)size;
    for (int limb = 0; job->weights && limb < COORDINATE_LIMBS; limb++)
        limbs[limb] = collect_word(job, cluster, weight_word(sum_dims(job)) + limb);
    double weight = job->weights ? limbs_over(limbs, COORDINATE_LIMBS, 0, 1) : (double)size;
    job->masses[cluster] = weight;

    real *old = centre_at(job, work->current, cluster);
    real *mean = centre_at(job, !work->current, cluster);
    work->totals.empty += size == 0;
    for (int axis = 0; axis < job->points.dims; axis++) {
        for (int limb = 0; limb < COORDINATE_LIMBS; limb++)
            limbs[limb] = collect_word(job, cluster, limb * sum_dims(job) + axis);
        mean[axis] = mean_of(job, limbs, weight, old[axis]);
    }

    real length = length_of_mean(job, work->current, cluster);
    for (int axis = 0; axis < job->points.dims; axis++) {
        mean[axis] = on_sphere(mean[axis], length, old[axis]);
        real shift2 = (mean[axis] - old[axis]) * (mean[axis] - old[axis]);
        add_distances(work->totals.shift, &shift2, 1);
    }
}

void PK_TYPED(pk_move_centres)(const pk_kmeans_job *job, int threads, pk_lloyd *lloyd, round_totals *totals) {
#pragma omp parallel num_threads(threads)
    {
        worker work = {.job = job, .current = lloyd->current};
#pragma omp for nowait
        for (int32_t cluster = 0; cluster < job->k; cluster++) move_centre(&work, cluster);
        add_totals(totals, &work.totals);
    }
    conclude_round(lloyd, job, totals);
}
