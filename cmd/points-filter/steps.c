/* Runs each step on the rows that the ones before it have left. */
#include "steps.h"

#include <stdlib.h>
#include <string.h>

static const double SECONDS_TO_SEARCH = 1e-6, SECONDS_FOR_VOXEL = 1e-7; /* for each point */

double core_seconds(const settings *asked, int64_t points) {
    double each = 0;
    for (const filter_step *step = asked->steps; step < asked->steps + asked->step_count; step++)
        if (!step->is_where) each += step->filter.rule == PK_VOXELS ? SECONDS_FOR_VOXEL : SECONDS_TO_SEARCH;
    return each * (double)points;
}

/* The points that are left, and what the library says of them. */
typedef struct {
    const pk_filter_options *options;
    pk_points points;
    int32_t *numbers; /* among the batch's points */
    void *copy;       /* holds the points, unless they are all the batch's */
    uint8_t *kept;
    double *centroids;
} remainder_of_points;

/* A row without a point cannot pass a step that looks at points. Returns how many such were left. */
static int64_t drop_invalid_rows(row_batch *batch) {
    int64_t dropped = 0;
    for (int64_t i = 0; i < batch->table.invalid_count; i++) {
        dropped += batch->kept[batch->table.invalid_rows[i]];
        batch->kept[batch->table.invalid_rows[i]] = false;
    }
    return dropped;
}

static void gather_remainder(const row_batch *batch, remainder_of_points *left) {
    pk_points all = batch->points;
    if (batch->moved)
        all = (pk_points){batch->moved, all.count, all.dims, PK_DOUBLE, (size_t)all.dims * sizeof(double)};
    int64_t count = 0;
    left->numbers = allocate((size_t)all.count, sizeof *left->numbers);
    for (int64_t point = 0; point < all.count; point++)
        if (batch->kept[pk_row_of_point(&batch->table, point)]) left->numbers[count++] = (int32_t)point;
    left->points = all;
    if (count == all.count) return;

    size_t bytes = (size_t)all.dims * pk_type_size(all.type);
    left->copy = allocate((size_t)count, bytes);
#pragma omp parallel for num_threads(pk_thread_count(batch->run->host)) if (count > 100000)
    for (int64_t i = 0; i < count; i++)
        memcpy((char *)left->copy + (size_t)i * bytes, point_at(&all, left->numbers[i]), bytes);
    left->points = (pk_points){left->copy, count, all.dims, all.type, bytes};
}

static void move_to_centroids(row_batch *batch, const remainder_of_points *left) {
    size_t dims = (size_t)batch->points.dims;
    if (!batch->moved) {
        batch->moved = allocate((size_t)batch->points.count * dims, sizeof *batch->moved);
        for (int64_t point = 0; point < batch->points.count; point++)
            for (size_t axis = 0; axis < dims; axis++)
                batch->moved[(size_t)point * dims + axis] =
                    number_at(point_at(&batch->points, point), batch->points.type, (int64_t)axis);
    }
    for (int64_t i = 0; i < left->points.count; i++)
        memcpy(batch->moved + (size_t)left->numbers[i] * dims, left->centroids + (size_t)i * dims,
               dims * sizeof(double));
}

static pk_status filter_remainder(pk_context *device, void *argument) {
    remainder_of_points *left = argument;
    return pk_filter_points(device, &left->points, left->options, left->kept, left->centroids);
}

/* Returns how many rows it drops. */
static int64_t filter_points(const pk_filter_options *options, bool with_centroids, row_batch *batch) {
    int64_t dropped = drop_invalid_rows(batch);
    remainder_of_points left = {.options = options};
    gather_remainder(batch, &left);
    size_t count = (size_t)left.points.count;
    left.kept = allocate(count, sizeof *left.kept);
    if (with_centroids) left.centroids = allocate(count * (size_t)left.points.dims, sizeof *left.centroids);
    compute(batch->run, filter_remainder, &left, pk_reader_name(batch->input));
    if (with_centroids) move_to_centroids(batch, &left);
    for (size_t i = 0; i < count; i++) {
        if (left.kept[i]) continue;
        batch->kept[pk_row_of_point(&batch->table, left.numbers[i])] = false;
        dropped++;
    }
    free(left.numbers);
    free(left.copy);
    free(left.kept);
    free(left.centroids);
    return dropped;
}

/* Which coordinate a column of the batch's table is, or -1. */
static int axis_of_column(const row_batch *batch, const pk_column *column) {
    for (int axis = 0; axis < batch->points.dims; axis++) {
        int32_t place = pk_reader_coordinate(batch->input, axis);
        bool is_it = batch->table.origin.header ? strcmp(column->name, pk_reader_column(batch->input, place)) == 0
                                                : column == &batch->table.columns[place];
        if (is_it) return axis;
    }
    return -1;
}

/* Returns how many rows it drops. A coordinate is tested where --centroids has moved it. */
static int64_t filter_rows(const condition *where, row_batch *batch) {
    const pk_table *table = &batch->table;
    if (table->column_count == 0 && table->count == 0) return 0; /* an empty text has no columns to name */
    const pk_column *column = column_of_condition(where, batch->input, table);
    int axis = batch->moved ? axis_of_column(batch, column) : -1;
    double *moved = axis < 0 ? NULL : allocate((size_t)table->count, sizeof *moved);
    for (int64_t point = 0; moved && point < batch->points.count; point++)
        moved[pk_row_of_point(table, point)] = batch->moved[point * batch->points.dims + axis];
    pk_column tested =
        moved ? (pk_column){.name = column->name, .type = PK_DOUBLE, .data = moved, .stride = sizeof *moved} : *column;
    bool on_grid = choice_place(LAS_FORMATS, pk_reader_format(batch->input)) >= 0;
    int64_t dropped =
        apply_condition(where, &tested, table->count, on_grid, pk_thread_count(batch->run->host), batch->kept);
    free(moved);
    return dropped;
}

void run_steps(settings *asked, row_batch *batch) {
    begin_phase(batch->run, "filter");
    batch->kept = allocate((size_t)batch->table.count, sizeof *batch->kept);
    memset(batch->kept, true, (size_t)batch->table.count);
    for (filter_step *step = asked->steps; step < asked->steps + asked->step_count; step++) {
        step->filter.period = asked->period.count ? asked->period.lengths : NULL;
        step->filter.metric = asked->distance.metric;
        if (step->is_where)
            step->dropped += filter_rows(&step->where, batch);
        else
            step->dropped += filter_points(&step->filter, asked->centroids && step->filter.rule == PK_VOXELS, batch);
    }
}
