/* The one place that decides whether a clustering runs whole, on ranks or in parts. */
#pragma once

#include "kmeans/parts/dataset.h"

/* Sets the dataset's `split` and `part_rows` for up to `centres`, and fetches a feed whose points all fit.
 * `short_of_memory` says that the device is already known to be tight. */
pk_status pk_plan_split(pk_context *context, int32_t centres, bool short_of_memory, pk_dataset *data);

/* Whether so many points like these could be clustered in the memory that is left, without parts. */
bool pk_fits_whole(pk_context *context, int32_t centres, const pk_dataset *data, int64_t count);
