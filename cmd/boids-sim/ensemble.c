/* Describes each run to the library, and writes the table of their figures. */
#include "ensemble.h"

#include <stdlib.h>
#include <string.h>

#include "start.h"

/* With --measure, the library gives a GPU only those flocks that keep it busy by themselves. */
enum { MOST_MEASURED_ON_CPU = 20000 };
enum { MOST_RUNS = 1 << 24, MOST_COLUMNS = 2 + 2 * (1 + MEASURE_KINDS) };

typedef struct {
    run_state *run;
    const settings *asked;
    pk_points start; /* of every run, or only the count under -n */
    pk_ensemble ensemble;
    pk_flock_figures *means, *deviations;
} ensemble_job;

/* The runs of one value are adjacent. */
static void describe_run(void *argument, int64_t number, pk_flock_options *options, pk_points *start) {
    const ensemble_job *job = argument;
    const settings *asked = job->asked;
    *options = asked->options;
    options->seed += (uint64_t)(number % asked->runs);
    *start = job->start;
    if (!asked->vary.option) return;
    double value = asked->vary.values.values[number / asked->runs];
    double *varied = varied_number(&asked->vary, options);
    if (varied)
        *varied = value;
    else
        start->count = (int64_t)value;
}

static void show_runs(void *argument, double share) {
    show_progress(&((ensemble_job *)argument)->run->progress, share);
}

/* Refuses a bad value before any run is made. Gives the time that one core would take, if a GPU could save any. */
static double check_values(ensemble_job *job) {
    run_state *run = job->run;
    double seconds = 0;
    for (int64_t first = 0; first < job->ensemble.run_count; first += job->asked->runs) {
        settings one = *job->asked;
        pk_points start;
        describe_run(job, first, &one.options, &start);
        check_options(run, &one.options);
        require_room_for_boids(run, start.count, 1);
        bool suits_gpu = job->ensemble.measures == 0 || start.count > MOST_MEASURED_ON_CPU;
        if (suits_gpu) seconds += core_seconds(&one, start.count) * (double)one.runs;
    }
    return seconds;
}

static pk_status make_runs(pk_context *device, void *argument) {
    ensemble_job *job = argument;
    return pk_run_ensemble(device, &job->ensemble, job->means, job->deviations);
}

/* ---- The table ---- */

/* CSV, unless --to or an extension says otherwise. */
static output *open_table(run_state *run) {
    const char *name = strrchr(run->output_path, '/');
    if (!run->output_format && !strchr(name ? name : run->output_path, '.')) run->output_format = "csv";
    output *file = open_main_output(run);
    if (!has_format(file, "txt|csv|tsv|npy"))
        usage_error("an ensemble's figures are a table; write csv, tsv, txt or npy");
    return file;
}

/* Adds two columns. The name of the second is for free(). */
static void add_figure(const char *name, const double *mean, const double *deviation, pk_column *columns) {
    char *deviation_name = NULL;
    if (asprintf(&deviation_name, "%s_sd", name) < 0) fail(EXIT_NO_RESOURCE, "not enough memory");
    columns[0] = (pk_column){.name = name, .type = PK_DOUBLE, .data = mean, .stride = sizeof(pk_flock_figures)};
    columns[1] = (pk_column){.name = deviation_name, .type = PK_DOUBLE, .data = deviation, .stride = columns[0].stride};
}

static void write_table(const ensemble_job *job, output *file) {
    const settings *asked = job->asked;
    int64_t rows = job->ensemble.run_count;
    double *values = allocate((size_t)rows, sizeof *values);
    int64_t *counts = allocate((size_t)rows, sizeof *counts);
    uint64_t *seeds = allocate((size_t)rows, sizeof *seeds);
    for (int64_t row = 0; row < rows; row++) {
        values[row] = asked->vary.option ? asked->vary.values.values[row / asked->runs] : 0;
        counts[row] = (int64_t)fmin(values[row], PK_MAX_POINTS);
        seeds[row] = asked->options.seed + (uint64_t)(row % asked->runs);
    }
    pk_column columns[MOST_COLUMNS];
    int count = 0;
    if (asked->vary.option && strcmp(name_of_varied(&asked->vary), "n") == 0)
        columns[count++] = (pk_column){"n", PK_INT64, counts, .stride = sizeof *counts};
    else if (asked->vary.option)
        columns[count++] = (pk_column){name_of_varied(&asked->vary), PK_DOUBLE, values, .stride = sizeof *values};
    columns[count++] = (pk_column){"seed", PK_UINT64, seeds, .stride = sizeof *seeds};
    int first_figure = count;
    add_figure("polarisation", &job->means->polarisation, &job->deviations->polarisation, columns + count);
    count += 2;
    for (int i = 0; i < asked->measures.count; i++, count += 2) {
        measure_kind kind = asked->measures.kinds[i];
        add_figure(name_of_measure(kind), measure_in(job->means, kind), measure_in(job->deviations, kind),
                   columns + count);
    }
    begin_phase(job->run, "write");
    write_columns(file, columns, count, rows);
    for (int i = first_figure + 1; i < count; i += 2) free((void *)columns[i].name);
    free(values);
    free(counts);
    free(seeds);
}

int run_ensemble(run_state *run, settings *asked) {
    int64_t count = asked->runs * greatest(asked->vary.values.count, 1);
    if (count > MOST_RUNS) usage_error("an ensemble has at most %d runs", MOST_RUNS);
    claim_input(run, asked->start_path, NULL);
    output *file = open_table(run);
    ensemble_job job = {run, asked, .start.count = asked->boid_count};
    job.ensemble =
        (pk_ensemble){sizeof job.ensemble, count, asked->steps, asked->measures.bits, describe_run, show_runs, &job};
    if (asked->start_path) job.start = read_whole_start(run, asked);
    choose_device(run, check_values(&job));
    if (asked->options.block) note_if_on_cpu(run, "--block");

    job.means = allocate((size_t)count, sizeof *job.means);
    job.deviations = allocate((size_t)count, sizeof *job.deviations);
    begin_phase(run, "simulate");
    compute(run, make_runs, &job, asked->start_path ? name_of_input(asked->start_path) : NULL);
    write_table(&job, file);

    report_problem(run, job.start.count, asked->options.dims);
    report_integer(&run->report, "steps", asked->steps);
    report_integer(&run->report, "runs", count);
    free((void *)job.start.data);
    free(job.means);
    free(job.deviations);
    free(asked->vary.values.values);
    return finish_run(run);
}
