/* Lays each batch of points, and the columns that came with it, out as records for the writer. */
#include "table.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A tree has its payload whether or not that was asked for, and an origin needs no columns beside it. */
static pk_table kept_table(const table_writer *table) {
    pk_table rows = pk_reader_table(table->input);
    if (!table->file->run->read_options.keep || rows.origin.header) rows.column_count = 0;
    return rows;
}

/* `place` counts the present input's coordinates, and then its kept columns. */
static const char *input_name(const table_writer *table, int place) {
    int dims = pk_reader_shape(table->input).dims;
    if (place >= dims) return kept_table(table).columns[place - dims].name;
    return pk_reader_column(table->input, pk_reader_coordinate(table->input, place));
}

/* ---- The first input ---- */

/* The coordinates keep their names, if those tell them apart; but PLY and LAS want x, y and z. */
static void name_coordinates(table_writer *table) {
    bool keep_names = table->dims > 3 || !has_format(table->file, "ply|" LAS_FORMATS);
    for (int axis = 0; axis < table->dims; axis++)
        keep_names &= *table->names[axis] && (axis == 0 || strcmp(table->names[axis], table->names[axis - 1]) != 0);
    for (int axis = 0; axis < table->dims; axis++) {
        pk_name_axis(axis, table->dims, table->axis_names[axis]);
        table->columns[axis].name = keep_names ? table->names[axis] : table->axis_names[axis];
    }
}

static void take_columns(table_writer *table) {
    table->first_name = copy_of(pk_reader_name(table->input));
    table->dims = pk_reader_shape(table->input).dims;
    table->column_count = table->dims + kept_table(table).column_count;
    size_t count = (size_t)table->column_count;
    table->names = allocate(count, sizeof *table->names);
    table->columns = allocate(count, sizeof *table->columns);
    table->sources = allocate(count, sizeof *table->sources);
    table->axis_names = allocate((size_t)table->dims, sizeof *table->axis_names);
    for (int i = 0; i < table->column_count; i++) {
        table->names[i] = copy_of(input_name(table, i));
        table->sources[i] = i;
    }
    name_coordinates(table);
}

/* ---- Later inputs ---- */

static bool is_taken(const table_writer *table, int first, int column, int place) {
    for (int i = first; i < column; i++)
        if (table->sources[i] == place) return true;
    return false;
}

/* A name in the same letter case wins over one in another. Gives -1 if there is neither. */
static int find_source(const table_writer *table, int first, int end, int column) {
    int in_other_case = -1;
    for (int place = first; place < end; place++) {
        const char *name = input_name(table, place);
        if (strcasecmp(name, table->names[column]) != 0 || is_taken(table, first, column, place)) continue;
        if (strcmp(name, table->names[column]) == 0) return place;
        if (in_other_case < 0) in_other_case = place;
    }
    return in_other_case;
}

static void match_by_name(table_writer *table, int first, int end, const char *remedy) {
    for (int column = first; column < end; column++) {
        table->sources[column] = find_source(table, first, end, column);
        if (table->sources[column] < 0)
            fail(EXIT_BAD_INPUT, "%s: it lacks the column '%s' of %s; %s", pk_reader_name(table->input),
                 table->names[column], table->first_name, remedy);
    }
}

/* Coordinates go by position if either file does not name them, or if -c has put them in order. */
static void match_columns(table_writer *table) {
    int dims = pk_reader_shape(table->input).dims;
    int kept = kept_table(table).column_count;
    if (dims != table->dims || dims + kept != table->column_count)
        fail(EXIT_BAD_INPUT,
             "%s: it has %d coordinates and %d kept columns, but %s has %d and %d; -c and --keep choose them",
             pk_reader_name(table->input), dims, kept, table->first_name, table->dims,
             table->column_count - table->dims);
    for (int axis = 0; axis < dims; axis++) table->sources[axis] = axis;
    bool both_have_names = dims > 0 && *table->names[0] && *input_name(table, 0);
    if (both_have_names && !table->file->run->read_options.columns)
        match_by_name(table, 0, dims, "-c takes coordinates by their numbers");
    match_by_name(table, dims, table->column_count, "--keep chooses the columns that both have");
}

/* Records that are kept whole cannot have other coordinates. */
static void check_origin(const pk_reader *input) {
    bool has_own_axes = pk_reader_shape(input).dims == 3;
    for (int axis = 0; axis < 3; axis++) has_own_axes &= pk_reader_coordinate(input, axis) == axis;
    if (has_own_axes || !pk_reader_table(input).origin.header) return;
    usage_error("LAS to LAS keeps the records of %s as they are; to choose other coordinates, pass them through csv",
                pk_reader_name(input));
}

void join_input(table_writer *table, const pk_reader *input) {
    table->input = input;
    check_origin(input);
    if (table->first_name)
        match_columns(table);
    else
        take_columns(table);
}

/* ---- Writing ---- */

static bool write_with_columns(table_writer *table, const pk_points *points, const pk_table *kept, bool named) {
    for (int axis = 0; axis < table->dims; axis++) {
        pk_column *column = &table->columns[axis];
        size_t offset = (size_t)table->sources[axis] * pk_type_size(points->type);
        column->type = points->type;
        column->data = points->count ? (const char *)points->data + offset : NULL;
        column->stride = points->stride;
    }
    for (int i = table->dims; i < table->column_count; i++) {
        table->columns[i] = kept->columns[table->sources[i] - table->dims];
        table->columns[i].name = table->names[i];
    }
    pk_records records = {.size = sizeof records,
                          .count = points->count,
                          .columns = table->columns,
                          .column_count = table->column_count,
                          .named = named};
    return write_records(table->file, &records);
}

bool write_batch(table_writer *table, const pk_points *points) {
    run_state *run = table->file->run;
    pk_table kept = kept_table(table);
    begin_phase(run, "write");
    /* An origin has every column, and the withheld points too. */
    if (kept.origin.header)
        return write_records(table->file,
                             &(pk_records){.size = sizeof(pk_records), .count = kept.count, .origin = kept.origin});

    pk_table *valid_rows = NULL;
    if (kept.invalid_count && kept.column_count) {
        check(run, pk_table_pick(run->host, &kept, NULL, points->count, false, &valid_rows), run->host, NULL);
        kept = *valid_rows;
    }
    /* Points by themselves are a plain matrix in NPY, even if they have one column. */
    bool is_matrix = kept.column_count == 0 && has_format(table->file, "npy");
    bool is_open = is_matrix && table->dims <= 1 ? write_points(table->file, points)
                                                 : write_with_columns(table, points, &kept, !is_matrix);
    pk_table_destroy(valid_rows);
    return is_open;
}

void close_table(table_writer *table) {
    for (int i = 0; i < table->column_count; i++) free(table->names[i]);
    free(table->names);
    free(table->first_name);
    free(table->columns);
    free(table->sources);
    free(table->axis_names);
}
