/* Finds a file's columns among the kept ones. */
#include "views.h"

#include <stdlib.h>
#include <string.h>

static void add_if_kept(column_view *view, const pk_reader *reader, int32_t column) {
    int32_t place = pk_reader_kept(reader, column);
    if (place >= 0) view->places[view->count++] = place;
}

static column_view view_of_columns(const pk_reader *reader, bool with_coordinates) {
    int count = count_columns(reader);
    bool *is_coordinate = allocate((size_t)count, sizeof *is_coordinate);
    for (int axis = 0; axis < pk_reader_shape(reader).dims && count > 0; axis++)
        is_coordinate[pk_reader_coordinate(reader, axis)] = true;
    column_view view = {allocate((size_t)count, sizeof *view.places), 0};
    for (int column = 0; column < count; column++)
        if (with_coordinates || !is_coordinate[column]) add_if_kept(&view, reader, column);
    free(is_coordinate);
    return view;
}

column_view view_of_whole_rows(const pk_reader *reader) { return view_of_columns(reader, true); }

/* A tree's reader has no other payload than that of the list. */
column_view view_of_list(const run_state *run, pk_reader *reader, const char *list) {
    if (pk_reader_tree(reader) || strcmp(list, "all") == 0 || count_columns(reader) == 0)
        return view_of_columns(reader, false);
    column_view view = {allocate((size_t)count_columns(reader), sizeof *view.places), 0};
    int32_t count = 0;
    check(run, pk_reader_find_columns(reader, list, view.places, count_columns(reader), &count), run->files, NULL);
    for (int32_t i = 0; i < count; i++) add_if_kept(&view, reader, view.places[i]);
    return view;
}

void look_through(const column_view *view, const pk_table *table, int64_t first_row, pk_column *columns) {
    for (int i = 0; i < view->count; i++) {
        columns[i] = table->columns[view->places[i]];
        if (first_row > 0) columns[i].data = (const char *)columns[i].data + (size_t)first_row * columns[i].stride;
    }
}
