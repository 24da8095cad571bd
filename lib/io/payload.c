/* Columns that are kept beside the coordinates. They stay text, exactly as the file had them. */
#include <stdio.h>
#include <stdlib.h>

#include "io/numbers.h"
#include "io/reader.h"

bool pk_keep_text(pk_bytes *cells, pk_span field, bool quoted) {
    for (const char *quote; quoted && (quote = memmem(field.begin, pk_span_length(field), "\"\"", 2));
         field.begin = quote + 2)
        if (!pk_append(cells, field.begin, (size_t)(quote + 1 - field.begin))) return false;
    return pk_append(cells, field.begin, pk_span_length(field)) && pk_append(cells, "", 1);
}

static bool append_utf8(pk_bytes *cells, uint32_t code) {
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    unsigned char bytes[4] = {(unsigned char)(leads[more] | code >> 6 * more)};
    for (int i = 1; i <= more; i++) bytes[i] = (unsigned char)(0x80 | (code >> 6 * (more - i) & 0x3f));
    return pk_append(cells, bytes, (size_t)more + 1);
}

/* A 64-bit integer has more digits than its double. */
static char *print_number(const pk_field *field, const unsigned char *bytes, char text[PK_NUMBER_LENGTH]) {
    double number = pk_decode(field, bytes);
    uint64_t bits = pk_integer_at(bytes, field->bytes, field->big_endian);
    if (field->scale || (field->kind == 'f' && field->bytes == 8)) return pk_print_number(text, PK_DOUBLE, &number);
    if (field->kind == 'f') return pk_print_number(text, PK_FLOAT, &(float){(float)number});
    if (field->bytes < 8) return pk_print_number(text, PK_INT64, &(int64_t){(int64_t)number});
    return field->kind == 'i' ? pk_print_number(text, PK_INT64, &bits)
                              : text + snprintf(text, PK_NUMBER_LENGTH, "%" PRIu64, bits);
}

pk_status pk_keep_binary(pk_bytes *cells, const pk_field *field, const unsigned char *bytes) {
    char text[PK_NUMBER_LENGTH], *end = field->numeric ? print_number(field, bytes, text) : text;
    bool room = true;
    for (int i = 0, width = field->kind == 'U' ? 4 : 1; !field->numeric && room && i < field->bytes; i += width) {
        uint32_t code = (uint32_t)pk_integer_at(bytes + i, width, field->big_endian);
        if (code == 0) break;
        if (code == '\n' || code > 0x10ffff) return PK_BAD_INPUT;
        room = width == 1 ? pk_append(cells, bytes + i, 1) : append_utf8(cells, code);
    }
    *end++ = '\0';
    return room && pk_append(cells, text, (size_t)(end - text)) ? PK_OK : PK_NO_MEMORY;
}

static pk_type type_of_text(const pk_field *field) {
    if (!field->numeric || !field->bytes || field->scale) return PK_TEXT;
    if (field->kind == 'f') return field->bytes <= 4 ? PK_TEXT_OF_FLOATS : PK_TEXT;
    return field->kind == 'i' || field->bytes < 8 ? PK_TEXT_OF_INTEGERS : PK_TEXT;
}

pk_status pk_index_payload(pk_reader *reader, const int32_t *rows) {
    pk_payload *view = &reader->payload.view;
    size_t width = (size_t)view->columns;
    if (width == 0) return PK_OK;
    int64_t count = reader->batch_rows + pk_skipped_in_batch(reader);
    free((void *)view->names), free((void *)view->cells), free((void *)view->types);
    pk_type *types = pk_host_array(reader->context, width, sizeof *types);
    const char **names = pk_host_array(reader->context, width, sizeof *names);
    const char **cells = pk_host_array(reader->context, (size_t)count * width, sizeof *cells);
    view->names = names, view->cells = cells, view->types = types;
    if (!names || !cells || !types) return PK_NO_MEMORY;
    const pk_field *end = reader->fields + reader->field_count;
    for (const pk_field *field = reader->fields; field < end; field++)
        if (field->kept != NO_SLOT) names[field->kept] = field->name, types[field->kept] = type_of_text(field);
    const char *cell = reader->payload.text.data;
    for (size_t i = 0; rows && i < (size_t)count * width; i++) cells[i] = ""; /* a tree's text has no skipped rows */
    for (int64_t i = 0; i < (rows ? reader->batch_rows : count); i++)
        for (const pk_field *field = reader->fields; field < end; field++)
            if (field->kept != NO_SLOT)
                cells[(size_t)(rows ? pk_row_with_gaps(pk_reader_skipped(reader), rows[i]) : i) * width +
                      (size_t)field->kept] = cell,
                      cell += strlen(cell) + 1;
    return PK_OK;
}
