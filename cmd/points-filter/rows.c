/* Picks the rows that are to be written, puts centroids in the place of their coordinates, and adds the mark. */
#include "rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/output/names.h"

typedef struct {
    int64_t *rows;
    int64_t *points; /* -1 for a row without one */
    int64_t count;
} choice;

/* A LAS record that is made anew cannot be without a position. */
static choice choose_rows(const settings *asked, const row_batch *batch, const output *file) {
    const pk_table *table = &batch->table;
    bool holds_invalid_rows = table->origin.header || !has_format(file, LAS_FORMATS);
    choice chosen = {allocate((size_t)table->count, sizeof(int64_t)),
                     batch->moved ? allocate((size_t)table->count, sizeof(int64_t)) : NULL, 0};
    int64_t passed = 0; /* invalid rows */
    for (int64_t row = 0; row < table->count; row++) {
        bool is_invalid = passed < table->invalid_count && table->invalid_rows[passed] == row;
        passed += is_invalid;
        if ((is_invalid && !holds_invalid_rows) || (!asked->mark && batch->kept[row] == asked->invert)) continue;
        if (chosen.points) chosen.points[chosen.count] = is_invalid ? -1 : row - passed;
        chosen.rows[chosen.count++] = row;
    }
    return chosen;
}

/* The chosen rows' coordinates as they now lie, packed; NaN for a row without a point. For free(). */
static void *moved_positions(const row_batch *batch, const choice *chosen, pk_type type) {
    size_t dims = (size_t)batch->points.dims;
    void *positions = allocate((size_t)chosen->count * dims, pk_type_size(type));
    for (int64_t i = 0; i < chosen->count; i++)
        for (size_t axis = 0; axis < dims; axis++) {
            double value = chosen->points[i] < 0 ? NAN : batch->moved[(size_t)chosen->points[i] * dims + axis];
            store_number(positions, type, (size_t)i * dims + axis, value);
        }
    return positions;
}

/* Columns of floats stay so. Any others become doubles, since a mean of whole numbers need not be whole. */
static pk_type type_of_positions(const row_batch *batch) {
    for (int axis = 0; axis < batch->points.dims; axis++)
        if (batch->table.origin.header ||
            batch->table.columns[pk_reader_coordinate(batch->input, axis)].type != PK_FLOAT)
            return PK_DOUBLE;
    return PK_FLOAT;
}

static void replace_coordinates(const row_batch *batch, const void *positions, pk_type type, pk_column *columns) {
    size_t size = pk_type_size(type);
    for (int axis = 0; axis < batch->points.dims; axis++) {
        pk_column *column = &columns[pk_reader_coordinate(batch->input, axis)];
        *column = (pk_column){.name = column->name,
                              .type = type,
                              .data = (const char *)positions + (size_t)axis * size,
                              .stride = (size_t)batch->points.dims * size};
    }
}

static pk_column make_marks(const char *name, const row_batch *batch, const choice *chosen) {
    for (int i = 0; pk_reader_column(batch->input, i); i++)
        if (strcasecmp(pk_reader_column(batch->input, i), name) == 0)
            usage_error("%s has a column '%s' already; give --mark another name", pk_reader_name(batch->input), name);
    uint8_t *marks = allocate((size_t)chosen->count, sizeof *marks);
    for (int64_t i = 0; i < chosen->count; i++) marks[i] = batch->kept[chosen->rows[i]];
    return (pk_column){.name = name, .type = PK_UINT8, .data = marks, .stride = sizeof *marks};
}

bool write_chosen_rows(const settings *asked, const row_batch *batch, output *file) {
    run_state *run = batch->run;
    begin_phase(run, "write");
    choice chosen = choose_rows(asked, batch, file);
    pk_table whole_rows = batch->table;
    if (whole_rows.origin.header) whole_rows.column_count = 0; /* those were only for --where */
    pk_table *picked = NULL;
    check(run, pk_table_pick(run->host, &whole_rows, chosen.rows, chosen.count, false, &picked), run->host, NULL);

    int count = picked->column_count;
    pk_column *columns = allocate((size_t)count + 1, sizeof *columns);
    for (int i = 0; i < count; i++) columns[i] = picked->columns[i];
    pk_type type = batch->moved ? type_of_positions(batch) : PK_DOUBLE;
    void *positions = batch->moved ? moved_positions(batch, &chosen, type) : NULL;
    if (positions && !picked->origin.header) replace_coordinates(batch, positions, type, columns);
    if (count && has_format(file, POINT_FORMATS)) name_axes(run, batch->input, columns, count);
    if (asked->mark) columns[count] = make_marks(asked->mark, batch, &chosen);

    pk_records records = {.size = sizeof records,
                          .count = chosen.count,
                          .columns = columns,
                          .column_count = count + (asked->mark != NULL),
                          .named = pk_reader_has_names(batch->input) || asked->mark,
                          .origin = picked->origin,
                          .positions = picked->origin.header ? positions : NULL};
    bool is_open = write_records(file, &records);
    free((void *)columns[count].data);
    free(columns);
    free(positions);
    free(chosen.rows);
    free(chosen.points);
    pk_table_destroy(picked);
    return is_open;
}
