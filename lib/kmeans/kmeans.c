/* Checks a clustering's arguments, scales its points, and hands back its results. */
#include <inttypes.h>

#include "core/memory.h"
#include "kmeans/starts.h"

static const double HEAVIEST = 1e100;

typedef struct {
    pk_context *context;
    pk_kmeans_options options;
    pk_kmeans_result result;
    pk_dataset data;
    int64_t weighty; /* points of positive weight */
    const double *scales;
    pk_engine engine;
    pk_fit fit;
    void *reported; /* the centres in the input's units */
} clustering;

static bool only_labels(const pk_kmeans_options *options) {
    return options->init == PK_INIT_GIVEN && options->max_iterations == 0;
}

static pk_status check_options(pk_context *context, const pk_kmeans_options *options, int dims) {
    if (options->k < 1) return pk_fail(context, PK_BAD_ARGUMENT, "k must be at least 1, not %d", options->k);
    if ((unsigned)options->init > PK_INIT_GIVEN || (unsigned)options->update > PK_REDUCE)
        return pk_fail(context, PK_BAD_ARGUMENT, "no such start or update");
    if (options->init == PK_INIT_GIVEN && !options->centres)
        return pk_fail(context, PK_BAD_ARGUMENT, "the given centres are NULL");
    if (options->restarts < 0 || options->max_iterations < 0)
        return pk_fail(context, PK_BAD_ARGUMENT, "restarts and iterations cannot be negative");
    if (isnan(options->tolerance)) return pk_fail(context, PK_BAD_ARGUMENT, "the tolerance is not a number");
    for (int axis = 0; options->scales && axis < dims; axis++)
        if (!(options->scales[axis] > 0) || isinf(options->scales[axis]))
            return pk_fail(context, PK_BAD_INPUT, "the scale of column %d is not a positive number", axis + 1);
    return PK_OK;
}

static pk_status count_weighty(clustering *run) {
    const double *weights = run->data.weights = run->options.weights;
    int32_t k = run->options.k;
    run->weighty = run->data.points.count;
    for (int64_t row = 0; weights && row < run->data.points.count; row++) {
        if (!(weights[row] >= 0 && weights[row] <= HEAVIEST))
            return pk_fail(run->context, PK_BAD_INPUT, "the weight of point %" PRId64 " is not from 0 to 1e100", row);
        run->weighty -= weights[row] == 0;
    }
    if (only_labels(&run->options) ? run->data.points.count > 0 && (run->weighty > 0 || !run->options.standardize)
                                   : run->weighty >= k)
        return PK_OK;
    return pk_fail(run->context, PK_BAD_INPUT, "cannot make %d cluster%s from %" PRId64 " point%s%s", k,
                   k == 1 ? "" : "s", run->weighty, run->weighty == 1 ? "" : "s", weights ? " of positive weight" : "");
}

static pk_status scale_points(clustering *run) {
    const pk_kmeans_options *options = &run->options;
    run->scales = options->scales;
    if (!options->scales && !options->standardize && !options->cosine && !options->silhouette &&
        run->weighty == run->data.points.count)
        return PK_OK;
    PK_TRY(pk_points_on_host(run->context, &run->data.points, &run->data.points));
    if (options->standardize && !options->scales) {
        double *found = PK_HOST_SCRATCH(run->context, double, run->data.points.dims);
        PK_TRY(run->context->status);
        PK_TRY(pk_find_scales(run->context, &run->data, found));
        run->scales = found;
    }
    return pk_transform(run->context, run->scales, options->cosine, "point", &run->data.points);
}

/* Makes centres in the input's units the fit's. */
static pk_status take_centres(clustering *run, const void *given) {
    pk_points centres =
        pk_packed_points(given, run->options.k, run->data.points.dims, working_type(run->data.points.type));
    PK_TRY(pk_transform(run->context, run->scales, run->options.cosine, "centre", &centres));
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

static void report_centres(clustering *run) {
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
    double *chances = PK_HOST_SCRATCH(context, double, run->data.points.count);
    PK_TRY(context->status);
    for (int64_t row = 0; row < run->data.points.count; row++) chances[row] = run->data.weights[row] > 0;
    pk_dataset weighty;
    pk_engine engine;
    PK_TRY(pk_draw_rows(context, &run->data, chances, 0, &weighty));
    PK_TRY(
        pk_start_engine(context, &weighty, &run->options, pk_most_centres(&run->options, run->weighty), NULL, &engine));
    PK_TRY(pk_find_centres(&engine, &weighty, &run->fit));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

static pk_status label_points(clustering *run) {
    pk_fit labelled = run->fit;
    PK_TRY(pk_iterate(&run->engine, 0, PK_FINAL_TOLERANCE, &labelled));
    run->fit.sse = labelled.sse;
    return PK_OK;
}

/* Scaling back rounds the centres, so the labels are taken from them as reported: then those alone give the labels
 * again. They are put in order as they are before that. */
static pk_status find_centres(clustering *run) {
    const pk_kmeans_options *options = &run->options;
    bool all_weighty = run->weighty == run->data.points.count || only_labels(options);
    if (options->init == PK_INIT_GIVEN) PK_TRY(take_centres(run, options->centres));
    PK_TRY(all_weighty ? pk_find_centres(&run->engine, &run->data, &run->fit) : fit_weighty_points(run));
    if (!all_weighty) PK_TRY(label_points(run));
    if (options->init < PK_INIT_FIRST) PK_TRY(pk_number_by_appearance(&run->engine, &run->fit));
    report_centres(run);
    if (only_labels(options) || (!run->scales && !options->cosine)) return PK_OK;
    PK_TRY(take_centres(run, run->reported));
    return label_points(run);
}

static pk_status deliver(clustering *run) {
    pk_context *context = run->context;
    pk_kmeans_result *result = &run->result;
    size_t count = (size_t)run->data.points.count, k = (size_t)run->options.k, dims = (size_t)run->data.points.dims;
    double *scales = PK_HOST_SCRATCH(context, double, dims);
    int32_t *labels = PK_HOST_SCRATCH(context, int32_t, run->options.silhouette ? count : 0);
    PK_TRY(context->status);
    for (size_t axis = 0; axis < dims; axis++) scales[axis] = run->scales ? run->scales[axis] : 1;
    PK_TRY(pk_deliver(context, result->labels, run->engine.job.labels, count * sizeof *labels));
    PK_TRY(pk_deliver(context, result->centres, run->reported, k * run->engine.centre_bytes));
    PK_TRY(pk_deliver(context, result->sizes, run->engine.job.sizes, k * sizeof *result->sizes));
    PK_TRY(pk_deliver(context, result->scales, scales, dims * sizeof *scales));
    result->sse = run->fit.sse * run->engine.weight_unit, result->iterations = run->fit.iterations,
    result->converged = run->fit.converged;
    if (!run->options.silhouette) return PK_OK;
    PK_TRY(pk_transfer(context, labels, run->engine.job.labels, count * sizeof *labels));
    return pk_silhouette(context, &run->data.points, labels, run->options.seed, &result->silhouette);
}

static pk_status cluster(pk_context *context, const pk_points *points, const pk_kmeans_options *options,
                         pk_kmeans_result *given) {
    clustering run = {.context = context, .options = PK_KMEANS_OPTIONS_INIT, .result = PK_KMEANS_RESULT_INIT};
    if (!given) return pk_fail(context, PK_BAD_ARGUMENT, "the result is NULL");
    PK_TRY(pk_adopt(context, &run.result, given));
    PK_TRY(pk_adopt(context, &run.options, options));
    PK_TRY(pk_check_points(context, points, &run.data.points));
    PK_TRY(check_options(context, &run.options, points->dims));
    PK_TRY(count_weighty(&run));
    PK_TRY(scale_points(&run));
    PK_TRY(pk_start_engine(context, &run.data, &run.options, pk_most_centres(&run.options, points->count),
                           run.result.labels, &run.engine));
    run.reported = pk_host_scratch(context, (size_t)run.options.k, run.engine.centre_bytes);
    PK_TRY(pk_new_fit(&run.engine, run.options.k, &run.fit));
    PK_TRY(find_centres(&run));
    PK_TRY(deliver(&run));
    pk_hand_back(given, &run.result);
    return PK_OK;
}

pk_status pk_kmeans(pk_context *context, const pk_points *points, const pk_kmeans_options *options,
                    pk_kmeans_result *result) {
    PK_TRY(pk_enter(context));
    return pk_leave(context, cluster(context, points, options, result));
}
