/* Writes labels: one a line, all on one line, or each after its input row. A row without a point gets -1. */
#include "labels.h"

#include <math.h>
#include <stdlib.h>

#include "common/output/names.h"

enum { LABEL_LENGTH = 12, LABELS_AT_ONCE = 4096 };

void open_labels(label_writer *writer, run_state *run, settings *asked) {
    writer->file = open_main_output(run);
    writer->asked = asked;
    if (has_format(writer->file, POINT_FORMATS) && !asked->one_line && !asked->sweep.first) asked->append = true;
}

void keep_rows_for_labels(const label_writer *writer, pk_read_options *options) {
    if (!writer->asked->append) return;
    options->keep = "all";
    options->keep_coordinates = true;
    options->keep_origin = has_format(writer->file, LAS_FORMATS);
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

/* NumPy's own indices are 64 bits wide. `wide` receives an array for free(). */
static pk_column label_column(const label_writer *writer, const int32_t *labels, int64_t count, int64_t **wide) {
    if (!has_format(writer->file, "npy"))
        return (pk_column){.type = PK_INT32, .data = labels, .stride = sizeof *labels};
    *wide = allocate((size_t)count, sizeof **wide);
    for (int64_t row = 0; row < count; row++) (*wide)[row] = labels[row];
    return (pk_column){.type = PK_INT64, .data = *wide, .stride = sizeof **wide};
}

/* A table that has been labelled before gets label_2, then label_3. */
static bool write_table(label_writer *writer, const pk_reader *input, const pk_table *rows, point_results results) {
    const field_list *fields = &writer->asked->fields;
    int kept = writer->asked->append ? rows->column_count : 0;
    pk_column *columns = allocate((size_t)kept + FIELD_KINDS, sizeof *columns);
    for (int i = 0; i < kept; i++) columns[i] = rows->columns[i];
    if (kept && has_format(writer->file, POINT_FORMATS)) name_axes(writer->file->run, input, columns, kept);
    int64_t *wide_labels = NULL;
    for (int i = 0; i < fields->count; i++) {
        bool is_label = fields->kinds[i] == LABEL;
        pk_column distances = {.type = results.type, .data = results.distances, .stride = pk_type_size(results.type)};
        columns[kept + i] = is_label ? label_column(writer, results.labels, rows->count, &wide_labels) : distances;
        columns[kept + i].name = unused_name(is_label ? "label" : "distance", columns, kept);
    }
    pk_records records = {.size = sizeof records,
                          .count = rows->count,
                          .columns = columns,
                          .column_count = kept + fields->count,
                          .named = kept > 0,
                          .origin = rows->origin};
    bool open = write_records(writer->file, &records);
    for (int i = 0; i < fields->count; i++) free((void *)columns[kept + i].name);
    free(wide_labels);
    free(columns);
    return open;
}

static bool write_rows(label_writer *writer, const pk_reader *input, pk_table rows, point_results results) {
    int32_t *labels = NULL;
    void *distances = NULL;
    if (rows.invalid_count) {
        const void *unknown = results.type == PK_FLOAT ? (const void *)&(float){NAN} : &(double){NAN};
        labels = spread_over_rows(results.labels, sizeof *labels, &rows, &(int32_t){-1});
        if (results.distances)
            distances = spread_over_rows(results.distances, pk_type_size(results.type), &rows, unknown);
        results = (point_results){labels, distances, results.type};
    }
    begin_phase(writer->file->run, "write");
    if (!writer->closed && writer->asked->one_line)
        writer->closed = !write_on_line(writer, results.labels, rows.count);
    else if (!writer->closed)
        writer->closed = !write_table(writer, input, &rows, results);
    writer->written += rows.count;
    free(labels);
    free(distances);
    return !writer->closed;
}

bool write_labels(label_writer *writer, const pk_reader *input, point_results results) {
    pk_table rows = pk_reader_table(input);
    bool holds_invalid_rows = rows.origin.header || !has_format(writer->file, LAS_FORMATS);
    if (rows.invalid_count == 0 || holds_invalid_rows) return write_rows(writer, input, rows, results);

    /* A LAS record cannot be without a position. */
    pk_context *context = writer->file->context;
    pk_table *valid = NULL;
    check(writer->file->run, pk_table_pick(context, &rows, NULL, rows.count - rows.invalid_count, false, &valid),
          context, NULL);
    bool open = write_rows(writer, input, *valid, results);
    pk_table_destroy(valid);
    return open;
}

void write_more_labels(label_writer *writer, const int32_t *labels, int64_t count) {
    reusable storage = {0};
    write_rows(writer, NULL, next_rows(&writer->done, count, &storage), (point_results){.labels = labels});
    free(storage.data);
}

void finish_labels(const label_writer *writer) {
    if (writer->asked->one_line) write_text(writer->file, "\n");
}
