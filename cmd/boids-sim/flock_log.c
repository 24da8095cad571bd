/* Measures the flock after each step, and writes that as a row of the log. */
#include "flock_log.h"

#include <inttypes.h>

static const double SMOOTHING = 0.95;

void open_log(flock_log *log, run_state *run, const char *path, const measure_list *measures) {
    log->run = run;
    log->measures = measures;
    log->file = open_output(run, path, "csv");
    log->is_open = true;
    log->shares_output = is_same_output(path, run->output_path);
}

/* The results are worth more than the log, so the run goes on without it if they go anywhere. */
static void lose_log(flock_log *log, int64_t step) {
    log->ends_run = log->shares_output || is_same_output(log->run->output_path, "/dev/null");
    tell_ranks(log->run, &log->ends_run, sizeof log->ends_run);
    if (!log->ends_run) note(log->run, "the log was closed at step %" PRId64 ", and the run goes on without it", step);
}

static void write_rows(flock_log *log, int64_t count, int64_t step, double ms, const pk_flock_figures *figures) {
    enum { USUAL_COLUMNS = 6 };
    pk_column columns[USUAL_COLUMNS + MEASURE_KINDS] = {
        {.name = "step", .type = PK_INT64, .data = &step},
        {.name = "ms", .type = PK_FLOAT, .data = &(float){(float)ms}},
        {.name = "ms_smoothed", .type = PK_FLOAT, .data = &(float){(float)log->ms_smoothed}},
        {.name = "polarisation", .type = PK_FLOAT, .data = &(float){(float)figures->polarisation}},
        {.name = "mean_speed", .type = PK_FLOAT, .data = &(float){(float)figures->mean_speed}},
        {.name = "mean_neighbours", .type = PK_DOUBLE, .data = &figures->mean_neighbours}};
    for (int i = 0; i < log->measures->count; i++) {
        measure_kind kind = log->measures->kinds[i];
        columns[USUAL_COLUMNS + i] = (pk_column){name_of_measure(kind), PK_DOUBLE, .data = measure_in(figures, kind)};
    }
    pk_records records = {.size = sizeof records,
                          .count = count,
                          .columns = columns,
                          .column_count = USUAL_COLUMNS + log->measures->count};
    if (log->shares_output) wait_for_background(&log->run->worker); /* a row must not land inside a frame */
    begin_whole_write(log->file);
    pk_status status = pk_write_records(log->file->writer, &records);
    if (status == PK_OK) status = pk_writer_flush(log->file->writer);
    log->is_open = end_whole_write(log->file, status);
    tell_ranks(log->run, &log->is_open, sizeof log->is_open);
    if (!log->is_open) lose_log(log, step);
}

static pk_flock_figures measure(flock_log *log, pk_flock *flock) {
    pk_flock_figures figures = PK_FLOCK_FIGURES_INIT;
    figures.measures |= log->measures->bits;
    begin_phase(log->run, "log");
    check(log->run, pk_flock_measure(flock, &figures), log->run->device, NULL);
    return figures;
}

/* Measuring once also loads the step's kernel, which would otherwise count as the first step's time. */
void begin_log(flock_log *log, pk_flock *flock) {
    pk_flock_figures figures = measure(log, flock);
    write_rows(log, 0, 0, 0, &figures);
}

void log_step(flock_log *log, pk_flock *flock, int64_t step, double ms) {
    log->ms_smoothed = log->ms_smoothed > 0 ? SMOOTHING * log->ms_smoothed + (1 - SMOOTHING) * ms : ms;
    pk_flock_figures figures = measure(log, flock);
    write_rows(log, 1, step, ms, &figures);
}
