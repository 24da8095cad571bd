/* Turning batches of neighbours into records for the writer. */
#include "answers.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/output/rows.h"

enum { MISSING = -1, SKIPPED = -2 }; /* in the place of a row; only a count tells the second from the first */

static int64_t start_of(const answers *batch, int64_t query) {
    return batch->starts ? batch->starts[query] : query * batch->k;
}
static size_t answer_count(const answers *batch) { return (size_t)start_of(batch, batch->queries); }

static double distance_at(const answers *batch, int64_t i) { return number_at(batch->distances, batch->type, i); }

static int thread_count(const printer *print) { return pk_thread_count(print->file->run->host); }

/* A group of these columns for each neighbour. */
static bool print_groups(printer *print, const answers *batch, const pk_column *columns, int count) {
    if (print->appends) {
        row_results results = {.rows = batch->queries,
                               .fields = columns,
                               .field_count = count,
                               .stored = batch->starts ? 1 : batch->k,
                               .places = batch->starts ? 1 : print->k,
                               .starts = batch->starts};
        return append_results(&print->appended, &results);
    }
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

static bool print_column(printer *print, const char *name, pk_type type, const void *values, int64_t count) {
    pk_column column = {.name = name, .type = type, .data = values, .stride = pk_type_size(type)};
    if (!print->appends) return write_columns(print->file, &column, 1, count);
    row_results results = {.rows = count, .fields = &column, .field_count = 1, .stored = 1, .places = 1};
    return append_results(&print->appended, &results);
}

/* The coordinates of each neighbour, in the type that they were stored in; NaN for a missing one. For free(). */
static char *gather_points(const printer *print, const answers *batch) {
    const pk_points *points = &print->points;
    size_t point_bytes = (size_t)points->dims * pk_type_size(print->stored_type);
    char *values = allocate(answer_count(batch) + 1, point_bytes);
    for (size_t i = 0; i < answer_count(batch); i++) {
        char *copy = values + i * point_bytes;
        const void *point = batch->rows[i] < 0 ? NULL : point_at(points, batch->rows[i]);
        for (int axis = 0; axis < points->dims; axis++)
            store_number(copy, print->stored_type, (size_t)axis, point ? number_at(point, points->type, axis) : NAN);
    }
    return values;
}

/* The writer adds the neighbour's number, which must not run into a digit of the name. For free(). */
static char *name_coordinate(const printer *print, int axis) {
    char made_up[PK_NUMBER_LENGTH];
    pk_name_axis(axis, print->points.dims, made_up);
    const char *name = print->axes.names && *print->axes.names[axis] ? print->axes.names[axis] : made_up;
    size_t length = strlen(name);
    char *copy = memcpy(allocate(length + sizeof "_", 1), name, length);
    if (print->k > 1 && !print->appends && isdigit((unsigned char)name[length - 1])) copy[length] = '_';
    return copy;
}

static bool print_points(printer *print, const answers *batch) {
    int dims = print->points.dims;
    if (dims == 0) fail(EXIT_BAD_INPUT, "there are no points to print");
    size_t size = pk_type_size(print->stored_type);
    char *values = gather_points(print, batch);
    pk_column *columns = allocate((size_t)dims, sizeof *columns);
    for (int axis = 0; axis < dims; axis++) {
        columns[axis] = (pk_column){.name = name_coordinate(print, axis),
                                    .type = print->stored_type,
                                    .data = values + (size_t)axis * size,
                                    .stride = (size_t)dims * size};
    }
    bool open = print_groups(print, batch, columns, dims);
    free(values);
    for (int axis = 0; axis < dims; axis++) free((void *)columns[axis].name);
    free(columns);
    return open;
}

static bool print_payload(printer *print, const answers *batch) {
    pk_table *payload = NULL;
    /* This runs beside the search, so it cannot share that context. */
    pk_context *context = print->file->context;
    pk_status status =
        pk_table_pick(context, &print->table, batch->rows, (int64_t)answer_count(batch), print->may_miss, &payload);
    check(print->file->run, status, context, NULL);
    bool open = print_groups(print, batch, payload->columns, payload->column_count);
    pk_table_destroy(payload);
    return open;
}

/* A query's count, farthest, mean or mean square. With no neighbour, a distance is infinite. */
static double figure_of(print_field field, const answers *batch, int64_t query) {
    int64_t first = start_of(batch, query);
    int64_t end = start_of(batch, query + 1);
    if (field == KTH) return end > first ? distance_at(batch, end - 1) : INFINITY;
    int64_t found = 0;
    double sum = 0;
    for (int64_t i = first; i < end && batch->rows[i] >= 0; i++, found++)
        sum += distance_at(batch, i) * (field == MEAN_SQUARE ? distance_at(batch, i) : 1);
    if (field == COUNT) return first < end && batch->rows[first] == SKIPPED ? -1 : (double)found;
    return found ? sum / (double)found : INFINITY;
}

static bool print_figures(printer *print, const answers *batch) {
    static const char *const names[] = {
        [COUNT] = "count", [KTH] = "kth", [MEAN] = "mean", [MEAN_SQUARE] = "mean_square"};
    pk_type type = print->field == COUNT ? PK_INT64 : batch->type;
    void *figures = allocate((size_t)batch->queries, pk_type_size(type));
#pragma omp parallel for num_threads(thread_count(print)) if (batch->queries > 10000)
    for (int64_t query = 0; query < batch->queries; query++) {
        double figure = print->gets_figures ? distance_at(batch, query) : figure_of(print->field, batch, query);
        if (type == PK_INT64)
            ((int64_t *)figures)[query] = (int64_t)figure;
        else
            store_number(figures, type, (size_t)query, figure);
    }
    bool open = print_column(print, names[print->field], type, figures, batch->queries);
    free(figures);
    return open;
}

/* In query order, so that the sums do not depend on batches or threads. */
static void add_to_summary(printer *print, const answers *batch) {
    for (int64_t i = 0; i < (int64_t)answer_count(batch); i++) {
        if (batch->rows[i] < 0) continue;
        double distance = distance_at(batch, i);
        print->summary.count++;
        print->summary.sum += distance;
        print->summary.squares += distance * distance;
        print->summary.largest = fmax(print->summary.largest, distance);
    }
}

void print_summary(const printer *print) {
    int64_t count = print->summary.count;
    double figures[] = {count ? print->summary.sum / (double)count : NAN,
                        count ? sqrt(print->summary.squares / (double)count) : NAN,
                        count ? print->summary.largest : NAN};
    enum { COLUMNS = 4 };
    const pk_column columns[COLUMNS] = {{.name = "count", .type = PK_INT64, .data = &count},
                                        {.name = "mean", .type = PK_DOUBLE, .data = &figures[0]},
                                        {.name = "rms", .type = PK_DOUBLE, .data = &figures[1]},
                                        {.name = "max", .type = PK_DOUBLE, .data = &figures[2]}};
    if (!has_format(print->file, "txt")) {
        write_columns(print->file, columns, COLUMNS, 1);
        return;
    }
    /* Plain text has no header, so each figure gets a line with its name. */
    for (int i = 0; i < COLUMNS; i++) {
        pk_column line[] = {{.name = "name", .type = PK_TEXT, .data = &columns[i].name}, columns[i]};
        write_columns(print->file, line, 2, 1);
    }
}

static bool print_field_of(printer *print, const answers *batch) {
    if (!batch->distances)
        return print_column(print, print->field == GROUP ? "group" : "count", PK_INT64, batch->rows, batch->queries);
    pk_column pair[] = {
        {.name = "row", .type = PK_INT64, .data = batch->rows, .stride = sizeof *batch->rows},
        {.name = "distance", .type = batch->type, .data = batch->distances, .stride = pk_type_size(batch->type)}};
    switch (print->field) {
    case PAIRS: return print_groups(print, batch, pair, 2);
    case ROWS: return print_groups(print, batch, pair, 1);
    case DISTANCES: return print_groups(print, batch, pair + 1, 1);
    case POINTS: return print_points(print, batch);
    case PAYLOAD: return print_payload(print, batch);
    case SUMMARY: add_to_summary(print, batch); return true;
    default: return print_figures(print, batch);
    }
}

/* A skipped query gets k missing neighbours, or one on a ragged line. */
static answers with_skipped_queries(const printer *print, const answers *batch) {
    const int64_t *invalid_rows = batch->lines.invalid_rows;
    int64_t invalid = batch->lines.invalid_count;
    int64_t each = batch->starts ? 1 : batch->k;
    int64_t *places = allocate((size_t)(invalid * each), sizeof *places);
    answers spread = {batch->queries + invalid, batch->k, .type = batch->type};
    for (int64_t i = 0; i < invalid * each; i++) places[i] = start_of(batch, invalid_rows[i / each] - i / each) + i;
    pk_table among_answers = {.count = (int64_t)answer_count(batch) + invalid * each,
                              .invalid_rows = places,
                              .invalid_count = invalid * each};
    int64_t row = print->field == COUNT && batch->distances ? SKIPPED : MISSING;
    const void *far = batch->type == PK_FLOAT ? (const void *)&(float){INFINITY} : &(double){INFINITY};
    spread.rows = spread_over_rows(batch->rows, sizeof row, &among_answers, &row);
    if (batch->distances)
        spread.distances = spread_over_rows(batch->distances, pk_type_size(batch->type), &among_answers, far);
    if (batch->starts) spread.starts = allocate((size_t)spread.queries + 1, sizeof *spread.starts);
    for (int64_t line = 0, passed = 0; batch->starts && line <= spread.queries; line++) {
        spread.starts[line] = batch->starts[line - passed] + passed;
        passed += passed < invalid && invalid_rows[passed] == line;
    }
    free(places);
    return spread;
}

/* The queries that are next, as a batch of their own with wide rows. Printing takes several times the memory of the
 * answers themselves, so slices let a batch be that much larger. */
static answers next_slice(printer *print, const answers *batch, row_cursor *done) {
    int64_t first = done->points;
    int64_t begin = start_of(batch, first);
    bool all_fit = !print->slice_answers || (int64_t)answer_count(batch) + batch->queries <= print->slice_answers;
    int64_t end = all_fit ? batch->queries : first;
    /* An empty line takes memory too, so a query counts as one more answer. */
    while (end < batch->queries && start_of(batch, end) - begin + (end - first) < print->slice_answers) end++;
    int64_t count = start_of(batch, end) - begin;

    answers slice = {end - first, batch->k, .type = batch->type};
    slice.lines = next_rows(done, slice.queries, &print->slice_invalid);
    if (batch->distances) slice.distances = (char *)batch->distances + (size_t)begin * pk_type_size(batch->type);
    if (batch->starts) slice.starts = reuse(&print->slice_starts, (size_t)slice.queries + 1, sizeof *slice.starts);
    for (int64_t i = 0; batch->starts && i <= slice.queries; i++) slice.starts[i] = batch->starts[first + i] - begin;
    if (!batch->narrow_rows) {
        slice.rows = batch->rows + begin;
        return slice;
    }
    slice.rows = reuse(&print->slice_rows, (size_t)count, sizeof *slice.rows);
#pragma omp parallel for num_threads(thread_count(print)) if (count > 100000)
    for (int64_t i = 0; i < count; i++) slice.rows[i] = batch->narrow_rows[begin + i];
    return slice;
}

static bool print_slice(printer *print, const answers *slice) {
    bool has_rows = slice->distances && !print->gets_figures;
    bool renumbers = has_rows && print->table.invalid_count && print->field != POINTS;
    int64_t renumbered = renumbers ? (int64_t)answer_count(slice) : 0;
#pragma omp parallel for num_threads(thread_count(print)) if (renumbered > 10000)
    for (int64_t i = 0; i < renumbered; i++)
        if (slice->rows[i] >= 0) slice->rows[i] = pk_row_of_point(&print->table, slice->rows[i]);
    if (slice->lines.invalid_count == 0) return print_field_of(print, slice);
    answers spread = with_skipped_queries(print, slice);
    bool open = print_field_of(print, &spread);
    free(spread.starts);
    free(spread.rows);
    free(spread.distances);
    return open;
}

/* A batch without queries is printed too: it may have skipped ones, and it gives a header its columns. */
bool print_answers(printer *print, const answers *batch) {
    row_cursor done = {batch->lines, 0, 0};
    do {
        answers slice = next_slice(print, batch, &done);
        if (!print_slice(print, &slice)) return false;
    } while (done.points < batch->queries);
    return true;
}

void close_printer(printer *print) {
    free((void *)print->axes.names);
    close_appender(&print->appended);
    free(print->slice_rows.data);
    free(print->slice_starts.data);
    free(print->slice_invalid.data);
}
