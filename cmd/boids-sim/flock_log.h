/* boids-sim's log: a CSV row for each step, in the file as soon as the step is done. */
#pragma once

#include "measures.h"

typedef struct {
    run_state *run;
    output *file;
    const measure_list *measures;
    double ms_smoothed;
    bool is_open;       /* until its reader closes it */
    bool shares_output; /* the results go to the same place */
    bool ends_run;      /* it has been closed, and the results would reach nobody either */
} flock_log;

void open_log(flock_log *log, run_state *run, const char *path, const measure_list *measures);
void begin_log(flock_log *log, pk_flock *flock);
void log_step(flock_log *log, pk_flock *flock, int64_t step, double ms);
