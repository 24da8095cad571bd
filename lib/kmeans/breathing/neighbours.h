/* Each centre's nearest other centre. */
#pragma once

#include "core/points.h"

/* Of two that are as near, the lower wins. There must be at least two centres. Both arrays are in host memory. */
pk_status pk_find_neighbours_f32(pk_context *context, const pk_points *centres, int32_t *neighbours);
pk_status pk_find_neighbours_f64(pk_context *context, const pk_points *centres, int32_t *neighbours);
