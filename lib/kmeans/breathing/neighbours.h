/* Each centre's nearest other centre. */
#pragma once

#include "core/points.h"

PK_BEGIN_C

/* Of two that are as near, the lower wins. There must be at least two centres, on the host or the device. The
 * neighbours are in host memory. */
pk_status pk_find_neighbours_f32(pk_context *context, const pk_points *centres, int32_t *neighbours);
pk_status pk_find_neighbours_f64(pk_context *context, const pk_points *centres, int32_t *neighbours);

/* One way of doing that. */
pk_status pk_compare_centres_gpu_f32(pk_context *context, const pk_points *centres, int32_t *neighbours);
pk_status pk_compare_centres_gpu_f64(pk_context *context, const pk_points *centres, int32_t *neighbours);

PK_END_C
