/* Plain text and CSV. They are read alike; in writing, CSV has commas and a header. */
#include <stdio.h>

#include "io/numbers.h"
#include "io/reader.h"
#include "io/writer.h"

PK_INLINE char *print_groups(const pk_records *records, int64_t first, int64_t end, char separator, char *text) {
    int64_t per_line = pk_groups_per_line(records), left_in_line = per_line - first % per_line;
    for (int64_t group = first; group < end; group++) {
        for (const pk_column *column = records->columns; column < records->columns + records->column_count; column++) {
            text = pk_print_number(text, column->type, pk_value_at(column, group));
            *text++ = separator;
        }
        if (--left_in_line == 0) text[-1] = '\n', left_in_line = per_line;
    }
    return text;
}

static char *print_spaced(const pk_records *records, int64_t first, int64_t end, char *text) {
    return print_groups(records, first, end, ' ', text);
}
static char *print_commas(const pk_records *records, int64_t first, int64_t end, char *text) {
    return print_groups(records, first, end, ',', text);
}

pk_status pk_write_text_records(pk_writer *writer, const pk_records *records) {
    return pk_encode(&writer->sink, records, print_spaced, (size_t)records->column_count * PK_NUMBER_LENGTH);
}

/* Repeated columns are numbered from 1. */
static pk_status write_csv_header(pk_writer *writer, const pk_records *records) {
    int64_t per_line = pk_groups_per_line(records);
    for (int64_t group = 1; group <= per_line; group++)
        for (int i = 0; i < records->column_count; i++) {
            char ending[PK_NUMBER_LENGTH], separator = group == per_line && i == records->column_count - 1 ? '\n' : ',';
            snprintf(ending, sizeof ending, "%.0" PRId64 "%c", per_line > 1 ? group : 0, separator);
            PK_TRY(pk_sink_write(&writer->sink, records->columns[i].name, strlen(records->columns[i].name)));
            PK_TRY(pk_sink_write(&writer->sink, ending, strlen(ending)));
        }
    return PK_OK;
}

static pk_status write_csv(pk_writer *writer, const pk_records *records) {
    if (!writer->started) PK_TRY(write_csv_header(writer, records));
    return pk_encode(&writer->sink, records, print_commas, (size_t)records->column_count * PK_NUMBER_LENGTH);
}

const pk_format pk_text_format = {.name = "txt",
                                  .extensions = "txt ",
                                  .open = pk_open_text,
                                  .read = pk_read_text,
                                  .write_records = pk_write_text_records,
                                  .write_tree = pk_write_tree_text};

const pk_format pk_csv_format = {
    .name = "csv", .extensions = "csv ", .open = pk_open_text, .read = pk_read_text, .write_records = write_csv};
