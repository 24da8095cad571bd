/* What the user asks of boids-sim. */
#pragma once

#include "common/tool.h"

typedef struct {
    const char *start_path; /* NULL under -n */
    int64_t boid_count;     /* -n */
    int64_t steps;
    int64_t every; /* steps between frames; 0 writes the final state alone */
    const char *log_path;
    pk_flock_options options;
    double faces[2 * 3]; /* of the start's box, if the options point here */
} settings;

/* Starts the run, and refuses options that do not go together. */
run_state *parse_settings(settings *asked, int count, char **arguments);
