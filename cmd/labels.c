#include "labels.h"

#include <stdlib.h>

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

static bool write_columns(label_writer *writer, pk_payload row, const int32_t *labels, int64_t count) {
    pk_column *columns = allocate((size_t)row.columns + 1, sizeof *columns);
    for (int i = 0; i < row.columns; i++)
        columns[i] = (pk_column){row.names[i], PK_TEXT, row.cells + i, (size_t)row.columns * sizeof *row.cells};
    columns[row.columns] = (pk_column){"label", PK_INT32, labels, sizeof *labels};
    pk_records records = {sizeof records, count, columns, row.columns + 1, 0, NULL};
    bool open = written(writer->output, pk_write_records(writer->output, &records));
    free(columns);
    return open;
}

static bool write_rows(label_writer *writer, pk_payload row, pk_gaps gaps, const int32_t *labels, int64_t count) {
    int64_t rows = count + gaps.count;
    int32_t *spread = gaps.count ? with_gaps(labels, count, sizeof *labels, gaps, &(int32_t){-1}) : NULL;
    if (spread) labels = spread;
    begin_phase("write");
    writer->closed = writer->closed || !(writer->shape == ONE_LINE ? write_on_line(writer, labels, rows)
                                                                   : write_columns(writer, row, labels, rows));
    writer->written += rows;
    free(spread);
    return !writer->closed;
}

bool write_labels(label_writer *writer, const pk_reader *input, const int32_t *labels, int64_t count) {
    return write_rows(writer, writer->shape == APPENDED ? pk_reader_payload(input) : (pk_payload){0},
                      pk_reader_skipped(input), labels, count);
}

void write_more_labels(void *argument, const int32_t *labels, int64_t count) {
    label_writer *writer = argument;
    reusable storage = {0};
    write_rows(writer, (pk_payload){0}, take_gaps(&writer->gaps, count, count == 0, &storage), labels, count);
    free(storage.data);
    begin_phase("cluster");
}

void finish_labels(const label_writer *writer) {
    if (writer->shape == ONE_LINE) written(writer->output, pk_write_text(writer->output, "\n", 1));
}
