/* What the user asks of boids-sim. */
#pragma once

#include "measures.h"
#include "variation.h"

typedef struct {
    const char *start_path; /* NULL under -n */
    int64_t boid_count;     /* -n */
    int64_t steps;
    int64_t every; /* steps between frames; 0 writes the final state alone */
    const char *log_path;
    measure_list measures;
    bool is_ensemble;
    int64_t runs; /* at each value */
    variation vary;
    pk_flock_options options;
    double faces[2 * 3]; /* of the start's box, if the options point here */
} settings;

/* Starts the run, and refuses options that do not go together. */
run_state *parse_settings(settings *asked, int count, char **arguments);
/* Ends the tool unless the library takes these options. All ranks call this. */
void check_options(const run_state *run, const pk_flock_options *options);
