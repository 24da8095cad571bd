/* A metric's passes on a GPU. */
#include "core/launch.cuh"
#include "space/metric.h"

/* A thread takes a point. Threads meet only to say which row is the first without a direction. */
static __global__ void turn_points(pk_direction_pass pass) {
    if (thread_index() < pass.points.count) turn_into_direction(&pass, thread_index());
}

static pk_status find_directions(pk_context *context, const pk_direction_pass *pass) {
    return launch(context, turn_points, thread_per_item(pass->points.count), *pass);
}

/* A thread takes a chord. */
static __global__ void measure_each(pk_metric metric, pk_type type, void *chords, int64_t count) {
    if (thread_index() < count) measure_chord(&metric, type, chords, thread_index());
}

static pk_status measure_chords(pk_context *context, const pk_metric *metric, pk_type type, void *chords,
                                int64_t count) {
    return launch(context, measure_each, thread_per_item(count), *metric, type, chords, count);
}

const pk_metric_ops pk_metric_gpu = {find_directions, measure_chords};
