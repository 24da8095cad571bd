/* The CPU's operations for choosing centres. It treats a job as a dataset of one part. */
#include "kmeans/lloyd/centres.h"
#include "kmeans/seeding/chooser.h"
#include "kmeans/seeding/seeding.h"

static pk_dataset dataset_of(const pk_kmeans_job *job) {
    return (pk_dataset){.points = job->points, .split = PK_WHOLE, .total = job->points.count};
}

static pk_status seed_centres(pk_context *context, const pk_kmeans_job *job, uint64_t seed) {
    pk_dataset data = dataset_of(job);
    pk_choice among = {.data = &data, .scaled_weights = job->weights};
    return PK_TYPED(pk_seed_on_host)(context, &among, seed, job->k, centre_at(job, 0, 0));
}

static pk_status restart_empty(pk_context *context, const pk_kmeans_job *job, int current, const int32_t *sizes) {
    pk_dataset data = dataset_of(job);
    pk_choice among = {.data = &data, .scaled_weights = job->weights, .labels = job->labels};
    return PK_TYPED(pk_restart_on_host)(context, &among, job->k, centre_at(job, current, 0), sizes,
                                        centre_at(job, !current, 0));
}

const pk_seeding_ops PK_TYPED(pk_seeding_cpu) = {seed_centres, restart_empty};
