/* Every cluster tries two splits at once, in a time that does not depend on K, and keeps the better:
 *
 *     halving    by a plane through its mean, across the line to a far point, which a few steps of 2-means improve
 *     peeling    by a new centre on that far point, which is what finds a small cluster that lies far away */
#include "kmeans/breathing/splits.h"

#include <float.h>

#include "core/memory.h"
#include "core/random.h"
#include "core/team.h"

typedef struct {
    pk_clusters *clusters;
    pk_context *context;
    const pk_trial_ops *ops;
    pk_trial trial;
    pk_vector_work work;
    size_t words; /* of a cluster's cut */

    /* On the host, for each cluster: */
    double *priorities, *reaches2; /* one array, so that ranks compare them together */
    double *rows;                  /* of the drawn points */

    /* In the vectors' home: */
    pk_fit drawn;
    int64_t *sums;
    bool has_sums; /* a job has given some to this cut */
} splitter;

static pk_status step_each_cluster(const splitter *run, pk_vector_step step) {
    pk_vector_work work = run->work;
    work.step = step;
    return pk_take_step(run->clusters, work, run->clusters->k);
}

/* Copies vectors of the working type to the device, unless they are there already. */
static const void *vectors_on_device(const splitter *run, const void *vectors) {
    return pk_stage_array(run->context, vectors, (size_t)run->clusters->k, run->clusters->whole->centre_bytes);
}

/* ---- Drawing a far point of each cluster ---- */

/* Later jobs have later rows, and so win ties, as they would within one job. */
static pk_status draw_from_job(const pk_kmeans_job *job, int64_t first_row, void *argument) {
    splitter *run = argument;
    size_t bytes = (size_t)job->k * sizeof(pk_draw);
    pk_draw *draws = pk_host_scratch(run->context, bytes, 1);
    run->trial.draws = pk_scratch(run->context, bytes, 1);
    run->trial.first_row = first_row;
    PK_TRY(run->context->status);
    PK_TRY(pk_fill(run->context, run->trial.draws, 0, bytes));
    PK_TRY(run->ops->draw(run->context, job, &run->trial));
    PK_TRY(pk_transfer(run->context, draws, run->trial.draws, bytes));
    for (int32_t c = 0; c < job->k; c++) {
        double priority = (double)(draws[c].key >> 32);
        run->reaches2[c] = PK_MAX(run->reaches2[c], number_from_bits(draws[c].reach));
        if (priority == 0 || priority < run->priorities[c]) continue;
        run->priorities[c] = priority;
        run->rows[c] = (double)(first_row + (uint32_t)draws[c].key);
    }
    return PK_OK;
}

/* A cluster that has no point apart from its mean draws row 0, and gains nothing by it. */
static pk_status draw_far_points(splitter *run) {
    pk_clusters *clusters = run->clusters;
    pk_engine *engine = clusters->engine;
    size_t k = (size_t)clusters->k;
    double *own_priorities = clusters->figures;
    int64_t *rows = PK_HOST_SCRATCH(run->context, int64_t, k);
    PK_TRY(run->context->status);
    run->trial.seed = random_bits(clusters->seed, 0, clusters->draws++);
    PK_TRY(engine->ops->each_job(engine, &clusters->assigned, draw_from_job, run));
    memcpy(own_priorities, run->priorities, k * sizeof *own_priorities);
    PK_TRY(pk_all_max(run->context, run->priorities, 2 * k));
    for (size_t c = 0; c < k; c++)
        if (own_priorities[c] < run->priorities[c]) run->rows[c] = 0;
    PK_TRY(pk_all_max(run->context, run->rows, k));
    for (size_t c = 0; c < k; c++) rows[c] = (int64_t)run->rows[c];
    return engine->ops->take_rows(engine, rows, &run->drawn);
}

/* ---- Cutting ---- */

/* A cluster's sums drop the lowest bits of each weight (core/fixed.h). All that they drop comes to less than this, so
 * no cluster's true weight is more than twice the larger of this and its mass, and a cut's sums cannot overflow. */
static double least_mass(const pk_engine *engine) {
    return (double)engine->data.total * (engine->shape.type == PK_FLOAT ? 0x1p-90 : 0x1p-182);
}

/* The reach is at least what underflow could hide, so that no offset is larger. */
static pk_status lay_first_planes(splitter *run) {
    const pk_clusters *clusters = run->clusters;
    size_t k = (size_t)clusters->k;
    pk_plane *planes = PK_HOST_SCRATCH(run->context, pk_plane, k);
    PK_TRY(run->context->status);
    double hidden = clusters->vectors.dims * (clusters->vectors.type == PK_FLOAT ? FLT_MIN : DBL_MIN);
    for (size_t cluster = 0; cluster < k; cluster++)
        planes[cluster] = (pk_plane){.per_mass = 1 / PK_MAX(clusters->masses[cluster], least_mass(clusters->engine)),
                                     .per_length = 1 / sqrt(PK_MAX(run->reaches2[cluster], hidden))};
    run->work.split.planes = pk_bring_home(clusters, planes, k, sizeof *planes);
    run->work.split.priorities = pk_bring_home(clusters, run->priorities, k, sizeof *run->priorities);
    return step_each_cluster(run, LAY_FIRST_PLANE);
}

static void add_copies(splitter *run, const int64_t *copies, size_t words) {
    if (!run->has_sums) memset(run->sums, 0, words * sizeof *run->sums);
    for (int32_t copy = 0; copy < run->trial.copies; copy++, copies += words)
        for (size_t word = 0; word < words; word++) run->sums[word] += copies[word];
}

/* Adds to the sums on the host. */
static pk_status cut_job(const pk_kmeans_job *job, int64_t first_row, void *argument) {
    splitter *run = argument;
    (void)first_row;
    size_t words = (size_t)job->k * run->words;
    run->trial.copies = run->ops->copies(run->context, job);
    size_t bytes = (size_t)run->trial.copies * words * sizeof *run->sums;
    run->trial.sums = pk_scratch(run->context, bytes, 1);
    bool is_total = !run->has_sums && run->trial.copies == 1;
    int64_t *found = is_total ? run->sums : run->trial.sums;
    if (!is_total && run->context->device == PK_GPU) found = pk_host_scratch(run->context, bytes, 1);
    PK_TRY(run->context->status);
    PK_TRY(pk_fill(run->context, run->trial.sums, 0, bytes));
    PK_TRY(run->ops->cut(run->context, job, &run->trial));
    PK_TRY(pk_deliver(run->context, found, run->trial.sums, bytes));
    if (!is_total) add_copies(run, found, words);
    run->has_sums = true;
    return PK_OK;
}

/* A GPU that is the vectors' home has only one job, which adds straight into the totals. Only the first few cuts have
 * so few clusters that copies of the sums would help. */
static pk_status cut_only_job(const pk_kmeans_job *job, int64_t first_row, void *argument) {
    splitter *run = argument;
    (void)first_row;
    run->trial.copies = 1;
    run->trial.sums = run->sums;
    run->has_sums = true;
    PK_TRY(pk_fill(run->context, run->sums, 0, (size_t)job->k * run->words * sizeof *run->sums));
    return run->ops->cut(run->context, job, &run->trial);
}

static pk_status cut_clusters(splitter *run) {
    const pk_clusters *clusters = run->clusters;
    pk_engine *engine = clusters->engine;
    size_t mark = pk_scratch_mark(run->context);
    size_t k = (size_t)clusters->k;
    run->trial.directions = vectors_on_device(run, run->work.split.directions);
    run->trial.planes = pk_stage_array(run->context, run->work.split.planes, k, sizeof(pk_plane));
    PK_TRY(run->context->status);
    run->has_sums = false;
    PK_TRY(engine->ops->each_job(engine, &clusters->assigned, clusters->home == PK_GPU ? cut_only_job : cut_job, run));
    if (!run->has_sums) memset(run->sums, 0, k * run->words * sizeof *run->sums); /* this rank has no points */
    pk_scratch_rewind(run->context, mark);
    return pk_all_sum(run->context, run->sums, k * run->words);
}

/* ---- The calls ---- */

static pk_status start_splitter(pk_clusters *clusters, const pk_splits *splits, splitter *run) {
    pk_context *context = clusters->engine->context;
    size_t k = (size_t)clusters->k;
    size_t centre_bytes = clusters->whole->centre_bytes;
    *run = (splitter){.clusters = clusters,
                      .context = context,
                      .ops = PK_BACKEND(context, pk_trials, clusters->vectors.type),
                      .words = CUT_OFFSETS + (size_t)clusters->vectors.dims,
                      .priorities = PK_HOST_SCRATCH(context, double, 2 * k),
                      .rows = PK_HOST_SCRATCH(context, double, k),
                      .drawn = {.centres = pk_home_scratch(clusters, k, centre_bytes), .k = clusters->k}};
    run->sums = pk_home_scratch(clusters, k * run->words, sizeof *run->sums);
    run->work.masses = pk_bring_home(clusters, clusters->masses, k, sizeof *clusters->masses);
    run->work.split = (pk_split_vectors){.lower = splits->lower,
                                         .upper = splits->upper,
                                         .drawn = run->drawn.centres,
                                         .directions = pk_home_scratch(clusters, k, centre_bytes),
                                         .sums = run->sums,
                                         .peeling_gains = pk_home_scratch(clusters, k, sizeof(double))};
    PK_TRY(step_each_cluster(run, ROUND_MEAN));
    run->reaches2 = run->priorities + k;
    run->trial.means = vectors_on_device(run, clusters->vectors.typed);
    return context->status;
}

pk_status pk_try_splits(pk_clusters *clusters, int improvements, pk_splits *splits) {
    pk_context *context = clusters->engine->context;
    int32_t k = clusters->k;
    size_t values = (size_t)k * (size_t)clusters->vectors.dims;
    *splits = (pk_splits){PK_HOST_SCRATCH(context, pk_change, k), pk_home_scratch(clusters, values, sizeof(double)),
                          pk_home_scratch(clusters, values, sizeof(double))};
    size_t mark = pk_scratch_mark(context);
    splitter run;
    PK_TRY(start_splitter(clusters, splits, &run));
    PK_TRY(draw_far_points(&run));
    PK_TRY(lay_first_planes(&run));
    for (int cut = 0; cut <= improvements; cut++) {
        PK_TRY(cut_clusters(&run));
        if (cut == 0) PK_TRY(step_each_cluster(&run, WEIGH_PEELING));
        PK_TRY(step_each_cluster(&run, PLACE_HALVES));
    }
    PK_TRY(step_each_cluster(&run, PEEL_IF_BETTER));
    PK_TRY(pk_fetch_figures(clusters));
    for (int32_t c = 0; c < k; c++) splits->changes[c] = (pk_change){clusters->figures[c], c, c};
    pk_sort_changes(splits->changes, k);
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

pk_status pk_split_clusters(pk_clusters *clusters, const pk_splits *splits, int32_t count) {
    size_t mark = pk_scratch_mark(clusters->engine->context);
    pk_vector_work splitting = {MAKE_SPLIT, .split = {.lower = splits->lower, .upper = splits->upper},
                                .changes = pk_bring_home(clusters, splits->changes, (size_t)count, sizeof(pk_change))};
    PK_TRY(pk_take_step(clusters, splitting, count));
    clusters->k += count;
    pk_scratch_rewind(clusters->engine->context, mark);
    return PK_OK;
}
