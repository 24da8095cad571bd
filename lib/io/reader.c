/* The public reader: opens a file in its format, gives it out in batches, and answers questions about it. */
#include "io/reader.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { LEAST_CAP = 1 << 20 }; /* for what the smallest block of text may hold */

pk_status pk_reserve_rows(pk_reader *reader, int64_t rows) {
    rows += reader->batch_rows;
    if (rows + pk_skipped_in_batch(reader) > PK_MAX_POINTS)
        return pk_refuse(&reader->source, "more than %d points, which is the limit", PK_MAX_POINTS);
    size_t bytes = (size_t)rows * pk_row_bytes(reader);
    size_t cap = reader->context->memory;
    size_t held = bytes + reader->kept.text.length + (size_t)rows * reader->kept.row_bytes;
    if ((!cap || held <= PK_MAX(cap, LEAST_CAP)) && pk_make_room(&reader->batch, &reader->batch_capacity, bytes, 1))
        return PK_OK;
    return pk_refuse_size(&reader->source, (double)held);
}

pk_status pk_skip_row(pk_reader *reader, int64_t row) {
    row += pk_skipped_in_batch(reader);
    reader->skipped.total++;
    return pk_append(&reader->skipped.rows, &row, sizeof row) ? PK_OK : pk_no_memory(reader->context);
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

pk_status pk_add_field(pk_reader *reader, pk_span name, pk_field field) {
    if (reader->field_count == MOST_FIELDS)
        return pk_refuse(&reader->source, "over %d columns, which is the limit", MOST_FIELDS);
    if (!pk_make_room(&reader->fields, &reader->field_capacity, (size_t)reader->field_count + 1, sizeof field))
        return pk_no_memory(reader->context);
    field.slot = field.kept = NO_SLOT;
    field.numeric = true;
    field.offset = reader->binary.record_bytes;
    reader->binary.record_bytes += (size_t)field.bytes;
    reader->fields[reader->field_count++] = field;
    return name.begin ? pk_name_field(reader, reader->field_count - 1, name.begin, name.end) : PK_OK;
}

pk_status pk_name_field(pk_reader *reader, int field, const char *begin, const char *end) {
    pk_bytes name = {0};
    if (pk_keep_text(&name, (pk_span){begin, end}, true))
        reader->fields[field].name = name.data;
    else
        free(name.data);
    return reader->fields[field].name ? PK_OK : pk_no_memory(reader->context);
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

static pk_status open_reader(pk_reader *reader, const char *path, const pk_read_options *given) {
    pk_read_options options = PK_READ_OPTIONS_INIT;
    PK_TRY(pk_adopt(reader->context, &options, given));
    if (options.format) PK_TRY(pk_format_named(reader->context, options.format, false, &reader->format));
    PK_TRY(pk_source_open(reader->context, path, &reader->source));
    PK_TRY(pk_detect_format(reader, path));
    reader->format_name = options.format;
    reader->frames.wanted = options.frame;
    reader->text.decimal_mark = options.decimal_commas ? ',' : 0;
    reader->text.header = options.header;
    reader->text.skip_lines = options.skip_lines;
    reader->text.comment = options.comment;
    reader->text.keeps_total = options.keep_coordinates;
    reader->origin.wanted = options.keep_origin;
    PK_TRY(reader->format->open(reader));
    if (!reader->fields) PK_TRY(pk_make_fields(reader, 0)); /* loops over them need an address */
    if (!reader->frames.count && !reader->tree.present && options.frame > 0) PK_TRY(pk_settle_frame(reader, 1));
    const pk_source *source = &reader->source;
    reader->binary.start = source->size && !source->encoded ? source->size - pk_source_remaining(source) : -1;
    if (!reader->tree.present) {
        reader->has_names = reader->field_count > 0 && reader->fields[0].name;
        PK_TRY(pk_choose_columns(reader, &options));
        PK_TRY(pk_describe_kept(reader));
        pk_settle_decimal_mark(reader);
    } else if (options.keep && strcmp(options.keep, "all") != 0) {
        PK_TRY(pk_pick_payload(reader, options.keep));
    }
    pk_reader_set_precision(reader, options.precision);
    reader->skipped.allowed |= options.skip_invalid != 0;
    return PK_OK;
}

pk_status pk_reader_open(pk_context *context, const char *path, const pk_read_options *options, pk_reader **reader) {
    context->status = PK_OK;
    *reader = pk_host_array(context, 1, sizeof **reader);
    if (!*reader) return PK_NO_MEMORY;
    (*reader)->context = context;
    (*reader)->promised = -1;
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

const pk_file_box *pk_reader_box(const pk_reader *reader) { return reader->has_box ? &reader->box : NULL; }

double pk_reader_rounding(const pk_reader *reader) { return reader->rounding; }

pk_status pk_read_text_or_records(pk_reader *reader, int64_t wanted) {
    if (reader->field_count == 0 || reader->text.has_only_header) return PK_OK;
    return reader->binary.record_bytes ? pk_read_records(reader, wanted) : pk_read_text(reader, wanted);
}

pk_status pk_reader_read(pk_reader *reader, int64_t wanted, pk_points *points) {
    reader->context->status = PK_OK;
    reader->batch_rows = 0;
    if (!reader->tree.present) {
        reader->skipped.rows.length = 0;
        pk_clear_kept(reader);
    }
    pk_status status = reader->format->read(reader, wanted);
    if (status == PK_OK && !reader->tree.present) status = pk_index_kept(reader, NULL);
    *points = pk_packed_points(reader->batch, status == PK_OK ? reader->batch_rows : 0, reader->dims, reader->type);
    return status;
}

int pk_reader_can_seek(pk_reader *reader) {
    int64_t record_bytes = (int64_t)reader->binary.record_bytes;
    bool has_plain_records = record_bytes && !reader->binary.by_columns && !reader->format->unpack;
    if (!has_plain_records || reader->binary.start < 0 || reader->promised < 0) return false;
    bool is_whole = (reader->source.size - reader->binary.start) / record_bytes >= reader->promised;
    return is_whole && !reader->skipped.allowed && !pk_has_withheld_records(reader);
}

pk_status pk_reader_seek(pk_reader *reader, int64_t row) {
    if (!pk_reader_can_seek(reader) || row < 0 || row > reader->promised)
        return pk_fail(reader->context, PK_BAD_ARGUMENT, "%s: cannot go to row %" PRId64, reader->source.name, row);
    reader->rows_read = row;
    reader->binary.has_ended = false;
    return pk_source_seek(&reader->source, reader->binary.start + row * (int64_t)reader->binary.record_bytes);
}

const pk_tree_image *pk_reader_tree(const pk_reader *reader) {
    return reader->tree.present ? &reader->tree.image : NULL;
}

pk_table pk_reader_table(const pk_reader *reader) {
    if (!reader->tree.present) return pk_batch_table(reader);
    pk_table table = reader->tree.image.table;
    if (reader->tree.reads == 1) return table; /* a tree gives all its rows at once */
    return (pk_table){.columns = table.columns, .column_count = table.column_count};
}

int pk_reader_may_skip(const pk_reader *reader) {
    return reader->skipped.allowed || reader->skipped.total || reader->withheld.mask;
}

int64_t pk_reader_estimate(const pk_reader *reader) {
    if (reader->promised >= 0) return reader->promised;
    if (reader->text.is_table && reader->text.count_line) return PK_MAX(reader->text.count, reader->rows_read);
    int64_t left = pk_source_remaining(&reader->source);
    if (left < 0) return -1;
    size_t shortest_row = 2 * (size_t)reader->field_count + 1;
    return reader->rows_read + left / (int64_t)PK_MAX(reader->text.row_bytes, shortest_row);
}

double pk_reader_progress(const pk_reader *reader) {
    if (!reader->format->unpack) return pk_source_progress(&reader->source);
    return (double)__atomic_load_n(&reader->binary.unpacked, __ATOMIC_RELAXED) / (double)PK_MAX(reader->promised, 1);
}

int64_t pk_reader_frames(const pk_reader *reader) { return reader->frames.count; }
const char *pk_reader_format(const pk_reader *reader) {
    return reader->format->label ? reader->format->label : reader->format->name;
}

char pk_reader_separator(const pk_reader *reader) { return reader->text.dialect.separator; }

int pk_reader_has_names(const pk_reader *reader) {
    return reader->tree.present ? reader->tree.image.names != NULL : reader->has_names;
}

const char *pk_reader_column(const pk_reader *reader, int32_t column) {
    const pk_tree_image *tree = pk_reader_tree(reader);
    if (column < 0 || column >= (tree ? reader->dims + tree->table.column_count : reader->field_count)) return NULL;
    if (tree && column >= reader->dims) return tree->table.columns[column - reader->dims].name;
    if (tree) return tree->names ? tree->names[column] : "";
    return reader->fields[column].name ? reader->fields[column].name : "";
}

int32_t pk_reader_coordinate(const pk_reader *reader, int32_t axis) {
    if (axis < 0 || axis >= reader->dims) return -1;
    for (int i = 0; i < reader->field_count && !reader->tree.present; i++)
        if (reader->fields[i].slot == axis) return i;
    return axis;
}

int32_t pk_reader_kept(const pk_reader *reader, int32_t column) {
    if (!pk_reader_column(reader, column)) return -1;
    return PK_MAX(reader->tree.present ? column - reader->dims : reader->fields[column].kept, -1);
}

const char *pk_reader_setting(const pk_reader *reader, const char *key) {
    const pk_bytes *settings = &reader->text.settings;
    for (size_t at = 0; at < settings->length; at += strlen(settings->data + at) + 1)
        if (strncmp(settings->data + at, key, strlen(key)) == 0 && settings->data[at + strlen(key)] == ' ')
            return settings->data + at + strlen(key) + 1;
    return NULL;
}

const char *pk_reader_name(const pk_reader *reader) { return reader->source.name; }

static void note_skipped(pk_reader *reader, int64_t rows, const char *which) {
    if (rows == 0) return;
    size_t used = strlen(reader->place);
    snprintf(reader->place + used, sizeof reader->place - used, "%sskipped %" PRId64 " row%s %s", used ? "; " : "",
             rows, rows == 1 ? "" : "s", which);
}

/* Withheld rows that keep their origin are written again, so nothing is said of them. */
const char *pk_reader_note(pk_reader *reader) {
    snprintf(reader->place, sizeof reader->place, "%s", reader->note);
    int64_t invalid = reader->skipped.total - reader->skipped.withheld;
    if (!reader->tree.present) note_skipped(reader, invalid, "without a valid point");
    if (!reader->origin.header) note_skipped(reader, reader->skipped.withheld, "marked as withheld");
    return *reader->place ? reader->place : NULL;
}

/* Counts the skipped rows back in. */
static int64_t row_in_file(const pk_reader *reader, int64_t row) {
    int64_t first = reader->rows_read - reader->batch_rows;
    pk_table table = pk_batch_table(reader);
    return first + pk_row_of_point(&table, row - first) + reader->skipped.total - table.invalid_count;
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
    if (reader->state) reader->format->close_reader(reader);
    for (int i = 0; i < reader->field_count; i++) free(reader->fields[i].name);
    for (size_t i = 0; i < reader->tree.arrays.length / sizeof(void *); i++)
        free(((void **)reader->tree.arrays.data)[i]);
    free(reader->tree.arrays.data);
    free(reader->fields);
    free(reader->batch);
    free(reader->text.marks);
    free(reader->text.sums);
    free(reader->text.settings.data);
    free(reader->skipped.rows.data);
    pk_free_kept(reader);
    pk_source_close(&reader->source);
    free(reader);
}
