/* Writes labels: one a line, all on one line, or each after its input row. A row without a point gets -1. */
#include "labels.h"

#include <stdlib.h>

#include "common/run/ranks.h"

#include "common/output/names.h"

enum { LABEL_LENGTH = 12, LABELS_AT_ONCE = 4096, NAME_LENGTH = 24 };

void open_labels(label_writer *writer, run_state *run, settings *asked) {
    writer->file = open_main_output(run);
    if (has_format(writer->file, POINT_FORMATS) && !asked->one_line && !asked->sweep.first) {
        refuse_on_ranks(run, true, "writing labels with their points, as PLY and LAS need,");
        asked->append = true;
        run->read_options.keep = "all";
        run->read_options.keep_coordinates = true;
        run->read_options.keep_origin = has_format(writer->file, LAS_FORMATS);
    }
    if (asked->one_line) writer->shape = ONE_LINE;
    if (asked->append) writer->shape = APPENDED;
}

static bool write_on_line(label_writer *writer, const int32_t *labels, int64_t count) {
    for (int64_t first = 0; first < count; first += LABELS_AT_ONCE) {
        char text[LABELS_AT_ONCE * LABEL_LENGTH + 1];
        size_t length = 0;
        for (int64_t i = first; i < count && i < first + LABELS_AT_ONCE; i++)
            length +=
                (size_t)snprintf(text + length, sizeof text - length, writer->written + i ? " %d" : "%d", labels[i]);
        if (!write_text(writer->file, text)) return false;
    }
    return true;
}

/* A table that has been labelled before gets label_2, then label_3. */
static void name_label(const pk_column *columns, int count, char name[NAME_LENGTH]) {
    snprintf(name, NAME_LENGTH, "label");
    for (int number = 2; has_column(columns, count, name); number++) snprintf(name, NAME_LENGTH, "label_%d", number);
}

static bool write_table(label_writer *writer, const pk_reader *input, const pk_table *rows, const int32_t *labels) {
    int kept = writer->shape == APPENDED ? rows->column_count : 0;
    pk_column *columns = allocate((size_t)kept + 1, sizeof *columns);
    for (int i = 0; i < kept; i++) columns[i] = rows->columns[i];
    if (kept && has_format(writer->file, POINT_FORMATS)) name_axes(writer->file->run, input, columns, kept);
    char name[NAME_LENGTH];
    name_label(columns, kept, name);
    columns[kept] = (pk_column){.name = name, .type = PK_INT32, .data = labels, .stride = sizeof *labels};

    int64_t *indices = NULL; /* NumPy's own are 64 bits wide */
    if (has_format(writer->file, "npy")) {
        indices = allocate((size_t)rows->count, sizeof *indices);
        for (int64_t row = 0; row < rows->count; row++) indices[row] = labels[row];
        columns[kept] = (pk_column){.name = name, .type = PK_INT64, .data = indices, .stride = sizeof *indices};
    }
    pk_records records = {.size = sizeof records,
                          .count = rows->count,
                          .columns = columns,
                          .column_count = kept + 1,
                          .named = kept > 0,
                          .origin = rows->origin};
    bool open = write_records(writer->file, &records);
    free(indices);
    free(columns);
    return open;
}

static bool write_rows(label_writer *writer, const pk_reader *input, pk_table rows, const int32_t *labels) {
    int32_t *spread = rows.invalid_count ? spread_over_rows(labels, sizeof *labels, &rows, &(int32_t){-1}) : NULL;
    if (spread) labels = spread;
    begin_phase(writer->file->run, "write");
    if (!writer->closed && writer->shape == ONE_LINE)
        writer->closed = !write_on_line(writer, labels, rows.count);
    else if (!writer->closed)
        writer->closed = !write_table(writer, input, &rows, labels);
    writer->written += rows.count;
    free(spread);
    return !writer->closed;
}

bool write_labels(label_writer *writer, const pk_reader *input, const int32_t *labels) {
    pk_table rows = pk_reader_table(input);
    bool holds_invalid_rows = rows.origin.header || !has_format(writer->file, LAS_FORMATS);
    if (rows.invalid_count == 0 || holds_invalid_rows) return write_rows(writer, input, rows, labels);

    /* A LAS record cannot be without a position. */
    pk_context *context = writer->file->context;
    pk_table *valid = NULL;
    check(writer->file->run, pk_table_pick(context, &rows, NULL, rows.count - rows.invalid_count, false, &valid),
          context, NULL);
    bool open = write_rows(writer, input, *valid, labels);
    pk_table_destroy(valid);
    return open;
}

void write_more_labels(label_writer *writer, const int32_t *labels, int64_t count) {
    reusable storage = {0};
    write_rows(writer, NULL, next_rows(&writer->done, count, &storage), labels);
    free(storage.data);
}

void finish_labels(const label_writer *writer) {
    if (writer->shape == ONE_LINE) write_text(writer->file, "\n");
}
