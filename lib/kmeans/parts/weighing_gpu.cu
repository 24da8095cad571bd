/* The passes over weights on a GPU. The grid just fills the card and a thread strides through the rows, so that few
 * warps meet at the results. */
#include "core/warp.cuh"
#include "kmeans/parts/weighing.h"

enum { BLOCKS_PER_MULTIPROCESSOR = 4 };

/* Runs a kernel whose last argument is a result that starts as zeros, and brings that to the host. */
template <class Result, class Kernel, class... Arguments>
static pk_status reduce_weights(pk_context *context, Kernel kernel, int64_t count, Result *result,
                                Arguments... arguments) {
    Result *on_device = PK_SCRATCH(context, Result, 1);
    PK_TRY(context->status);
    PK_TRY(pk_fill(context, on_device, 0, sizeof *on_device));
    launch_shape shape = filling_card(context, thread_per_item(count), BLOCKS_PER_MULTIPROCESSOR);
    PK_TRY(launch(context, kernel, shape, count, arguments..., on_device));
    return pk_transfer(context, result, on_device, sizeof *result);
}

/* Each member grows from zero. */
struct weight_extremes {
    uint64_t heaviest;     /* its bits, which order as it does */
    uint64_t rows_to_last; /* from the first bad one to the end */
    int64_t zeros;
};

/* Each warp pools its threads' findings, and its first lane offers them. */
static __global__ void find_extremes(int64_t count, const double *weights, weight_extremes *extremes) {
    double heaviest = 0;
    int64_t zeros = 0;
    int64_t first_bad = count;
#pragma unroll 8
    for (int64_t row = thread_index(); row < count; row += (int64_t)gridDim.x * BLOCK) {
        if (!is_valid_weight(weights[row])) first_bad = min(first_bad, row);
        if (weights[row] > heaviest) heaviest = weights[row];
        zeros += weights[row] == 0;
    }
    heaviest = warp_max(heaviest);
    zeros = warp_sum(zeros);
    first_bad = warp_min(first_bad);
    if (lane_index() > 0) return;
    raise_to(&extremes->heaviest, (uint64_t)__double_as_longlong(heaviest));
    raise_to(&extremes->rows_to_last, (uint64_t)(count - first_bad));
    if (zeros) atomic_add(&extremes->zeros, zeros);
}

static pk_status survey_weights(pk_context *context, const double *weights, int64_t count, pk_weight_survey *survey) {
    weight_extremes found;
    PK_TRY(reduce_weights(context, find_extremes, count, &found, weights));
    memcpy(&survey->heaviest, &found.heaviest, sizeof found.heaviest);
    survey->zeros = found.zeros;
    survey->first_bad = found.rows_to_last ? count - (int64_t)found.rows_to_last : INT64_MAX;
    return PK_OK;
}

/* Each warp adds up its threads' digits, and its first lane hands them in. */
static __global__ void add_weights(int64_t count, const double *weights, double unit, pk_weight_sums *sums) {
    pk_weight_sums own = {};
#pragma unroll 8
    for (int64_t row = thread_index(); row < count; row += (int64_t)gridDim.x * BLOCK)
        add_weight_to(&own, weights[row] / unit);
    for (int digit = 0; digit < 2; digit++) {
        int64_t total = warp_sum(own.total[digit]);
        int64_t squares = warp_sum(own.squares[digit]);
        if (lane_index() == 0) atomic_add(&sums->total[digit], total);
        if (lane_index() == 0) atomic_add(&sums->squares[digit], squares);
    }
}

static pk_status add_up(pk_context *context, const double *weights, int64_t count, double unit, pk_weight_sums *sums) {
    return reduce_weights(context, add_weights, count, sums, weights, unit);
}

/* A thread for each row. */
static __global__ void scale_weights(const double *weights, int64_t count, double unit, pk_type type, void *scaled) {
    if (thread_index() < count) store_number(scaled, type, thread_index(), weights[thread_index()] / unit);
}

static pk_status scale(pk_context *context, const double *weights, int64_t count, double unit, pk_type type,
                       void *scaled) {
    return launch(context, scale_weights, thread_per_item(count), weights, count, unit, type, scaled);
}

const pk_weighing_ops pk_weighing_gpu = {survey_weights, add_up, scale};
