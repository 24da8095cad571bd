/* A metric's passes on the CPU. */
#include "space/metric.h"

enum { ITEMS_AT_ONCE = 1024 };

PK_VECTORISED static void turn_rows(const pk_direction_pass *pass, int64_t first, int64_t end) {
    for (int64_t row = first; row < end; row++) turn_into_direction(pass, row);
}

static pk_status find_directions(pk_context *context, const pk_direction_pass *pass) {
    int64_t count = pass->points.count;
#pragma omp parallel for num_threads(pk_threads_for(context, count * pass->points.dims))
    for (int64_t first = 0; first < count; first += ITEMS_AT_ONCE)
        turn_rows(pass, first, PK_MIN(first + ITEMS_AT_ONCE, count));
    return PK_OK;
}

static pk_status measure_chords(pk_context *context, const pk_metric *metric, pk_type type, void *chords,
                                int64_t count) {
#pragma omp parallel for num_threads(pk_threads_for(context, count))
    for (int64_t i = 0; i < count; i++) measure_chord(metric, type, chords, i);
    return PK_OK;
}

const pk_metric_ops pk_metric_cpu = {find_directions, measure_chords};
