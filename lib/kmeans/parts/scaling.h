/* What is done to points before they are clustered: scaling their columns, and their lengths. */
#pragma once

#include "core/points.h"

/* Points in the working type that the host can read: these, or a copy in host scratch. */
pk_status pk_points_on_host(pk_context *context, const pk_points *points, pk_points *host);

/* Divides by the scales, if any, and then, under `cosine`, by the length; into packed `out`, or host scratch if that is
 * NULL. A message names a point as `what`, counted from `first`. */
pk_status pk_transform(pk_context *context, const double *scales, bool cosine, const char *what, int64_t first,
                       pk_points *points, void *out);

/* The same for a whole dataset, wherever it lies, into the device's scratch. */
pk_status pk_transform_on_device(pk_context *context, const double *scales, bool cosine, pk_points *points);
