/* Starting the engine that suits a dataset's split, and running it. */
#include "kmeans/engine/engine.h"

#include "core/memory.h"
#include "core/team.h"
#include "kmeans/parts/weights.h"

extern const pk_engine_ops pk_whole_engine, pk_parted_engine_f32, pk_parted_engine_f64;

static const double RELATIVE_TOLERANCE = 1e-8; /* of the error per point, unless the options have a tolerance */

/* A power of two brings the weights below 1, exactly, so that weighted coordinates fit the same sums. */
static pk_status weigh(pk_engine *engine) {
    pk_context *context = engine->context;
    double heaviest, squares;
    int64_t zeros;
    int exponent = 0;
    PK_TRY(pk_place_weights(context, &engine->data));
    PK_TRY(pk_survey_weights(context, &engine->data, &heaviest, &zeros));
    PK_TRY(pk_all_max(context, &heaviest, 1));
    frexp(heaviest, &exponent);
    engine->weight_unit = ldexp(1, exponent);
    PK_TRY(pk_add_up_weights(context, &engine->data, engine->weight_unit, &engine->total_weight, &squares));
    engine->effective_count = squares > 0 ? engine->total_weight * engine->total_weight / squares : 0;
    return PK_OK;
}

static pk_status choose_path(pk_engine *engine) {
    pk_kmeans_problem problem = {.device = engine->context->device,
                                 .dims = engine->shape.dims,
                                 .k = engine->most,
                                 .one_round = engine->data.split == PK_IN_PARTS || pk_only_labels(engine->options),
                                 .capped = engine->context->memory != 0,
                                 .rows = PK_MIN(engine->data.points.count, engine->data.part_rows),
                                 .update = engine->options->update};
    return pk_choose_kmeans_path(engine->context, &problem, engine->options->path, &engine->path);
}

pk_status pk_start_engine(pk_context *context, const pk_dataset *data, const pk_kmeans_options *options, int32_t most,
                          int32_t *labels, pk_engine *engine) {
    pk_type type = working_type(data->points.type);
    int dims = data->points.dims;
    *engine = (pk_engine){.context = context,
                          .options = options,
                          .ops = data->split == PK_WHOLE ? &pk_whole_engine : PK_OF_PRECISION(pk_parted_engine, type),
                          .lloyd = PK_BACKEND(context, pk_lloyd, type),
                          .seeding = PK_BACKEND(context, pk_seeding, type),
                          .data = *data,
                          .shape = pk_packed_points(NULL, 0, dims, type),
                          .total_weight = (double)data->total,
                          .effective_count = (double)data->total,
                          .most = most,
                          .weight_unit = 1,
                          .low = PK_HOST_SCRATCH(context, double, 2 * dims),
                          .centre_bytes = (size_t)dims * pk_type_size(type)};
    PK_TRY(context->status);
    engine->high = engine->low + dims;
    PK_TRY(choose_path(engine));
    if (pk_has_weights(data)) PK_TRY(weigh(engine));
    return engine->ops->start(engine, labels);
}

/* ---- Fits ---- */
pk_status pk_new_fit(const pk_engine *engine, int32_t most, pk_fit *fit) {
    *fit = (pk_fit){.centres = pk_host_scratch(engine->context, (size_t)most, engine->centre_bytes),
                    .k = engine->options->k};
    return engine->context->status;
}

void pk_copy_fit(const pk_engine *engine, pk_fit *to, const pk_fit *from) {
    char *own_centres = to->centres;
    memcpy(own_centres, from->centres, (size_t)from->k * engine->centre_bytes);
    *to = *from;
    to->centres = own_centres;
}

pk_status pk_iterate(pk_engine *engine, int32_t max_iterations, pk_fit *fit) {
    pk_lloyd lloyd = {.max_iterations = max_iterations,
                      .tolerance = engine->options->tolerance,
                      .relative_tolerance = RELATIVE_TOLERANCE,
                      .measuring = max_iterations == 0,
                      .shift = INFINITY,
                      .sse = engine->error_bound};
    PK_TRY(engine->ops->iterate(engine, &lloyd, fit));
    fit->sse = lloyd.sse;
    fit->iterations = lloyd.iterations;
    fit->converged = lloyd.outcome == LLOYD_CONVERGED;
    return PK_OK;
}

pk_status pk_find_means(pk_engine *engine, bool continued, pk_fit *fit, void *means, double *masses) {
    pk_lloyd one_round = {.continued = continued, .measuring = true, .shift = INFINITY};
    PK_TRY(engine->ops->find_means(engine, &one_round, fit, means, masses));
    fit->sse = one_round.sse;
    return PK_OK;
}
