/* The flock's box, where its start records one. */
#pragma once

#include "settings.h"

/* A periodic box in the start is the default of --extent and --boundary. All ranks call this, and only rank 0 has a
 * reader. */
void adopt_box(const run_state *run, const pk_reader *start, settings *asked);
/* Moves each boid by whole periods until it lies between the faces. `values` are packed rows of that shape. */
void bring_into_box(const double *faces, int dims, float *values, const pk_points *shape);
