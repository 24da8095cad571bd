/* What the library's jobs need of a metric, and what each device does for one. */
#pragma once

#include "space/directions.h"

PK_BEGIN_C

/* Refuses a metric that makes no sense by itself, for points of these dimensions, or in this periodic box. */
pk_status pk_check_metric(pk_context *context, const pk_metric *metric, int dims, const double *period);
/* Puts on the device what a search under the metric works on: the points in their working precision, or directions. */
pk_status pk_stage_for_metric(pk_context *context, const pk_metric *metric, pk_points *points);

typedef struct {
    pk_status (*find_directions)(pk_context *context, const pk_direction_pass *pass);
    pk_status (*measure_chords)(pk_context *context, const pk_metric *metric, pk_type type, void *chords,
                                int64_t count);
} pk_metric_ops;

extern const pk_metric_ops pk_metric_cpu, pk_metric_gpu;

PK_END_C
