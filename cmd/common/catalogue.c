/* Has the library sum up the groups, and writes that as a table. */
#include "catalogue.h"

#include <stdlib.h>

#include "common/output/names.h"
#include "common/run/memory.h"

enum { COLUMNS_BEFORE = 2, COLUMNS_AFTER = 2 }; /* beside the mean position */
/* What a cap must allow for: our arrays, and those of the library, which gets three quarters of it. */
enum { BYTES_PER_GROUP = 80, BYTES_PER_AXIS = 64, BYTES_PER_POINT = 8 };

output *open_catalogue(run_state *run, const char *path) {
    output *file = open_output(run, path, NULL);
    if (!has_format(file, "txt|csv|tsv|npy|" POINT_FORMATS))
        usage_error("%s cannot hold a catalogue; write it as txt, csv, tsv or npy", path);
    return file;
}

static pk_column column_of(pk_type type, const void *values, size_t stride) {
    return (pk_column){.type = type, .data = values, .stride = stride};
}

/* The coordinates keep their names, so a column of ours that has one of those gets _2. Each name is for free(). */
static void name_columns(const catalogue_request *request, pk_column *columns) {
    int dims = request->axes->dims;
    pk_column *position = columns + COLUMNS_BEFORE;
    for (int axis = 0; axis < dims; axis++) {
        char made_up[PK_NUMBER_LENGTH];
        pk_name_axis(axis, dims, made_up);
        const char **names = request->axes->names;
        position[axis].name = copy_of(names && *names[axis] ? names[axis] : made_up);
    }
    columns[0].name = unused_name(request->kind, position, dims);
    columns[1].name = unused_name("size", position, dims);
    position[dims].name = unused_name("rms", position, dims);
    position[dims + 1].name = unused_name("row", position, dims);
}

static void write_table(const catalogue_request *request, const pk_catalogue *made) {
    int dims = request->axes->dims;
    int count = COLUMNS_BEFORE + dims + COLUMNS_AFTER;
    int64_t *numbers = allocate((size_t)made->group_count, sizeof *numbers);
    for (int32_t group = 0; group < made->group_count; group++) numbers[group] = group;
    pk_column *columns = allocate((size_t)count, sizeof *columns);
    columns[0] = column_of(PK_INT64, numbers, sizeof *numbers);
    columns[1] = column_of(PK_INT64, made->sizes, sizeof *made->sizes);
    for (int axis = 0; axis < dims; axis++)
        columns[COLUMNS_BEFORE + axis] = column_of(PK_DOUBLE, made->means + axis, (size_t)dims * sizeof *made->means);
    columns[count - 2] = column_of(PK_DOUBLE, made->rms, sizeof *made->rms);
    columns[count - 1] = column_of(PK_INT64, made->central_rows, sizeof *made->central_rows);
    name_columns(request, columns);
    write_columns(request->file, columns, count, made->group_count);
    for (int i = 0; i < count; i++) free((void *)columns[i].name);
    free(columns);
    free(numbers);
}

void write_catalogue(run_state *run, const catalogue_request *request) {
    if (run->rank > 0) return;
    begin_phase(run, "catalogue");
    pk_catalogue made = request->groups;
    size_t groups = (size_t)made.group_count;
    require_memory(run,
                   (double)groups * (BYTES_PER_GROUP + BYTES_PER_AXIS * (request->axes->dims + 1)) +
                       (double)request->points->all.count * BYTES_PER_POINT,
                   "the catalogue");
    made.sizes = allocate(groups, sizeof *made.sizes);
    made.means = allocate((groups + 1) * (size_t)request->axes->dims, sizeof *made.means);
    made.rms = allocate(groups, sizeof *made.rms);
    made.central_rows = allocate(groups, sizeof *made.central_rows);
    pk_feed feed = feed_of_all_rows(request->points);
    feed.weighted = feed.dims > request->axes->dims;
    feed.dims = request->axes->dims;
    check(run, pk_make_catalogue(run->host, &feed, &made), run->host, request->axes->file);
    for (size_t group = 0; group < groups; group++)
        if (made.central_rows[group] >= 0)
            made.central_rows[group] = pk_row_of_point(&request->points->rows, made.central_rows[group]);
    write_table(request, &made);
    free(made.sizes);
    free(made.means);
    free(made.rms);
    free(made.central_rows);
}
