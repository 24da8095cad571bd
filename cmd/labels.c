#include "labels.h"

#include <stdlib.h>
#include <string.h>

enum { LABEL_LENGTH = 12, LABELS_AT_ONCE = 4096 };

static bool write_on_line(label_writer *writer, const int32_t *labels, int64_t count) {
    for (int64_t first = 0; first < count; first += LABELS_AT_ONCE) {
        char text[LABELS_AT_ONCE * LABEL_LENGTH + 1];
        size_t length = 0;
        for (int64_t i = first; i < count && i < first + LABELS_AT_ONCE; i++)
            length +=
                (size_t)snprintf(text + length, sizeof text - length, writer->written + i ? " %d" : "%d", labels[i]);
        if (!written(writer->output, pk_write_text(writer->output, text, length))) return false;
    }
    return true;
}

/* `input` is NULL unless its rows are appended to. Viewers of PLY look for x, y and z, so the coordinates
 * get those names if no column has them. */
static bool write_columns(label_writer *writer, const pk_reader *input, const int32_t *labels, int64_t count) {
    pk_payload row = input ? pk_reader_payload(input) : (pk_payload){0};
    pk_column *columns = allocate((size_t)row.columns + 1, sizeof *columns);
    for (int i = 0; i < row.columns; i++)
        columns[i] =
            (pk_column){row.names[i], type_of_payload(row, i), row.cells + i, (size_t)row.columns * sizeof *row.cells};
    int dims = input ? pk_reader_shape(input).dims - (read_options.last != NULL) : 0;
    bool for_viewers = dims <= 3 && strcmp(pk_writer_format(writer->output), "ply") == 0;
    for (int i = 0; for_viewers && i < row.columns; i++)
        for_viewers = strcasecmp(row.names[i], "x") != 0 && strcasecmp(row.names[i], "y") != 0 &&
                      strcasecmp(row.names[i], "z") != 0;
    for (int axis = 0; for_viewers && axis < dims; axis++)
        columns[pk_reader_coordinate(input, axis)].name = (const char *[]){"x", "y", "z"}[axis];
    columns[row.columns] = (pk_column){"label", PK_INT32, labels, sizeof *labels};
    pk_records records = {sizeof records, count, columns, row.columns + 1, 0, NULL};
    bool open = written(writer->output, pk_write_records(writer->output, &records));
    free(columns);
    return open;
}

static bool write_rows(label_writer *writer, const pk_reader *input, pk_gaps gaps, const int32_t *labels,
                       int64_t count) {
    int64_t rows = count + gaps.count;
    int32_t *spread = gaps.count ? with_gaps(labels, count, sizeof *labels, gaps, &(int32_t){-1}) : NULL;
    if (spread) labels = spread;
    begin_phase("write");
    writer->closed = writer->closed || !(writer->shape == ONE_LINE ? write_on_line(writer, labels, rows)
                                                                   : write_columns(writer, input, labels, rows));
    writer->written += rows;
    free(spread);
    return !writer->closed;
}

bool write_labels(label_writer *writer, const pk_reader *input, const int32_t *labels, int64_t count) {
    return write_rows(writer, writer->shape == APPENDED ? input : NULL, pk_reader_skipped(input), labels, count);
}

void write_more_labels(void *argument, const int32_t *labels, int64_t count) {
    label_writer *writer = argument;
    reusable storage = {0};
    write_rows(writer, NULL, take_gaps(&writer->gaps, count, count == 0, &storage), labels, count);
    free(storage.data);
    begin_phase("cluster");
}

void finish_labels(const label_writer *writer) {
    if (writer->shape == ONE_LINE) written(writer->output, pk_write_text(writer->output, "\n", 1));
}
