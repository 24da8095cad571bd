/* Picks the rows that are to be written, puts centroids in the place of their coordinates, and adds the mark. */
#include "rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cells.h"
#include "common/output/names.h"

typedef struct {
    int64_t *rows;
    int64_t *points; /* under --centroids: the point of each row that has moved, or else -1 */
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
        if (chosen.points) chosen.points[chosen.count] = batch->kept[row] ? row - passed : -1;
        chosen.rows[chosen.count++] = row;
    }
    return chosen;
}

/* What stays where it was gets NaN here: a dropped row, or an axis that is no coordinate. */
static double moved_coordinate(const row_batch *batch, const choice *chosen, int64_t i, int axis) {
    return chosen->points[i] < 0 || axis >= batch->points.dims
               ? NAN
               : batch->moved[chosen->points[i] * batch->points.dims + axis];
}

/* For an origin's records. For free(). */
static double *moved_positions(const row_batch *batch, const choice *chosen) {
    double *positions = allocate((size_t)chosen->count * 3, sizeof *positions);
    for (int64_t i = 0; i < chosen->count * 3; i++) positions[i] = moved_coordinate(batch, chosen, i / 3, (int)(i % 3));
    return positions;
}

/* Each of these two gives a coordinate's column new data, for free(). Text stays text, so that the cells of dropped
 * rows stay as they were. The new numbers' digits follow the pointers. */
static void move_text(const row_batch *batch, const choice *chosen, int axis, pk_column *column) {
    const char **cells = allocate((size_t)chosen->count, sizeof *cells + PK_NUMBER_LENGTH);
    char(*digits)[PK_NUMBER_LENGTH] = (void *)(cells + chosen->count);
    for (int64_t i = 0; i < chosen->count; i++) {
        if (chosen->points[i] >= 0) pk_format_number(moved_coordinate(batch, chosen, i, axis), digits[i]);
        cells[i] = chosen->points[i] >= 0 ? digits[i] : text_of_cell(column, i);
    }
    if (column->type != PK_TEXT && column->type != PK_FLOAT) column->type = PK_DOUBLE;
    column->data = cells;
    column->stride = sizeof *cells;
}

/* Floats stay so. Any other type becomes double, since a mean of whole numbers need not be whole. */
static void move_numbers(const row_batch *batch, const choice *chosen, int axis, pk_column *column) {
    pk_type type = column->type == PK_FLOAT ? PK_FLOAT : PK_DOUBLE;
    void *numbers = allocate((size_t)chosen->count, pk_type_size(type));
    for (int64_t i = 0; i < chosen->count; i++) {
        double value =
            chosen->points[i] >= 0 ? moved_coordinate(batch, chosen, i, axis) : (double)number_of_cell(column, i);
        store_number(numbers, type, (size_t)i, value);
    }
    *column = (pk_column){.name = column->name, .type = type, .data = numbers, .stride = pk_type_size(type)};
}

static pk_column make_marks(const char *name, const row_batch *batch, const choice *chosen) {
    if (has_column_named(batch->input, name))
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
    double *positions = batch->moved && picked->origin.header ? moved_positions(batch, &chosen) : NULL;
    int moved_axes = batch->moved && !positions ? batch->points.dims : 0;
    for (int axis = 0; axis < moved_axes; axis++) {
        pk_column *column = &columns[pk_reader_coordinate(batch->input, axis)];
        (holds_text(column) ? move_text : move_numbers)(batch, &chosen, axis, column);
    }
    if (count && has_format(file, POINT_FORMATS)) name_axes(run, batch->input, columns, count);
    if (asked->mark) columns[count] = make_marks(asked->mark, batch, &chosen);

    pk_records records = {.size = sizeof records,
                          .count = chosen.count,
                          .columns = columns,
                          .column_count = count + (asked->mark != NULL),
                          .named = pk_reader_has_names(batch->input) || asked->mark,
                          .origin = picked->origin,
                          .positions = positions};
    bool is_open = write_records(file, &records);
    for (int axis = 0; axis < moved_axes; axis++) free((void *)columns[pk_reader_coordinate(batch->input, axis)].data);
    free((void *)columns[count].data);
    free(columns);
    free(positions);
    free(chosen.rows);
    free(chosen.points);
    pk_table_destroy(picked);
    return is_open;
}
