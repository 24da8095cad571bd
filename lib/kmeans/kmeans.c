/* Checks a clustering's arguments, scales its points, and hands back its results. Each layer calls only those below it:
 *
 *     kmeans.c                    this file
 *     starts.c, breathing/        which centres to start from; results.h has what follows the last round
 *     engine/                     rounds over a dataset, whether that is whole, on ranks or in parts
 *     seeding/                    k-means++, once for each device
 *     lloyd/                      rounds on one device, by the path that paths.c chooses
 *     parts/                      the dataset: its split, its parts, its scales and its samples */
#include <inttypes.h>

#include "core/memory.h"
#include "core/team.h"
#include "kmeans/parts/deviations.h"
#include "kmeans/parts/plan.h"
#include "kmeans/parts/sampling.h"
#include "kmeans/parts/scaling.h"
#include "kmeans/parts/weights.h"
#include "kmeans/results.h"
#include "kmeans/starts.h"

typedef struct {
    pk_context *context;
    pk_kmeans_options options;
    pk_kmeans_result result;
    pk_dataset data;
    int64_t own_weighty, weighty; /* points of positive weight: on this rank, and on all */
    const double *scales;
    pk_engine engine;
    pk_fit fit;
    void *reported; /* the centres in the input's units: the fit's own, if nothing is scaled */
} clustering;

static pk_status check_options(pk_context *context, const pk_kmeans_options *options, int dims) {
    if (options->k < 1) return pk_fail(context, PK_BAD_ARGUMENT, "k must be at least 1, not %d", options->k);
    if ((unsigned)options->init > PK_INIT_GIVEN || (unsigned)options->update > PK_REDUCE)
        return pk_fail(context, PK_BAD_ARGUMENT, "no such start or update");
    if (options->init == PK_INIT_GIVEN && !options->centres)
        return pk_fail(context, PK_BAD_ARGUMENT, "the given centres are NULL");
    if (options->last_k && (options->last_k < options->k || options->init == PK_INIT_GIVEN))
        return pk_fail(context, PK_BAD_ARGUMENT, "the last k of a sweep cannot be below k, or go with given centres");
    if (options->restarts < 0 || options->max_iterations < 0)
        return pk_fail(context, PK_BAD_ARGUMENT, "restarts and iterations cannot be negative");
    if (isnan(options->tolerance)) return pk_fail(context, PK_BAD_ARGUMENT, "the tolerance is not a number");
    for (int axis = 0; options->scales && axis < dims; axis++)
        if (!(options->scales[axis] > 0) || isinf(options->scales[axis]))
            return pk_fail(context, PK_BAD_INPUT, "the scale of column %d is not a positive number", axis + 1);
    return PK_OK;
}

/* Counts the points of positive weight, and refuses too few. */
static pk_status count_weighty(clustering *run) {
    bool weighted = pk_has_weights(&run->data);
    int32_t k = run->options.k;
    double heaviest;
    int64_t zeros = 0;
    PK_TRY(pk_place_weights(run->context, &run->data));
    if (weighted) PK_TRY(pk_survey_weights(run->context, &run->data, &heaviest, &zeros));
    run->own_weighty = run->data.points.count - zeros;
    run->weighty = run->own_weighty;
    PK_TRY(pk_all_sum(run->context, &run->weighty, 1));
    bool enough = run->weighty >= k;
    if (pk_only_labels(&run->options)) enough = run->data.total > 0 && (run->weighty > 0 || !run->options.standardize);
    if (enough) return PK_OK;
    return pk_fail(run->context, PK_BAD_INPUT, "cannot make %d cluster%s from %" PRId64 " point%s%s", k,
                   k == 1 ? "" : "s", run->weighty, run->weighty == 1 ? "" : "s",
                   weighted ? " of positive weight" : "");
}

/* Points in memory are scaled here, once. Those from a feed are scaled as each part is fetched. */
static pk_status scale_points(clustering *run) {
    const pk_kmeans_options *options = &run->options;
    pk_dataset *data = &run->data;
    /* The host finds scales, sets weightless points aside, and deals out parts. */
    bool stays_on_host = run->weighty < data->total || data->split != PK_WHOLE;
    if (!data->feed && (stays_on_host || (options->standardize && !options->scales))) {
        PK_TRY(pk_points_on_host(run->context, &data->points, &data->points));
        PK_TRY(pk_weights_on_host(run->context, data));
    }
    run->scales = options->scales;
    if (options->standardize && !options->scales) {
        double *found = PK_HOST_SCRATCH(run->context, double, data->points.dims);
        PK_TRY(run->context->status);
        PK_TRY(pk_find_scales(run->context, data, found));
        run->scales = found;
    }
    data->scales = run->scales;
    data->cosine = options->cosine;
    if (data->feed) return PK_OK;
    if (!stays_on_host) return pk_transform_on_device(run->context, run->scales, options->cosine, &data->points);
    return pk_transform(run->context, run->scales, options->cosine, "point", data->first, &data->points, NULL);
}

/* Makes centres in the input's units the fit's. */
static pk_status take_centres(clustering *run, const void *given) {
    pk_points centres =
        pk_packed_points(given, run->options.k, run->data.points.dims, working_type(run->data.points.type));
    PK_TRY(pk_transform(run->context, run->scales, run->options.cosine, "centre", 0, &centres, NULL));
    double limit = pk_coordinate_limit(centres.type, centres.dims);
    for (int64_t i = 0; i < centres.count * centres.dims; i++) {
        double value = coordinate_of(&centres, i / centres.dims, (int)(i % centres.dims));
        if (!(fabs(value) <= limit))
            return pk_fail(run->context, PK_BAD_INPUT, "a coordinate of a centre %s",
                           pk_coordinate_fault(value, centres.type));
    }
    memcpy(run->fit.centres, centres.data, (size_t)centres.count * centres.stride);
    return PK_OK;
}

/* The other way: scales the fit's centres back into the input's units. */
static void report_centres(clustering *run) {
    if (run->reported == run->fit.centres) return;
    pk_points centres =
        pk_packed_points(run->fit.centres, run->fit.k, run->data.points.dims, working_type(run->data.points.type));
    for (int64_t c = 0; c < centres.count; c++)
        for (int axis = 0; axis < centres.dims; axis++)
            store_number(run->reported, centres.type, (size_t)(c * centres.dims + axis),
                         coordinate_of(&centres, c, axis) * (run->scales ? run->scales[axis] : 1));
}

/* Points of no weight stand aside while the centres are found. */
static pk_status fit_weighty_points(clustering *run) {
    pk_context *context = run->context;
    size_t mark = pk_scratch_mark(context);
    int32_t most = pk_most_centres(&run->options, run->weighty);
    pk_dataset weighty = run->data;
    pk_engine engine;
    weighty.weighty_only = true;
    if (!weighty.feed) {
        PK_TRY(pk_take_weighty(context, &run->data, run->own_weighty, &weighty));
        PK_TRY(pk_plan_split(context, most, !pk_is_one_part(&run->data), &weighty));
    }
    PK_TRY(pk_place_among_ranks(context, run->own_weighty, &weighty.first, &weighty.total));
    PK_TRY(pk_start_engine(context, &weighty, &run->options, most, NULL, &engine));
    PK_TRY(pk_find_centres(&engine, &run->fit));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

/* Labels every point by the fit's centres, without moving them. */
static pk_status label_points(clustering *run) {
    pk_fit labelled = run->fit;
    PK_TRY(pk_iterate(&run->engine, 0, &labelled));
    run->fit.sse = labelled.sse;
    return PK_OK;
}

/* Finds the centres, puts them in order, and leaves the engine with their labels. */
static pk_status find_centres(clustering *run) {
    const pk_kmeans_options *options = &run->options;
    bool all_weighty = run->weighty == run->data.total || pk_only_labels(options);
    if (options->init == PK_INIT_GIVEN) PK_TRY(take_centres(run, options->centres));
    if (all_weighty) {
        PK_TRY(pk_find_centres(&run->engine, &run->fit));
    } else {
        PK_TRY(fit_weighty_points(run));
        PK_TRY(label_points(run));
    }
    bool keeps_order = options->init == PK_INIT_FIRST || options->init == PK_INIT_GIVEN;
    if (!keeps_order) PK_TRY(pk_number_by_appearance(&run->engine, &run->fit));
    report_centres(run);
    if (pk_only_labels(options) || (!run->scales && !options->cosine)) return PK_OK;

    /* Scaling back has rounded the centres. Labelling by them as reported means that they alone give the labels again.
     */
    PK_TRY(take_centres(run, run->reported));
    return label_points(run);
}

static pk_status deliver(clustering *run) {
    pk_context *context = run->context;
    pk_kmeans_result *result = &run->result;
    size_t k = (size_t)run->options.k;
    size_t dims = (size_t)run->data.points.dims;
    double *scales = PK_HOST_SCRATCH(context, double, dims);
    int64_t *sizes = PK_HOST_SCRATCH(context, int64_t, k);
    PK_TRY(context->status);
    for (size_t axis = 0; axis < dims; axis++) scales[axis] = run->scales ? run->scales[axis] : 1;
    if (result->sizes) PK_TRY(run->engine.ops->count_members(&run->engine, &run->fit, sizes));
    PK_TRY(pk_deliver(context, result->centres, run->reported, k * run->engine.centre_bytes));
    PK_TRY(pk_deliver(context, result->sizes, sizes, k * sizeof *sizes));
    PK_TRY(pk_deliver(context, result->scales, scales, dims * sizeof *scales));
    result->sse = run->fit.sse * run->engine.weight_unit;
    result->iterations = run->fit.iterations;
    result->converged = run->fit.converged;
    if (run->options.silhouette) PK_TRY(pk_silhouette(&run->engine, &run->fit, &result->silhouette));
    return pk_deliver_labels(&run->engine, &run->fit, result);
}

/* The engine was started for at least so many centres. */
static pk_status cluster_for_k(clustering *run, int32_t k) {
    pk_context *context = run->context;
    size_t mark = pk_scratch_mark(context);
    run->options.k = k;
    run->engine.most = pk_most_centres(&run->options, run->data.total);
    PK_TRY(pk_new_fit(&run->engine, k, &run->fit));
    bool transformed = run->scales || run->options.cosine;
    run->reported = transformed ? pk_host_scratch(context, (size_t)k, run->engine.centre_bytes) : run->fit.centres;
    PK_TRY(context->status);
    PK_TRY(find_centres(run));
    PK_TRY(deliver(run));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

typedef struct {
    bool short_of_memory; /* the GPU has proved too small for the whole */
    int32_t finished_k;   /* how far a sweep had come by then */
} attempt;

static pk_status cluster(pk_context *context, pk_dataset data, const pk_kmeans_options *options, attempt *so_far,
                         pk_kmeans_result *given) {
    clustering run = {
        .context = context, .options = PK_KMEANS_OPTIONS_INIT, .result = PK_KMEANS_RESULT_INIT, .data = data};
    if (!given) return pk_fail(context, PK_BAD_ARGUMENT, "the result is NULL");
    PK_TRY(pk_adopt(context, &run.result, given));
    PK_TRY(pk_adopt(context, &run.options, options));
    PK_TRY(check_options(context, &run.options, data.points.dims));
    PK_TRY(pk_place_among_ranks(context, data.points.count, &run.data.first, &run.data.total));
    if (!data.feed) run.data.weights = run.options.weights;
    int32_t first_k = PK_MAX(run.options.k, so_far->finished_k + 1);
    int32_t last_k = PK_MAX(run.options.k, run.options.last_k);

    run.options.k = last_k; /* for which everything is prepared */
    int32_t most = pk_most_centres(&run.options, run.data.total);
    PK_TRY(pk_plan_split(context, (int32_t)PK_MIN(most, run.data.total), so_far->short_of_memory, &run.data));
    PK_TRY(count_weighty(&run));
    PK_TRY(scale_points(&run));
    PK_TRY(pk_start_engine(context, &run.data, &run.options, most, run.result.labels, &run.engine));
    context->path = pk_kmeans_path_name(run.engine.path);

    for (int64_t k = first_k; k <= last_k; k++) {
        PK_TRY(cluster_for_k(&run, (int32_t)k));
        pk_hand_back(given, &run.result);
        so_far->finished_k = (int32_t)k;
        if (run.options.last_k && run.result.take_fit && !run.result.take_fit(run.result.user, (int32_t)k)) break;
    }
    return PK_OK;
}

/* A GPU that runs out of memory tries again, and then plans by what it has; see parts/plan.c. */
pk_status pk_kmeans(pk_context *context, const pk_points *points, const pk_kmeans_options *options,
                    pk_kmeans_result *result) {
    pk_dataset data = {0};
    attempt so_far = {0};
    PK_TRY(pk_check_points(context, points, &data.points));
    PK_TRY(pk_enter(context));
    pk_status status = pk_leave(context, cluster(context, data, options, &so_far, result));
    if (status != PK_NO_MEMORY || context->device != PK_GPU || context->team) return status;
    PK_TRY(pk_enter(context));
    so_far.short_of_memory = true;
    return pk_leave(context, cluster(context, data, options, &so_far, result));
}

pk_status pk_kmeans_feed(pk_context *context, const pk_feed *given, const pk_kmeans_options *options,
                         pk_kmeans_result *result) {
    pk_feed feed = PK_FEED_INIT;
    PK_TRY(pk_check_feed(context, given, &feed));
    PK_TRY(pk_enter(context));
    pk_dataset data = {pk_packed_points(NULL, feed.count, feed.dims, feed.type), .feed = &feed};
    return pk_leave(context, cluster(context, data, options, &(attempt){0}, result));
}
