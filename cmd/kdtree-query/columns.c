/* Turns neighbours and figures into typed columns for the writer. */
#include "columns.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_FOR_THREADS = 10000 };

static int thread_count(const printer *print) { return pk_thread_count(print->file->run->host); }

static void *new_array(field_columns *made, size_t count, size_t size) {
    void *array = allocate(count, size);
    made->arrays[made->array_count++] = array;
    return array;
}

static void add_column(field_columns *made, const char *name, pk_type type, const void *values, size_t stride,
                       bool per_neighbour) {
    pk_column column = {.name = name, .type = type, .data = values, .stride = stride};
    made->columns[made->count++] = (result_column){column, per_neighbour};
}

/* Adds these rows of a table. With `may_miss`, a negative one gives empty cells. */
static void add_picked(const printer *print, field_columns *made, const pk_table *table, const int64_t *rows,
                       int64_t count, bool may_miss, bool per_neighbour) {
    pk_context *context = print->file->context; /* this runs beside the search, so it cannot share that one */
    pk_table *picked = NULL;
    check(print->file->run, pk_table_pick(context, table, rows, count, may_miss, &picked), context, NULL);
    made->tables[made->table_count++] = picked;
    for (int i = 0; i < picked->column_count; i++)
        made->columns[made->count++] = (result_column){picked->columns[i], per_neighbour};
}

/* ---- Of each neighbour ---- */

/* The coordinates of each neighbour, in the type that they were stored in; NaN for a missing one. */
static const char *gather_points(const printer *print, const answers *batch, field_columns *made) {
    const pk_points *points = &print->points;
    if (points->dims == 0) fail(EXIT_BAD_INPUT, "there are no points to print");
    size_t point_bytes = (size_t)points->dims * pk_type_size(print->stored_type);
    char *values = new_array(made, (size_t)answer_count(batch) + 1, point_bytes);
    for (int64_t i = 0; i < answer_count(batch); i++) {
        char *copy = values + (size_t)i * point_bytes;
        const void *point = batch->rows[i] < 0 ? NULL : point_at(points, batch->rows[i]);
        for (int axis = 0; axis < points->dims; axis++)
            store_number(copy, print->stored_type, (size_t)axis, point ? number_at(point, points->type, axis) : NAN);
    }
    return values;
}

/* The writer may add the neighbour's number, which must not run into a digit of the name. */
static const char *name_coordinate(const printer *print, field_columns *made, int axis) {
    char made_up[PK_NUMBER_LENGTH];
    pk_name_axis(axis, print->points.dims, made_up);
    const char *name = print->axes.names && *print->axes.names[axis] ? print->axes.names[axis] : made_up;
    size_t length = strlen(name);
    char *copy = memcpy(new_array(made, length + sizeof "_", 1), name, length);
    if (print->k > 1 && goes_by_neighbour(print) && isdigit((unsigned char)name[length - 1])) copy[length] = '_';
    return copy;
}

static void add_points(const printer *print, field_columns *made, const char *gathered) {
    size_t size = pk_type_size(print->stored_type);
    for (int axis = 0; axis < print->points.dims; axis++)
        add_column(made, name_coordinate(print, made, axis), print->stored_type, gathered + (size_t)axis * size,
                   (size_t)print->points.dims * size, true);
}

static void add_payload(const printer *print, const answers *batch, field_columns *made) {
    pk_column *columns = new_array(made, (size_t)print->payload.count, sizeof *columns);
    look_through(&print->payload, &print->table, 0, columns);
    pk_table payload = {.count = print->table.count, .columns = columns, .column_count = print->payload.count};
    add_picked(print, made, &payload, batch->rows, answer_count(batch), print->may_miss, true);
}

/* The search numbers only the rows that have a point. */
static void renumber_rows(const printer *print, const answers *batch) {
    int64_t count = has_lists(batch) && print->table.invalid_count ? answer_count(batch) : 0;
#pragma omp parallel for num_threads(thread_count(print)) if (count > FEWEST_FOR_THREADS)
    for (int64_t i = 0; i < count; i++)
        if (batch->rows[i] >= 0) batch->rows[i] = pk_row_of_point(&print->table, batch->rows[i]);
}

/* ---- Figures ---- */

static pk_type type_of_figure(const print_field *field, pk_type of_distances) {
    if (field->kind == COUNT || field->kind == GROUP || field->kind == MODE_OF_COLUMN) return PK_INT64;
    return field->is->source == OF_VALUES ? PK_DOUBLE : of_distances;
}

static void store_figure(void *values, pk_type type, int64_t line, double figure) {
    if (type == PK_INT64)
        ((int64_t *)values)[line] = isnan(figure) ? -1 : (int64_t)figure;
    else
        store_number(values, type, (size_t)line, figure);
}

/* One for each line. A skipped query has no neighbours, so its distances are infinite, and it lacks any other figure.
 */
static const void *typed_figures(const printer *print, const answers *batch, const print_field *field, int part,
                                 field_columns *made) {
    pk_type type = type_of_figure(field, batch->type);
    const pk_table *lines = &batch->lines;
    const double *figures = figures_of(batch, field->first_figure + part);
    void *values = new_array(made, (size_t)lines->count, pk_type_size(type));
    int64_t count = lines->count - lines->invalid_count;
#pragma omp parallel for num_threads(thread_count(print)) if (count > FEWEST_FOR_THREADS)
    for (int64_t query = 0; query < count; query++)
        store_figure(values, type, lines->invalid_count ? pk_row_of_point(lines, query) : query, figures[query]);
    double lacking = field->is->source == OF_DISTANCES && field->kind != COUNT ? INFINITY : NAN;
    for (int64_t i = 0; i < lines->invalid_count; i++) store_figure(values, type, lines->invalid_rows[i], lacking);
    return values;
}

static void add_figures(const printer *print, const answers *batch, int number, field_columns *made) {
    const print_field *field = &print->asked->fields.items[number];
    const value_column *source = &print->values[number];
    pk_type type = type_of_figure(field, batch->type);
    for (int part = 0; part < field->figure_count; part++) {
        const void *values = typed_figures(print, batch, field, part, made);
        if (field->kind == MODE_OF_COLUMN) { /* the figure is a point that has the value */
            pk_table cells = {.count = print->points.count, .columns = &source->cells, .column_count = 1};
            bool may_miss = print->may_miss || print->asked->has_radius || source->has_gaps;
            add_picked(print, made, &cells, values, batch->lines.count, may_miss, false);
        } else {
            add_column(made, field->column ? source->header : field->is->headers[part], type, values,
                       pk_type_size(type), false);
        }
    }
}

/* ---- All fields ---- */

field_columns make_columns(const printer *print, const answers *batch) {
    const field_list *fields = &print->asked->fields;
    size_t most = (size_t)fields->count * (size_t)(MOST_PARTS + print->points.dims + print->payload.count);
    field_columns made = {.columns = allocate(most, sizeof *made.columns),
                          .arrays = (void **)allocate(most + 1, sizeof *made.arrays)};
    const char *points = has_field(fields, POINTS) ? gather_points(print, batch, &made) : NULL;
    renumber_rows(print, batch);
    for (int i = 0; i < fields->count; i++) {
        const char *header = fields->items[i].is->headers[0];
        switch (fields->items[i].kind) {
        case ROWS: add_column(&made, header, PK_INT64, batch->rows, sizeof *batch->rows, true); break;
        case DISTANCES:
            add_column(&made, header, batch->type, batch->distances, pk_type_size(batch->type), true);
            break;
        case POINTS: add_points(print, &made, points); break;
        case PAYLOAD: add_payload(print, batch, &made); break;
        default: add_figures(print, batch, i, &made);
        }
    }
    return made;
}

void free_columns(field_columns *made) {
    for (int i = 0; i < made->array_count; i++) free(made->arrays[i]);
    for (int i = 0; i < made->table_count; i++) pk_table_destroy(made->tables[i]);
    free((void *)made->arrays);
    free(made->columns);
}
