/* The passes over weights in host memory. */
#include "kmeans/parts/weighing.h"

static pk_status survey_weights(pk_context *context, const double *weights, int64_t count, pk_weight_survey *survey) {
    double heaviest = 0;
    int64_t zeros = 0;
    int64_t first_bad = INT64_MAX;
#pragma omp parallel for num_threads(pk_threads_for(context, count)) reduction(max : heaviest) reduction(+ : zeros) reduction(min : first_bad)
    for (int64_t row = 0; row < count; row++) {
        if (!is_valid_weight(weights[row])) first_bad = PK_MIN(first_bad, row);
        if (weights[row] > heaviest) heaviest = weights[row];
        zeros += weights[row] == 0;
    }
    *survey = (pk_weight_survey){heaviest, zeros, first_bad};
    return PK_OK;
}

static pk_status add_up(pk_context *context, const double *weights, int64_t count, double unit, pk_weight_sums *sums) {
    *sums = (pk_weight_sums){{0}, {0}};
#pragma omp parallel num_threads(pk_threads_for(context, count))
    {
        pk_weight_sums own = {{0}, {0}};
#pragma omp for nowait
        for (int64_t row = 0; row < count; row++) add_weight_to(&own, weights[row] / unit);
#pragma omp critical
        for (int digit = 0; digit < 2; digit++) {
            sums->total[digit] += own.total[digit];
            sums->squares[digit] += own.squares[digit];
        }
    }
    return PK_OK;
}

static pk_status scale(pk_context *context, const double *weights, int64_t count, double unit, pk_type type,
                       void *scaled) {
#pragma omp parallel for num_threads(pk_threads_for(context, count))
    for (int64_t row = 0; row < count; row++) store_number(scaled, type, (size_t)row, weights[row] / unit);
    return PK_OK;
}

const pk_weighing_ops pk_weighing_cpu = {survey_weights, add_up, scale};
