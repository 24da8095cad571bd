/* Finds columns by name, and names coordinates. */
#include "names.h"

#include <stdlib.h>
#include <strings.h>

bool has_column(const pk_column *columns, int count, const char *name) {
    for (int i = 0; i < count; i++)
        if (strcasecmp(columns[i].name, name) == 0) return true;
    return false;
}

char *numbered_name(const char *name, int number) {
    char *text = NULL;
    if (asprintf(&text, "%s_%d", name, number) < 0) fail(EXIT_NO_RESOURCE, "not enough memory");
    return text;
}

char *unused_name(const char *wanted, const pk_column *columns, int count) {
    char *name = copy_of(wanted);
    for (int copy = 2; has_column(columns, count, name); copy++) {
        free(name);
        name = numbered_name(wanted, copy);
    }
    return name;
}

void name_axes(const run_state *run, const pk_reader *input, pk_column *columns, int count) {
    static const char *const names[] = {"x", "y", "z"};
    int dims = pk_reader_shape(input).dims - (run->read_options.last != NULL);
    if (dims > 3) return;
    for (int axis = 0; axis < 3; axis++)
        if (has_column(columns, count, names[axis])) return;
    for (int axis = 0; axis < dims; axis++) columns[pk_reader_coordinate(input, axis)].name = names[axis];
}
