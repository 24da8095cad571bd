#include "io/reader.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool pk_make_room(void *array_pointer, size_t *capacity, size_t count, size_t size) {
    if (count <= *capacity) return true;
    size_t wanted = PK_MAX(count, 2 * *capacity);
    void *array = NULL;
    memcpy(&array, array_pointer, sizeof array);
    array = reallocarray(array, wanted, size);
    if (!array) return false;
    memcpy(array_pointer, &array, sizeof array);
    *capacity = wanted;
    return true;
}

bool pk_append(pk_bytes *bytes, const void *data, size_t length) {
    if (!pk_make_room(&bytes->data, &bytes->capacity, bytes->length + length, 1)) return false;
    if (length) memcpy(bytes->data + bytes->length, data, length);
    bytes->length += length;
    return true;
}

pk_status pk_reserve_rows(pk_reader *reader, int64_t rows) {
    rows += reader->batch_rows;
    if (rows > PK_MAX_POINTS)
        return pk_refuse(&reader->source, "more than %d points, which is the limit", PK_MAX_POINTS);
    if (pk_make_room(&reader->batch, &reader->batch_capacity, (size_t)rows * pk_row_bytes(reader), 1)) return PK_OK;
    return pk_fail(reader->context, PK_NO_MEMORY, "%s: not enough memory for %" PRId64 " points", reader->source.name,
                   rows);
}

pk_status pk_skip_row(pk_reader *reader, int64_t row) {
    row += pk_skipped_in_batch(reader);
    reader->skipped.total++;
    return pk_append(&reader->skipped.rows, &row, sizeof row)
               ? PK_OK
               : pk_fail(reader->context, PK_NO_MEMORY, "not enough memory");
}

pk_status pk_make_fields(pk_reader *reader, int64_t count) {
    if (count > MOST_FIELDS)
        return pk_refuse(&reader->source, "%" PRId64 " columns; the limit is %d, and %d dimensions", count, MOST_FIELDS,
                         PK_MAX_DIMS);
    reader->fields = pk_host_array(reader->context, (size_t)count, sizeof *reader->fields);
    if (!reader->fields) return PK_NO_MEMORY;
    reader->field_count = (int)count;
    for (int i = 0; i < count; i++) reader->fields[i].slot = reader->fields[i].kept = NO_SLOT;
    return PK_OK;
}

pk_status pk_name_field(pk_reader *reader, int field, const char *begin, const char *end) {
    pk_bytes name = {0};
    if (pk_keep_text(&name, (pk_span){begin, end}, true))
        reader->fields[field].name = name.data;
    else
        free(name.data);
    return reader->fields[field].name ? PK_OK : pk_fail(reader->context, PK_NO_MEMORY, "not enough memory");
}

void pk_add_note(pk_reader *reader, const char *format, ...) {
    char text[sizeof reader->note];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ') *c = ' ';
    size_t used = strlen(reader->note);
    snprintf(reader->note + used, sizeof reader->note - used, "%s%.400s", used ? "; " : "", text);
}

static pk_status refuse_compressed(const pk_source *source) {
    static const struct {
        const char *signature, *name, *command;
    } kinds[] = {{"\x1f\x8b", "gzip", "zcat"},
                 {"\x28\xb5\x2f\xfd", "zstd", "zstdcat"},
                 {"BZh91AY", "bzip2", "bzcat"},
                 {"\xfd"
                  "7zXZ",
                  "xz", "xzcat"},
                 {"PK\x03\x04", "zip", "unzip -p"}};
    for (size_t i = 0; i < PK_LENGTH(kinds); i++)
        if (pk_buffered(source) >= strlen(kinds[i].signature) &&
            !memcmp(source->begin, kinds[i].signature, strlen(kinds[i].signature)))
            return pk_refuse(source, "compressed with %s; pipe it through %s", kinds[i].name, kinds[i].command);
    return PK_OK;
}

static pk_status open_reader(pk_reader *reader, const char *path, const pk_read_options *given) {
    pk_read_options options = PK_READ_OPTIONS_INIT;
    PK_TRY(pk_adopt(reader->context, &options, given));
    if (options.format) PK_TRY(pk_format_named(reader->context, options.format, false, &reader->format));
    PK_TRY(pk_source_open(reader->context, path, &reader->source));
    PK_TRY(refuse_compressed(&reader->source));
    if (!reader->format) reader->format = pk_format_by_signature(reader->source.begin, pk_buffered(&reader->source));
    if (!reader->format && pk_has_extension(path, "kdt npy ")) reader->format = pk_format_by_extension(path);
    if (!reader->format) reader->format = &pk_text_format;
    reader->frames.wanted = options.frame;
    PK_TRY(reader->format->open(reader));
    if (!reader->frames.present && options.frame > 0) PK_TRY(pk_settle_frame(reader, 1));
    if (!reader->tree.present) PK_TRY(pk_choose_columns(reader, &options));
    pk_reader_set_precision(reader, options.precision);
    reader->skipped.allowed = options.skip_invalid;
    return PK_OK;
}

pk_status pk_reader_open(pk_context *context, const char *path, const pk_read_options *options, pk_reader **reader) {
    context->status = PK_OK;
    *reader = pk_host_array(context, 1, sizeof **reader);
    if (!*reader) return PK_NO_MEMORY;
    (*reader)->context = context, (*reader)->promised = -1;
    pk_status status = open_reader(*reader, path, options);
    if (status == PK_OK) return status;
    pk_reader_close(*reader);
    *reader = NULL;
    return status;
}

pk_points pk_reader_shape(const pk_reader *reader) {
    return pk_packed_points(NULL, reader->promised, reader->dims, reader->type);
}

void pk_reader_set_precision(pk_reader *reader, pk_precision precision) {
    bool single = precision == PK_AS_STORED ? reader->float32 : precision == PK_SINGLE_PRECISION;
    reader->type = single ? PK_FLOAT : PK_DOUBLE;
}

pk_status pk_reader_read(pk_reader *reader, int64_t wanted, pk_points *points) {
    reader->context->status = PK_OK;
    reader->batch_rows = 0, reader->skipped.rows.length = 0;
    if (!reader->tree.present) reader->payload.text.length = 0;
    pk_status status = reader->format->read(reader, wanted);
    if (status == PK_OK && !reader->tree.present) status = pk_index_payload(reader, NULL);
    *points = pk_packed_points(reader->batch, status == PK_OK ? reader->batch_rows : 0, reader->dims, reader->type);
    return status;
}

const pk_tree_image *pk_reader_tree(const pk_reader *reader) {
    return reader->tree.present ? &reader->tree.image : NULL;
}
int64_t pk_reader_skipped(const pk_reader *reader, const int64_t **rows) {
    *rows = (const int64_t *)reader->skipped.rows.data;
    return pk_skipped_in_batch(reader);
}

const char *pk_reader_setting(const pk_reader *reader, const char *key) {
    const pk_bytes *settings = &reader->text.settings;
    for (size_t at = 0; at < settings->length; at += strlen(settings->data + at) + 1)
        if (strncmp(settings->data + at, key, strlen(key)) == 0 && settings->data[at + strlen(key)] == ' ')
            return settings->data + at + strlen(key) + 1;
    return NULL;
}

pk_payload pk_reader_payload(const pk_reader *reader) {
    return reader->tree.present ? reader->tree.image.payload : reader->payload.view;
}
const char *pk_reader_name(const pk_reader *reader) { return reader->source.name; }
const char *pk_reader_note(const pk_reader *reader) { return *reader->note ? reader->note : NULL; }

/* Counts the skipped rows back in. */
static int64_t row_in_file(const pk_reader *reader, int64_t row) {
    const int64_t *skipped = NULL;
    int64_t count = pk_reader_skipped(reader, &skipped), first = reader->rows_read - reader->batch_rows;
    for (int64_t i = 0; i < count && skipped[i] <= row - first; i++) row++;
    return row + reader->skipped.total - count;
}

const char *pk_reader_place(pk_reader *reader, int64_t row) {
    const pk_line_mark *marks = reader->text.marks;
    size_t after = reader->text.mark_count;
    while (after > 0 && marks[after - 1].row > row) after--;
    if (after > 0 && !reader->tree.present)
        snprintf(reader->place, sizeof reader->place, "%s:%" PRId64, reader->source.name,
                 marks[after - 1].line + row - marks[after - 1].row);
    else
        snprintf(reader->place, sizeof reader->place, "%s: row %" PRId64, reader->source.name,
                 row_in_file(reader, row));
    return reader->place;
}

void pk_reader_close(pk_reader *reader) {
    if (!reader) return;
    for (int i = 0; i < reader->field_count; i++) free(reader->fields[i].name);
    for (size_t i = 0; i < PK_LENGTH(reader->tree.arrays); i++) free(reader->tree.arrays[i]);
    free(reader->fields), free(reader->batch), free(reader->text.marks), free(reader->text.settings.data),
        free(reader->skipped.rows.data);
    free(reader->payload.text.data), free((void *)reader->payload.view.names), free((void *)reader->payload.view.cells);
    pk_source_close(&reader->source);
    free(reader);
}
