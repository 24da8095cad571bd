/* The public filters. Each stages its points, works on the device, and hands back only a flag for each point. */
#include "neighbourhood/filters/filters.h"

#include "core/memory.h"
#include "kdtree/search/call.h"
#include "space/metric.h"
#include "space/order.h"

/* Beyond so many sides from zero, doubles are too far apart to tell where in its cube a point lies. */
static const double MOST_SIDES = 0x1p52;

typedef struct {
    pk_context *context;
    const pk_filter_ops *ops;
    pk_filter_options options;
    pk_points points; /* staged */
    uint8_t *kept;    /* on the device */
} filtering;

/* ---- By neighbours ---- */

static pk_search_options among_themselves(const filtering *run) {
    pk_search_options search = PK_SEARCH_OPTIONS_INIT;
    search.self_from = 0;
    if (run->options.metric.kind == PK_EUCLIDEAN) search.period = run->options.period;
    return search;
}

static pk_status find_mean_distances(const filtering *run, pk_tree *tree, double *means) {
    pk_search_options search = among_themselves(run);
    search.k = (int32_t)PK_MIN(run->options.neighbours, run->points.count - 1);
    pk_figure_options wanted = PK_FIGURE_OPTIONS_INIT;
    wanted.figures = &(pk_figure){PK_MEAN_DISTANCE, NULL, means};
    wanted.figure_count = 1;
    wanted.metric = run->options.metric;
    return pk_tree_figures(tree, &run->points, &search, &wanted);
}

static pk_status keep_inliers(const filtering *run, pk_tree *tree) {
    pk_context *context = run->context;
    int64_t count = run->points.count;
    if (count == 1) return pk_fill(context, run->kept, true, 1);
    double *means = PK_SCRATCH(context, double, count);
    pk_spread spread;
    PK_TRY(context->status);
    PK_TRY(find_mean_distances(run, tree, means));
    PK_TRY(run->ops->find_spread(context, means, count, 0, &spread));
    /* Rounding must not put the mean of equal values below them all. */
    double mean = fmin(fmax(total_of_sum(&spread.total) / (double)count, spread.least), spread.most);
    PK_TRY(run->ops->find_spread(context, means, count, mean, &spread));
    double deviation = sqrt(total_of_sum(&spread.squares) / (double)(count - 1));
    return run->ops->keep_at_most(context, means, count, mean + run->options.deviations * deviation, run->kept);
}

static pk_status keep_accompanied(const filtering *run, pk_tree *tree) {
    pk_search_options search = among_themselves(run);
    search.radius = pk_chord_within(&run->options.metric, run->points.type, run->options.radius);
    int32_t *counts = PK_SCRATCH(run->context, int32_t, run->points.count);
    PK_TRY(run->context->status);
    PK_TRY(pk_count_until(tree, &run->points, &search, run->options.neighbours, counts));
    return run->ops->keep_at_least(run->context, counts, run->points.count, run->options.neighbours, run->kept);
}

static pk_status filter_by_neighbours(const filtering *run) {
    pk_tree *tree = NULL;
    PK_TRY(pk_tree_build(run->context, &run->points, NULL, &tree));
    pk_status status = run->options.rule == PK_OUTLIERS ? keep_inliers(run, tree) : keep_accompanied(run, tree);
    pk_tree_destroy(tree);
    return status;
}

/* ---- By voxels ---- */

static pk_status check_side(const filtering *run) {
    double *low = PK_HOST_SCRATCH(run->context, double, run->points.dims);
    double *high = PK_HOST_SCRATCH(run->context, double, run->points.dims);
    PK_TRY(run->context->status);
    PK_TRY(pk_survey(run->context, &run->points, "a point", low, high));
    for (int axis = 0; axis < run->points.dims; axis++) {
        double largest = fmax(-low[axis], high[axis]);
        if (largest / run->options.side > MOST_SIDES)
            return pk_fail(run->context, PK_BAD_INPUT, "a voxel of side %g is too small for a coordinate of size %g",
                           run->options.side, largest);
    }
    return PK_OK;
}

static pk_status find_centroids(const filtering *run, pk_voxels *voxels, double *centroids) {
    pk_context *context = run->context;
    size_t values = (size_t)run->points.count * (size_t)run->points.dims;
    size_t words = (size_t)run->points.count + 2 * values;
    voxels->unit = ldexp(1, ilogb(voxels->side));
    voxels->sums = PK_SCRATCH(context, int64_t, words);
    voxels->centroids = pk_result_array(context, centroids, values, sizeof *centroids);
    PK_TRY(context->status);
    PK_TRY(pk_fill(context, voxels->sums, 0, words * sizeof *voxels->sums));
    PK_TRY(run->ops->pass_over_voxels(context, voxels, ADD_TO_CENTROID));
    PK_TRY(run->ops->pass_over_voxels(context, voxels, FINISH_CENTROID));
    return pk_deliver(context, centroids, voxels->centroids, values * sizeof *centroids);
}

static pk_status filter_by_voxels(const filtering *run, double *centroids) {
    pk_context *context = run->context;
    PK_TRY(check_side(run));
    size_t places =
        (size_t)(run->points.count + run->points.count / 2 + 1); /* so the table is at most two thirds full */
    pk_voxels voxels = {
        .points = run->points, .side = run->options.side, .place_count = (uint32_t)places, .kept = run->kept};
    voxels.founders = PK_SCRATCH(context, uint32_t, places);
    voxels.nearest = PK_SCRATCH(context, uint64_t, places);
    voxels.winners = PK_SCRATCH(context, uint32_t, places);
    voxels.places = PK_SCRATCH(context, uint32_t, run->points.count);
    PK_TRY(context->status);
    PK_TRY(pk_fill(context, voxels.founders, 0xff, places * sizeof *voxels.founders));
    PK_TRY(pk_fill(context, voxels.nearest, 0xff, places * sizeof *voxels.nearest));
    PK_TRY(pk_fill(context, voxels.winners, 0xff, places * sizeof *voxels.winners));
    PK_TRY(run->ops->pass_over_voxels(context, &voxels, PLACE_IN_VOXEL));
    PK_TRY(run->ops->pass_over_voxels(context, &voxels, CLAIM_VOXEL));
    PK_TRY(run->ops->pass_over_voxels(context, &voxels, MARK_WINNERS));
    return centroids ? find_centroids(run, &voxels, centroids) : PK_OK;
}

/* ---- The call ---- */

static pk_status check_options(pk_context *context, const pk_filter_options *options, const double *centroids) {
    const char *fault = NULL;
    if (options->rule == PK_OUTLIERS) {
        if (options->neighbours < 1) fault = "outliers need at least 1 neighbour";
        if (!isfinite(options->deviations)) fault = "the deviations must be a finite number";
    } else if (options->rule == PK_ISOLATED) {
        if (options->neighbours < 0) fault = "the neighbours cannot be negative";
        if (!(options->radius >= 0)) fault = "the radius must be a number, at least 0";
    } else if (options->rule == PK_VOXELS) {
        if (!(options->side > 0) || isinf(options->side)) fault = "the side of a voxel must be a positive number";
    } else {
        fault = "no such rule of a filter";
    }
    if (centroids && options->rule != PK_VOXELS) fault = "only voxels have centroids";
    return fault ? pk_fail(context, PK_BAD_ARGUMENT, "%s", fault) : PK_OK;
}

static pk_status filter(filtering *run, const pk_filter_options *options, uint8_t *kept, double *centroids) {
    pk_context *context = run->context;
    PK_TRY(pk_adopt(context, &run->options, options));
    PK_TRY(check_options(context, &run->options, centroids));
    if (run->options.rule == PK_VOXELS) run->options.metric.kind = PK_EUCLIDEAN;
    PK_TRY(pk_check_metric(context, &run->options.metric, run->points.dims, run->options.period));
    if (run->points.count == 0) return PK_OK;
    if (!kept) return pk_fail(context, PK_BAD_ARGUMENT, "the array of flags is NULL");
    run->kept = pk_result_array(context, kept, (size_t)run->points.count, sizeof *kept);
    PK_TRY(context->status);
    PK_TRY(pk_stage_for_metric(context, &run->options.metric, &run->points));
    PK_TRY(run->options.rule == PK_VOXELS ? filter_by_voxels(run, centroids) : filter_by_neighbours(run));
    return pk_deliver(context, kept, run->kept, (size_t)run->points.count);
}

pk_status pk_filter_points(pk_context *context, const pk_points *points, const pk_filter_options *options,
                           uint8_t *kept, double *centroids) {
    filtering run = {.context = context,
                     .ops = PK_ON_DEVICE(context, &pk_filters_cpu, &pk_filters_gpu),
                     .options = PK_FILTER_OPTIONS_INIT};
    PK_TRY(pk_check_points(context, points, &run.points));
    PK_TRY(pk_enter(context));
    return pk_leave(context, filter(&run, options, kept, centroids));
}
