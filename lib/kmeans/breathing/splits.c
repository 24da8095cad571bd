/* Every cluster tries two splits at once, in a time that does not depend on K, and keeps the better:
 *
 *     halving    by a plane through its mean, across the line to a far point, which a few steps of 2-means improve
 *     peeling    by a new centre on that far point, which is what finds a small cluster that lies far away */
#include "kmeans/breathing/splits.h"

#include <float.h>

#include "core/memory.h"
#include "core/random.h"
#include "core/team.h"
#include "kmeans/breathing/trials.h"

static const double LEAST_SHARE = 0x1p-28; /* of a half; far above what a cut's sums drop */
static const double MOST_PEELED_SHARE = 0.5;

typedef struct {
    pk_clusters *clusters;
    pk_context *context;
    const pk_trial_ops *ops;
    pk_trial trial;
    size_t words; /* of a cluster's cut */

    /* On the host, for each cluster: */
    double *priorities, *reaches2; /* one array, so that ranks compare them together */
    double *rows;                  /* of the drawn points */
    pk_fit drawn;
    double *directions;
    pk_plane *planes;
    int64_t *sums;
    bool has_sums; /* a job has given some to this cut */
    double *peeling_gains;
} splitter;

static double double_from(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static size_t bytes_of_vectors(const splitter *run) {
    return (size_t)run->clusters->k * run->clusters->whole->centre_bytes;
}

/* Rounds k vectors to the working type, and puts them on the device. */
static pk_status upload_vectors(const splitter *run, const double *vectors, const void *on_device) {
    const pk_clusters *clusters = run->clusters;
    int64_t values = (int64_t)clusters->k * clusters->dims;
#pragma omp parallel for num_threads(threads_for_means(clusters))
    for (int64_t i = 0; i < values; i++)
        store_number(clusters->typed, clusters->whole->shape.type, (size_t)i, vectors[i]);
    return pk_transfer(run->context, (void *)on_device, clusters->typed, bytes_of_vectors(run));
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
        run->reaches2[c] = PK_MAX(run->reaches2[c], double_from(draws[c].reach));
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
    double *own_priorities = clusters->savings;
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

static double drawn_coordinate(const splitter *run, int32_t cluster, int axis) {
    const pk_points *shape = &run->clusters->whole->shape;
    pk_points drawn = pk_packed_points(run->drawn.centres, run->drawn.k, shape->dims, shape->type);
    return coordinate_of(&drawn, cluster, axis);
}

/* A cluster's sums drop the lowest bits of each weight (core/fixed.h). All that they drop comes to less than this, so
 * no cluster's true weight is more than twice the larger of this and its mass, and a cut's sums cannot overflow. */
static double least_mass(const pk_engine *engine) {
    return (double)engine->data.total * (engine->shape.type == PK_FLOAT ? 0x1p-90 : 0x1p-182);
}

/* The reach is at least what underflow could hide, so that no offset is larger. */
static void lay_first_plane(const splitter *run, int32_t cluster) {
    const pk_clusters *clusters = run->clusters;
    const double *mean = mean_at(clusters, cluster);
    double *direction = run->directions + (mean - clusters->means);
    double length2 = 0;
    for (int axis = 0; axis < clusters->dims; axis++) {
        direction[axis] = run->priorities[cluster] > 0 ? drawn_coordinate(run, cluster, axis) - mean[axis] : 0;
        length2 += direction[axis] * direction[axis];
    }
    double hidden = clusters->dims * (clusters->whole->shape.type == PK_FLOAT ? FLT_MIN : DBL_MIN);
    run->planes[cluster] = (pk_plane){.length2 = length2,
                                      .per_mass = 1 / PK_MAX(clusters->masses[cluster], least_mass(clusters->engine)),
                                      .per_length = 1 / sqrt(PK_MAX(run->reaches2[cluster], hidden))};
}

static void add_copies(splitter *run, const int64_t *copies, size_t words) {
    if (!run->has_sums) memset(run->sums, 0, words * sizeof *run->sums);
    for (int32_t copy = 0; copy < run->trial.copies; copy++, copies += words)
        for (size_t word = 0; word < words; word++) run->sums[word] += copies[word];
}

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

static pk_status cut_clusters(splitter *run) {
    pk_engine *engine = run->clusters->engine;
    size_t k = (size_t)run->clusters->k;
    PK_TRY(upload_vectors(run, run->directions, run->trial.directions));
    PK_TRY(pk_transfer(run->context, (void *)run->trial.planes, run->planes, k * sizeof *run->planes));
    run->has_sums = false;
    PK_TRY(engine->ops->each_job(engine, &run->clusters->assigned, cut_job, run));
    if (!run->has_sums) memset(run->sums, 0, k * run->words * sizeof *run->sums); /* this rank has no points */
    return pk_all_sum(run->context, run->sums, k * run->words);
}

/* Places the means of a cluster's two halves, and lays the next plane midway between them. The halves balance about the
 * cluster's mean, so the lower follows from the upper. But the mean has been rounded, and a lower half that comes out
 * beyond the cluster's reach is only that rounding. */
static void place_halves(const splitter *run, int32_t cluster, pk_splits *splits) {
    const pk_clusters *clusters = run->clusters;
    const int64_t *sums = run->sums + (size_t)cluster * run->words;
    size_t first = (size_t)cluster * (size_t)clusters->dims;
    double *direction = run->directions + first;
    pk_plane *plane = &run->planes[cluster];
    double share = (double)sums[CUT_SHARE] / CUT_UNIT;
    bool has_halves = share > LEAST_SHARE && share < 1 - LEAST_SHARE;
    double balance = has_halves ? share / (1 - share) : 0;
    double per_sum = has_halves ? 1 / (double)sums[CUT_SHARE] / plane->per_length : 0;
    double length2 = 0;
    for (int axis = 0; axis < clusters->dims; axis++) {
        direction[axis] = (double)sums[CUT_OFFSETS + axis] * per_sum;
        length2 += direction[axis] * direction[axis];
    }
    if (balance * sqrt(length2) * plane->per_length > 2) balance = 0;
    for (int axis = 0; axis < clusters->dims; axis++) {
        splits->upper[first + axis] = clusters->means[first + axis] + direction[axis];
        splits->lower[first + axis] = clusters->means[first + axis] - balance * direction[axis];
    }
    double mass = clusters->masses[cluster];
    double change = -mass * balance * length2;
    if (balance > 0)
        change += pk_cost_of_sphere(clusters, mass * share, splits->upper + first) +
                  pk_cost_of_sphere(clusters, mass * (1 - share), splits->lower + first) -
                  pk_cost_of_sphere(clusters, mass, mean_at(clusters, cluster));
    splits->changes[cluster] = (pk_change){change, cluster, cluster};
    plane->height = length2 * (1 - balance) / 2;
    plane->length2 = INFINITY;
}

/* What the points save that would rather have a centre at the drawn point, while the cluster's own stays where it is.
 *
 * Points that are too light a share of their cluster add nothing to its cut. If they alone have any error, the drawn
 * point's priority stands in: its square is about the sum of their weights times the fourth powers of their distances.
 */
static double peeling_gain(const splitter *run, int32_t cluster) {
    const pk_plane *plane = &run->planes[cluster];
    double share = (double)run->sums[(size_t)cluster * run->words + CUT_SAVING] / CUT_UNIT;
    if (share > 0) return share / plane->per_length / plane->per_length / plane->per_mass;
    double root = double_from((uint64_t)run->priorities[cluster] << 32) * plane->per_length;
    return root * root;
}

/* The peeled points are taken to lie at the drawn one, which gives their weight. The rest of the cluster then has its
 * mean a little the other way, and in a small cluster that adds much to the gain. */
static void peel_if_better(const splitter *run, int32_t cluster, pk_splits *splits) {
    const pk_clusters *clusters = run->clusters;
    const double *mean = mean_at(clusters, cluster);
    double mass = clusters->masses[cluster];
    double gain = run->peeling_gains[cluster];
    if (gain == 0 || mass == 0) return;
    double drawn[PK_MAX_DIMS];
    double length2 = 0;
    for (int axis = 0; axis < clusters->dims; axis++) {
        drawn[axis] = drawn_coordinate(run, cluster, axis);
        length2 += (drawn[axis] - mean[axis]) * (drawn[axis] - mean[axis]);
    }
    double share = fmin(gain / length2 / mass, MOST_PEELED_SHARE);
    double rest[PK_MAX_DIMS];
    for (int axis = 0; axis < clusters->dims; axis++)
        rest[axis] = mean[axis] - share / (1 - share) * (drawn[axis] - mean[axis]);
    double change = -gain / (1 - share) +
                    (pk_cost_of_sphere(clusters, mass * (1 - share), rest) - pk_cost_of_sphere(clusters, mass, mean));
    if (change >= splits->changes[cluster].change) return;
    splits->changes[cluster].change = change;
    size_t dims = (size_t)clusters->dims;
    memcpy(splits->lower + (size_t)cluster * dims, rest, dims * sizeof *rest);
    memcpy(splits->upper + (size_t)cluster * dims, drawn, dims * sizeof *drawn);
}

/* ---- The calls ---- */

static pk_status start_splitter(pk_clusters *clusters, splitter *run) {
    pk_context *context = clusters->engine->context;
    size_t k = (size_t)clusters->k;
    *run = (splitter){.clusters = clusters,
                      .context = context,
                      .ops = PK_BACKEND(context, pk_trials, clusters->whole->shape.type),
                      .words = CUT_OFFSETS + (size_t)clusters->dims};
    run->trial.means = pk_scratch(context, bytes_of_vectors(run), 1);
    run->trial.directions = pk_scratch(context, bytes_of_vectors(run), 1);
    run->trial.planes = PK_SCRATCH(context, pk_plane, k);
    run->priorities = PK_HOST_SCRATCH(context, double, 2 * k);
    run->rows = PK_HOST_SCRATCH(context, double, k);
    run->directions = PK_HOST_SCRATCH(context, double, k *(size_t)clusters->dims);
    run->planes = PK_HOST_SCRATCH(context, pk_plane, k);
    run->sums = PK_HOST_SCRATCH(context, int64_t, k * run->words);
    run->peeling_gains = PK_HOST_SCRATCH(context, double, k);
    PK_TRY(pk_new_fit(clusters->engine, clusters->k, &run->drawn));
    run->drawn.k = clusters->k;
    run->reaches2 = run->priorities + k;
    return upload_vectors(run, clusters->means, run->trial.means);
}

pk_status pk_try_splits(pk_clusters *clusters, int improvements, pk_splits *splits) {
    pk_context *context = clusters->engine->context;
    int32_t k = clusters->k;
    size_t values = (size_t)k * (size_t)clusters->dims;
    *splits = (pk_splits){PK_HOST_SCRATCH(context, pk_change, k), PK_HOST_SCRATCH(context, double, values),
                          PK_HOST_SCRATCH(context, double, values)};
    size_t mark = pk_scratch_mark(context);
    splitter run;
    PK_TRY(start_splitter(clusters, &run));
    PK_TRY(draw_far_points(&run));
#pragma omp parallel for num_threads(threads_for_means(clusters))
    for (int32_t cluster = 0; cluster < k; cluster++) lay_first_plane(&run, cluster);
    for (int cut = 0; cut <= improvements; cut++) {
        PK_TRY(cut_clusters(&run));
#pragma omp parallel for num_threads(threads_for_means(clusters))
        for (int32_t cluster = 0; cluster < k; cluster++) {
            if (cut == 0) run.peeling_gains[cluster] = peeling_gain(&run, cluster);
            place_halves(&run, cluster, splits);
        }
    }
#pragma omp parallel for num_threads(threads_for_means(clusters))
    for (int32_t cluster = 0; cluster < k; cluster++) peel_if_better(&run, cluster, splits);
    pk_sort_changes(splits->changes, k);
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

void pk_split_clusters(pk_clusters *clusters, const pk_splits *splits, int32_t count) {
    size_t dims = (size_t)clusters->dims;
#pragma omp parallel for num_threads(threads_for_means(clusters))
    for (int32_t i = 0; i < count; i++) {
        int32_t cluster = splits->changes[i].cluster;
        memcpy(mean_at(clusters, cluster), splits->lower + (size_t)cluster * dims, dims * sizeof(double));
        memcpy(mean_at(clusters, clusters->k + i), splits->upper + (size_t)cluster * dims, dims * sizeof(double));
    }
    clusters->k += count;
}
