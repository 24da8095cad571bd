/* Finds the column that a field names, and turns its cells into numbers. */
#include "values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

char *columns_of_fields(const field_list *fields, const char *others) {
    if (!others && !(fields->sources & OF_VALUES)) return NULL;
    size_t size = others ? strlen(others) + 1 : 1;
    for (int i = 0; i < fields->count; i++) size += fields->items[i].column ? strlen(fields->items[i].column) + 1 : 0;
    char *list = allocate(size, 1);
    char *end = stpcpy(list, others ? others : "");
    for (int i = 0; i < fields->count; i++)
        if (fields->items[i].column) end = stpcpy(stpcpy(end, end == list ? "" : ","), fields->items[i].column);
    return list;
}

/* ---- The cells ---- */

static int32_t find_column(const run_state *run, const print_field *field, pk_reader *reader) {
    int32_t column = 0;
    int32_t count = 0;
    check(run, pk_reader_find_columns(reader, field->column, &column, 1, &count), run->files, NULL);
    if (count != 1) usage_error("--print %s takes one column, but '%s' is %d", field->is->name, field->column, count);
    return column;
}

/* In a table without an x and a y every numeric column is a coordinate, which is seldom meant of the values. */
static void note_if_coordinate(const run_state *run, const pk_reader *reader, int32_t column) {
    const char *name = pk_reader_column(reader, column);
    bool is_default = !run->read_options.columns && !run->read_options.on_sphere && !pk_reader_tree(reader);
    if (!is_default || !pk_reader_has_names(reader) || choice_place("x|y|z|X|Y|Z", name) >= 0) return;
    for (int axis = 0; axis < pk_reader_shape(reader).dims; axis++)
        if (pk_reader_coordinate(reader, axis) == column)
            note(run, "the column '%.40s' is also a coordinate, so it counts in the distances; --exclude leaves it out",
                 name);
}

/* A tree file keeps its coordinates only as its points. */
static pk_column coordinate_column(const pk_reader *reader, const pk_points *points, int32_t axis, char *made_up) {
    const char *name = pk_reader_column(reader, axis);
    pk_name_axis(axis, points->dims, made_up);
    const char *first = points->count ? (const char *)points->data + (size_t)axis * pk_type_size(points->type) : NULL;
    return (pk_column){.name = *name ? name : made_up, .type = points->type, .data = first, .stride = points->stride};
}

static void leave_out_invalid_rows(const run_state *run, const pk_table *table, value_column *values) {
    pk_table one = {table->count, &values->cells, 1, table->invalid_rows, table->invalid_count, {0}};
    check(run, pk_table_pick(run->host, &one, NULL, one.count - one.invalid_count, false, &values->picked), run->host,
          NULL);
    values->cells = values->picked->columns[0];
}

/* ---- Classes, for the commonest value ---- */

typedef struct {
    const char *bytes;
    size_t length;
} cell_key;

static cell_key key_of(const pk_column *cells, int64_t point) {
    const char *cell = (const char *)cells->data + (size_t)point * cells->stride;
    if (!cells->as_text && cells->type != PK_TEXT) return (cell_key){cell, pk_type_size(cells->type)};
    const char *text = *(const char *const *)cell;
    return (cell_key){text, strlen(text)};
}

/* FNV-1a. */
static uint64_t hash_of(cell_key key) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < key.length; i++) hash = (hash ^ (unsigned char)key.bytes[i]) * 0x100000001b3;
    return hash;
}

static bool is_same_key(cell_key a, cell_key b) { return a.length == b.length && !memcmp(a.bytes, b.bytes, a.length); }

/* Cells are compared as they stand, so neither long integers nor text are rounded to a double. An open hash table holds
 * the first point of each class, counted from 1. The numbers that come in are used only to tell a missing cell. */
static void number_classes(const pk_column *cells, int64_t count, bool has_words, double *numbers) {
    size_t slot_count = 2 * (size_t)count + 1;
    int32_t *slots = allocate(slot_count, sizeof *slots);
    for (int64_t point = 0; point < count; point++) {
        cell_key key = key_of(cells, point);
        if (has_words ? key.length == 0 : isnan(numbers[point])) continue;
        size_t slot = hash_of(key) % slot_count;
        while (slots[slot] && !is_same_key(key, key_of(cells, slots[slot] - 1))) slot = (slot + 1) % slot_count;
        if (!slots[slot]) slots[slot] = (int32_t)point + 1;
        numbers[point] = slots[slot] - 1;
    }
    free(slots);
}

/* ---- Both ---- */

static void take_numbers(const run_state *run, const print_field *field, pk_reader *reader, int64_t count,
                         value_column *values) {
    int64_t word = pk_column_numbers(run->host, &values->cells, count, values->numbers);
    if (field->kind == MODE_OF_COLUMN)
        number_classes(&values->cells, count, word >= 0, values->numbers);
    else if (word >= 0)
        fail(EXIT_BAD_INPUT, "%s: '%.40s' in the column '%s' is not a number; mode:%s takes text too",
             pk_reader_place(reader, word), key_of(&values->cells, word).bytes, values->cells.name, field->column);
    for (int64_t point = 0; point < count; point++) values->has_gaps |= isnan(values->numbers[point]);
}

value_column take_values(run_state *run, const print_field *field, pk_reader *reader, const pk_points *points,
                         const pk_table *table) {
    value_column values = {.numbers = allocate((size_t)points->count, sizeof *values.numbers),
                           .has_gaps = points->count == 0,
                           .cells = {.name = field->column, .type = PK_TEXT}};
    char made_up[PK_NUMBER_LENGTH];
    if (count_columns(reader) > 0) { /* an empty text has none to name */
        int32_t column = find_column(run, field, reader);
        note_if_coordinate(run, reader, column);
        int32_t place = pk_reader_kept(reader, column);
        values.cells = place < 0 ? coordinate_column(reader, points, column, made_up) : table->columns[place];
        if (place >= 0 && table->invalid_count) leave_out_invalid_rows(run, table, &values);
        take_numbers(run, field, reader, points->count, &values);
    }
    if (asprintf(&values.header, "%s_%s", field->is->headers[0], values.cells.name) < 0)
        fail(EXIT_NO_RESOURCE, "not enough memory");
    values.cells.name = values.header;
    return values;
}

void free_values(value_column *values) {
    free(values->header);
    free(values->numbers);
    pk_table_destroy(values->picked);
}
