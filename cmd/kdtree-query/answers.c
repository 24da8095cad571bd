/* Cuts batches of answers into slices, gives skipped queries their lines, and writes each slice's columns. */
#include "answers.h"

#include <math.h>
#include <stdlib.h>

#include "columns.h"
#include "common/output/names.h"

/* ---- Lines that go by neighbour ---- */

/* Within a radius, a query's figures stand with each of its neighbours. */
static pk_table *repeat_figure(const printer *print, const answers *batch, const pk_column *figure) {
    int64_t *lines = allocate((size_t)answer_count(batch), sizeof *lines);
    for (int64_t line = 0; line < batch->queries; line++)
        for (int64_t i = start_of(batch, line); i < start_of(batch, line + 1); i++) lines[i] = line;
    pk_table one = {.count = batch->queries, .columns = figure, .column_count = 1};
    pk_table *repeated = pick_rows(print->file, &one, lines, answer_count(batch));
    free(lines);
    return repeated;
}

static bool write_groups(printer *print, const answers *batch, const pk_column *columns, int count) {
    pk_records records = {.size = sizeof records,
                          .count = batch->queries,
                          .columns = columns,
                          .column_count = count,
                          .repeat = batch->starts ? 0 : print->k,
                          .starts = batch->starts};
    int64_t *short_lines = NULL; /* which the writer fills out */
    if (!batch->starts && batch->k < print->k) {
        short_lines = allocate((size_t)batch->queries + 1, sizeof *short_lines);
        records.starts = short_lines;
        for (int64_t query = 0; query <= batch->queries; query++) short_lines[query] = start_of(batch, query);
    }
    pk_status status = pk_write_records(print->file->writer, &records);
    free(short_lines);
    return written(print->file, status);
}

static bool write_by_neighbour(printer *print, const answers *batch, const field_columns *made) {
    pk_column *columns = allocate((size_t)made->count, sizeof *columns);
    pk_table *repeated[MOST_FIGURES];
    int figures = 0;
    for (int i = 0; i < made->count; i++) {
        columns[i] = made->columns[i].column;
        if (!made->columns[i].per_neighbour) {
            repeated[figures] = repeat_figure(print, batch, &columns[i]);
            columns[i] = repeated[figures++]->columns[0];
        }
        columns[i].name = unused_name(columns[i].name, columns, print->asked->fields.count > 1 ? i : 0);
    }
    bool is_open = write_groups(print, batch, columns, made->count);
    for (int i = 0; i < figures; i++) pk_table_destroy(repeated[i]);
    for (int i = 0; i < made->count; i++) free((void *)columns[i].name);
    free(columns);
    return is_open;
}

/* The batch has a query for each line, skipped ones too. */
static bool write_lines(printer *print, const answers *batch) {
    field_columns made = make_columns(print, batch);
    row_results results = {.rows = batch->lines.count,
                           .columns = made.columns,
                           .column_count = made.count,
                           .stored = batch->starts ? 1 : batch->k,
                           .places = batch->starts ? 1 : print->k,
                           .starts = batch->starts};
    bool is_open =
        goes_by_neighbour(print) ? write_by_neighbour(print, batch, &made) : append_results(&print->appended, &results);
    free_columns(&made);
    return is_open;
}

/* ---- Slices ---- */

/* A skipped query gets k missing neighbours, or one on a ragged line. Its figures are filled in with their columns. */
static answers with_skipped_queries(const answers *batch) {
    const int64_t *invalid_rows = batch->lines.invalid_rows;
    int64_t invalid = batch->lines.invalid_count;
    int64_t each = batch->starts ? 1 : batch->k;
    int64_t *places = allocate((size_t)(invalid * each), sizeof *places);
    for (int64_t i = 0; i < invalid * each; i++) places[i] = start_of(batch, invalid_rows[i / each] - i / each) + i;
    pk_table among_answers = {
        .count = answer_count(batch) + invalid * each, .invalid_rows = places, .invalid_count = invalid * each};
    const void *far = batch->type == PK_FLOAT ? (const void *)&(float){INFINITY} : &(double){INFINITY};
    answers spread = *batch;
    spread.queries += invalid;
    spread.rows = spread_over_rows(batch->rows, sizeof *batch->rows, &among_answers, &(int64_t){-1});
    spread.distances = spread_over_rows(batch->distances, pk_type_size(batch->type), &among_answers, far);
    if (batch->starts) spread.starts = allocate((size_t)spread.queries + 1, sizeof *spread.starts);
    for (int64_t line = 0, passed = 0; batch->starts && line <= spread.queries; line++) {
        spread.starts[line] = batch->starts[line - passed] + passed;
        passed += passed < invalid && invalid_rows[passed] == line;
    }
    free(places);
    return spread;
}

static bool print_slice(printer *print, const answers *slice) {
    if (slice->lines.invalid_count == 0 || !has_lists(slice)) return write_lines(print, slice);
    answers spread = with_skipped_queries(slice);
    bool is_open = write_lines(print, &spread);
    free(spread.starts);
    free(spread.rows);
    free(spread.distances);
    return is_open;
}

/* An empty line takes memory too, so a query counts as one more answer, and so does each of its figures. */
static int64_t end_of_slice(const printer *print, const answers *batch, int64_t first) {
    int64_t each = 1 + print->asked->fields.figure_count;
    if (!print->slice_answers || answer_count(batch) + each * batch->queries <= print->slice_answers)
        return batch->queries;
    int64_t begin = start_of(batch, first);
    int64_t end = first;
    while (end < batch->queries && start_of(batch, end) - begin + each * (end - first) < print->slice_answers) end++;
    return end;
}

static void slice_lists(printer *print, const answers *batch, int64_t first, answers *slice) {
    int64_t begin = start_of(batch, first);
    int64_t count = start_of(batch, first + slice->queries) - begin;
    slice->distances = (char *)batch->distances + (size_t)begin * pk_type_size(batch->type);
    if (batch->starts) slice->starts = reuse(&print->slice_starts, (size_t)slice->queries + 1, sizeof *slice->starts);
    for (int64_t i = 0; batch->starts && i <= slice->queries; i++) slice->starts[i] = batch->starts[first + i] - begin;
    if (!batch->narrow_rows) {
        slice->rows = batch->rows + begin;
        return;
    }
    slice->rows = reuse(&print->slice_rows, (size_t)count, sizeof *slice->rows);
#pragma omp parallel for num_threads(pk_thread_count(print->file->run->host)) if (count > 100000)
    for (int64_t i = 0; i < count; i++) slice->rows[i] = batch->narrow_rows[begin + i];
}

/* The queries that are next, as a batch of their own with wide rows. Printing takes several times the memory of the
 * answers themselves, so slices let a batch be that much larger. */
static answers next_slice(printer *print, const answers *batch, row_cursor *done) {
    int64_t first = done->points;
    answers slice = {.queries = end_of_slice(print, batch, first) - first,
                     .type = batch->type,
                     .k = batch->k,
                     .figures = batch->figures + first,
                     .figure_stride = batch->figure_stride};
    slice.lines = next_rows(done, slice.queries, &print->slice_invalid);
    if (has_lists(batch)) slice_lists(print, batch, first, &slice);
    return slice;
}

/* A batch without queries is printed too: it may have skipped ones, and it gives a header its columns. */
bool print_answers(printer *print, const answers *batch) {
    if (print->asked->summary) {
        add_to_summary(&print->summary, batch->distances, batch->type, answer_count(batch));
        return true;
    }
    row_cursor done = {batch->lines, 0, 0};
    do {
        answers slice = next_slice(print, batch, &done);
        if (!print_slice(print, &slice)) return false;
    } while (done.points < batch->queries);
    return true;
}

void close_printer(printer *print) {
    free((void *)print->axes.names);
    free(print->payload.places);
    for (int i = 0; i < MOST_FIELDS; i++) free_values(&print->values[i]);
    close_appender(&print->appended);
    free(print->slice_rows.data);
    free(print->slice_starts.data);
    free(print->slice_invalid.data);
}
