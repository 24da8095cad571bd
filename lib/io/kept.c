/* The columns that are kept beside the coordinates, from a file's fields to the table of a batch.
 *
 * Numbers in a binary file keep their type, and go straight into an array for each column. Text stays exactly as the
 * file had it: cells are gathered in the file's order as they are read, and the columns are pointed at them at the end.
 */
#include <stdlib.h>

#include "core/numbers.h"
#include "io/column_lists.h"

enum { ROWS_PER_RUN = 1024 }; /* their records stay in the cache while one column after another is taken from them */

/* ---- Text ---- */

bool pk_keep_text(pk_bytes *cells, pk_span field, bool quoted) {
    while (quoted) {
        const char *doubled = memmem(field.begin, pk_span_length(field), "\"\"", 2);
        if (!doubled) break;
        if (!pk_append(cells, field.begin, (size_t)(doubled + 1 - field.begin))) return false;
        field.begin = doubled + 2;
    }
    return pk_append(cells, field.begin, pk_span_length(field)) && pk_append(cells, "", 1);
}

static bool append_utf8(pk_bytes *cells, uint32_t code) {
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    unsigned char bytes[4] = {(unsigned char)(leads[more] | code >> 6 * more)};
    for (int i = 1; i <= more; i++) bytes[i] = (unsigned char)(0x80 | (code >> 6 * (more - i) & 0x3f));
    return pk_append(cells, bytes, (size_t)more + 1);
}

/* A string of fixed width in a binary record, padded with zeros. */
static pk_status keep_string(pk_reader *reader, const pk_field *field, const unsigned char *bytes) {
    pk_bytes *cells = &reader->kept.text;
    int width = field->kind == 'U' ? 4 : 1;
    bool room = true;
    for (int i = 0; room && i < field->bytes; i += width) {
        uint32_t code = (uint32_t)pk_integer_at(bytes + i, width, field->big_endian);
        if (code == 0) break;
        if (code > 0x10ffff) return pk_refuse(&reader->source, "a kept column holds what is not text");
        room = width == 1 ? pk_append(cells, bytes + i, 1) : append_utf8(cells, code);
    }
    return room && pk_append(cells, "", 1) ? PK_OK : pk_no_memory(reader->context);
}

/* No type holds every 64-bit integer and a missing one too, so those are spelt out, and no data is an empty cell. */
static pk_status keep_long_integer(pk_reader *reader, const pk_field *field, const unsigned char *bytes) {
    uint64_t bits = pk_integer_at(bytes, field->bytes, field->big_endian);
    char cell[PK_NUMBER_LENGTH] = "";
    if (bits != field->no_data) *pk_print_number(cell, pk_type_of(field->kind, field->bytes), &bits) = '\0';
    return pk_append(&reader->kept.text, cell, strlen(cell) + 1) ? PK_OK : pk_no_memory(reader->context);
}

static bool is_kept_as_text(const pk_reader *reader, const pk_field *field) {
    return field->kept != NO_SLOT && pk_is_text(&reader->kept.columns[field->kept]);
}

static pk_status keep_cells(pk_reader *reader, int64_t count) {
    for (int64_t row = 0; row < count; row++) {
        for (const pk_field *field = reader->fields; field < reader->fields + reader->field_count; field++) {
            if (!is_kept_as_text(reader, field)) continue;
            const unsigned char *bytes = pk_field_bytes(reader, field, row, count);
            PK_TRY(field->numeric ? keep_long_integer(reader, field, bytes) : keep_string(reader, field, bytes));
        }
    }
    return PK_OK;
}

/* ---- Numbers ---- */

/* A no-data value becomes NaN, which an integer cannot be. */
static pk_type type_of_numbers(const pk_field *field) {
    if (field->scale) return PK_DOUBLE;
    if (field->kind == 'f' || !field->has_no_data) return pk_type_of(field->kind, field->bytes);
    return field->bytes == sizeof(int64_t) ? PK_TEXT : PK_DOUBLE;
}

static pk_column describe_column(const pk_field *field) {
    pk_column column = {.name = field->name, .type = PK_TEXT};
    if (field->bytes == 0) {
        /* Text files often declare coordinates as floats and then write more digits, which must survive. */
        bool keeps_digits = field->slot != NO_SLOT && field->kind == 'f';
        if (field->declared_bytes && !keeps_digits) column.type = pk_type_of(field->kind, field->declared_bytes);
        column.as_text = column.type != PK_TEXT;
    } else if (field->numeric) {
        column.type = type_of_numbers(field);
    }
    column.stride = pk_value_size(&column);
    return column;
}

/* Takes one field from `count` records that lie `stride` apart. */
static void keep_numbers(const pk_field *field, pk_type type, const unsigned char *bytes, size_t stride, int64_t count,
                         void *values) {
    size_t size = pk_type_size(type);
    if (field->bits) {
        unsigned mask = (1U << field->bits) - 1;
        int shift = field->first_bit;
        for (int64_t i = 0; i < count; i++)
            ((uint8_t *)values)[i] = (uint8_t)(bytes[(size_t)i * stride] >> shift & mask);
    } else if (field->scale || field->has_no_data || size != (size_t)field->bytes) {
        for (int64_t i = 0; i < count; i++)
            store_number(values, type, (size_t)i, pk_decode(field, bytes + (size_t)i * stride));
    } else if (field->big_endian) {
        for (size_t byte = 0; byte < size; byte++)
            pk_copy_values((char *)values + byte, size, bytes + size - 1 - byte, stride, 1, count);
    } else {
        pk_copy_values(values, size, bytes, stride, size, count);
    }
}

static void keep_run(const pk_reader *reader, int64_t first, int64_t end, int64_t count) {
    for (const pk_field *field = reader->fields; field < reader->fields + reader->field_count; field++) {
        if (field->kept == NO_SLOT || is_kept_as_text(reader, field)) continue;
        const pk_column *column = &reader->kept.columns[field->kept];
        const pk_bytes *values = &reader->kept.values[field->kept];
        const unsigned char *bytes = pk_field_bytes(reader, field, first, count);
        size_t stride = (size_t)(pk_field_bytes(reader, field, first + 1, count) - bytes);
        keep_numbers(field, column->type, bytes, stride, end - first,
                     values->data + values->length + (size_t)first * column->stride);
    }
}

pk_status pk_keep_records(pk_reader *reader, int64_t count) {
    size_t block_bytes = (size_t)count * reader->binary.record_bytes;
    if (reader->origin.header && !pk_append(&reader->origin.records, reader->binary.block, block_bytes))
        return pk_no_memory(reader->context);
    if (reader->kept.count == 0) return PK_OK;
    bool has_strings = false;
    for (int i = 0; i < reader->kept.count; i++) {
        pk_bytes *values = &reader->kept.values[i];
        has_strings |= pk_is_text(&reader->kept.columns[i]);
        size_t bytes = values->length + (size_t)count * reader->kept.columns[i].stride;
        if (!pk_make_room(&values->data, &values->capacity, bytes, 1)) return pk_no_memory(reader->context);
    }
#pragma omp parallel for num_threads(pk_threads_for(reader->context, count))
    for (int64_t first = 0; first < count; first += ROWS_PER_RUN)
        keep_run(reader, first, PK_MIN(first + ROWS_PER_RUN, count), count);
    for (int i = 0; i < reader->kept.count; i++)
        reader->kept.values[i].length += (size_t)count * reader->kept.columns[i].stride;
    return has_strings ? keep_cells(reader, count) : PK_OK;
}

/* ---- The table ---- */

pk_status pk_describe_kept(pk_reader *reader) {
    if (reader->origin.header) reader->kept.row_bytes = reader->binary.record_bytes;
    reader->kept.columns = pk_host_array(reader->context, (size_t)reader->kept.count, sizeof(pk_column));
    reader->kept.values = pk_host_array(reader->context, (size_t)reader->kept.count, sizeof(pk_bytes));
    if (!reader->kept.columns || !reader->kept.values) return PK_NO_MEMORY;
    for (const pk_field *field = reader->fields; field < reader->fields + reader->field_count; field++) {
        if (field->kept == NO_SLOT) continue;
        reader->kept.columns[field->kept] = describe_column(field);
        reader->kept.row_bytes += reader->kept.columns[field->kept].stride;
    }
    return PK_OK;
}

void pk_clear_kept(pk_reader *reader) {
    reader->kept.text.length = 0;
    reader->origin.records.length = 0;
    for (int i = 0; reader->kept.values && i < reader->kept.count; i++) reader->kept.values[i].length = 0;
}

pk_status pk_index_kept(pk_reader *reader, const int32_t *points) {
    pk_table table = pk_batch_table(reader);
    for (int i = 0; i < table.column_count; i++) {
        pk_column *column = &reader->kept.columns[i];
        pk_bytes *values = &reader->kept.values[i];
        if (!pk_make_room(&values->data, &values->capacity, (size_t)table.count * column->stride, 1))
            return pk_no_memory(reader->context);
        column->data = values->data;
        for (int64_t gap = 0; points && gap < table.invalid_count; gap++)
            ((const char **)values->data)[table.invalid_rows[gap]] = "";
    }

    const char *cell = reader->kept.text.data;
    int64_t lines = points ? reader->batch_rows : table.count;
    for (int64_t line = 0; reader->kept.text.length && line < lines; line++) {
        int64_t row = points ? pk_row_of_point(&table, points[line]) : line;
        for (const pk_field *field = reader->fields; field < reader->fields + reader->field_count; field++) {
            if (!is_kept_as_text(reader, field)) continue;
            ((const char **)reader->kept.values[field->kept].data)[row] = cell;
            cell += strlen(cell) + 1;
        }
    }
    return PK_OK;
}

void pk_free_kept(pk_reader *reader) {
    for (int i = 0; reader->kept.values && i < reader->kept.count; i++) free(reader->kept.values[i].data);
    free(reader->kept.values);
    free(reader->kept.columns);
    free(reader->kept.text.data);
    free(reader->origin.records.data);
}

/* ---- A tree's payload ---- */

static pk_status pick_field(pk_reader *listed, int field) {
    if (field < listed->dims)
        return pk_refuse(&listed->source, "column %d is a coordinate of the tree; --keep picks from its payload",
                         field + 1);
    if (listed->fields[field].kept != NO_SLOT)
        return pk_fail(listed->context, PK_BAD_ARGUMENT, "column %d is kept twice", field + 1);
    listed->fields[field].kept = listed->kept.count++;
    return PK_OK;
}

/* Lists are read against a file's fields, so a stand-in reader presents the tree's columns as those. */
pk_status pk_pick_payload(pk_reader *reader, const char *list) {
    pk_table *payload = &reader->tree.image.table;
    pk_reader listed = {.context = reader->context, .source = reader->source, .dims = reader->dims};
    pk_column *picked = pk_tree_array(reader, (size_t)payload->column_count, sizeof *picked);
    if (!picked) return PK_NO_MEMORY;
    PK_TRY(pk_make_fields(&listed, reader->dims + payload->column_count));
    for (int i = 0; i < listed.field_count; i++) listed.fields[i].name = (char *)pk_reader_column(reader, i);

    pk_status status = pk_take_list(&listed, pick_field, list);
    for (int i = listed.dims; i < listed.field_count; i++)
        if (listed.fields[i].kept != NO_SLOT) picked[listed.fields[i].kept] = payload->columns[i - listed.dims];
    payload->columns = picked;
    payload->column_count = listed.kept.count;
    free(listed.fields);
    return status;
}
