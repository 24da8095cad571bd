/* Joins three groups of columns into records: the queries' coordinates, their other columns, and the results. */
#include "appended.h"

#include <math.h>
#include <stdlib.h>

#include "common/output/names.h"

enum { MOST_RESULT_COLUMNS = 16384 };

/* ---- The queries ---- */

/* A format for points begins with the coordinates, and --keep may choose among the rest. Any other gets whole rows. */
void keep_rows_for(const output *file, pk_read_options *options) {
    if (has_format(file, POINT_FORMATS)) {
        if (!options->keep) options->keep = "all";
        options->keep_origin = has_format(file, LAS_FORMATS);
    } else {
        options->keep_also = "1-";
        options->keep_coordinates = true;
    }
}

static bool names_x_y_or_z(const pk_reader *queries) {
    for (int i = 0; pk_reader_column(queries, i); i++)
        if (choice_place("x|y|z|X|Y|Z", pk_reader_column(queries, i)) >= 0) return true;
    return false;
}

/* PLY and LAS want an x, a y and a z, so there the coordinates get those names if no column has them. */
static void name_axes_of_queries(appender *own, const pk_reader *queries, const int *axes) {
    own->axis_names = (char **)allocate((size_t)own->dims, sizeof *own->axis_names);
    bool keeps_names = own->dims > 3 || names_x_y_or_z(queries) || !has_format(own->file, POINT_FORMATS);
    for (int axis = 0; axis < own->dims; axis++) {
        const char *name = pk_reader_column(queries, pk_reader_coordinate(queries, axes ? axes[axis] : axis));
        char made_up[PK_NUMBER_LENGTH];
        pk_name_axis(axis, own->dims, made_up);
        own->axis_names[axis] = copy_of(keeps_names && *name ? name : made_up);
    }
}

void append_to_queries(appender *own, pk_reader *queries, const pk_read_options *options, const int *axes) {
    own->has_queries = true;
    own->stored_type = pk_reader_shape(queries).type;
    if (pk_reader_table(queries).origin.header) return; /* which holds the coordinates and every column */
    bool has_whole_rows = options->keep_coordinates && !pk_reader_tree(queries);
    own->kept = has_whole_rows ? view_of_whole_rows(queries) : view_of_list(own->file->run, queries, options->keep);
    own->dims = has_whole_rows ? 0 : pk_reader_shape(queries).dims;
    name_axes_of_queries(own, queries, axes);
}

void begin_queries(appender *own, const pk_points *queries, pk_table rows) {
    own->queries = *queries;
    own->done = (row_cursor){rows, 0, 0};
}

void close_appender(appender *own) {
    for (int axis = 0; axis < own->dims; axis++) free(own->axis_names[axis]);
    for (int i = 0; i < own->name_count; i++) free(own->names[i]);
    free((void *)own->axis_names);
    free((void *)own->names);
    free(own->kept.places);
}

/* ---- A table with all the columns, before it is decided which rows become records ---- */

typedef struct {
    pk_column *columns;
    bool *per_pair; /* for each column: its values go by the results' `starts`, and not by row */
    int count;
    pk_origin origin;
    int64_t *points;   /* for each row: its place among the queries, or -1 if it was skipped */
    void *coordinates; /* what their columns point into */
} joined_rows;

/* Moves on by so many rows. */
static int64_t *take_rows(row_cursor *done, int64_t rows) {
    int64_t *points = allocate((size_t)rows, sizeof *points);
    for (int64_t i = 0; i < rows; i++) {
        int64_t row = done->points + done->invalid;
        bool is_skipped = done->invalid < done->all.invalid_count && done->all.invalid_rows[done->invalid] == row;
        points[i] = is_skipped ? -1 : done->points;
        done->invalid += is_skipped;
        done->points += !is_skipped;
    }
    return points;
}

/* A skipped row has NaN. */
static void add_coordinates(const appender *own, int64_t rows, joined_rows *joined) {
    size_t size = pk_type_size(own->stored_type);
    joined->coordinates = allocate((size_t)(rows * own->dims), size);
    for (int axis = 0; axis < own->dims; axis++) {
        char *values = (char *)joined->coordinates + (size_t)(axis * rows) * size;
        joined->columns[joined->count++] =
            (pk_column){.name = own->axis_names[axis], .type = own->stored_type, .data = values, .stride = size};
        for (int64_t i = 0; i < rows; i++) {
            int64_t point = joined->points[i];
            double value = point < 0 ? NAN : number_at(point_at(&own->queries, point), own->queries.type, axis);
            store_number(values, own->stored_type, (size_t)i, value);
        }
    }
}

static void add_queries(appender *own, int64_t rows, joined_rows *joined) {
    const pk_table *table = &own->done.all;
    int64_t first_row = own->done.points + own->done.invalid;
    joined->points = take_rows(&own->done, rows);
    add_coordinates(own, rows, joined);
    look_through(&own->kept, table, first_row, joined->columns + joined->count);
    joined->count += own->kept.count;
    joined->origin = table->origin;
    if (first_row > 0 && table->origin.header)
        joined->origin.records = (const char *)table->origin.records + (size_t)first_row * table->origin.record_bytes;
}

/* The neighbour's number follows the field's name, and then _2, _3... if an earlier column has that name. */
static char *name_result(const char *field, int neighbour, const joined_rows *joined) {
    char *wanted = neighbour ? numbered_name(field, neighbour) : copy_of(field);
    char *name = unused_name(wanted, joined->columns, joined->count);
    free(wanted);
    return name;
}

static int places_of(const row_results *results, int column) {
    return results->columns[column].per_neighbour ? results->places : 1;
}

static void add_results(appender *own, const row_results *results, joined_rows *joined) {
    int named = 0;
    for (int i = 0; i < results->column_count; i++) {
        int places = places_of(results, i);
        for (int place = 0; place < places; place++) {
            pk_column column = results->columns[i].column;
            if (named == own->name_count)
                own->names[own->name_count++] = name_result(column.name, places > 1 ? place + 1 : 0, joined);
            column.name = own->names[named++];
            if (results->columns[i].per_neighbour) {
                size_t stored_place = (size_t)least(place, results->stored - 1);
                if (results->rows) column.data = (const char *)column.data + stored_place * column.stride;
                column.stride *= (size_t)results->stored;
                joined->per_pair[joined->count] = results->starts != NULL;
            }
            joined->columns[joined->count++] = column;
        }
    }
}

/* ---- Writing ---- */

pk_table *pick_rows(const output *file, const pk_table *table, const int64_t *rows, int64_t count) {
    pk_table *picked = NULL;
    check(file->run, pk_table_pick(file->context, table, rows, count, false, &picked), file->context, NULL);
    return picked;
}

static bool write_joined(const appender *own, const joined_rows *joined, int64_t count) {
    pk_records records = PK_RECORDS_INIT;
    records.count = count;
    records.columns = joined->columns;
    records.column_count = joined->count;
    records.named = own->has_queries;
    records.origin = joined->origin;
    return write_records(own->file, &records);
}

/* A LAS record cannot be without a position, unless it is its file's own. So other skipped rows get none. */
static bool drops_skipped_rows(const appender *own) {
    return own->has_queries && has_format(own->file, LAS_FORMATS) && !own->done.all.origin.header;
}

/* Replaces the columns of one kind, those per pair or the others, by these of their values. */
static pk_table *pick_columns(const appender *own, joined_rows *joined, bool per_pair, const int64_t *values,
                              int64_t count) {
    pk_column *columns = allocate((size_t)joined->count, sizeof *columns);
    pk_table table = {.columns = columns, .origin = per_pair ? (pk_origin){0} : joined->origin};
    for (int i = 0; i < joined->count; i++)
        if (joined->per_pair[i] == per_pair) columns[table.column_count++] = joined->columns[i];
    pk_table *picked = pick_rows(own->file, &table, values, count);
    for (int i = 0, taken = 0; i < joined->count; i++)
        if (joined->per_pair[i] == per_pair) joined->columns[i] = picked->columns[taken++];
    if (!per_pair) joined->origin = picked->origin;
    free(columns);
    return picked;
}

/* For rows that make any number of records, and not just one each. */
static bool write_picked(const appender *own, const row_results *results, joined_rows *joined) {
    size_t most = (size_t)(results->starts ? results->starts[results->rows] : results->rows);
    int64_t *rows = allocate(most, sizeof *rows);
    int64_t *pairs = allocate(most, sizeof *pairs);
    int64_t count = 0;
    for (int64_t row = 0; row < results->rows; row++) {
        if (joined->points && joined->points[row] < 0 && drops_skipped_rows(own)) continue;
        int64_t end = results->starts ? results->starts[row + 1] : row + 1;
        for (int64_t pair = results->starts ? results->starts[row] : row; pair < end; pair++) {
            rows[count] = row;
            pairs[count++] = pair;
        }
    }
    pk_table *of_rows = pick_columns(own, joined, false, rows, count);
    pk_table *of_pairs = pick_columns(own, joined, true, pairs, count);
    bool is_open = write_joined(own, joined, count);
    pk_table_destroy(of_rows);
    pk_table_destroy(of_pairs);
    free(rows);
    free(pairs);
    return is_open;
}

bool append_results(appender *own, const row_results *results) {
    int64_t result_columns = 0;
    for (int i = 0; i < results->column_count; i++) result_columns += places_of(results, i);
    if (result_columns > MOST_RESULT_COLUMNS)
        usage_error("a table takes at most %d results in a row; give a smaller -k, or write one field alone as NPY",
                    MOST_RESULT_COLUMNS);
    if (!own->names) own->names = (char **)allocate((size_t)result_columns, sizeof *own->names);
    size_t count = (size_t)(own->dims + own->kept.count + result_columns);
    joined_rows joined = {.columns = allocate(count, sizeof(pk_column)), .per_pair = allocate(count, sizeof(bool))};
    if (own->has_queries) add_queries(own, results->rows, &joined);
    add_results(own, results, &joined);
    bool is_record_each = !results->starts && !(drops_skipped_rows(own) && own->done.all.invalid_count);
    bool is_open = is_record_each ? write_joined(own, &joined, results->rows) : write_picked(own, results, &joined);
    free(joined.columns);
    free(joined.per_pair);
    free(joined.points);
    free(joined.coordinates);
    return is_open;
}
