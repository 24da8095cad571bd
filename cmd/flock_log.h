/* boids-sim's log: a CSV row for each step, in the file as soon as the step is done. */
#pragma once

#include "tool.h"

typedef struct {
    pk_writer *output;
    double ms_smoothed;
    bool closed;
} flock_log;

void begin_log(flock_log *log, pk_context *device, pk_flock *flock);
void log_step(flock_log *log, pk_context *device, pk_flock *flock, int64_t step, double ms);
