/* Joins three groups of columns into records: the queries' coordinates, their other columns, and the results. */
#include "appended.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "common/output/names.h"

enum { MOST_RESULT_COLUMNS = 16384 };

/* ---- The queries ---- */

static bool names_x_y_or_z(const pk_reader *queries) {
    for (int i = 0; pk_reader_column(queries, i); i++)
        if (choice_place("x|y|z|X|Y|Z", pk_reader_column(queries, i)) >= 0) return true;
    return false;
}

/* PLY and LAS want an x, a y and a z, so the coordinates get those names if no column has them. */
void open_appender(appender *own, output *file, const pk_reader *queries, const int *axes) {
    pk_points shape = pk_reader_shape(queries);
    *own = (appender){.file = file, .dims = shape.dims, .stored_type = shape.type};
    own->axis_names = allocate((size_t)shape.dims, sizeof *own->axis_names);
    bool keeps_names = shape.dims > 3 || names_x_y_or_z(queries);
    for (int axis = 0; axis < shape.dims; axis++) {
        const char *name = pk_reader_column(queries, pk_reader_coordinate(queries, axes ? axes[axis] : axis));
        char made_up[PK_NUMBER_LENGTH];
        pk_name_axis(axis, shape.dims, made_up);
        own->axis_names[axis] = copy_of(keeps_names && *name ? name : made_up);
    }
}

void begin_queries(appender *own, const pk_points *queries, pk_table rows) {
    own->queries = *queries;
    own->done = (row_cursor){rows, 0, 0};
}

void close_appender(appender *own) {
    for (int axis = 0; axis < own->dims; axis++) free(own->axis_names[axis]);
    free((void *)own->axis_names);
}

/* ---- What each record is made of ---- */

typedef struct {
    int64_t count;
    int64_t *rows;    /* of the queries' table */
    int64_t *points;  /* among the queries, or -1 for a skipped row */
    int64_t *results; /* a row of the results, or under `starts` one value */
} record_sources;

/* A LAS record cannot be without a position, unless it is its file's own. So other skipped rows get none. */
static record_sources find_sources(appender *own, const row_results *results) {
    row_cursor *done = &own->done;
    size_t most = (size_t)(results->starts ? results->starts[results->rows] : results->rows);
    record_sources sources = {.rows = allocate(most, sizeof(int64_t)),
                              .points = allocate(most, sizeof(int64_t)),
                              .results = allocate(most, sizeof(int64_t))};
    bool holds_skipped_rows = done->all.origin.header || has_format(own->file, "ply");
    for (int64_t i = 0; i < results->rows; i++) {
        int64_t row = done->points + done->invalid;
        bool is_skipped = done->invalid < done->all.invalid_count && done->all.invalid_rows[done->invalid] == row;
        int64_t first = results->starts ? results->starts[i] : i;
        int64_t end = results->starts ? results->starts[i + 1] : i + 1;
        for (int64_t result = first; result < end && (!is_skipped || holds_skipped_rows); result++) {
            sources.rows[sources.count] = row;
            sources.points[sources.count] = is_skipped ? -1 : done->points;
            sources.results[sources.count] = result;
            sources.count++;
        }
        done->invalid += is_skipped;
        done->points += !is_skipped;
    }
    return sources;
}

static pk_table *pick_rows(const appender *own, const pk_table *table, const int64_t *rows, int64_t count) {
    pk_table *picked = NULL;
    pk_context *context = own->file->context; /* this runs beside the search, so it cannot share that one */
    check(own->file->run, pk_table_pick(context, table, rows, count, false, &picked), context, NULL);
    return picked;
}

/* ---- The three groups of columns ---- */

/* Describes the first `dims` coordinates, and gives their values, for free(). A skipped row has NaN. */
static void *gather_coordinates(const appender *own, const record_sources *sources, int dims, pk_column *columns) {
    size_t size = pk_type_size(own->stored_type);
    char *values = allocate((size_t)(sources->count * dims), size);
    for (int axis = 0; axis < dims; axis++) {
        char *column = values + (size_t)(axis * sources->count) * size;
        columns[axis] =
            (pk_column){.name = own->axis_names[axis], .type = own->stored_type, .data = column, .stride = size};
        for (int64_t i = 0; i < sources->count; i++) {
            int64_t point = sources->points[i];
            double value = point < 0 ? NAN : number_at(point_at(&own->queries, point), own->queries.type, axis);
            store_number(column, own->stored_type, (size_t)i, value);
        }
    }
    return values;
}

/* A column for each place of each field. */
static pk_table *gather_results(const appender *own, const row_results *results, const record_sources *sources) {
    int count = results->field_count * results->places;
    pk_column *columns = allocate((size_t)count, sizeof *columns);
    for (int i = 0; i < count; i++) {
        pk_column *column = &columns[i];
        *column = results->fields[i / results->places];
        size_t place = (size_t)least(i % results->places, results->stored - 1);
        if (sources->count) column->data = (const char *)column->data + place * column->stride;
        column->stride *= (size_t)results->stored;
    }
    pk_table table = {.count = results->starts ? results->starts[results->rows] : results->rows,
                      .columns = columns,
                      .column_count = count};
    pk_table *picked = pick_rows(own, &table, sources->results, sources->count);
    free(columns);
    return picked;
}

/* Gives name_N, or the name itself if N is 0. For free(). */
static char *numbered(const char *name, int number) {
    char *text = NULL;
    if (asprintf(&text, "%s%s%.0d", name, number ? "_" : "", number) < 0) fail(EXIT_NO_RESOURCE, "not enough memory");
    return text;
}

/* The neighbour's number follows the field's name, and then _2, _3... if the queries have a column of that name. */
static char *name_result(const char *field, int neighbour, const pk_column *taken, int taken_count) {
    char *wanted = numbered(field, neighbour);
    char *name = copy_of(wanted);
    for (int copy = 2; has_column(taken, taken_count, name); copy++) {
        free(name);
        name = numbered(wanted, copy);
    }
    free(wanted);
    return name;
}

/* ---- Writing ---- */

static bool write_joined(const appender *own, const record_sources *sources, const pk_table *others,
                         const pk_table *found, int32_t places) {
    bool has_origin = others->origin.header != NULL; /* which holds the coordinates and every column */
    int dims = has_origin ? 0 : own->dims;
    int from_queries = has_origin ? 0 : dims + others->column_count;
    int count = from_queries + found->column_count;
    pk_column *columns = allocate((size_t)count, sizeof *columns);
    void *coordinates = gather_coordinates(own, sources, dims, columns);
    for (int i = dims; i < from_queries; i++) columns[i] = others->columns[i - dims];
    for (int i = 0; i < found->column_count; i++) {
        int neighbour = places > 1 ? i % places + 1 : 0;
        columns[from_queries + i] = found->columns[i];
        columns[from_queries + i].name = name_result(found->columns[i].name, neighbour, columns, from_queries);
    }
    pk_records records = PK_RECORDS_INIT;
    records.count = sources->count;
    records.columns = columns;
    records.column_count = count;
    records.origin = others->origin;
    bool is_open = write_records(own->file, &records);

    for (int i = from_queries; i < count; i++) free((void *)columns[i].name);
    free(coordinates);
    free(columns);
    return is_open;
}

bool append_results(appender *own, const row_results *results) {
    if ((int64_t)results->field_count * results->places > MOST_RESULT_COLUMNS)
        usage_error("a point in PLY or LAS takes at most %d results; give a smaller -k, or write NPY",
                    MOST_RESULT_COLUMNS);
    record_sources sources = find_sources(own, results);
    pk_table *others = pick_rows(own, &own->done.all, sources.rows, sources.count);
    pk_table *found = gather_results(own, results, &sources);
    bool is_open = write_joined(own, &sources, others, found, results->places);
    pk_table_destroy(found);
    pk_table_destroy(others);
    free(sources.rows);
    free(sources.points);
    free(sources.results);
    return is_open;
}
