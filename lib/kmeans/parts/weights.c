/* A dataset's weights: where they are kept, and the passes over them, part by part. */
#include "kmeans/parts/weights.h"

#include <inttypes.h>

#include "core/memory.h"
#include "core/team.h"
#include "kmeans/parts/weighing.h"

static bool is_on_gpu(const pk_context *context, const double *weights) {
    return context->device == PK_GPU && weights && context->ops->holds(context, weights);
}

static const pk_weighing_ops *ops_for(const pk_context *context, const double *weights) {
    return is_on_gpu(context, weights) ? PK_ON_DEVICE(context, &pk_weighing_cpu, &pk_weighing_gpu) : &pk_weighing_cpu;
}

/* Makes `copy` the dataset's weights. */
static pk_status move_weights(pk_context *context, pk_dataset *data, double *copy) {
    PK_TRY(context->status);
    PK_TRY(pk_transfer(context, copy, data->weights, (size_t)data->points.count * sizeof *copy));
    data->weights = copy;
    return PK_OK;
}

pk_status pk_weights_on_host(pk_context *context, pk_dataset *data) {
    if (!is_on_gpu(context, data->weights)) return PK_OK;
    return move_weights(context, data, PK_HOST_SCRATCH(context, double, data->points.count));
}

pk_status pk_place_weights(pk_context *context, pk_dataset *data) {
    if (data->split != PK_WHOLE) return pk_weights_on_host(context, data);
    if (context->device == PK_CPU || !data->weights || is_on_gpu(context, data->weights)) return PK_OK;
    return move_weights(context, data, PK_SCRATCH(context, double, data->points.count));
}

typedef struct {
    pk_context *context;
    double heaviest;
    int64_t zeros;
} surveying;

static pk_status survey_part(const pk_part *part, void *argument) {
    surveying *run = argument;
    pk_weight_survey found;
    PK_TRY(ops_for(run->context, part->weights)->survey(run->context, part->weights, part->points.count, &found));
    if (found.first_bad != INT64_MAX)
        return pk_fail(run->context, PK_BAD_INPUT, "the weight of point %" PRId64 " is not from 0 to 1e100",
                       part->first + found.first_bad);
    run->heaviest = fmax(run->heaviest, found.heaviest);
    run->zeros += found.zeros;
    return PK_OK;
}

pk_status pk_survey_weights(pk_context *context, const pk_dataset *data, double *heaviest, int64_t *zeros) {
    surveying run = {context, 0, 0};
    PK_TRY(pk_each_part(context, data, false, survey_part, &run));
    *heaviest = run.heaviest;
    *zeros = run.zeros;
    return PK_OK;
}

typedef struct {
    pk_context *context;
    double unit;
    pk_weight_sums sums;
} adding;

static pk_status add_part(const pk_part *part, void *argument) {
    adding *run = argument;
    pk_weight_sums found;
    PK_TRY(ops_for(run->context, part->weights)
               ->add_up(run->context, part->weights, part->points.count, run->unit, &found));
    for (int digit = 0; digit < 2; digit++) {
        run->sums.total[digit] += found.total[digit];
        run->sums.squares[digit] += found.squares[digit];
    }
    return PK_OK;
}

static double value_of(const int64_t *digits) {
    return ((double)digits[0] + (double)digits[1] / WEIGHT_DIGIT) / WEIGHT_DIGIT;
}

pk_status pk_add_up_weights(pk_context *context, const pk_dataset *data, double unit, double *total, double *squares) {
    adding run = {.context = context, .unit = unit};
    PK_TRY(pk_each_part(context, data, false, add_part, &run));
    PK_TRY(pk_all_sum(context, run.sums.total, 2));
    PK_TRY(pk_all_sum(context, run.sums.squares, 2));
    *total = value_of(run.sums.total);
    *squares = value_of(run.sums.squares);
    return PK_OK;
}

pk_status pk_stage_weights(pk_context *context, const double *weights, int64_t count, double unit, pk_type type,
                           const void **staged) {
    size_t size = pk_type_size(type);
    void *on_device = pk_scratch(context, (size_t)count, size);
    bool in_place = context->device == PK_CPU || is_on_gpu(context, weights);
    void *scaled = in_place ? on_device : pk_host_scratch(context, (size_t)count, size);
    PK_TRY(context->status);
    PK_TRY(ops_for(context, weights)->scale(context, weights, count, unit, type, scaled));
    *staged = on_device;
    return pk_deliver(context, on_device, scaled, (size_t)count * size);
}
