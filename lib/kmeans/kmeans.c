/* Checks a clustering's arguments and drives it: starts, restarts, empty clusters and the numbering of labels. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/random.h"
#include "kmeans/job.h"

static const double REGION_SLACK = 0.25;

typedef struct {
    uint32_t first_row;
    int32_t cluster;
} appearance;

typedef struct {
    pk_context *context;
    const pk_lloyd_ops *lloyd;
    const pk_seeding_ops *seeding;
    pk_kmeans_options options;
    pk_kmeans_job job;
    double error_bound;
    size_t centre_bytes;
    struct {
        char *centres, *best_centres;
        int32_t *per_cluster;
        appearance *appearances;
    } host;
} clustering;

static size_t all_centre_bytes(const clustering *run) { return (size_t)run->job.k * run->centre_bytes; }
static size_t per_cluster_bytes(const clustering *run) { return (size_t)run->job.k * sizeof(int32_t); }

static pk_status iterate(clustering *run, int32_t max_iterations, pk_lloyd *lloyd) {
    *lloyd = (pk_lloyd){.max_iterations = max_iterations,
                        .tolerance = run->options.tolerance,
                        .measuring = max_iterations == 0,
                        .shift = INFINITY,
                        .sse = run->error_bound};
    for (;;) {
        PK_TRY(run->lloyd->iterate(run->context, &run->job, lloyd));
        if (lloyd->outcome != LLOYD_STALLED) return PK_OK;
        size_t mark = pk_scratch_mark(run->context);
        PK_TRY(pk_transfer(run->context, run->host.per_cluster, run->job.sizes, per_cluster_bytes(run)));
        PK_TRY(run->seeding->restart_empty(run->context, &run->job, lloyd->current, run->host.per_cluster));
        pk_scratch_rewind(run->context, mark);
        lloyd->outcome = LLOYD_RUNNING, lloyd->current = !lloyd->current, lloyd->shift = INFINITY;
        lloyd->measuring = ++lloyd->iterations >= max_iterations;
    }
}

static pk_status place_start(clustering *run, int32_t restart) {
    const pk_points *points = &run->job.points;
    if (run->options.init == PK_INIT_FIRST)
        return run->context->ops->copy_rows(run->context, run->job.centres[0], points->data, points->stride,
                                            run->centre_bytes, (size_t)run->job.k);
    size_t mark = pk_scratch_mark(run->context);
    PK_TRY(run->seeding->seed(run->context, &run->job, random_bits(run->options.seed, (uint64_t)restart, 0)));
    pk_scratch_rewind(run->context, mark);
    return PK_OK;
}

/* Labels the points by the best centres, without moving those. */
static pk_status label_by_best(clustering *run) {
    pk_lloyd lloyd;
    PK_TRY(pk_transfer(run->context, run->job.centres[0], run->host.best_centres, all_centre_bytes(run)));
    return iterate(run, 0, &lloyd);
}

static pk_status run_restarts(clustering *run, pk_lloyd *best) {
    int32_t restarts = run->options.init == PK_INIT_FIRST ? 1 : PK_MAX(run->options.restarts, 1), winner = 0;
    for (int32_t restart = 0; restart < restarts; restart++) {
        pk_lloyd lloyd;
        PK_TRY(place_start(run, restart));
        PK_TRY(iterate(run, run->options.max_iterations, &lloyd));
        if (restart > 0 && lloyd.sse >= best->sse) continue;
        *best = lloyd, winner = restart;
        PK_TRY(
            pk_transfer(run->context, run->host.best_centres, run->job.centres[lloyd.current], all_centre_bytes(run)));
    }
    return winner == restarts - 1 ? PK_OK : label_by_best(run);
}

static int by_appearance(const void *left, const void *right) {
    const appearance *a = left, *b = right;
    if (a->first_row != b->first_row) return a->first_row < b->first_row ? -1 : 1;
    return a->cluster - b->cluster;
}

/* Puts the best centres in the order in which their labels first appear, and says whether that moved any. */
static pk_status reorder_centres(clustering *run, uint32_t *first_rows, bool *moved) {
    PK_TRY(pk_fill(run->context, first_rows, 0xff, per_cluster_bytes(run)));
    PK_TRY(run->lloyd->find_first_rows(run->context, &run->job, first_rows));
    PK_TRY(pk_transfer(run->context, run->host.per_cluster, first_rows, per_cluster_bytes(run)));
    appearance *order = run->host.appearances;
    for (int32_t c = 0; c < run->job.k; c++) order[c] = (appearance){(uint32_t)run->host.per_cluster[c], c};
    qsort(order, (size_t)run->job.k, sizeof *order, by_appearance);
    memcpy(run->host.centres, run->host.best_centres, all_centre_bytes(run));
    *moved = false;
    for (int32_t c = 0; c < run->job.k; c++) {
        memcpy(run->host.best_centres + (size_t)c * run->centre_bytes,
               run->host.centres + (size_t)order[c].cluster * run->centre_bytes, run->centre_bytes);
        *moved |= order[c].cluster != c;
    }
    return PK_OK;
}

/* A point midway between two centres goes to the lower, so a new numbering can change a label, and that the numbering.
 * Each turn lowers the sequence of labels, so this ends; nearly always after one. */
static pk_status number_by_appearance(clustering *run) {
    uint32_t *first_rows = PK_SCRATCH(run->context, uint32_t, run->job.k);
    PK_TRY(run->context->status);
    for (;;) {
        bool moved = false;
        PK_TRY(reorder_centres(run, first_rows, &moved));
        if (!moved) return PK_OK;
        PK_TRY(label_by_best(run));
    }
}

static pk_status check_options(pk_context *context, const pk_kmeans_options *options, const pk_points *points) {
    if (options->k < 1) return pk_fail(context, PK_BAD_ARGUMENT, "k must be at least 1, not %d", options->k);
    if (options->init != PK_INIT_PLUS_PLUS && options->init != PK_INIT_FIRST)
        return pk_fail(context, PK_BAD_ARGUMENT, "no such start");
    if (options->restarts < 0 || options->max_iterations < 0)
        return pk_fail(context, PK_BAD_ARGUMENT, "restarts and iterations cannot be negative");
    if (isnan(options->tolerance)) return pk_fail(context, PK_BAD_ARGUMENT, "the tolerance is not a number");
    if (points->count < options->k)
        return pk_fail(context, PK_BAD_INPUT, "cannot make %d cluster%s from %" PRId64 " point%s", options->k,
                       options->k == 1 ? "" : "s", points->count, points->count == 1 ? "" : "s");
    return PK_OK;
}

static pk_status survey(clustering *run, pk_region *region) {
    const pk_points *points = &run->job.points;
    double low[PK_MAX_DIMS], high[PK_MAX_DIMS];
    PK_TRY(pk_survey(run->context, points, "a point", low, high));
    for (int axis = 0; axis < points->dims; axis++) {
        run->job.largest = fmax(run->job.largest, fmax(-low[axis], high[axis]));
        run->error_bound += (high[axis] - low[axis]) * (high[axis] - low[axis]) * (double)points->count;
    }
    return pk_bulk_region(run->context, points, low, high, REGION_SLACK, region);
}

static pk_status prepare(clustering *run, int32_t *labels) {
    pk_context *context = run->context;
    pk_kmeans_job *job = &run->job;
    pk_type type = working_type(job->points.type);
    pk_region region;
    PK_TRY(pk_stage_points(context, type, &job->points));
    PK_TRY(survey(run, &region));
    size_t k = (size_t)(job->k = run->options.k);
    run->lloyd = PK_BACKEND(context, pk_lloyd, type), run->seeding = PK_BACKEND(context, pk_seeding, type);
    run->centre_bytes = (size_t)job->points.dims * pk_type_size(type);
    for (int set = 0; set < 2; set++) job->centres[set] = pk_scratch(context, k, run->centre_bytes);
    job->labels = pk_result_array(context, labels, (size_t)job->points.count, sizeof *labels);
    job->sizes = PK_SCRATCH(context, int32_t, k);
    run->host.centres = pk_host_array(context, k, run->centre_bytes);
    run->host.best_centres = pk_host_array(context, k, run->centre_bytes);
    run->host.per_cluster = pk_host_array(context, k, sizeof(int32_t));
    run->host.appearances = pk_host_array(context, k, sizeof(appearance));
    PK_TRY(context->status);
    return run->lloyd->prepare(context, job, &region);
}

static pk_status cluster(clustering *run, const pk_points *points, const pk_kmeans_options *options,
                         pk_kmeans_result *given) {
    pk_context *context = run->context;
    pk_kmeans_result result = PK_KMEANS_RESULT_INIT;
    if (!given) return pk_fail(context, PK_BAD_ARGUMENT, "the result is NULL");
    PK_TRY(pk_adopt(context, &result, given));
    PK_TRY(pk_adopt(context, &run->options, options));
    PK_TRY(pk_check_points(context, points, &run->job.points));
    PK_TRY(check_options(context, &run->options, points));
    PK_TRY(prepare(run, result.labels));
    pk_lloyd best = {0};
    PK_TRY(run_restarts(run, &best));
    if (run->options.init != PK_INIT_FIRST) PK_TRY(number_by_appearance(run));
    PK_TRY(pk_deliver(context, result.labels, run->job.labels, (size_t)points->count * sizeof(int32_t)));
    PK_TRY(pk_deliver(context, result.centres, run->host.best_centres, all_centre_bytes(run)));
    PK_TRY(pk_deliver(context, result.sizes, run->job.sizes, per_cluster_bytes(run)));
    result.sse = best.sse, result.iterations = best.iterations, result.converged = best.outcome == LLOYD_CONVERGED;
    pk_hand_back(given, &result);
    return PK_OK;
}

pk_status pk_kmeans(pk_context *context, const pk_points *points, const pk_kmeans_options *options,
                    pk_kmeans_result *result) {
    PK_TRY(pk_enter(context));
    clustering run = {.context = context, .options = PK_KMEANS_OPTIONS_INIT};
    pk_status status = pk_leave(context, cluster(&run, points, options, result));
    free(run.host.centres), free(run.host.best_centres), free(run.host.per_cluster), free(run.host.appearances);
    return status;
}
