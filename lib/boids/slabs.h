/* A flock on several ranks; see slabs.c. All ranks make these calls. */
#pragma once

#include "boids/flock.h"

/* From this rank's share of the start, as staged floats. */
pk_status pk_start_slabs(pk_flock *flock, const pk_points *boids, int64_t first_step);
pk_status pk_step_slabs(pk_flock *flock, int64_t steps);
/* The state of that same share. */
pk_status pk_gather_slabs(pk_flock *flock, float *state);
void pk_end_slabs(pk_slabs *slabs);
