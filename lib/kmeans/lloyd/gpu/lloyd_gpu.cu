/* Lloyd's iterations on the GPU. The job's path launches each round. A round's last kernel also decides what the next
 * one does, so the host launches many rounds before it looks. */
#include "kmeans/lloyd/gpu/all_pairs.cuh"
#include "kmeans/lloyd/gpu/screen/screen.cuh"
#include "kmeans/lloyd/gpu/tiles/tiles.cuh"

enum {
    ROUNDS_PER_LOOK = 32,
    CROWDED_CLUSTERS = 512 /* fewer sums than this would hold up the atomics, so they get copies */
};

/* In the order of pk_kmeans_path. */
static const gpu_path *const PATHS[PK_KMEANS_PATHS] = {&TILES_PATH, &SCREEN_PATH, &ALL_PAIRS_PATH};

static int32_t copies_of_sums(const pk_context *context, const pk_kmeans_job *job) {
    if (context->memory && job->points.dims > FEW_DIMS) return 1; /* long rows of sums would use up a cap */
    return PK_MAX(1, PK_MIN(MOST_COPIES, CROWDED_CLUSTERS / job->k));
}

static pk_status prepare(pk_context *context, pk_kmeans_job *job) {
    job->copies = copies_of_sums(context, job);
    size_t words = (size_t)job->copies * job->k * sum_words(job);
    job->sums = PK_SCRATCH(context, int64_t, words);
    job->progress = PK_SCRATCH(context, round_state, 1);
    PK_TRY(context->status);
    PK_TRY(pk_fill(context, job->sums, 0, words * sizeof *job->sums));
    return PATHS[job->path]->prepare(context, job);
}

/* One thread sets the state. Unlike a copy from the host, this does not make the host wait. */
static __global__ void begin_rounds(pk_kmeans_job job, pk_lloyd lloyd) { *state_of(job) = {lloyd}; }

/* What comes before the first of some rounds. */
static pk_status begin(pk_context *context, const pk_kmeans_job *job, const pk_lloyd &lloyd) {
    if (!lloyd.continued) PK_TRY(restart_running_sums(context, job));
    PK_TRY(launch(context, begin_rounds, {1, 1}, *job, lloyd));
    return PATHS[job->path]->begin ? PATHS[job->path]->begin(context, job) : PK_OK;
}

static pk_status store_labels(pk_context *context, const pk_kmeans_job *job) {
    return PATHS[job->path]->store_labels ? PATHS[job->path]->store_labels(context, job) : PK_OK;
}

static pk_status iterate(pk_context *context, const pk_kmeans_job *job, pk_lloyd *lloyd) {
    const gpu_path *path = PATHS[job->path];
    PK_TRY(begin(context, job, *lloyd));
    bool has_labels = false;
    while (lloyd->outcome == LLOYD_RUNNING) {
        int64_t rounds_left = (int64_t)lloyd->max_iterations - lloyd->iterations + 1;
        for (int round = 0; round < PK_MIN(rounds_left, ROUNDS_PER_LOOK); round++) {
            PK_TRY(path->assign(context, job));
            PK_TRY(path->move(context, job));
        }
        /* These rounds probably end the run, so the labels are stored before the wait. If not, they are stored again.
         */
        has_labels = rounds_left <= ROUNDS_PER_LOOK;
        if (has_labels) PK_TRY(store_labels(context, job));
        PK_TRY(pk_transfer(context, lloyd, job->progress, sizeof *lloyd));
    }
    return has_labels ? PK_OK : store_labels(context, job);
}

static pk_status tally(pk_context *context, const pk_kmeans_job *job, bool measuring, bool continued, int64_t *error) {
    const gpu_path *path = PATHS[job->path];
    pk_lloyd one_round = {};
    one_round.continued = continued;
    one_round.measuring = measuring;
    PK_TRY(begin(context, job, one_round));
    PK_TRY(path->assign(context, job));
    if (measuring) PK_TRY(store_labels(context, job));
    return pk_transfer(context, error, ((round_state *)job->progress)->totals.error, sizeof(round_totals::error));
}

/* A thread for each row. It reads before it writes, because soon nearly every row comes too late to need an atomic. */
static __global__ void lower_first_rows(pk_kmeans_job job, uint32_t *first) {
    int64_t row = thread_index();
    if (row < job.points.count && row < __ldcg(&first[job.labels[row]]))
        atomicMin(&first[job.labels[row]], (uint32_t)row);
}

static pk_status find_first_rows(pk_context *context, const pk_kmeans_job *job, uint32_t *first) {
    return launch(context, lower_first_rows, thread_per_item(job->points.count), *job, first);
}

const pk_lloyd_ops PK_TYPED(pk_lloyd_gpu) = {prepare, iterate, tally, find_first_rows};
