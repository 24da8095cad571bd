#include "flock_log.h"

static const double SMOOTHING = 0.95;

static void write_rows(flock_log *log, int64_t count, int64_t step, double ms, const pk_flock_figures *figures) {
    pk_column columns[] = {{"step", PK_INT64, &step, 0},
                           {"ms", PK_FLOAT, &(float){(float)ms}, 0},
                           {"ms_smoothed", PK_FLOAT, &(float){(float)log->ms_smoothed}, 0},
                           {"polarisation", PK_FLOAT, &(float){(float)figures->polarisation}, 0},
                           {"mean_speed", PK_FLOAT, &(float){(float)figures->mean_speed}, 0},
                           {"mean_neighbours", PK_DOUBLE, &figures->mean_neighbours, 0}};
    pk_records records = {sizeof records, count, columns, sizeof columns / sizeof *columns, 0, NULL};
    hold_signals();
    pk_status status = pk_write_records(log->output, &records);
    if (status == PK_OK) status = pk_writer_flush(log->output);
    release_signals();
    log->closed = !written(log->output, status);
    tell_ranks(&log->closed, sizeof log->closed);
}

static pk_flock_figures measure(pk_context *device, pk_flock *flock) {
    pk_flock_figures figures = PK_FLOCK_FIGURES_INIT;
    begin_phase("log");
    check(pk_flock_measure(flock, &figures), device, NULL);
    return figures;
}

/* Measuring once also loads the step's kernel, which would otherwise count as the first step's time. */
void begin_log(flock_log *log, pk_context *device, pk_flock *flock) {
    pk_flock_figures figures = measure(device, flock);
    write_rows(log, 0, 0, 0, &figures);
}

void log_step(flock_log *log, pk_context *device, pk_flock *flock, int64_t step, double ms) {
    log->ms_smoothed = log->ms_smoothed > 0 ? SMOOTHING * log->ms_smoothed + (1 - SMOOTHING) * ms : ms;
    pk_flock_figures figures = measure(device, flock);
    write_rows(log, 1, step, ms, &figures);
}
