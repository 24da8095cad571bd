/* Opens and reads a run's inputs, and keeps their readers until the tool ends. */
#include "inputs.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "common/output/outputs.h"
#include "common/run/claims.h"
#include "common/run/ranks.h"
#include "updates.h"

const char *name_of_input(const char *path) { return strcmp(path, "-") == 0 ? "stdin" : path; }

pk_reader *open_with(run_state *run, const char *path, const pk_read_options *options) {
    if (strcmp(path, "-") == 0 && isatty(STDIN_FILENO)) print_usage_and_exit(run);
    if (run->reader_count == MOST_INPUTS) fail(EXIT_NO_RESOURCE, "a run has at most %d inputs", MOST_INPUTS);
    begin_phase(run, "read");
    const char *updater = updater_of(run, path);
    if (updater) refuse_lossy_update(run, updater, options, format_of_output(run, updater));
    check(run, pk_reader_open(run->files, path, options, &run->readers[run->reader_count]), run->files, NULL);
    return run->readers[run->reader_count++];
}

void refuse_columns_of_tree(const pk_reader *reader, const pk_read_options *options) {
    if (pk_reader_tree(reader) && (options->columns || options->exclude))
        usage_error("%s is a tree, which has no columns to choose from", pk_reader_name(reader));
}

pk_reader *open_input(run_state *run, const char *path) {
    if (run->rank > 0) return NULL;
    pk_reader *reader = open_with(run, path, &run->read_options);
    refuse_columns_of_tree(reader, &run->read_options);
    return reader;
}

pk_points told_shape(const run_state *run, const pk_reader *reader) {
    pk_points shape = {0};
    if (reader) {
        shape = pk_reader_shape(reader);
        shape.count = pk_reader_estimate(reader);
    }
    tell_ranks(run, &shape, sizeof shape);
    return shape;
}

pk_points read_points(run_state *run, pk_reader *reader, int64_t wanted) {
    pk_points points;
    begin_phase(run, "read");
    watch_reader(&run->progress, reader);
    pthread_mutex_lock(&run->reading);
    pk_status status = pk_reader_read(reader, wanted, &points);
    pthread_mutex_unlock(&run->reading);
    check(run, status, run->files, NULL);
    watch_reader(&run->progress, NULL);
    return points;
}

bool has_rows(const pk_reader *reader) { return pk_reader_table(reader).count > 0; }

int count_columns(const pk_reader *reader) {
    int count = 0;
    while (pk_reader_column(reader, count)) count++;
    return count;
}

bool has_column_named(const pk_reader *reader, const char *name) {
    for (int column = 0; *name && pk_reader_column(reader, column); column++)
        if (strcasecmp(pk_reader_column(reader, column), name) == 0) return true;
    return false;
}

void note_inputs(const run_state *run) {
    for (int i = 0; i < run->reader_count; i++) {
        const char *remark = pk_reader_note(run->readers[i]);
        if (remark && run->readers[i] != run->first_of_two_reads)
            note(run, "%s: %s", pk_reader_name(run->readers[i]), remark);
    }
}

void close_inputs(run_state *run) {
    while (run->reader_count > 0) pk_reader_close(run->readers[--run->reader_count]);
}
