/* points-filter: writes the rows that pass some steps. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/precision/precision.h"
#include "rows.h"

enum { BATCH_VALUES = 1 << 22, BYTES_PER_VALUE = 64 };

/* ---- Opening ---- */

/* The columns of the conditions, as a list for the reader. For free(). */
static char *columns_of_conditions(const settings *asked) {
    size_t size = 1;
    for (int i = 0; i < asked->step_count; i++) size += strlen(asked->steps[i].argument) + 1;
    char *list = allocate(size, 1);
    char *end = list;
    for (int i = 0; i < asked->step_count; i++) {
        if (asked->steps[i].is_where) end = stpcpy(stpcpy(end, end == list ? "" : ","), asked->steps[i].where.column);
    }
    return list;
}

/* By --to, or by an extension of -o that is more than its compression. A terminal takes only text. */
static bool has_own_format(const run_state *run) {
    const char *path = run->output_path;
    const char *slash = strrchr(path, '/');
    if (strcmp(path, "-") == 0) return run->output_format || isatty(STDOUT_FILENO);
    const char *extensions = strchr(slash ? slash : path, '.');
    return run->output_format || (extensions && choice_place(".gz|.zst|.xz|.bz2|.lz4", extensions) < 0);
}

/* A table's separator counts, whatever its file is called. Plain text is written without a header, so one that has a
 * header gets tabs for its blanks. */
static const char *format_like(const pk_reader *input) {
    const char *format = pk_reader_format(input);
    if (choice_place("npy|" POINT_FORMATS, format) >= 0) return format;
    if (choice_place("txt|csv|tsv", format) < 0) return "txt";
    char separator = pk_reader_separator(input);
    if (separator && separator != ' ' && separator != '\t') return "csv";
    return pk_reader_has_names(input) ? "tsv" : "txt";
}

static pk_reader *open_files(run_state *run, const char *condition_columns, output **file) {
    const char *path = operand_or_stdin(&run->line, 0);
    run->read_options.keep = "all";
    run->read_options.keep_coordinates = true;
    run->read_options.keep_also = *condition_columns ? condition_columns : NULL;
    claim_input(run, path, NULL);
    *file = has_own_format(run) ? open_main_output(run) : NULL;
    run->read_options.keep_origin = !*file || has_format(*file, LAS_FORMATS);
    pk_reader *input = open_input(run, path);
    if (pk_reader_tree(input))
        usage_error("%s is a tree; filter the points that it was built from, or those that points-convert gives",
                    pk_reader_name(input));
    if (*file) return input;
    run->output_format = format_like(input);
    *file = open_main_output(run);
    return input;
}

/* ---- Filtering ---- */

static bool filter_batch(run_state *run, settings *asked, pk_reader *input, pk_points points, output *file) {
    row_batch batch = {.run = run, .input = input, .table = pk_reader_table(input), .points = points};
    run_steps(asked, &batch);
    bool is_open = write_chosen_rows(asked, &batch, file);
    free(batch.kept);
    free(batch.moved);
    return is_open;
}

/* Conditions look at one row at a time, so the rows stream through. Returns their number. */
static int64_t filter_in_batches(run_state *run, settings *asked, pk_reader *input, output *file) {
    int64_t per_batch = (int64_t)batch_values(run, BATCH_VALUES, BYTES_PER_VALUE) / (count_columns(input) + 1) + 1;
    int64_t rows = 0;
    bool is_open = true;
    do {
        pk_points points = read_points(run, input, per_batch);
        rows += pk_reader_table(input).count;
        is_open = filter_batch(run, asked, input, points, file);
        show_progress(&run->progress, pk_reader_progress(input));
    } while (is_open && has_rows(input));
    return rows;
}

static void require_room(const run_state *run, const pk_reader *input, int64_t points) {
    enum { BYTES_PER_COLUMN = 24, BYTES_PER_COORDINATE = 48, OTHER_BYTES = 96 };
    double each =
        BYTES_PER_COLUMN * count_columns(input) + BYTES_PER_COORDINATE * pk_reader_shape(input).dims + OTHER_BYTES;
    require_memory(run, (double)points * each, "only --where works in parts, and these steps");
}

/* The centroid of a LAS point goes back into its record, which has just x, y and z. */
static void check_centroids(const settings *asked, const pk_reader *input) {
    int dims = pk_reader_shape(input).dims;
    bool has_own_axes = dims <= 3;
    for (int axis = 0; axis < dims; axis++) has_own_axes &= pk_reader_coordinate(input, axis) == axis;
    if (asked->centroids && !has_own_axes && pk_reader_table(input).origin.header)
        usage_error("LAS to LAS takes --centroids only of x, y and perhaps z; for other coordinates, write csv");
}

static int64_t filter_whole(run_state *run, settings *asked, pk_reader *input, output *file) {
    expect_work(run, core_seconds(asked, pk_reader_estimate(input)));
    int dims = pk_reader_shape(input).dims;
    check_axes_for_metric(&asked->distance, input, dims);
    if (takes_period(&asked->distance, &asked->period)) settle_box(&asked->period, input);
    require_room(run, input, pk_reader_shape(input).count);
    pk_points points = read_points(run, input, -1);
    check_centroids(asked, input);
    surveyed_input surveyed = {.run = run, .name = pk_reader_name(input), .reader = input, .points = &points};
    settle_precision(&surveyed);
    check_axes_for_metric(&asked->distance, input, dims); /* LAS on a pipe may have only now said what it is */
    check_directions(&surveyed, asked->distance.metric.kind, dims);
    require_room(run, input, points.count);
    choose_device(run, core_seconds(asked, points.count));
    filter_batch(run, asked, input, points, file);
    free(surveyed.widened.data);
    return pk_reader_table(input).count;
}

static void report_steps(run_state *run, const settings *asked, int64_t rows) {
    int64_t dropped[MOST_STEPS];
    const char *verb = asked->invert ? "would drop" : "dropped";
    for (int i = 0; i < asked->step_count; i++) {
        const filter_step *step = &asked->steps[i];
        note(run, "--%s %s %s %" PRId64 " of %" PRId64 " row%s", step->option, step->argument, verb, step->dropped,
             rows, rows == 1 ? "" : "s");
        dropped[i] = step->dropped;
        rows -= step->dropped;
    }
    report_list(&run->report, "dropped", dropped, asked->step_count);
    report_integer(&run->report, "kept", rows);
}

int main(int count, char **arguments) {
    static settings asked;
    run_state *run = parse_settings(&asked, count, arguments);
    char *condition_columns = columns_of_conditions(&asked);
    output *file = NULL;
    pk_reader *input = open_files(run, condition_columns, &file);
    int64_t rows = (asked.needs_all_points ? filter_whole : filter_in_batches)(run, &asked, input, file);
    report_problem(run, rows, pk_reader_shape(input).dims);
    report_steps(run, &asked, rows);
    int status = finish_run(run);
    for (int i = 0; i < asked.step_count; i++) free_condition(&asked.steps[i].where);
    free(condition_columns);
    return status;
}
