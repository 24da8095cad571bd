/* What the readers of the two tree formats share. */
#include <stdlib.h>

#include "io/reader.h"

void *pk_tree_array(pk_reader *reader, size_t count, size_t size) {
    void *array = pk_host_array(reader->context, count, size);
    if (!array || pk_append(&reader->tree.arrays, &array, sizeof array)) return array;
    free(array);
    (void)pk_no_memory(reader->context);
    return NULL;
}

pk_status pk_skip_tree_row(pk_reader *reader, int64_t row, int64_t count) {
    pk_table so_far = pk_batch_table(reader);
    int64_t skipped = so_far.invalid_count;
    int64_t least = skipped ? so_far.invalid_rows[skipped - 1] + 1 : 0;
    if (row < least || row > count + skipped || count + skipped >= PK_MAX_POINTS)
        return pk_refuse(&reader->source, "the tree's skipped rows are out of order or out of range");
    return pk_skip_row(reader, row - skipped);
}

pk_status pk_accept_tree_box(pk_reader *reader, const pk_file_box *box) {
    for (int axis = 0; axis < 3; axis++)
        if (!isfinite(box->low[axis]) || !isfinite(box->side[axis]) || (box->side[axis] < 0 && !box->sheared))
            return pk_refuse(&reader->source, "the tree file is damaged: its periodic box makes no sense");
    reader->box = *box;
    reader->has_box = true;
    reader->tree.image.box = &reader->box;
    return PK_OK;
}

pk_status pk_accept_tree(pk_reader *reader) {
    const pk_tree_image *image = &reader->tree.image;
    int64_t bad = 0;
    PK_TRY(pk_find_bad_row(reader->context, image->rows, image->points.count, &bad));
    if (bad >= 0)
        return pk_fail(reader->context, PK_BAD_INPUT, "%s: row %d of the tree is repeated or out of range",
                       pk_reader_place(reader, bad), image->rows[bad]);
    double limit = pk_coordinate_limit(image->points.type, image->points.dims);
    bool sound = true;
#pragma omp parallel for num_threads(pk_threads_for(reader->context, image->points.count)) reduction(& : sound)
    for (int64_t i = 0; i < image->points.count; i++)
        for (int axis = 0; axis < image->points.dims; axis++)
            sound &= fabs(coordinate_of(&image->points, i, axis)) <= limit;
    if (!sound)
        return pk_refuse(&reader->source,
                         "the tree file is damaged: a coordinate is not a finite number, or too large");
    pk_table *table = &reader->tree.image.table;
    table->invalid_rows = (const int64_t *)reader->skipped.rows.data;
    table->invalid_count = pk_skipped_in_batch(reader);
    table->count = image->points.count + table->invalid_count;
    reader->tree.present = true;
    reader->dims = image->points.dims;
    reader->promised = image->points.count;
    reader->float32 = image->points.type == PK_FLOAT;
    return PK_OK;
}

pk_status pk_read_tree_points(pk_reader *reader, int64_t wanted) {
    const pk_tree_image *image = &reader->tree.image;
    (void)wanted;
    if (reader->tree.reads++) return PK_OK;
    PK_TRY(pk_reserve_rows(reader, image->points.count));
    for (int64_t i = 0; pk_is_narrowing(reader) && i < image->points.count; i++) {
        for (int axis = 0; axis < image->points.dims; axis++) {
            double value = coordinate_of(&image->points, i, axis);
            if (fabs(value) > FLT_MAX) return pk_refuse(&reader->source, "a coordinate " TOO_LARGE_FOR_SINGLE);
            reader->rounding = PK_MAX(reader->rounding, pk_rounding_of(value));
        }
    }
    pk_scatter_points(reader->context, &image->points, image->rows, reader->type, reader->batch);
    reader->batch_rows = reader->rows_read = image->points.count;
    return PK_OK;
}
